#include "hudi/table/write/base_file.h"

#include <algorithm>

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "base/units.h"
#include "codec/hashes.h"
#include "hudi/format/bloom_filter.h"
#include "hudi/table/read/legacy_calendar.h"
#include "hudi/table/read/values.h"
#include "hudi/table/spill/row_store.h"
#include "hudi/table/spill/spooled_bytes.h"

namespace lowtide {
namespace {

/// Before encoding. It bounds memory, and gives readers row groups to skip.
constexpr int64_t kRowGroupBytes = 64 * kMiB;
constexpr int64_t kSampleRows = 1024;
constexpr std::string_view kWriterModelKey = "writer.model.name";

/// A dictionary of mostly distinct values only adds an index to each of them.
bool IsMostlyDistinct(const arrow::Array& column) {
  if (!IsFlat(*column.type())) return false;
  const int64_t step = std::max<int64_t>(1, column.length() / kSampleRows);
  std::vector<size_t> sample;
  for (int64_t row = 0; row < column.length(); row += step) {
    if (const auto value = ValueAt(column, row)) sample.push_back(std::hash<ColumnValue>()(*value));
  }
  std::ranges::sort(sample);
  const size_t repeats = std::ranges::unique(sample).size();
  return repeats * 10 < sample.size();
}

/// Plain and dictionary encodings only: Spark reads the delta encodings from 3.3 on, and table
/// version 6 is used from 3.0.
std::shared_ptr<parquet::WriterProperties> PropertiesFor(const std::vector<BatchPtr>& rows) {
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::ZSTD)->compression_level(1);
  properties.max_row_group_length(INT64_MAX);
  if (rows.empty()) return properties.build();
  const arrow::RecordBatch& sample = *std::ranges::max(rows, {}, &arrow::RecordBatch::num_rows);
  for (int i = 0; i < sample.num_columns(); ++i) {
    if (IsMostlyDistinct(*sample.column(i))) properties.disable_dictionary(sample.column_name(i));
  }
  return properties.build();
}

Result<> AddKeyEntries(const RowRun& record_keys, arrow::KeyValueMetadata& footer) {
  BloomFilter filter(std::max<int64_t>(RowsIn(record_keys), 1));
  std::optional<std::string> min;
  std::string max;
  std::vector<std::string_view> keys;
  for (const RowChunk& chunk : record_keys) {
    const ArrayPtr column = LT_TRY(chunk.Load())->column(0);
    keys.clear();
    for (const auto key : static_cast<const arrow::StringArray&>(*column)) {
      if (key) keys.push_back(*key);
    }
    if (keys.empty()) continue;
    filter.Add(keys);
    const auto [least, greatest] = std::ranges::minmax(keys, JavaStringLess);
    if (!min || JavaStringLess(least, *min)) min = least;
    if (JavaStringLess(max, greatest)) max = greatest;
  }
  footer.Append(std::string(kBloomFilterKey), filter.Serialize());
  footer.Append(std::string(kBloomFilterTypeKey), std::string(BloomFilter::kTypeCode));
  if (!min) return {};
  footer.Append(std::string(kMinRecordKey), *std::move(min));
  footer.Append(std::string(kMaxRecordKey), std::move(max));
  return {};
}

/// What AddKeyEntries gave `earlier`. False if another program wrote it, with a filter of its own
/// size.
bool CopyKeyEntries(const ParquetFile& earlier, arrow::KeyValueMetadata& footer) {
  constexpr std::array kNames = {kBloomFilterKey, kBloomFilterTypeKey, kMinRecordKey,
                                 kMaxRecordKey};
  const auto has = [&](std::string_view name) { return earlier.FooterValue(name).has_value(); };
  if (!earlier.metadata().created_by().starts_with("parquet-cpp") ||
      earlier.FooterValue(kWriterModelKey) != "avro" || !std::ranges::all_of(kNames, has)) {
    return false;
  }
  for (const std::string_view name : kNames)
    footer.Append(std::string(name), std::string(*earlier.FooterValue(name)));
  return true;
}

class SpoolingSink final : public arrow::io::OutputStream {
 public:
  explicit SpoolingSink(int64_t expected_bytes) : bytes_(SpillBytes() / 4 * 5, expected_bytes) {}

  SpooledBytes& bytes() { return bytes_; }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    const Result<> added =
        bytes_.Append({static_cast<const char*>(data), static_cast<size_t>(size)});
    return added ? arrow::Status::OK() : ToArrow(added.error());
  }
  arrow::Result<int64_t> Tell() const override { return bytes_.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  SpooledBytes bytes_;
};

}  // namespace

Result<ArrayPtr> RepeatedText(std::string_view text, int64_t length) {
  return FromArrow(arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(text)), length));
}

struct BaseFileWriter::State {
  Result<> WriteRowGroup() {
    if (!writer) {
      writer = LT_ARROW(parquet::arrow::FileWriter::Open(
          *schema.arrow, arrow::default_memory_pool(), sink, PropertiesFor(waiting)));
    }
    if (waiting.empty()) return {};
    const auto table = LT_ARROW(arrow::Table::FromRecordBatches(schema.arrow, waiting));
    waiting.clear();
    waiting_bytes = 0;
    return FromArrow(writer->WriteTable(*table, table->num_rows()));
  }

  FileSchema schema;
  std::string file_name;
  bool has_meta_values = true;
  bool states_calendar = true;
  std::optional<ParquetFile> earlier;
  bool keeps_keys = false;
  SchemaPtr columns;
  ArrayPtr file_names;  // As many as the longest batch has needed.
  std::shared_ptr<SpoolingSink> sink;
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  std::vector<BatchPtr> waiting;
  int64_t waiting_bytes = 0;
  RowStore key_store{SpillBytes() / 2};
  RowRun keys;  // The filter's size depends on how many there are in the end.
  int64_t rows = 0;
};

BaseFileWriter::BaseFileWriter(const TableConfig& config, FileSchema schema, std::string file_name,
                               int64_t expected_bytes)
    : state_(std::make_unique<State>(std::move(schema), std::move(file_name),
                                     config.populate_meta_fields)) {
  state_->sink = std::make_shared<SpoolingSink>(expected_bytes);
  arrow::FieldVector fields = state_->schema.arrow->fields();
  std::erase_if(fields, [](const auto& field) { return field->name() == kFileNameColumn; });
  state_->columns = arrow::schema(std::move(fields));
}

BaseFileWriter::~BaseFileWriter() = default;

const SchemaPtr& BaseFileWriter::columns() const { return state_->columns; }

int64_t BaseFileWriter::rows() const { return state_->rows; }

void BaseFileWriter::TakesRowsOf(const ParquetFile& earlier) {
  if (!earlier.FooterValue(kSparkVersionKey)) LeaveCalendarUnstated();
  state_->earlier = earlier;
}

void BaseFileWriter::KeepsKeys() { state_->keeps_keys = true; }

void BaseFileWriter::LeaveCalendarUnstated() { state_->states_calendar = false; }

Result<int64_t> BaseFileWriter::EndRowGroup() {
  constexpr int64_t kFilterBytesPerKey = 7;
  LT_TRY(state_->WriteRowGroup());
  return state_->sink->bytes().size() + (state_->has_meta_values ? kFilterBytesPerKey * rows() : 0);
}

Result<> BaseFileWriter::Append(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return {};
  State& state = *state_;
  const arrow::Schema& schema = *state.schema.arrow;
  arrow::ArrayVector columns = rows->columns();
  const int name_index = schema.GetFieldIndex(kFileNameColumn);
  if (rows->num_columns() < schema.num_fields()) columns.emplace(columns.begin() + name_index);
  if (!state.file_names || state.file_names->length() < rows->num_rows())
    state.file_names = LT_TRY(RepeatedText(state.file_name, rows->num_rows()));
  columns[name_index] = state.file_names->Slice(0, rows->num_rows());
  state.rows += rows->num_rows();
  state.waiting.push_back(arrow::RecordBatch::Make(state.schema.arrow, rows->num_rows(), columns));
  state.waiting_bytes += LT_TRY(DecodedBytes(*state.waiting.back()));
  if (state.has_meta_values) {
    const BatchPtr keys =
        LT_ARROW(state.waiting.back()->SelectColumns({schema.GetFieldIndex(kRecordKeyColumn)}));
    LT_TRY(state.key_store.Keep(keys, state.keys));
  }
  return state.waiting_bytes < kRowGroupBytes ? Result<>() : state.WriteRowGroup();
}

Result<std::shared_ptr<arrow::Buffer>> BaseFileWriter::Finish() {
  State& state = *state_;
  LT_TRY(state.WriteRowGroup());
  const auto footer = std::make_shared<arrow::KeyValueMetadata>();
  footer->Append("parquet.avro.schema", state.schema.avro.json());
  footer->Append(std::string(kWriterModelKey), "avro");
  // The first release whose dates and timestamps are all Gregorian.
  if (state.states_calendar) footer->Append(std::string(kSparkVersionKey), "3.1.0");
  const bool has_same_keys =
      state.keeps_keys && state.earlier && state.earlier->rows() == state.rows;
  if (state.has_meta_values && !(has_same_keys && CopyKeyEntries(*state.earlier, *footer)))
    LT_TRY(AddKeyEntries(state.keys, *footer));
  state.keys.clear();
  state.earlier.reset();
  LT_ARROW(state.writer->AddKeyValueMetadata(footer));
  LT_ARROW(state.writer->Close());
  state.writer.reset();
  return state.sink->bytes().Finish();
}

}  // namespace lowtide
