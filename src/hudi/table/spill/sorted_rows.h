#pragma once

#include <cstdint>
#include <memory>
#include <queue>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/table/read/parquet_file.h"
#include "hudi/table/spill/row_store.h"

namespace lowtide {

struct SortLimits {
  int64_t run_bytes = SpillBytes() / 8 * 3;  ///< Are sorted in memory at once.
  int64_t chunk_bytes = SpillBytes() / 512;  ///< Of each run are in memory while it is merged.
  size_t runs_at_once = 256;                 ///< More are merged in several passes.
};

/// The column of text or bytes by whose bytes rows are in order.
struct KeyColumn {
  int from_end = 1;     ///< 1 is the last.
  bool hidden = false;  ///< SortedRows leaves it out of what it gives.

  /// Lasts as long as `rows`.
  const arrow::BinaryArray& In(const arrow::RecordBatch& rows) const;
};

/// The rows of some runs, each of which is in order of keys, in that order. Of rows that tie, those
/// of an earlier run come first.
class SortedRows final : public BatchStream {
 public:
  static Result<std::unique_ptr<SortedRows>> Merge(std::vector<RowRun> runs, KeyColumn key,
                                                   const SortLimits& limits = {});

  Result<BatchPtr> Next() override;
  /// The same, but null once the keys pass `last`.
  Result<BatchPtr> NextUpTo(std::string_view last);
  /// The next rows, which take about `bytes` if each needs `overhead` more than its values. The
  /// rows of one key are never parted. Empty only at the end.
  Result<std::vector<BatchPtr>> NextPart(int64_t bytes, int64_t overhead);
  /// The last key of the latest part.
  const std::string& last_key() const { return last_key_; }
  bool at_end() const { return !ahead_ && heads_.empty(); }

 private:
  struct Cursor {
    RowRun chunks;
    size_t next_chunk = 0;
    RowRef at;                                 // In `sources_`.
    const arrow::BinaryArray* keys = nullptr;  // Null at the end of the run.
  };
  using Head = std::pair<std::string_view, size_t>;  // A run's next key, and its number.

  Result<> LoadChunk(size_t run);
  /// Sets `ahead_`, unless it is set or no row is left.
  Result<> LookAhead();
  /// The first rows of `ahead_`.
  Result<BatchPtr> Take(int64_t count);

  KeyColumn key_;
  std::vector<Cursor> cursors_;
  std::vector<BatchPtr> sources_;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  BatchPtr ahead_;
  std::string last_key_;
};

}  // namespace lowtide
