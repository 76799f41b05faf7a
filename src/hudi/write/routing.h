#pragma once

#include <map>
#include <string>

#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/timeline/instant_content.h"
#include "hudi/write/stage.h"

namespace lowtide {

/// About what routing a row takes, besides its values.
inline constexpr int64_t kBytesToRouteRow = 192;

/// The rows of a batch that go to a file group which exists, in order of keys.
struct RoutedRows {
  RowRun rows;
  int64_t deletes = 0;        ///< Among them.
  bool would_revive = false;  ///< As in Locator::Held.
  bool doubled = false;
  bool all_live = true;  ///< A snapshot has a row there for each of their keys.
};

struct RoutedPartition {
  std::map<std::string, RoutedRows> groups;  ///< By file id.
  RowRun inserts;                            ///< In order of keys.
};

/// By path. A row that moves is there twice: as a delete where it was, and merged where it belongs.
using Routes = std::map<std::string, RoutedPartition>;

/// Under a global index, decides where each row of `batch` goes, and gives it to `store`.
/// `metadata` is null or current.
Result<Routes> RouteBatch(const Table& table, const MetadataTable* metadata, const Batch& batch,
                          RowStore& store);

/// The same for a job whose keys are unique only within a partition, on a table that has a record
/// index. kRefused if the batch would put a key into a second partition. Without a `store` it only
/// checks that.
Result<Routes> RouteWithinPartitions(const MetadataTable& metadata, const Batch& batch,
                                     RowStore* store);

}  // namespace lowtide
