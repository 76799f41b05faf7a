#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/table/read/row_merger.h"
#include "hudi/table/spill/row_sorter.h"

namespace lowtide {

/// Staged rows have the table's columns, then the record key, then whether the row is a delete.
inline constexpr KeyColumn kStagedKey{.from_end = 2};

/// For a RowSorter of rows that end as staged ones do.
Result<ArrayPtr> StagedKeysOf(const arrow::RecordBatch& rows);

/// Staged rows in memory: as a rule those of one partition, or of a range of its keys.
class PartitionRows {
 public:
  static Result<PartitionRows> Of(std::vector<BatchPtr> batches, const MergeRule& rule);

  const std::vector<BatchPtr>& batches() const { return batches_; }
  std::string_view Key(RowRef ref) const;
  bool IsDelete(RowRef ref) const;
  /// Empty for a delete that has none, which applies whatever is stored.
  OrderingValue Ordering(RowRef ref) const;

  /// Whether the rule would fill any of its values from another row.
  bool HasGaps(RowRef ref) const;

  /// What the rows of each key come to, in byte order of keys. A row that was put together from
  /// several is in a batch of its own, after those given.
  std::vector<RowRef> Winners() const;

 private:
  Result<> Add(BatchPtr batch);
  /// Calls `visit` with the rows of each key, in their order.
  void ForEachKey(const std::function<void(std::span<const RowRef>)>& visit) const;
  Result<> FillWinners();

  MergeRule rule_;
  std::vector<BatchPtr> batches_;
  std::vector<std::shared_ptr<arrow::StringArray>> keys_;
  std::vector<std::shared_ptr<arrow::BooleanArray>> deletes_;
  std::vector<OrderingColumns> orderings_;
  // These are set only if the rule fills gaps within a batch.
  std::optional<RowMerger> merger_;
  std::vector<RowSource> sources_;
  std::vector<RowRef> winners_;
};

/// Finds keys among `refs`, which are in order of their distinct keys. It is quickest when asked in
/// that order.
class KeyFinder {
 public:
  KeyFinder(const PartitionRows& rows, std::span<const RowRef> refs) : rows_(rows), refs_(refs) {}

  /// The position of `key` among them.
  std::optional<size_t> Find(std::string_view key);

 private:
  const PartitionRows& rows_;
  std::span<const RowRef> refs_;
  size_t next_ = 0;  // Of the first key after the one last asked for.
};

/// The rows of one write, sorted into partitions. Those that pass the memory allowed wait in a
/// scratch file.
class StagedRows {
 public:
  explicit StagedRows(int64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  /// `paths` has the partition of each of `rows`.
  Result<> Add(BatchPtr rows, std::span<const std::string> paths);
  /// Call it after the last Add.
  Result<> Finish(const MergeRule& rule);

  /// By path: what the rows of each key come to, in byte order of keys.
  const std::map<std::string, RowRun>& partitions() const { return partitions_; }
  /// How many were added.
  int64_t rows() const { return rows_; }
  int64_t memory_bytes() const { return memory_bytes_; }

 private:
  Result<> EndRuns(RowStore& store);

  int64_t memory_bytes_;
  int64_t rows_ = 0;
  UnsortedRows waiting_{kStagedKey};
  std::map<std::string, std::vector<RowRef>> waiting_refs_;
  std::unique_ptr<RowStore> scratch_;
  std::map<std::string, std::vector<RowRun>> runs_;
  std::map<std::string, RowRun> partitions_;
};

}  // namespace lowtide
