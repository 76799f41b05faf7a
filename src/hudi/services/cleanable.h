#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/job/retention.h"
#include "hudi/table/job/zone.h"
#include "hudi/table/table.h"

// Hudi's cleaning rules, for every table version.

namespace lowtide {

/// The oldest commit that must stay readable. Null if the policy keeps versions, or keeps all the
/// commits that there are. A pending write holds it back. Only hours need `now` and `zone`; with no
/// zone it takes the one that keeps most.
const Instant* EarliestRetained(const Timeline& timeline, const Keep& keep, TimePoint now,
                                const std::optional<TimelineZone>& zone);

/// The same under each policy of `retention`: the earliest that any retains.
const Instant* EarliestRetainedByAny(const Timeline& timeline, const Retention& retention,
                                     TimePoint now, const std::optional<TimelineZone>& zone);

using PathSet = std::set<std::string, std::less<>>;
/// Whether an earlier step will have deleted the file at a path. Null if none deletes any.
using IsDeleted = std::function<bool(std::string_view path)>;

/// The paths that the table's savepoints name: a GET for each savepoint.
Result<PathSet> ReadSavepointedPaths(const Table& table);

/// The base and log files of the latest snapshot or, with `as_of`, of that at an instant time.
PathSet SnapshotPaths(std::span<const FileGroup> groups, std::string_view as_of = {});

/// Files that the latest snapshot does not read are either cleanable or retained.
struct Cleanable {
  std::vector<const DataFile*> files;
  std::vector<const DataFile*> pinned;  ///< Retained, but only for a savepoint.
};

/// `keeps` are those of a Retention, and `earliest` is what EarliestRetainedByAny gave for it. The
/// result points into `group`, which knows its pending compaction. No I/O.
Cleanable FindCleanable(const FileGroup& group, std::span<const Keep> keeps,
                        const Instant* earliest, const PathSet& savepointed);

}  // namespace lowtide
