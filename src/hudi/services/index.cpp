#include "hudi/services/index.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/services/files.h"
#include "hudi/table/files/accounts.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/build.h"
#include "hudi/table/metadata/compaction.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/metadata/stats_definition.h"
#include "hudi/table/metadata/update.h"

namespace lowtide {
namespace {

using Names = std::set<std::string, std::less<>>;

// Also finds what an interrupted run left where the properties list no index.
Result<MetadataTable> ListMetadataTable(const Table& table) {
  MetadataTable metadata(table, {});
  LT_TRY(metadata.Reload(table));
  return metadata;
}

Names ListedIndexes(const TableConfig& config) {
  Names names(config.metadata_partitions.begin(), config.metadata_partitions.end());
  names.insert_range(config.metadata_partitions_inflight);
  return names;
}

// The files of `indexes`, or of the whole metadata table, by their paths in the data table.
std::vector<ObjectInfo> FilesOf(const MetadataTable& metadata, const Names& indexes, bool whole) {
  std::vector<ObjectInfo> files = metadata.objects();
  files.append_range(metadata.table().timeline().Files());
  std::erase_if(files, [&](const ObjectInfo& file) {
    return !whole && !indexes.contains(ParentPath(file.key));
  });
  for (ObjectInfo& file : files) file.key = JoinPath(kMetadataTableFolder, file.key);
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

bool Needs(std::string_view index, std::string_view other) {
  return other == kFilesIndex || (index == kPartitionStatsIndex && other == kColumnStatsIndex) ||
         (index.starts_with("secondary_index_") && other == kRecordIndex);
}

bool IsKept(const MetadataTable& metadata, std::string_view index) {
  return index == kRecordIndex ? !HasPartitionedRecordIndex(metadata) : IsWritableIndex(index);
}

Result<Names> ChooseDrops(const MetadataTable& metadata, const IndexRequest& request) {
  const Table& table = metadata.data();
  const Names listed = ListedIndexes(table.config());
  Names drop(request.drop.begin(), request.drop.end());
  for (const std::string& name : drop) {
    if (!listed.contains(name) && !IsWritableIndex(name) &&
        (name.starts_with('.') || FilesOf(metadata, {name}, false).empty())) {
      return Fail(ErrorKind::kInvalid, "{} has no index '{}'; it has: {}", table.uri(), name,
                  listed.empty() ? "none" : fmt::format("{}", fmt::join(listed, ", ")));
    }
  }
  const bool usable = metadata.Has(kFilesIndex) && metadata.CheckCurrent();
  if (!request.build.empty() && !listed.empty() && !usable) drop.emplace(kFilesIndex);
  for (const std::string& name : listed) {
    if (drop.contains(name) ||
        std::ranges::none_of(drop, [&](const std::string& other) { return Needs(name, other); })) {
      continue;
    }
    if (!IsKept(metadata, name)) {
      return Fail(
          ErrorKind::kRefused,
          "{}: the index {} would go too, and lowtide cannot build it again; to lose it, add {} {}",
          table.uri(), name, Setting::kDrop, ShellQuote(name));
    }
    // Building it reads every key, and a job may depend on it.
    if (name == kRecordIndex && !std::ranges::contains(request.build, name)) {
      return Fail(
          ErrorKind::kRefused,
          "{}: the index {} would go too; to build it again, add {} {}, or to lose it, {} {}",
          table.uri(), name, Setting::kBuild, name, Setting::kDrop, name);
    }
    drop.insert(name);
  }
  return drop;
}

// Fills `build` and `withheld`.
Result<> ChooseBuilds(const IndexRequest& request, const Names& drop, IndexPlan& plan) {
  if (request.build.empty()) return {};
  const TableConfig& config = plan.basis.config();
  for (const std::string& name : BuildableIndexes()) {
    const bool stays = config.HasIndex(name) && !drop.contains(name);
    const bool only_in_the_way = config.HasIndex(name) && request.drop.empty();
    if (stays ||
        (name != kFilesIndex && !only_in_the_way && !std::ranges::contains(request.build, name))) {
      continue;
    }
    const bool withheld = request.unless_job_drops && !config.HasIndex(name) &&
                          (std::ranges::contains(plan.withheld, kFilesIndex) ||
                           LT_TRY(JobDrops(config, request.job, name)));
    (withheld ? plan.withheld : plan.build).push_back(name);
  }
  return {};
}

Result<> CheckNothingPending(const Table& table, const std::set<std::string>& finished = {}) {
  std::vector<const Instant*> pending = table.timeline().Pending();
  std::erase_if(pending, [&](const Instant* instant) { return finished.contains(instant->time); });
  if (pending.empty()) return {};
  return Fail(ErrorKind::kRefused,
              "{}: this must wait while the {} {} is pending; let it finish, or see "
              "'lowtide rollback', 'lowtide compact' and 'lowtide clean'",
              table.uri(), Name(pending.front()->action), pending.front()->time);
}

// The old files index may hide a stray file that a listing, or a new index, takes for live.
Result<> CheckNoStrayRows(const MetadataTable& metadata) {
  const Table& table = metadata.data();
  const FileView view = LT_TRY(FileView::Load(table));
  const std::vector<ObjectInfo> listed = LT_TRY(ListDataFiles(table));
  const std::vector<FileGroup> groups = LT_TRY(view.Group(listed));
  const Accounts accounts = LT_TRY(AccountForFiles(view, groups));
  for (const Orphan& orphan : accounts.orphans) {
    if (!orphan.visible || !orphan.doubt.empty()) continue;
    return Fail(ErrorKind::kRefused,
                "no commit wrote {}, and its rows would join the table without its files index; "
                "move it out of the table first ('lowtide audit' lists all such files)",
                table.root().Uri(orphan.file.path));
  }
  if (accounts.revived.empty() || !metadata.CheckCurrent()) return {};
  const std::vector<FileGroup> indexed = LT_TRY(ReadFileGroups(table, &metadata));
  for (const RevivedGroup& revived : accounts.revived) {
    const auto& [partition, file_id] = revived.id;
    const auto is_it = [&](const FileGroup& group) {
      return group.partition == revived.id.partition && group.file_id == revived.id.file_id;
    };
    if (std::ranges::any_of(indexed, is_it)) continue;
    return Fail(ErrorKind::kRefused,
                "the commit {} replaced the file group {} in {}, whose rows would return without "
                "the files index; move its files out of the table first",
                revived.replaced_at, file_id, table.root().Uri(partition));
  }
  return {};
}

Result<int64_t> CountFilesToRead(const IndexPlan& plan) {
  const bool logs = std::ranges::contains(plan.build, kColumnStatsIndex) ||
                    std::ranges::contains(plan.build, kRecordIndex);
  if (!logs && !std::ranges::contains(plan.build, kBloomFiltersIndex)) return 0;
  return std::ranges::count_if(LT_TRY(ListDataFiles(plan.basis)), [&](const ObjectInfo& file) {
    const std::optional<DataFileName> name = ParseDataFileName(BaseName(file.key));
    return name && (name->kind == FileKind::kBase || (logs && name->kind == FileKind::kLog));
  });
}

Properties Without(const TableConfig& config, const Names& drop) {
  Properties properties = config.properties;
  for (const char* key : {kIndexesProperty, kInflightIndexesProperty, kBuiltIndexesProperty}) {
    std::vector<std::string> names = SplitList(config.Get(key));
    std::erase_if(names, [&](const std::string& name) { return drop.contains(name); });
    if (drop.contains(kFilesIndex)) {
      properties.erase(key);
    } else if (properties.contains(key)) {
      properties[key] = fmt::format("{}", fmt::join(names, ","));
    }
  }
  return properties;
}

bool AwaitsCompaction(const MetadataTable& metadata) {
  return std::ranges::contains(metadata.table().timeline().Pending(), Action::kCompaction,
                               &Instant::action);
}

// An index is unlisted first, so that no one reads it while its files go.
Result<> Drop(Guard& guard, const IndexPlan& plan) {
  const Names drop(plan.drop.begin(), plan.drop.end());
  const bool whole = drop.contains(kFilesIndex) || !guard.table().config().has_metadata_table();
  MetadataTable metadata = LT_TRY(ListMetadataTable(guard.table()));
  LT_TRY(guard.CheckDeleteLimit(BytesOf(FilesOf(metadata, drop, whole))));
  // Hudi could not finish a compaction whose files are gone.
  if (!whole && AwaitsCompaction(metadata)) LT_TRY(CompactMetadataTable(guard, metadata));
  const Properties properties = Without(guard.table().config(), drop);
  if (properties != guard.table().config().properties) LT_TRY(guard.WriteProperties(properties));
  LT_TRY(RemoveDefinitions(guard, metadata,
                           [&](std::string_view index) { return whole || drop.contains(index); }));
  return guard.Delete(DeleteReason::kIndex, FilesOf(metadata, drop, whole));
}

IndexStatus StatusOf(const MetadataTable& metadata, const std::string& name) {
  const std::vector<ObjectInfo> files = FilesOf(metadata, {name}, false);
  IndexStatus status{.name = name,
                     .building = !metadata.Has(name),
                     .kept = IsKept(metadata, name),
                     .objects = std::ssize(files),
                     .bytes = BytesOf(files)};
  for (const IndexGroup& group : metadata.Groups(name)) {
    ++status.file_groups;
    for (const DataFile& file : group.slice.Files()) {
      status.live_bytes += file.size;
      if (file.name.kind == FileKind::kLog && !HoldsNothing(file)) ++status.log_files;
    }
  }
  return status;
}

Result<int64_t> CountLogsToCompact(const MetadataTable& metadata) {
  const Table& table = metadata.data();
  if (!table.config().has_metadata_table()) return 0;
  LT_TRY(At(table.uri(), CheckIndexesAllow(table.config(), ChangeKind::kRollback)));
  LT_TRY(metadata.CheckCurrent());
  int64_t logs = 0;
  for (const std::string& name : table.config().metadata_partitions) {
    logs += StatusOf(metadata, name).log_files;
  }
  if (logs == 0 || AwaitsCompaction(metadata) || NextCompactionTime(metadata, table)) return logs;
  for (const Table* each : {&table, &metadata.table()}) LT_TRY(CheckNothingPending(*each));
  return 0;
}

}  // namespace

const std::vector<std::string>& UsualIndexes() {
  static const std::vector<std::string> kNames = {
      std::string(kFilesIndex), std::string(kColumnStatsIndex), std::string(kBloomFiltersIndex)};
  return kNames;
}

const std::vector<std::string>& BuildableIndexes() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names = UsualIndexes();
    names.emplace_back(kRecordIndex);
    return names;
  }();
  return kNames;
}

Result<MetadataStatus> ReadMetadataStatus(const Table& table) {
  const MetadataTable metadata = LT_TRY(ListMetadataTable(table));
  const std::vector<ObjectInfo> files = FilesOf(metadata, {}, true);
  MetadataStatus status{.objects = std::ssize(files), .bytes = BytesOf(files)};
  for (const std::string& name : ListedIndexes(table.config())) {
    status.indexes.push_back(StatusOf(metadata, name));
  }
  if (!table.config().has_metadata_table()) return status;
  if (const Result<> current = metadata.CheckCurrent(); !current) {
    status.fault = current.error().message;
  }
  if (const Instant* last = metadata.table().timeline().Last(Action::kCommit)) {
    status.last_compaction = last->time;
  }
  status.deltacommits_since_compaction = DeltaCommitsSinceCompaction(metadata);
  return status;
}

int64_t IndexPlan::bytes() const { return BytesOf(remove); }

Result<IndexPlan> PlanIndex(const Table& table, const IndexRequest& request) {
  LT_TRY(At(table.uri(), CheckSupported(table.config())));
  const MetadataTable metadata = LT_TRY(ListMetadataTable(table));
  IndexPlan plan{.basis = table};
  if (request.compact) plan.logs_to_compact = LT_TRY(CountLogsToCompact(metadata));
  Names drop = LT_TRY(ChooseDrops(metadata, request));
  LT_TRY(ChooseBuilds(request, drop, plan));
  if (std::ranges::contains(plan.build, kRecordIndex) && !table.config().populate_meta_fields) {
    return Fail(ErrorKind::kUnsupported,
                "{}: a record index needs the column _hoodie_record_key, which this table leaves "
                "empty (hoodie.populate.meta.fields=false)",
                table.uri());
  }
  if (!plan.build.empty()) LT_TRY(CheckNothingPending(table, request.finished));
  if (table.config().HasIndex(kFilesIndex) && drop.contains(kFilesIndex)) {
    LT_TRY(CheckNoStrayRows(metadata));
  }
  plan.files_to_read = LT_TRY(CountFilesToRead(plan));

  const Names listed = ListedIndexes(table.config());
  Names after(plan.build.begin(), plan.build.end());
  for (const std::string& name : table.config().metadata_partitions) {
    if (!drop.contains(name)) after.insert(name);
  }
  plan.after.assign_range(after);
  Names emptied = drop;
  emptied.insert_range(plan.build);
  plan.remove = FilesOf(metadata, emptied,
                        emptied.contains(kFilesIndex) || (listed.empty() && !drop.empty()));
  // One that is not there stays in the plan only to finish an interrupted drop.
  if (plan.remove.empty()) {
    std::erase_if(drop, [&](const std::string& name) { return !listed.contains(name); });
  }
  plan.drop.assign_range(drop);
  return plan;
}

Result<> ApplyIndex(Guard& guard, const IndexPlan& plan, const Progress& progress) {
  if (ListedIndexes(guard.table().config()) != ListedIndexes(plan.basis.config())) {
    return guard.Stop("its indexes have changed since the plan was made");
  }
  LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
  if (!plan.build.empty()) {
    if (const Result<> idle = CheckNothingPending(guard.table()); !idle) {
      return guard.Stop(idle.error().message);
    }
  }
  if (plan.logs_to_compact > 0) {
    MetadataTable metadata = LT_TRY(MetadataTable::Open(guard.table()));
    if (!LT_TRY(CompactMetadataTable(guard, metadata))) {
      return guard.Stop("its metadata table can no longer be compacted");
    }
  }
  if (!plan.drop.empty()) LT_TRY(Drop(guard, plan));
  if (plan.build.empty()) return {};
  const Result<MetadataTable> built = BuildIndexes(guard, plan.build, progress);
  if (built) return {};
  return guard.StopFor(built.error());
}

Json ToJson(const IndexPlan& plan) {
  return {{"build", plan.build},
          {"drop", plan.drop},
          {"withheld", plan.withheld},
          {"delete", PathsOf(plan.remove)},
          {"bytes", plan.bytes()},
          {"files_to_read", plan.files_to_read},
          {"logs_to_compact", plan.logs_to_compact}};
}

}  // namespace lowtide
