#include "hudi/write/incoming_rows.h"

#include <arrow/api.h>

#include "hudi/table/read/conform.h"
#include "hudi/table/write/base_file.h"

namespace lowtide {

RowStamper::RowStamper(const TableConfig& config, SchemaPtr columns, std::string instant,
                       size_t task, std::string partition, std::string file_id)
    : has_meta_values_(config.populate_meta_fields),
      columns_(std::move(columns)),
      instant_(std::move(instant)),
      task_(task),
      partition_(std::move(partition)),
      file_id_(std::move(file_id)) {}

Result<ArrayPtr> RowStamper::SequenceNumbers(int64_t count) {
  arrow::StringBuilder numbers;
  std::string text = fmt::format("{}_{}_", instant_, task_);
  const size_t prefix = text.size();
  LT_ARROW(numbers.Reserve(count));
  LT_ARROW(numbers.ReserveData(count * (prefix + fmt::format_int(stamped_ + count).size())));
  for (int64_t i = 0; i < count; ++i) {
    text.resize(prefix);
    text += fmt::format_int(stamped_++).c_str();
    numbers.UnsafeAppend(text);
  }
  return FromArrow(numbers.Finish());
}

Result<BatchPtr> RowStamper::Stamp(const PartitionRows& rows, std::span<const RowRef> refs) {
  const BatchPtr gathered = LT_TRY(Gather(rows.batches(), refs));
  const int64_t count = gathered->num_rows();
  arrow::ArrayVector columns = LT_TRY(Conform(*gathered, columns_))->columns();
  const auto column = [&](std::string_view name) -> ArrayPtr& {
    return columns[columns_->GetFieldIndex(name)];
  };
  if (has_meta_values_) {
    column(kCommitTimeColumn) = LT_TRY(RepeatedText(instant_, count));
    column(kCommitSeqnoColumn) = LT_TRY(SequenceNumbers(count));
    column(kPartitionPathColumn) = LT_TRY(RepeatedText(partition_, count));
    if (columns_->GetFieldIndex(kFileNameColumn) >= 0)
      column(kFileNameColumn) = LT_TRY(RepeatedText(file_id_, count));
  } else {
    column(kRecordKeyColumn) = column(kCommitTimeColumn);  // All null.
  }
  return arrow::RecordBatch::Make(columns_, count, std::move(columns));
}

}  // namespace lowtide
