#include "hudi/cluster/sort_keys.h"

#include <bit>
#include <cmath>

#include <arrow/api.h>

#include "hudi/table/read/values.h"

namespace lowtide {
namespace {

void AppendBigEndian(uint64_t number, std::string& key) {
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
}

// Appends bytes that compare as the value does, whatever follows them.
void AppendSortKey(const std::optional<ColumnValue>& value, std::string& key) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  key += value ? '\1' : '\0';
  if (!value) return;
  if (const auto* integer = std::get_if<Int128>(&*value)) {
    AppendBigEndian(static_cast<uint64_t>(*integer >> 64) ^ kSign, key);
    AppendBigEndian(static_cast<uint64_t>(*integer), key);
  } else if (const auto* real = std::get_if<double>(&*value)) {
    const auto bits = std::bit_cast<uint64_t>(*real);
    AppendBigEndian(std::isnan(*real) ? UINT64_MAX : *real < 0 ? ~bits : bits | kSign, key);
  } else {
    for (const char byte : std::get<std::string>(*value)) {
      key += byte;
      if (byte == '\0') key += '\1';
    }
    key.append(2, '\0');
  }
}

}  // namespace

RowSorter::KeysOf SortKeysBy(std::vector<int> columns) {
  return [by = std::move(columns)](const arrow::RecordBatch& rows) -> Result<ArrayPtr> {
    const arrow::ArrayVector& values = rows.columns();
    arrow::BinaryBuilder keys;
    std::string key;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      key.clear();
      for (const int column : by) AppendSortKey(ValueAt(*values[column], row), key);
      if (const arrow::Status added = keys.Append(key); !added.ok()) LT_ARROW(added);
    }
    return FromArrow(keys.Finish());
  };
}

}  // namespace lowtide
