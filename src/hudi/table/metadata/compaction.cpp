#include "hudi/table/metadata/compaction.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "hudi/table/metadata/group_reader.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/records.h"
#include "hudi/table/timeline/compaction_plan.h"

namespace lowtide {
namespace {

constexpr std::string_view kCompactionSuffix = "001";

bool HasLogs(const IndexGroup& group) {
  return !std::ranges::all_of(group.slice.logs, HoldsNothing);
}

bool HasLogsToCompact(const MetadataTable& metadata) {
  return std::ranges::any_of(metadata.data().config().metadata_partitions,
                             [&](const std::string& index) {
                               return std::ranges::any_of(metadata.Groups(index), HasLogs);
                             });
}

Result<DataFile> PlannedFile(const MetadataTable& metadata, const std::string& index,
                             const std::string& name) {
  const std::string path = JoinPath(index, name);
  const auto object = std::ranges::lower_bound(metadata.objects(), path, {}, &ObjectInfo::key);
  const std::optional<DataFileName> parsed = ParseDataFileName(name);
  if (!parsed || object == metadata.objects().end() || object->key != path) {
    return Fail(ErrorKind::kCorrupt, "{} is missing, though a pending compaction needs it",
                metadata.table().root().Uri(path));
  }
  return DataFile{.path = path, .name = *parsed, .size = object->size};
}

Result<std::vector<IndexGroup>> PlannedGroups(const MetadataTable& metadata,
                                              const Instant& compaction) {
  std::vector<IndexGroup> groups;
  const auto plan = LT_TRY(ReadCompactionPlan(metadata.table(), compaction));
  for (const CompactionOperation& operation : plan) {
    if (!metadata.Has(operation.partition)) continue;
    FileSlice slice{.base_instant = operation.base_instant};
    if (!operation.base_file.empty()) {
      slice.base = LT_TRY(PlannedFile(metadata, operation.partition, operation.base_file));
    }
    for (const std::string& name : operation.log_files) {
      slice.logs.push_back(LT_TRY(PlannedFile(metadata, operation.partition, name)));
    }
    groups.push_back({operation.partition, operation.file_id, std::move(slice)});
  }
  return groups;
}

Result<GroupFile> CompactGroup(const MetadataTable& metadata, const IndexGroup& group,
                               const std::string& time) {
  GroupBaseWriter writer(metadata.data().config().version);
  LT_TRY(ReadMergedRecords(
      metadata, group.slice, KeySet::All(),
      [&](const std::string& key, const AvroValue& record) -> Result<> {
        if (record["type"].AsLong() > static_cast<int>(RecordType::kSecondaryIndex)) {
          return Fail(ErrorKind::kUnsupported, "{} holds records of the unknown type {}",
                      metadata.table().root().Uri(group.index), record["type"].AsLong());
        }
        return writer.Add(key, record);
      }));
  GroupFile file = LT_TRY(std::move(writer).Finish(group, time));
  file.stat.compacted.files = std::ssize(group.slice.logs);
  for (const DataFile& log : group.slice.logs) file.stat.compacted.bytes += log.size;
  return file;
}

Result<> RemovePartialBaseFiles(Guard& guard, MetadataTable& metadata, const std::string& time) {
  std::vector<ObjectInfo> files;
  for (const ObjectInfo& object : metadata.objects()) {
    const std::optional<DataFileName> name = ParseDataFileName(BaseName(object.key));
    if (name && name->kind == FileKind::kBase && name->instant == time) files.push_back(object);
  }
  return DeleteGroupFiles(guard, metadata, std::move(files));
}

// Takes a copy of the instant, as each write replaces the timeline.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Result<> Run(Guard& guard, MetadataTable& metadata, const Instant compaction) {
  const std::string& time = compaction.time;
  const std::vector<IndexGroup> groups = LT_TRY(PlannedGroups(metadata, compaction));
  LT_TRY(RemovePartialBaseFiles(guard, metadata, time));
  if (!compaction.inflight) {
    LT_TRY(guard.WriteInstant(metadata.table(), time, Action::kCompaction, State::kInflight, ""));
  }
  // Each group being merged holds parts of its files in memory.
  const size_t at_once = 4;
  std::vector<WriteStat> writes;
  for (size_t done = 0; done < groups.size(); done += at_once) {
    const auto some = std::span(groups).subspan(done, std::min(at_once, groups.size() - done));
    std::vector<GroupFile> files = LT_TRY(ParallelMap(some, at_once, [&](const IndexGroup& group) {
      return CompactGroup(metadata, group, time);
    }));
    LT_TRY(StoreGroupFiles(guard, metadata, std::move(files), writes));
  }
  return CompleteInstant(guard, metadata, time, Action::kCompaction, "COMPACT", std::move(writes));
}

Result<> Schedule(Guard& guard, MetadataTable& metadata, const std::string& time) {
  std::vector<SliceToCompact> slices;
  for (const std::string& index : metadata.data().config().metadata_partitions) {
    for (IndexGroup& group : LT_TRY(metadata.GroupsToRead(index))) {
      if (HasLogs(group)) slices.push_back({{index, group.file_id}, std::move(group.slice)});
    }
  }
  const std::string plan = LT_TRY(FormatCompactionPlan(slices, metadata.data().config().version));
  return guard.WriteInstant(metadata.table(), time, Action::kCompaction, State::kRequested, plan);
}

}  // namespace

int DeltaCommitsSinceCompaction(const MetadataTable& metadata) {
  const Timeline& timeline = metadata.table().timeline();
  const Instant* last = timeline.Last(Action::kCommit);
  return static_cast<int>(
      std::ranges::count_if(timeline.Completed(Action::kDeltaCommit), [&](const Instant* delta) {
        return last == nullptr || std::max(delta->time, delta->completion_time) > last->time;
      }));
}

bool IsMetadataCompactionDue(const MetadataTable& metadata) {
  constexpr int kMaxRecordIndexLogs = 4;
  return DeltaCommitsSinceCompaction(metadata) >= kDeltaCommitsPerCompaction ||
         (metadata.Has(kRecordIndex) &&
          std::ranges::any_of(metadata.Groups(kRecordIndex), [](const IndexGroup& group) {
            return std::ranges::count(group.slice.logs, false, HoldsNothing) > kMaxRecordIndexLogs;
          }));
}

std::optional<std::string> NextCompactionTime(const MetadataTable& metadata, const Table& data) {
  const Timeline& timeline = metadata.table().timeline();
  const Instant* last = timeline.Last(Action::kDeltaCommit);
  if (last == nullptr || DeltaCommitsSinceCompaction(metadata) == 0 ||
      !HasLogsToCompact(metadata)) {
    return std::nullopt;
  }
  // Only Hudi can finish its other services. Until then, which blocks count may still change.
  for (const Instant* pending : timeline.Pending()) {
    if (pending->action != Action::kDeltaCommit && pending->action != Action::kCompaction &&
        pending->action != Action::kClean) {
      return std::nullopt;
    }
  }
  // The blocks of a pending data instant would be lost, and it may yet complete. If it starts over,
  // it deletes logs that the plan would name.
  const bool by_completion = data.config().has_completion_times();
  for (const Instant* pending : data.timeline().Pending()) {
    if (pending->action == Action::kSavepoint) continue;
    if (timeline.FindWrite(pending->time) || (!by_completion && pending->time <= last->time)) {
      return std::nullopt;
    }
  }
  if (!by_completion) return last->time + std::string(kCompactionSuffix);
  const std::optional<TimePoint> newest =
      ParseInstantTime(std::max(timeline.NewestTime(), data.timeline().NewestTime()));
  return newest.transform([](TimePoint time) { return FormatInstantTime(time + Duration(1)); });
}

Result<bool> CompactMetadataTable(Guard& guard, MetadataTable& metadata) {
  // Whatever outlasts a rollback is an index whose records we know how to merge.
  if (const Result<> known = CheckIndexesAllow(guard.table().config(), ChangeKind::kRollback);
      !known) {
    return guard.Stop(known.error().message);
  }
  LT_TRY(Synchronize(guard, metadata));
  LT_TRY(RemoveAbandonedDeltaCommits(guard, metadata));
  bool compacted = false;
  const Table before = metadata.table();
  for (const Instant* pending : before.timeline().PendingWrites()) {
    if (pending->action != Action::kCompaction) continue;
    LT_TRY(Run(guard, metadata, *pending));
    compacted = true;
  }
  std::optional<std::string> time = NextCompactionTime(metadata, guard.table());
  if (!time) return compacted;
  if (guard.table().config().has_completion_times()) {
    time = LT_TRY(guard.NewInstantTime(metadata.table().timeline()));
  }
  LT_TRY(Schedule(guard, metadata, *time));
  LT_TRY(Run(guard, metadata, *metadata.table().timeline().Find(*time, Action::kCompaction)));
  return true;
}

}  // namespace lowtide
