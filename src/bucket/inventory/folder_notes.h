#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bucket/dataset_sums.h"
#include "bucket/inventory/rows.h"
#include "bucket/inventory/table_index.h"

namespace lowtide {

/// What is the same for all rows of one folder, and is worked out for the first.
struct FolderNote {
  int table = TableIndex::kNone;
  int known = 0;     ///< How many tables were known when `table` was looked up.
  size_t batch = 0;  ///< The last that had one of its rows, from 1.
  DatasetSums::Folder dataset;
};

/// The notes on a bounded number of folders. For one thread.
///
/// Shuffled rows miss the processor's cache at each look-up. In flat arrays and a batch at a time,
/// those waits overlap, which they do not in a std::unordered_map.
class FolderNotes {
 public:
  /// The note for each row, which is blank if its folder is new or has been forgotten. They last
  /// until the next call.
  std::span<FolderNote* const> Of(std::span<const InventoryRow> rows);

 private:
  struct Name {
    size_t start = 0;  ///< In `text_`.
    size_t length = 0;
  };

  uint32_t Find(std::string_view folder, size_t hash);

  std::vector<uint32_t> slots_;  ///< By hash, one more than an index into `names_` and `notes_`.
  std::vector<Name> names_;
  std::vector<FolderNote> notes_;
  std::string text_;
  std::vector<std::pair<std::string_view, size_t>> folders_;  ///< Of a batch, with their hashes.
  std::vector<FolderNote*> found_;
};

}  // namespace lowtide
