#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "hudi/services/cleanable.h"
#include "hudi/services/kept_files.h"
#include "hudi/services/target.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/metadata/indexed_file.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

/// One clean instant.
struct CleanRun {
  std::string time;      ///< Empty until a new one is applied.
  bool resumed = false;  ///< It was pending.
  std::string policy;
  std::string earliest_retained;
  std::string earliest_action;
  std::string last_commit;
  std::map<std::string, std::string> extra;
  std::vector<ObjectInfo> files;  ///< In order of path.
  /// Recorded as deleted, with no request: they went before it was interrupted, or by hand.
  std::vector<std::string> already_gone;
  /// For a clean that deletes nothing and is there to record `earliest_retained`: any partition.
  std::optional<std::string> idle_partition;
  std::vector<IndexedFile> restored;  ///< What it puts back into the indexes.
  /// Those left with no data file. Each goes only if its folder then holds nothing else.
  std::vector<std::string> partitions;
  std::vector<ObjectInfo> partition_files;  ///< Their partition metadata files.
};

struct CleanPlan {
  Table basis;
  Retention retention;
  std::vector<CleanRun> runs;  ///< Pending cleans, then the new one if it has work.
  /// Would be deleted but for a savepoint. Only among the partitions that were looked at.
  std::vector<ObjectInfo> pinned;
  /// Would be deleted, but another table needs them or a file of their slice.
  std::vector<KeptFile> kept_for_others;
  /// The oldest replacecommit that hides such a file. It must stay active, so the clean retains it
  /// and every later commit.
  std::string retained_for_others;
  /// The partitions looked at, if the last clean allowed leaving out the others.
  std::optional<int64_t> partitions_scanned;

  bool empty() const { return runs.empty(); }
  /// All that it deletes, in order of path.
  std::vector<ObjectInfo> Files() const;
  int64_t bytes() const;
  /// The paths that it only records as deleted, in order.
  std::vector<std::string> AlreadyGone() const;
};

/// delete, bytes, already_gone, retention, earliest_retained, resumed, pinned, kept_for_others,
/// partitions_scanned.
Json ToJson(const CleanPlan& plan);

struct CleanRequest {
  Retention retention;
  TimePoint now;
  std::optional<TimelineZone> zone;  ///< As given: see ResolveZone.
  bool full = false;                 ///< Look at every partition, whatever the last clean says.
  /// Optional: the table's metadata table, if it is open and current.
  const MetadataTable* metadata = nullptr;
  bool from_index = false;  ///< Take the files from `metadata`, if given, in place of a listing.
  /// Optional: what ListDataFiles gives for the whole table, listed after its timeline was.
  std::optional<std::vector<ObjectInfo>> listing;
  PathSet deleted;  ///< Files that an earlier step will have deleted.
  NeededBy needed_by;
};

/// Only reads. Refuses an unknown retention.
Result<CleanPlan> PlanClean(const Table& table, const CleanRequest& request);

/// Leaves in `plan` what was done. `metadata` is null if the table has none.
Result<> ApplyClean(Guard& guard, MetadataTable* metadata, CleanPlan& plan);

/// Carries out one run as it stands.
Result<> ExecuteClean(Guard& guard, MetadataTable* metadata, CleanRun& run);

/// Writes the completed file of a clean that is pending, and then the inflight one if it has none.
/// A job that takes up a requested clean fails if another writer has begun it, unless that is done.
Result<> CompleteClean(const Target& target, const CleanRun& run, Duration took);

/// A clean that keeps versions lets Hudi archive every earlier replacecommit. This makes `run`
/// retain those that had not completed in `basis`, whose files its plan does not have.
void RetainNewReplaceCommits(const Timeline& basis, const Timeline& now, CleanRun& run);

/// Cleans the metadata table itself by Hudi's rule for one, from the listing that it holds.
Result<> CleanMetadataTable(Guard& guard, MetadataTable& metadata, const Retention& data_retention);

}  // namespace lowtide
