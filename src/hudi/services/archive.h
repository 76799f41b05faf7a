#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.h"
#include "hudi/services/archive_reach.h"
#include "hudi/services/cleanable.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

struct ArchiveRequest {
  Retention retention;
  /// List the table, to stop before a file that never committed. Hudi does not.
  bool look_for_orphans = true;

  /// For planning on a table as earlier steps will leave it: whether they delete files, and
  /// ArchiveFacts::cleaned_before if one of them is a clean.
  bool follows_deletions = false;
  std::optional<std::string> cleaned_before;
};

struct ArchivePlan {
  Table basis;
  ArchiveRequest request;
  ArchiveReach reach;
  bool compacts_metadata = false;  ///< First, because that is what blocks it.
  /// Instants of the metadata table's own timeline. It can be more once it has been compacted.
  int64_t metadata_instants = 0;
  bool resumes_metadata_clean = false;
  std::vector<ObjectInfo> scratch;  ///< Markers and heartbeats that finished writes left.

  bool empty() const;
  /// Of the files that it takes off the data table's timeline.
  int64_t bytes() const;
  /// Whether it needs the table's zone.
};

/// archive (instant times), bytes, commits, active_commits, min_commits, max_commits,
/// compact_metadata, metadata_instants, blocker.
Json ToJson(const ArchivePlan& plan);

/// Only reads. `metadata` is null if the table has none.
Result<ArchivePlan> PlanArchive(const Table& table, const MetadataTable* metadata,
                                ArchiveRequest request, const IsDeleted& deleted = {});

/// Plans again unless the table is exactly the plan's, takes no later instant than the plan did,
/// and then cleans and archives the metadata table. Leaves in `plan` what was done.
Result<> ApplyArchive(Guard& guard, MetadataTable* metadata, ArchivePlan& plan);

}  // namespace lowtide
