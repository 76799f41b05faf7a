#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bucket/dataset_sums.h"
#include "bucket/inventory/table_index.h"

namespace lowtide {

/// What is the same for all rows of one folder, and is worked out for the first.
struct FolderNote {
  int table = TableIndex::kNone;
  int known = 0;      ///< How many tables were known when `table` was looked up.
  int64_t batch = 0;  ///< The last that had one of its rows.
  DatasetSums::Folder dataset;
};

/// The notes on a bounded number of folders. For one thread.
class FolderNotes {
 public:
  /// Returns the batch's number, from 1.
  int64_t StartBatch();
  /// A blank note if the folder of `key` is new or forgotten. It lasts until the next call.
  FolderNote& Of(std::string_view key);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, FolderNote, Hash, std::equal_to<>> notes_;
  int64_t batches_ = 0;
};

}  // namespace lowtide
