#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "hudi/table/files/file_group.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/write/feed/feed.h"
#include "hudi/write/stage.h"

namespace lowtide {

/// Stages a feed's rows, and completes those that are not whole: a delete that lacks its partition,
/// and an update from which Postgres has left a large value out. If a feed can have such rows, or
/// has late files, its rows are sorted by key, and then completed a range of keys at a time.
class FeedRows {
 public:
  FeedRows(const Feed& feed, ChangeFormat format, Batch& batch);

  /// As StagedRows::Add, for rows of the input at `input`.
  Result<> Add(size_t input, const BatchPtr& rows, std::span<const std::string> paths);
  /// Call it after the last Add. Returns whether any row depends on what the table holds.
  Result<bool> Finish();

  /// Of the new files.
  int64_t rows_read() const { return rows_read_; }
  bool only_deletes() const { return only_deletes_; }

 private:
  struct Wanted {
    std::set<std::string> partitions;  // Where the table or the batch has the key.
    bool has_gaps = false;
    BatchPtr latest;  // If it has gaps: its newest row so far, with the columns that have any.
    OrderingValue ordering;
  };

  /// Staged rows, of which some count.
  struct Changes {
    BatchPtr rows;
    std::shared_ptr<arrow::StringArray> paths;
    std::shared_ptr<arrow::Int8Array> arrivals;
    std::vector<uint32_t> counting;
    std::vector<bool> unplaced;  // For each row, whether it is a delete that lacks its partition.
  };

  std::vector<int> GapsOf(const arrow::RecordBatch& rows, int64_t row) const;
  Result<BatchPtr> Complete(const BatchPtr& rows, int64_t row, Wanted& wanted) const;
  Result<std::vector<Changes>> FindWanted(std::span<const BatchPtr> part);
  Result<> LookUp(std::span<const Changes> part);
  Result<> ReadLatest(const FileSlice& slice);
  Result<> Stage(const Changes& changes);

  const Feed& feed_;
  bool may_have_gaps_;
  Batch& batch_;
  std::optional<RowSorter> sorter_;  // Of staged rows, after their arrival and their path.
  int64_t rows_read_ = 0;
  bool only_deletes_ = true;
  bool has_opened_metadata_ = false;
  std::optional<MetadataTable> metadata_;
  // These are of one range of keys.
  std::map<std::string, Wanted, std::less<>> wanted_;  // By key.
  std::set<int> gap_columns_;
  std::mutex mutex_;  // For `latest`, while slices are read side by side.
};

}  // namespace lowtide
