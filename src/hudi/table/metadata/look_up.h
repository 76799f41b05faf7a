#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hudi/format/bloom_filter.h"
#include "hudi/table/metadata/column_stats.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/timeline/instant_content.h"

// Look-ups in a metadata table that has passed CheckCurrent. Each reads, in parallel, only the file
// groups that can hold its keys: a small file in one GET, a large one by key range. Thread-safe.
// Paths are relative to the data table, whose only partition is "" if it is unpartitioned.

namespace lowtide {

/// Sorted.
Result<std::vector<std::string>> LookUpPartitions(const MetadataTable& metadata);

/// What ListDataFiles would give, for FileView::Group, but without partition metadata files and
/// modification times.
Result<std::vector<ObjectInfo>> LookUpFiles(const MetadataTable& metadata,
                                            std::span<const std::string> partitions);
/// The same for every partition.
Result<std::vector<ObjectInfo>> LookUpFiles(const MetadataTable& metadata);

/// By file or partition, then by column, each in the order asked. Null where nothing is stored, as
/// everywhere if the index does not exist.
using StatsGrid = std::vector<std::vector<std::optional<StoredStats>>>;

/// Of base and log files.
Result<StatsGrid> LookUpColumnStats(const MetadataTable& metadata,
                                    std::span<const std::string> paths,
                                    std::span<const std::string> columns);

/// The same, but keeps none: calls `visit` with the positions of a path and a column that have
/// statistics, one call at a time.
Result<> VisitColumnStats(const MetadataTable& metadata, std::span<const std::string> paths,
                          std::span<const std::string> columns,
                          const std::function<void(size_t, size_t, const StoredStats&)>& visit);

/// They describe the latest snapshot only, and Hudi's counts in them are unreliable: use the bounds
/// alone.
Result<StatsGrid> LookUpPartitionStats(const MetadataTable& metadata,
                                       std::span<const std::string> partitions,
                                       std::span<const std::string> columns);

/// Positions among some keys, ascending, by the file group that holds them.
using KeysByGroup = std::map<FileGroupId, std::vector<uint32_t>>;

/// From a record index that HasGlobalRecordIndex. A key that the table lacks is left out. `moved`,
/// unless null, is set if a key has had another place, or if a compaction of the index hides that.
Result<KeysByGroup> LookUpPlaces(const MetadataTable& metadata,
                                 const std::vector<std::string>& keys, bool* moved = nullptr);

/// Calls `visit` with the position in `paths` of each base file that has a filter in the index, one
/// call at a time. Filters are large, so none is kept.
Result<> LookUpBloomFilters(const MetadataTable& metadata, std::span<const std::string> paths,
                            const std::function<void(size_t, const BloomFilter&)>& visit);

}  // namespace lowtide
