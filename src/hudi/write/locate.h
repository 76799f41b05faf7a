#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/read/schema.h"
#include "hudi/write/staged_rows.h"

namespace lowtide {

/// The columns of `schema` that give a stored row's key and ordering value.
Result<SchemaPtr> MergeColumns(const TableConfig& config, const MergeRule& rule,
                               const arrow::Schema& schema);
/// The record key of each stored row. `rows` have at least the MergeColumns.
Result<std::shared_ptr<arrow::StringArray>> StoredKeys(const TableConfig& config,
                                                       const arrow::RecordBatch& rows);

/// Finds the file groups that hold record keys: by key ranges, then by bloom filters, and only then
/// by reading keys. Ranges and filters come from the metadata table, or else from footers.
/// Thread-safe.
class Locator {
 public:
  /// `metadata` is null or current. `files` are all that Find will be asked about.
  static Result<Locator> Open(const Table& table, const MetadataTable* metadata, TableSchema schema,
                              MergeRule rule, std::span<const std::string> files);

  enum class Certainty {
    kCertain,
    /// A key that only one file's filter admits is taken to be there. That suits a caller who will
    /// read the file anyway, and add the row if it is not.
    kLikely,
  };

  struct Held {
    std::vector<uint32_t> keys;  ///< Positions in those asked about, ascending.
    /// A log has deleted one of them, and its base row outranks the incoming row. If that were
    /// logged too, readers would bring the deleted row back.
    bool would_revive = false;
    /// The base file has a key twice, and Hudi's readers would lay a log of ours over only one of
    /// the copies.
    bool doubled = false;
  };

  /// What each of `slices` holds. `keys` are distinct and in order. A
  /// key that a log has deleted still belongs to the group of the base file that holds it.
  Result<std::vector<Held>> Find(std::span<const FileSlice> slices, const PartitionRows& rows,
                                 std::span<const RowRef> keys, Certainty certainty) const;

 private:
  class Search;

  Locator(Table table, const MetadataTable* metadata, TableSchema schema, MergeRule rule)
      : table_(std::move(table)),
        metadata_(metadata),
        schema_(std::move(schema)),
        rule_(std::move(rule)) {}

  Table table_;
  const MetadataTable* metadata_;
  TableSchema schema_;
  MergeRule rule_;
  std::map<std::string, ValueRange> ranges_;  // By path.
  std::shared_ptr<MemoryBudget> memory_;      // For the files that all searches are reading.
};

}  // namespace lowtide
