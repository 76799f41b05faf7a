#include "hudi/table/metadata/update.h"

#include <algorithm>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/index_records.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/metadata/record_sorter.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

bool MovesKeys(ChangeKind kind) {
  switch (kind) {
    case ChangeKind::kWrite:
    case ChangeKind::kClustering:
      return true;
    case ChangeKind::kCompaction:
    case ChangeKind::kClean:
    case ChangeKind::kRollback:
      return false;
  }
  std::unreachable();
}

// A secondary index names values and keys, and an expression index names files. A rollback restores
// either by removing the deltacommit.
bool Survives(std::string_view index, ChangeKind kind) {
  if (index.starts_with("secondary_index_")) return kind != ChangeKind::kWrite;
  if (index.starts_with("expr_index_")) {
    return kind == ChangeKind::kClean || kind == ChangeKind::kRollback;
  }
  return IsWritableIndex(index);
}

// Up to table version 6, the logs of a group that awaits compaction are named after that.
Result<std::vector<IndexGroup>> GroupsToWrite(const MetadataTable& metadata,
                                              std::string_view index) {
  std::vector<IndexGroup> groups = metadata.Groups(index);
  if (!metadata.data().config().logs_name_their_slice()) return groups;
  for (const Instant* pending : metadata.table().timeline().PendingWrites()) {
    if (pending->action != Action::kCompaction) continue;
    const auto plan = LT_TRY(ReadCompactionPlan(metadata.table(), *pending));
    for (const CompactionOperation& operation : plan) {
      const auto group = std::ranges::find(groups, operation.file_id, &IndexGroup::file_id);
      if (operation.partition == index && group != groups.end()) {
        group->slice.base_instant = pending->time;
      }
    }
  }
  return groups;
}

// What a deltacommit adds to one index. An empty record deletes its key.
class IndexUpdate {
 public:
  static Result<IndexUpdate> Of(const MetadataTable& metadata, std::string_view index) {
    return IndexUpdate(LT_TRY(GroupsToWrite(metadata, index)), metadata.data().config().version);
  }

  RecordSink Sink() {
    return [this](const std::string& key, const AvroValue& record) -> Result<> {
      if (record.IsNull()) return records_.Add(key, "");
      return records_.Add(key, LT_TRY(EncodeRecord(record, version_)));
    };
  }

  Result<> Add(const Records& records) {
    const RecordSink add = Sink();
    for (const auto& [key, record] : records) LT_TRY(add(key, record));
    return {};
  }

  /// Of several records with one key, the first counts.
  Result<> MakeLogs(const std::string& time, std::vector<GroupFile>& logs) {
    LT_TRY(records_.Advance());
    for (size_t number = 0; number < groups_.size(); ++number) {
      if (!records_.IsIn(number)) continue;
      GroupLogWriter writer(groups_[number], time, version_);
      while (records_.IsIn(number)) {
        const std::string key(records_.key());
        const std::string_view record = records_.value();
        LT_TRY(record.empty() ? writer.Delete(key) : writer.AddEncoded(key, record));
        while (records_.IsIn(number) && records_.key() == key) LT_TRY(records_.Advance());
      }
      logs.push_back(LT_TRY(std::move(writer).Finish()));
    }
    return {};
  }

 private:
  IndexUpdate(std::vector<IndexGroup> groups, int version)
      : groups_(std::move(groups)), records_(groups_.size()), version_(version) {}

  std::vector<IndexGroup> groups_;
  RecordSorter records_;
  int version_;
};

// Of every index but the record index.
Result<std::vector<GroupFile>> MakeLogs(MetadataTable& metadata, const FileChanges& changes) {
  std::vector<GroupFile> logs;
  const Records files = FileListRecords(changes);
  if (files.empty()) return logs;
  const auto update = [&](std::string_view index,
                          const std::function<Result<>(IndexUpdate&)>& fill) -> Result<> {
    if (!metadata.Has(index)) return {};
    IndexUpdate records = LT_TRY(IndexUpdate::Of(metadata, index));
    LT_TRY(fill(records));
    return records.MakeLogs(changes.time, logs);
  };
  LT_TRY(update(kBloomFiltersIndex, [&](IndexUpdate& records) {
    return BloomFilterRecords(changes, metadata.data().config(), records.Sink());
  }));
  LT_TRY(update(kColumnStatsIndex, [&](IndexUpdate& records) -> Result<> {
    const StatsDefinition definition = LT_TRY(ReadStatsDefinition(metadata));
    for (const IndexedFile& file : changes.added)
      LT_TRY(records.Add(ColumnStatsRecords(file, definition)));
    return DeletedStatsRecords(changes, metadata.data(), definition, records.Sink());
  }));
  LT_TRY(update(kFilesIndex, [&](IndexUpdate& records) { return records.Add(files); }));
  // They describe the latest snapshot, which a clean does not change.
  if (changes.kind == ChangeKind::kClean) return logs;
  LT_TRY(update(kPartitionStatsIndex, [&](IndexUpdate& records) -> Result<> {
    const StatsDefinition definition = LT_TRY(ReadStatsDefinition(metadata));
    return records.Add(LT_TRY(PartitionStatsRecords(changes, metadata, definition)));
  }));
  return logs;
}

Result<> AddPlaceLogs(const Guard& guard, const MetadataTable& metadata, const FileChanges& changes,
                      std::vector<GroupFile>& logs) {
  const std::vector<IndexGroup> groups = LT_TRY(GroupsToWrite(metadata, kRecordIndex));
  const int version = metadata.data().config().version;
  PlaceEncoder encoder(version, changes.time, guard.zone());
  const auto add = [&](size_t number, KeyPlaces::Cursor& keys) -> Result<> {
    if (keys.done()) return {};
    GroupLogWriter writer(groups[number], changes.time, version);
    while (!keys.done()) {
      if (keys.places().empty()) {
        LT_TRY(writer.Delete(keys.key()));
      } else {
        // Of a key that the table has twice the index holds one place, as it does in Hudi.
        LT_TRY(writer.AddEncoded(keys.key(), LT_TRY(encoder.Encode(*keys.places().front()))));
      }
      LT_TRY(keys.Advance());
    }
    logs.push_back(LT_TRY(std::move(writer).Finish()));
    return {};
  };
  return changes.keys->Visit(groups.size(), add);
}

}  // namespace

Result<> CheckIndexesAllow(const TableConfig& data, ChangeKind kind) {
  if (!data.metadata_partitions_inflight.empty()) {
    return Fail(
        ErrorKind::kRefused,
        "Hudi is building the index {}; let it finish, or remove it with 'lowtide index {}'",
        data.metadata_partitions_inflight.front(), Setting::kDrop);
  }
  if (data.has_metadata_table() && !data.HasIndex(kFilesIndex)) {
    return Fail(ErrorKind::kRefused,
                "the table lists indexes but not files; rebuild them with 'lowtide index {}'",
                Setting::kBuild);
  }
  for (const std::string& index : data.metadata_partitions) {
    if (Survives(index, kind)) continue;
    return Fail(ErrorKind::kRefused,
                "this would leave the index {} wrong, as lowtide does not write it; make the "
                "change with Hudi, or remove the index with 'lowtide index {} {}'",
                index, Setting::kDrop, ShellQuote(index));
  }
  return {};
}

Result<> CheckIndexesAllow(const MetadataTable& metadata, ChangeKind kind) {
  LT_TRY(CheckIndexesAllow(metadata.data().config(), kind));
  if (!MovesKeys(kind) || !HasPartitionedRecordIndex(metadata)) return {};
  return Fail(
      ErrorKind::kRefused,
      "this would leave its partitioned record index (RECORD_LEVEL_INDEX) wrong, as lowtide "
      "writes only the global one; make the change with Hudi, or remove the index with "
      "'lowtide index {} {}'",
      Setting::kDrop, kRecordIndex);
}

Result<> RecordChanges(Guard& guard, MetadataTable& metadata, const FileChanges& changes) {
  if (const Result<> allowed = CheckIndexesAllow(guard.table().config(), changes.kind); !allowed) {
    return guard.Stop(allowed.error().message);
  }
  LT_TRY(Synchronize(guard, metadata));
  const bool places_keys = MovesKeys(changes.kind) && metadata.Has(kRecordIndex);
  if (places_keys && (changes.keys == nullptr || HasPartitionedRecordIndex(metadata))) {
    return guard.Stop("its record index was built meanwhile; run the command again");
  }
  // A clean or rollback that is resumed follows the same plan, but a write makes other files.
  const Instant* earlier = metadata.table().timeline().Find(changes.time, Action::kDeltaCommit);
  if (earlier != nullptr && earlier->is_completed() &&
      (changes.kind == ChangeKind::kClean || changes.kind == ChangeKind::kRollback)) {
    return {};
  }
  LT_TRY(RemoveDeltaCommit(guard, metadata, changes.time));

  std::vector<GroupFile> logs = LT_TRY(MakeLogs(metadata, changes));
  if (places_keys) LT_TRY(AddPlaceLogs(guard, metadata, changes, logs));
  std::vector<WriteStat> writes;
  LT_TRY(StartDeltaCommit(guard, metadata, changes.time));
  LT_TRY(StoreGroupFiles(guard, metadata, std::move(logs), writes));
  return CompleteInstant(guard, metadata, changes.time, Action::kDeltaCommit, "UPSERT_PREPPED",
                         std::move(writes));
}

Result<std::string> TimeBesideJob(Guard& guard, const MetadataTable& metadata) {
  const Timeline& timeline = metadata.table().timeline();
  if (metadata.data().config().has_completion_times()) return guard.NewInstantTime(timeline);
  // Up to version 6 it counts if it has a suffix from 010 on. The job names its compaction after
  // the last deltacommit that it saw, and fails if a later one appears, so ours goes just before
  // that.
  const Instant* last = timeline.Last(Action::kDeltaCommit);
  const Instant* compaction = timeline.Last(Action::kCommit);
  std::optional<TimePoint> base = last ? ParseInstantTime(last->time) : std::nullopt;
  const auto follows_compaction = [&](const std::string& time) {
    return compaction == nullptr || time > compaction->time;
  };
  if (base && follows_compaction(FormatInstantTime(*base - Duration(1)) + "999")) {
    *base -= Duration(1);
  }
  for (int suffix = 999; base && suffix >= 10; --suffix) {
    std::string time = fmt::format("{}{:03}", FormatInstantTime(*base), suffix);
    if (follows_compaction(time) && timeline.FindWrite(time) == nullptr) return time;
  }
  return guard.Stop(
      "its metadata table has no time left for a deltacommit; run the command again after the "
      "job's next commit");
}

Result<> RecordChangesBesideJob(Guard& guard, MetadataTable& metadata, const FileChanges& changes) {
  std::vector<GroupFile> logs = LT_TRY(MakeLogs(metadata, changes));
  std::vector<WriteStat> writes;
  LT_TRY(StoreGroupFiles(guard, metadata, std::move(logs), writes));
  LT_TRY(CompleteInstant(guard, metadata, changes.time, Action::kDeltaCommit, "UPSERT_PREPPED",
                         std::move(writes)));
  // Hudi goes by an instant's latest state, so its earlier ones can follow.
  return StartDeltaCommit(guard, metadata, changes.time);
}

const Instant* CompactionThatTookIn(const MetadataTable& metadata, const std::string& time) {
  const Timeline& timeline = metadata.table().timeline();
  const Instant* delta = timeline.Find(time, Action::kDeltaCommit);
  if (delta == nullptr || !delta->is_completed()) return nullptr;
  const std::string& order = std::max(delta->time, delta->completion_time);
  const auto later = std::ranges::find_if(timeline.instants(), [&](const Instant& other) {
    return other.planned_as == Action::kCompaction && other.time > order;
  });
  return later == timeline.instants().end() ? nullptr : &*later;
}

Result<> CheckCanUndo(const Guard& guard, const MetadataTable& metadata, const std::string& time) {
  const Instant* compaction = CompactionThatTookIn(metadata, time);
  if (compaction == nullptr) return {};
  return guard.Stop(
      fmt::format("the compaction {} of its metadata table took in the unfinished write {}; remove "
                  "the metadata table with 'lowtide index {} files'",
                  compaction->time, time, Setting::kDrop));
}

Result<> UndoChanges(Guard& guard, MetadataTable& metadata, const std::string& time) {
  LT_TRY(Synchronize(guard, metadata));
  const Instant* write = guard.table().timeline().FindWrite(time);
  if (write != nullptr && write->is_completed()) {
    return guard.Stop(fmt::format("the write {} has completed", time));
  }
  return RemoveDeltaCommit(guard, metadata, time);
}

}  // namespace lowtide
