#include "hudi/services/archive.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "hudi/services/archive_writer.h"
#include "hudi/services/clean.h"
#include "hudi/services/files.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/compaction.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/look_up.h"

namespace lowtide {
namespace {

// A long timeline goes into several archive files, each held in memory in turn.
constexpr size_t kInstantsPerFile = 2000;
constexpr int64_t kBytesPerFile = 64 * kMiB;

// Archival deletes requested and inflight files first, so their absence shows an interrupted run.
bool LooksInterrupted(const Timeline& timeline) {
  return std::ranges::any_of(timeline.instants(), [](const Instant& instant) {
    return instant.is_completed() && instant.action != Action::kSavepoint &&
           (!instant.requested || !instant.inflight);
  });
}

Result<std::vector<ObjectInfo>> ListArchiveFolder(const Table& table) {
  return LT_TRY(table.root().ListFolder(table.config().archive_folder)).files;
}

// From the listing that it holds.
std::vector<ObjectInfo> ArchiveFolderOf(const MetadataTable& metadata) {
  std::vector<ObjectInfo> files = metadata.objects();
  std::erase_if(files, [&](const ObjectInfo& file) {
    return ParentPath(file.key) != metadata.table().config().archive_folder;
  });
  return files;
}

// Archival makes a replaced file, and one that never committed, part of the table for good. One
// that only the index has is worse: no reader can then open the table.
Result<> FindFilesInTheWay(ArchivePlan& plan, const MetadataTable* metadata,
                           const IsDeleted& deleted, ArchiveFacts& facts) {
  const Table& table = plan.basis;
  const bool has_replace =
      std::ranges::contains(plan.reach.instants, Action::kReplaceCommit, &Instant::action);
  const bool indexed = metadata != nullptr && metadata->Has(kFilesIndex);
  if (!has_replace && !plan.request.look_for_orphans && !indexed) return {};
  const FileView view = LT_TRY(FileView::Load(table));
  const Timeline& timeline = table.timeline();
  const auto note = [&](const ObjectInfo& file) {
    const std::optional<DataFileNameView> name = ViewDataFileName(BaseName(file.key));
    if (!name) return;
    const auto keep_oldest = [&](std::string& oldest, std::string_view time) {
      if ((oldest.empty() || time < oldest) && !(deleted && deleted(file.key))) oldest = time;
    };
    const auto replaced =
        view.replaced().find({std::string(ParentPath(file.key)), std::string(name->file_id)});
    if (replaced != view.replaced().end()) keep_oldest(facts.uncleaned_replace, replaced->second);
    if (!timeline.BeforeStart(name->instant) && !timeline.FindWrite(name->instant)) {
      keep_oldest(facts.first_orphan, name->instant);
    }
  };
  if (plan.request.look_for_orphans) {
    const std::vector<ObjectInfo> tree = LT_TRY(table.root().ListTree(""));
    for (const ObjectInfo* file : DataFilesIn(tree)) note(*file);
    for (const ObjectInfo& file : tree) {
      if (IsInstantTime(ScratchInstant(file.key))) plan.scratch.push_back(file);
    }
  } else if (has_replace) {
    std::set<std::string> partitions;
    for (const auto& [group, time] : view.replaced()) partitions.insert(group.partition);
    const auto files = LT_TRY(ListDataFiles(table, std::ranges::to<std::vector>(partitions)));
    std::ranges::for_each(files, note);
  }
  if (indexed) std::ranges::for_each(LT_TRY(LookUpFiles(*metadata)), note);
  return {};
}

// The oldest instant that the data table will keep once `archived` have gone.
std::string DataTableStart(const Timeline& data, std::span<const Instant> archived) {
  std::string_view last_archived;
  for (const Instant& instant : archived) {
    if (instant.is_write()) last_archived = instant.time;
  }
  for (const Instant& instant : data.instants()) {
    if (!instant.is_completed() || (instant.is_write() && instant.time > last_archived)) {
      return instant.time;
    }
  }
  return "0";
}

Result<ArchiveReach> MetadataReach(const MetadataTable& metadata, const Retention& data_retention,
                                   std::string data_table_start) {
  ArchiveFacts facts{.data_table_start = std::move(data_table_start)};
  if (LooksInterrupted(metadata.table().timeline())) {
    facts.archived = LT_TRY(ReadNewestArchived(metadata.table(), ArchiveFolderOf(metadata)));
  }
  return FindArchiveReach(metadata.table(), MetadataTableRetention(data_retention), facts);
}

// Sets the plan's reach, with a compaction of the metadata table if that gets it further.
void Reach(ArchivePlan& plan, const MetadataTable* metadata, ArchiveFacts facts) {
  plan.compacts_metadata = false;
  plan.reach = FindArchiveReach(plan.basis, plan.request.retention, facts);
  if (!metadata) return;
  const std::optional<std::string> time = NextCompactionTime(*metadata, plan.basis);
  if (!time) return;
  facts.metadata_compaction = *time;
  ArchiveReach further = FindArchiveReach(plan.basis, plan.request.retention, facts);
  if (further.instants.size() > plan.reach.instants.size()) {
    plan.compacts_metadata = true;
  } else if (!plan.reach.blocker || plan.reach.blocker->kind != BlockerKind::kMetadataCompaction) {
    return;
  }
  plan.reach = std::move(further);  // Its blocker is the one that a compaction would not remove.
}

// Cut from the end, so that a run that stops between two files leaves enough to start again.
std::vector<std::span<const Instant>> CutIntoFiles(std::span<const Instant> instants) {
  std::vector<std::span<const Instant>> cuts;
  while (!instants.empty()) {
    size_t count = 0;
    for (int64_t bytes = 0;
         count < std::min(instants.size(), kInstantsPerFile) && bytes < kBytesPerFile; ++count) {
      bytes += BytesOf(instants[instants.size() - 1 - count].Files());
    }
    cuts.push_back(instants.last(count));
    instants = instants.first(instants.size() - count);
  }
  std::ranges::reverse(cuts);
  return cuts;
}

// Without its completed file an instant would look pending, and a hole among the commits would hide
// that commit's files. So: the earlier states first, and commits one by one from the oldest.
Guard::Stages RemovalStages(std::span<const Instant> instants, std::vector<ObjectInfo> others) {
  Guard::Stages stages = {std::move(others), {}};
  for (const Instant& instant : instants) {
    std::vector<ObjectInfo> files = instant.Files();
    files.pop_back();
    stages[0].append_range(files);
    if (instant.is_write()) {
      stages.push_back({*instant.completed});
    } else {
      stages[1].push_back(*instant.completed);
    }
  }
  return stages;
}

Result<> Move(const Target& target, std::span<const Instant> instants,
              std::vector<ObjectInfo>& listed) {
  const ArchivedSet archived = LT_TRY(ReadNewestArchived(target.table(), listed));
  const auto is_archived = [&](const Instant& i) { return archived.contains({i.time, i.action}); };
  // What an interrupted run left goes first, while the newest archive file still shows it.
  std::vector<Instant> left_over;
  std::vector<Instant> fresh;
  bool in_order = true;
  for (const Instant& instant : instants) {
    if (instant.is_write() && !is_archived(instant)) in_order = false;
    (is_archived(instant) && (in_order || !instant.is_write()) ? left_over : fresh)
        .push_back(instant);
  }
  if (!left_over.empty()) {
    auto obsolete = LT_TRY(AppendToArchive(target, {}, listed));
    LT_TRY(target.Delete(DeleteReason::kArchive, RemovalStages(left_over, std::move(obsolete))));
  }
  for (const std::span<const Instant> cut : CutIntoFiles(fresh)) {
    auto obsolete = LT_TRY(AppendToArchive(target, cut, listed));
    LT_TRY(target.Delete(DeleteReason::kArchive, RemovalStages(cut, std::move(obsolete))));
  }
  return {};
}

Result<> TendMetadataTable(Guard& guard, MetadataTable& metadata, ArchivePlan& plan) {
  const Retention& retention = plan.request.retention;
  metadata.SetData(guard.table());
  LT_TRY(CleanMetadataTable(guard, metadata, retention));
  const ArchiveReach reach =
      LT_TRY(MetadataReach(metadata, retention, DataTableStart(guard.table().timeline(), {})));
  plan.metadata_instants = std::ssize(reach.instants);
  if (reach.instants.empty()) return {};
  std::vector<ObjectInfo> listed = ArchiveFolderOf(metadata);
  return Move(Target(guard, metadata), reach.instants, listed);
}

Result<> PlanAgain(Guard& guard, MetadataTable* metadata, ArchivePlan& plan) {
  const std::string last = plan.reach.instants.empty() ? "" : plan.reach.instants.back().time;
  const ArchiveRequest request{plan.request.retention, plan.request.look_for_orphans};
  const auto plan_now = [&] {
    if (metadata) metadata->SetData(guard.table());
    return PlanArchive(guard.table(), metadata, request);
  };
  const bool projected = plan.request.follows_deletions || plan.request.cleaned_before;
  // Indexes come and go with no trace on the timeline.
  const bool reindexed =
      plan.basis.config().metadata_partitions != guard.table().config().metadata_partitions;
  if (projected || reindexed || FindChange(plan.basis.timeline(), guard.table().timeline())) {
    plan = LT_TRY(plan_now());
  }
  if (plan.compacts_metadata) {
    LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
    LT_TRY(CompactMetadataTable(guard, *metadata));
    plan = LT_TRY(plan_now());
    if (plan.compacts_metadata) return guard.Stop("its metadata table could not be compacted");
    plan.compacts_metadata = true;
  }
  std::erase_if(plan.reach.instants, [&](const Instant& instant) { return instant.time > last; });
  plan.reach.commits =
      static_cast<int>(std::ranges::count_if(plan.reach.instants, &Instant::is_write));
  return {};
}

}  // namespace

bool ArchivePlan::empty() const {
  return reach.instants.empty() && metadata_instants == 0 && !resumes_metadata_clean;
}

int64_t ArchivePlan::bytes() const {
  int64_t total = 0;
  for (const Instant& instant : reach.instants) total += BytesOf(instant.Files());
  return total;
}

Json ToJson(const ArchivePlan& plan) {
  Json times = Json::array();
  for (const Instant& instant : plan.reach.instants) times.push_back(instant.time);
  return {{"archive", std::move(times)},
          {"bytes", plan.bytes()},
          {"commits", plan.reach.commits},
          {"active_commits", std::ssize(plan.basis.timeline().Commits()) - plan.reach.commits},
          {"min_commits", plan.reach.min_commits},
          {"max_commits", plan.reach.max_commits},
          {"retention", ToJson(plan.request.retention)},
          {"compact_metadata", plan.compacts_metadata},
          {"metadata_instants", plan.metadata_instants},
          {"blocker", plan.reach.blocker ? ToJson(*plan.reach.blocker) : Json()}};
}

Result<ArchivePlan> PlanArchive(const Table& table, const MetadataTable* metadata,
                                ArchiveRequest request, const IsDeleted& deleted) {
  ArchivePlan plan{.basis = table, .request = std::move(request)};
  ArchiveFacts facts;
  if (plan.request.cleaned_before) {
    facts.cleaned_before = *plan.request.cleaned_before;
    if (metadata) facts.metadata_compaction = LastCompaction(metadata->table());
  } else {
    facts = LT_TRY(ReadArchiveFacts(table, metadata ? &metadata->table() : nullptr));
  }
  if (LooksInterrupted(table.timeline())) {
    facts.archived = LT_TRY(ReadNewestArchived(table, LT_TRY(ListArchiveFolder(table))));
  }
  Reach(plan, metadata, facts);
  // These cost requests, and can only shorten the reach.
  if (plan.reach.commits > 0) {
    if (const auto checkpoint = LT_TRY(FindCheckpoint(table))) {
      facts.checkpoint_commit = checkpoint->commit;
      Reach(plan, metadata, facts);
    }
  }
  if (plan.reach.commits > 0) {
    LT_TRY(FindFilesInTheWay(plan, metadata, deleted, facts));
    Reach(plan, metadata, facts);
  }
  const std::string start = DataTableStart(table.timeline(), plan.reach.instants);
  std::erase_if(plan.scratch, [&](const ObjectInfo& file) {
    return plan.reach.commits == 0 || ScratchInstant(file.key) >= start;
  });
  if (metadata) {
    const ArchiveReach reach = LT_TRY(MetadataReach(*metadata, plan.request.retention, start));
    plan.metadata_instants = std::ssize(reach.instants);
    plan.resumes_metadata_clean = plan.request.retention.known() &&
                                  std::ranges::contains(metadata->table().timeline().Pending(),
                                                        Action::kClean, &Instant::action);
  }
  return plan;
}

Result<> ApplyArchive(Guard& guard, MetadataTable* metadata, ArchivePlan& plan) {
  if (plan.empty()) return {};
  // A job's write reads the instants that it has listed without the lock, and fails if one is gone.
  if (LT_TRY(guard.FindJobWrite())) {
    LT_TRY(guard.YieldToJob());
    if (metadata) LT_TRY(Synchronize(guard, *metadata));
  }
  LT_TRY(guard.CheckPlanHolds(plan.basis));
  if (guard.table().config().has_metadata_table() && !metadata) {
    return guard.Stop("its metadata table was not opened");
  }
  LT_TRY(PlanAgain(guard, metadata, plan));
  LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
  LT_TRY(guard.Delete(DeleteReason::kMarkers, plan.scratch));
  if (!plan.reach.instants.empty()) {
    std::vector<ObjectInfo> listed = LT_TRY(ListArchiveFolder(guard.table()));
    LT_TRY(Move(Target(guard), plan.reach.instants, listed));
  }
  return metadata ? TendMetadataTable(guard, *metadata, plan) : Result<>();
}

}  // namespace lowtide
