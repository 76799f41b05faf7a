#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "hudi/services/cleanable.h"
#include "hudi/table/table.h"
#include "lake/table.h"

// Each `files` is everything in a table's folder, with keys relative to it.

namespace lowtide {

/// Those in .hoodie or in a folder with a partition metadata file. `files` are in key order.
std::vector<ObjectInfo> HudiFiles(std::vector<ObjectInfo> files);
/// Whether HudiFiles would leave out a file that could be taken for one of the table's.
bool HasLookalikes(std::span<const ObjectInfo> files);

/// The URI, ending with "/", of the folder in which a bootstrapped table's rows may still lie.
std::optional<std::string> BootstrapSource(const TableConfig& config);

/// Whether any of a table's `files` is of a metadata-only bootstrap: its index, its instant or one
/// of its base files. A full-record bootstrap has none, and needs nothing in its source.
bool ShowsMetadataBootstrap(std::span<const ObjectInfo> files);

/// The table with the timeline that `files` show. One GET.
Result<Table> OpenListed(const Location& root, std::span<const ObjectInfo> files);

/// The paths of the base and log files that the latest snapshot reads.
Result<std::set<std::string>> SnapshotPaths(const Table& table, std::span<const ObjectInfo> files);

/// Whether `path` is in .hoodie and only serves a running job: a marker, a heartbeat or a lock.
bool IsScratchPath(std::string_view path);

using Needed = std::map<std::string, lake::Need>;

/// Of `files`, those of the latest snapshot and of savepoints, with their partitions' metadata
/// files, and all of .hoodie but its scratch and the metadata table's old slices.
Result<Needed> NeededFiles(const Location& root, std::span<const ObjectInfo> files);

}  // namespace lowtide
