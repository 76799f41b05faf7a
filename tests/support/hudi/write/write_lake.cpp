#include "support/hudi/write/write_lake.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>

#include "codec/spark_type.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/read/schema.h"
#include "support/base/results.h"
#include "support/storage/stores.h"

namespace lowtide {

Inputs TextInput(std::string text, const std::string& name) {
  auto file = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(text)));
  return {Must(OpenInput(std::move(file), name))};
}

Inputs BatchInput(const std::vector<BatchPtr>& batches) {
  return {ArrowInput(Must(FromArrow(arrow::RecordBatchReader::Make(batches))))};
}

BatchPtr BatchOf(const arrow::FieldVector& fields, const std::string& json_rows) {
  const auto rows =
      Must(FromArrow(arrow::json::ArrayFromJSONString(arrow::struct_(fields), json_rows)));
  return Must(FromArrow(arrow::RecordBatch::FromStructArray(rows)));
}

// Later than every instant of the Spark-written tables.
WriteLake::WriteLake()
    : clock(*ParseTime("2027-01-01")),
      store(std::make_shared<MemoryStore>(clock)),
      root(store, "warehouse/orders"),
      options{.layout = {.key = {"id"}, .partition_by = {"day"}, .order_by = "ts"}} {
  options.change.journal = std::make_shared<Journal>(folder.path() / "journal", clock);
}

Result<WriteReport> WriteLake::TryUpsert(const Inputs& inputs) {
  clock.Sleep(std::chrono::seconds(1));
  return lowtide::Upsert(root, inputs, options, clock);
}

WriteReport WriteLake::Upsert(std::string text) {
  WriteReport report = Must(TryUpsert(std::move(text)));
  EXPECT_THAT(report.upkeep.failures, testing::IsEmpty());
  return report;
}

WriteReport WriteLake::Delete(std::string text) {
  clock.Sleep(std::chrono::seconds(1));
  WriteReport report = Must(lowtide::Delete(root, TextInput(std::move(text)), options, clock));
  EXPECT_THAT(report.upkeep.failures, testing::IsEmpty());
  return report;
}

void WriteLake::Adopt(std::string_view spark_table, std::string_view job_options) {
  root = LoadSparkTable(store, spark_table, clock.Now() - std::chrono::days(5));
  options.layout = {};
  options.change.writers = Writers::kPaused;
  options.change.zone = TimelineZone();
  SetJob(job_options);
}

void WriteLake::SetJob(std::string_view job_options) {
  options.retention.job = Must(HudiConfig::Parse(job_options, "job.properties"));
}

Rows WriteLake::rows(std::string_view as_of) const {
  return Must(ReadRows(root, MetaColumns::kNone, as_of));
}

Table WriteLake::table() const { return Must(Table::Open(root)); }

std::vector<FileSlice> WriteLake::slices() const {
  std::vector<FileSlice> slices;
  for (const FileGroup& group : Must(ReadFileGroups(table(), nullptr))) {
    if (auto slice = SnapshotSlice(group)) slices.push_back(*std::move(slice));
  }
  return slices;
}

std::vector<std::string> WriteLake::columns() const {
  std::vector<std::string> columns;
  const TableSchema schema = Must(ReadTableSchema(table()));
  for (const auto& field : schema.arrow->fields()) {
    if (!IsMetaColumn(field->name()))
      columns.push_back(field->name() + " " + SparkTypeName(*field->type()));
  }
  return columns;
}

}  // namespace lowtide
