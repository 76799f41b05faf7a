#pragma once

#include <set>
#include <string>
#include <vector>

#include "hudi/write/locate.h"
#include "hudi/write/routing.h"
#include "hudi/write/write_plan.h"

// Chooses the file for each incoming row of one partition.

namespace lowtide {

/// A partition that the batch touches.
struct TouchedPartition {
  std::string path;
  const RowRun* staged = nullptr;  ///< One of these two is set.
  const RoutedPartition* routed = nullptr;
  bool is_new = true;
  std::vector<GroupWrite> groups;  ///< Each live file group, with no rows yet.
};

/// What the partitions of one plan share.
struct PlanContext {
  const Table& table;
  const Batch& batch;
  RowStore& store;                          ///< For the rows of each file.
  bool count_rows;                          ///< See PlanWrite.
  const std::set<FileGroupId>& clustering;  ///< What pending clusterings will replace.
};

/// False if every row goes to the same file whether or not it is stored, or if the routes tell.
bool NeedsLookUp(const PlanContext& plan, const TouchedPartition& partition);

/// It has no groups if no row changes anything. Thread-safe.
Result<PartitionWrite> PlanPartition(const PlanContext& plan, TouchedPartition partition,
                                     const Locator& locator);

}  // namespace lowtide
