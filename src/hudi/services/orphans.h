#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "hudi/services/cleanable.h"
#include "hudi/services/kept_files.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

struct OrphanPlan {
  struct Left {
    ObjectInfo file;
    std::string reason;
  };

  Table basis;
  std::vector<ObjectInfo> files;
  std::vector<Left> left;  ///< Orphaned, but not safe to delete.
  /// Writes that were taken off the timeline by hand and that the metadata table still knows of.
  /// Their files go in a rollback, which mends it.
  std::set<std::string> rollbacks;
  /// Those of their files that only the index still has, in order.
  std::vector<std::string> already_gone;
  std::vector<KeptFile> kept_for_others;

  bool empty() const { return files.empty() && rollbacks.empty(); }
  int64_t bytes() const;
};

/// delete, bytes, already_gone, left, kept_for_others.
Json ToJson(const OrphanPlan& plan);

/// Only reads: the whole table's listing, every active commit and the archive. `metadata` is null
/// if the table has none.
Result<OrphanPlan> PlanOrphans(const Table& table, const MetadataTable* metadata, TimePoint now,
                               Duration orphans_after, const IsDeleted& deleted = {},
                               const NeededBy& needed_by = {});

Result<> ApplyOrphans(Guard& guard, MetadataTable* metadata, const OrphanPlan& plan);

}  // namespace lowtide
