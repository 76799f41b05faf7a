#include "hudi/audit/doubled_keys.h"

#include <algorithm>

#include <arrow/api.h>

#include "codec/bytes.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Result<> DoubledKeys::Add(const FileGroup& group, const arrow::StringArray& keys) {
  if (groups_.empty() || groups_.back() != &group) groups_.push_back(&group);
  arrow::BinaryBuilder entries;
  std::string entry;
  const uint32_t partition =
      partitions_.try_emplace(group.partition, static_cast<uint32_t>(partitions_.size()))
          .first->second;
  for (const std::optional<std::string_view> key : keys) {
    if (!key) continue;
    entry.clear();
    AppendBigEndian<uint32_t>(entry, partition);
    entry += *key;
    LT_ARROW(entries.Append(entry));
  }
  const ArrayPtr texts = LT_ARROW(entries.Finish());
  const ArrayPtr numbers = LT_ARROW(
      arrow::MakeArrayFromScalar(arrow::UInt64Scalar(groups_.size() - 1), texts->length()));
  if (!sorter_) sorter_.emplace([](const arrow::RecordBatch& rows) { return rows.column(0); });
  const SchemaPtr schema =
      arrow::schema({arrow::field("key", texts->type()), arrow::field("group", numbers->type())});
  return sorter_->Add(arrow::RecordBatch::Make(schema, texts->length(), {texts, numbers}));
}

Result<> DoubledKeys::Compare() {
  if (!sorter_) return {};
  const auto sorted = LT_TRY(sorter_->Finish());
  std::string last;
  const FileGroup* holder = nullptr;
  while (const BatchPtr rows = LT_TRY(sorted->Next())) {
    const auto& entries = static_cast<const arrow::BinaryArray&>(*rows->columns()[0]);
    const auto& numbers = static_cast<const arrow::UInt64Array&>(*rows->columns()[1]);
    for (int64_t row = 0; row < rows->num_rows(); ++row) {
      const FileGroup* group = groups_[numbers.Value(row)];
      if (entries.GetView(row) != last) {
        last = entries.GetView(row);
        holder = group;
        continue;
      }
      ++count_;
      const auto [first, second] = std::minmax(holder->file_id, group->file_id);
      first_few_.emplace(group->partition, last.substr(sizeof(uint32_t)), first, second);
      if (first_few_.size() > kMaxNamed) first_few_.erase(std::prev(first_few_.end()));
    }
  }
  sorter_.reset();
  groups_.clear();
  partitions_.clear();
  return {};
}

}  // namespace lowtide
