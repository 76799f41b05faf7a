#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "hudi/table/spill/sorted_rows.h"

namespace lowtide {

/// Batches of one schema that wait in memory to be sorted.
class UnsortedRows {
 public:
  explicit UnsortedRows(KeyColumn key) : key_(key) {}

  Result<> Add(BatchPtr rows);
  const std::vector<BatchPtr>& batches() const { return batches_; }
  /// With what sorting them takes.
  int64_t bytes() const { return bytes_; }
  /// Gives `store` the rows `refs` in order of keys. Rows that tie keep their order.
  Result<RowRun> Sort(std::span<const RowRef> refs, RowStore& store) const;

 private:
  KeyColumn key_;
  std::vector<BatchPtr> batches_;
  std::vector<const arrow::BinaryArray*> keys_;
  int64_t bytes_ = 0;
};

/// Sorts any number of rows in bounded memory, with a scratch file for the rest. Rows that tie keep
/// their order.
class RowSorter {
 public:
  /// For each row, the text or bytes by which it is sorted.
  using KeysOf = std::function<Result<ArrayPtr>(const arrow::RecordBatch&)>;

  explicit RowSorter(KeysOf keys_of, const SortLimits& limits = {});

  /// All batches have one schema.
  Result<> Add(const BatchPtr& rows);
  /// Call it once, after the last Add. The rows may outlive this sorter.
  Result<std::unique_ptr<SortedRows>> Finish();

 private:
  Result<> EndRun(RowStore& store);

  KeysOf keys_of_;
  SortLimits limits_;
  UnsortedRows waiting_;
  RowStore scratch_;
  std::vector<RowRun> runs_;
};

/// All that `rows` has left, through a RowSorter.
Result<std::unique_ptr<SortedRows>> SortRows(BatchStream& rows, RowSorter::KeysOf keys_of);

}  // namespace lowtide
