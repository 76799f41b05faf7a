#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "hudi/table/table.h"

// A table's files as the store lists them, with keys relative to the table and in key order. Each
// listing is complete, or an error.

namespace lowtide {

/// The data files and partition metadata files of every partition. Costs one LIST for each thousand
/// objects of the table, however they are partitioned.
Result<std::vector<ObjectInfo>> ListDataFiles(const Table& table);

/// The same for some partitions, with a listing each, in parallel. A missing partition is empty.
Result<std::vector<ObjectInfo>> ListDataFiles(const Table& table,
                                              std::span<const std::string> partitions);

/// From a listing of everything in a table's folder, what ListDataFiles would give. It leaves out
/// the files of a table nested in this one, and as Hudi does those in a folder that has no
/// partition metadata file, such as someone's backup of a partition.
std::vector<ObjectInfo> KeepDataFiles(std::span<const ObjectInfo> tree);
/// The same without copies.
std::vector<const ObjectInfo*> DataFilesIn(std::span<const ObjectInfo> tree);

}  // namespace lowtide
