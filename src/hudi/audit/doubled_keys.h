#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/table/files/file_group.h"
#include "hudi/table/spill/row_sorter.h"

namespace lowtide {

struct DoubledKey {
  std::string partition;
  std::string key;
  std::string first_file_id;
  std::string second_file_id;
  auto operator<=>(const DoubledKey&) const = default;
};

/// Finds the keys that a partition has twice, by sorting them.
class DoubledKeys {
 public:
  int64_t count() const { return count_; }
  const std::set<DoubledKey>& first_few() const { return first_few_; }

  /// `group` must outlive the next Compare.
  Result<> Add(const FileGroup& group, const arrow::StringArray& keys);
  /// Compares and forgets the keys so far. Their partitions must have no more.
  Result<> Compare();

 private:
  std::optional<RowSorter> sorter_;
  std::vector<const FileGroup*> groups_;
  std::map<std::string_view, uint32_t> partitions_;
  int64_t count_ = 0;
  std::set<DoubledKey> first_few_;
};

}  // namespace lowtide
