#pragma once

#include <functional>
#include <map>
#include <string>

#include "hudi/table/metadata/stats_definition.h"
#include "hudi/table/metadata/update.h"

// Turns changes to a data table's files into the records of each index.

namespace lowtide {

/// By key. A null record deletes its key.
using Records = std::map<std::string, AvroValue>;

using RecordSink = std::function<Result<>(const std::string& key, const AvroValue& record)>;

Records FileListRecords(const FileChanges& changes);
Result<> BloomFilterRecords(const FileChanges& changes, const TableConfig& data,
                            const RecordSink& add);

/// Of a file that is added. One with a bound that the index cannot hold gets none at all, so that
/// readers scan it.
Records ColumnStatsRecords(const IndexedFile& file, const StatsDefinition& definition);
/// Of the files deleted. Reads the table's schema.
Result<> DeletedStatsRecords(const FileChanges& changes, const Table& data,
                             const StatsDefinition& definition, const RecordSink& add);

/// Widens what is stored to take in the files added. Bounds thus never shrink, and stay true.
Result<Records> PartitionStatsRecords(const FileChanges& changes, const MetadataTable& metadata,
                                      const StatsDefinition& definition);

}  // namespace lowtide
