#include "hudi/services/cleanable.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

// Its clocks show the earliest time, so its cutoff keeps the most.
constexpr std::chrono::hours kWesternmostZone(-12);

bool IsEmpty(const FileSlice& slice) { return !slice.base && slice.logs.empty(); }

bool CompactionNeeds(const FileGroup& group, const FileSlice& slice) {
  return !group.compaction_at.empty() && slice.base_instant >= group.compaction_base;
}

// How many of the group's oldest slices the policy lets go.
size_t CountExpired(const FileGroup& group, const Keep& keep, const Instant* earliest) {
  if (group.unsure && group.replaced_at.empty()) return 0;
  const auto count = [&](const auto& test) -> size_t {
    return std::ranges::count_if(group.slices, test);
  };
  const size_t unneeded = count([&](const FileSlice& s) { return !CompactionNeeds(group, s); });
  if (keep.policy == CleanPolicy::kVersions) {
    if (!group.replaced_at.empty()) return unneeded;
    // The slices of a pending compaction count as one version.
    const size_t kept = keep.count - (unneeded < group.slices.size() ? 1 : 0);
    return unneeded - std::min(unneeded, kept);
  }
  if (!earliest) return 0;
  // As in Hudi, a group replaced since then stays whole.
  if (!group.replaced_at.empty()) return group.replaced_at < earliest->time ? unneeded : 0;
  // A query of the earliest commit can still be reading the newest slice before it.
  const size_t before =
      count([&](const FileSlice& s) { return s.base_instant < earliest->time && !IsEmpty(s); });
  return std::min(unneeded, before - std::min<size_t>(before, 1));
}

}  // namespace

const Instant* EarliestRetained(const Timeline& timeline, const Keep& keep, TimePoint now,
                                const std::optional<TimelineZone>& zone) {
  const std::vector<const Instant*> commits = timeline.Commits();
  const auto first_from = [&](std::string_view time) {
    return std::ranges::lower_bound(commits, time, {}, &Instant::time);
  };
  auto earliest = commits.end();
  if (keep.policy == CleanPolicy::kCommits && std::ssize(commits) > keep.count) {
    earliest -= keep.count;
  } else if (keep.policy == CleanPolicy::kHours) {
    const TimePoint cutoff = std::max(now - std::chrono::hours(keep.count), TimePoint());
    earliest = first_from(zone.value_or(TimelineZone(kWesternmostZone)).InstantTime(cutoff));
  }
  if (earliest == commits.end()) return nullptr;

  const std::vector<const Instant*> pending = timeline.PendingWrites();
  if (pending.empty() || pending.front()->time > (*earliest)->time) return *earliest;
  const auto after = first_from(pending.front()->time);
  return after == commits.begin() ? nullptr : *(after - 1);
}

const Instant* EarliestRetainedByAny(const Timeline& timeline, const Retention& retention,
                                     TimePoint now, const std::optional<TimelineZone>& zone) {
  const Instant* earliest = nullptr;
  for (const Keep& keep : retention.Keeps()) {
    if (keep.policy == CleanPolicy::kVersions) continue;
    const Instant* own = EarliestRetained(timeline, keep, now, zone);
    if (!own) return nullptr;
    if (!earliest || own->time < earliest->time) earliest = own;
  }
  return earliest;
}

Result<PathSet> ReadSavepointedPaths(const Table& table) {
  const auto read = [&](const Instant* savepoint) {
    return ReadSavepointedFiles(table, *savepoint);
  };
  PathSet paths;
  for (auto& files :
       LT_TRY(ParallelMap(table.timeline().Completed(Action::kSavepoint), kRequestThreads, read))) {
    paths.insert_range(files | std::views::as_rvalue);
  }
  return paths;
}

PathSet SnapshotPaths(std::span<const FileGroup> groups, std::string_view as_of) {
  PathSet paths;
  for (const FileGroup& group : groups) {
    const std::optional<FileSlice> slice = SnapshotSlice(group, as_of);
    if (!slice) continue;
    if (slice->base) paths.insert(slice->base->path);
    for (const DataFile& log : slice->logs) paths.insert(log.path);
  }
  return paths;
}

Cleanable FindCleanable(const FileGroup& group, std::span<const Keep> keeps,
                        const Instant* earliest, const PathSet& savepointed) {
  Cleanable cleanable;
  size_t expired = group.slices.size();
  for (const Keep& keep : keeps) expired = std::min(expired, CountExpired(group, keep, earliest));
  for (const FileSlice& slice : std::span(group.slices).first(expired)) {
    bool pinned = false;
    slice.ForEachFile([&](const DataFile& file) { pinned |= savepointed.contains(file.path); });
    slice.ForEachFile([&](const DataFile& file) {
      if (group.replaced_at.empty() && std::ranges::contains(group.unplaced_logs, file.path))
        return;
      (pinned ? cleanable.pinned : cleanable.files).push_back(&file);
    });
  }
  return cleanable;
}

}  // namespace lowtide
