#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "hudi/table/spill/gather.h"
#include "hudi/table/spill/threshold.h"
#include "hudi/table/write/scratch_file.h"

namespace lowtide {

/// One or more rows, in memory or in a scratch file, which it keeps alive. Cheap to copy;
/// thread-safe.
class RowChunk {
 public:
  int64_t rows() const { return rows_; }
  /// About what they take in memory.
  int64_t bytes() const { return bytes_; }
  /// `columns` are positions, ascending. With none, it loads all.
  Result<BatchPtr> Load(const std::vector<int>& columns = {}) const;
  RowChunk Slice(int64_t first, int64_t count) const;

 private:
  friend class RowStore;

  BatchPtr held_;  // Null if they are in the file.
  SchemaPtr schema_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t offset_ = 0;
  int64_t size_ = 0;
  int64_t first_ = 0;  // Among the rows that are held or stored.
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

/// Any number of rows of one schema, in order.
using RowRun = std::vector<RowChunk>;

int64_t RowsIn(std::span<const RowChunk> run);
int64_t BytesIn(std::span<const RowChunk> run);
/// Up to `count` rows of `run`, from its row `first` on.
RowRun SliceOf(std::span<const RowChunk> run, int64_t first, int64_t count);

/// Holds rows in memory until they fill `memory_bytes`, and puts the rest into a scratch file, in
/// chunks of about `chunk_bytes`. The chunks may outlive it. Thread-safe.
class RowStore {
 public:
  explicit RowStore(int64_t memory_bytes, int64_t chunk_bytes = SpillBytes() / 128)
      : memory_left_(memory_bytes), chunk_bytes_(chunk_bytes) {}

  /// Appends `rows` to `run`.
  Result<> Keep(const BatchPtr& rows, RowRun& run);
  /// The same for what Gather would give.
  Result<> Keep(std::span<const BatchPtr> batches, std::span<const RowRef> refs, RowRun& run);

 private:
  bool Reserve(int64_t bytes);
  Result<RowChunk> Spill(const arrow::RecordBatch& rows);

  std::mutex mutex_;
  int64_t memory_left_;
  const int64_t chunk_bytes_;
  std::optional<ScratchFile> file_;
  std::shared_ptr<arrow::io::RandomAccessFile> reader_;
};

/// Some rows of a run, each named by its chunk, ascending, and where they go.
struct RowShare {
  std::span<const RowRef> rows;
  RowRun* into = nullptr;
};

/// Appends each share of `run` to its own run. It loads about `bytes` at a time, and not those that
/// one share takes whole.
Result<> DealRows(std::span<const RowChunk> run, std::vector<RowShare> shares, int64_t bytes,
                  RowStore& store);

}  // namespace lowtide
