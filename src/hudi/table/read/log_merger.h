#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hudi/table/read/log_decoder.h"
#include "hudi/table/read/row_merger.h"
#include "hudi/table/read/slice_reader.h"

namespace lowtide {

/// Holds a slice's log records, or those of a range of keys, and lays them over the rows of its
/// base file. Add each key's records in order, then Merge each batch of the base file, then take
/// what is Unmatched. Rows go in and come out with the decoder's `schema()`.
class LogMerger {
 public:
  /// About what a record takes here, besides its values.
  static constexpr int64_t kBytesPerRecord = 224;

  /// It adds to `counts`. Both must outlive it.
  LogMerger(const LogDecoder& decoder, MergeCounts& counts);

  Result<> Add(const arrow::RecordBatch& records);

  /// The rows of `base` that stay, and those that replace the others. Either can be empty.
  Result<std::vector<BatchPtr>> Merge(const BatchPtr& base);
  /// The next batch of the rows that met none in the base file. Null at the end.
  Result<BatchPtr> Unmatched();

 private:
  struct Record {
    std::optional<MergedRow> row;  // Null if it is deleted.
    OrderingValue ordering;
    bool matched = false;
  };

  /// With `outranks`, it replaces an earlier log record of any ordering value.
  void Apply(std::string_view key, Record later, bool outranks);

  const LogDecoder& decoder_;
  const MergeRule& rule_;
  MergeCounts& counts_;
  RowMerger in_logs_;
  RowMerger with_base_;
  std::deque<RowSource> sources_;
  std::vector<ArrayPtr> keys_;
  std::deque<Record> records_;  // In the order first seen.
  std::unordered_map<std::string_view, Record*> by_key_;
  /// A bit for each key's hash. Most base rows have no record, and this tells so from the cache.
  std::vector<bool> hashes_;
  size_t next_unmatched_ = 0;
};

}  // namespace lowtide
