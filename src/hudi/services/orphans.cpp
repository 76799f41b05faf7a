#include "hudi/services/orphans.h"

#include <algorithm>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "hudi/services/files.h"
#include "hudi/services/rollback.h"
#include "hudi/table/files/accounts.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/metadata/update.h"

namespace lowtide {
namespace {

std::string InstantOf(const ObjectInfo& file) {
  return ParseDataFileName(BaseName(file.key))->instant;
}

// Empty if the orphan may go.
std::string WhyLeft(const Orphan& orphan, const PathSet& savepointed, Duration age,
                    Duration needed) {
  if (!orphan.doubt.empty()) return "it may have been committed: " + orphan.doubt;
  if (orphan.visible) return "readers already see its rows";
  if (savepointed.contains(orphan.file.path)) return "a savepoint names it";
  if (age < needed)
    return fmt::format("it is only {} old: see {}", FormatDuration(age), Setting::kOrphansAfter);
  return {};
}

// The files that the index has, and the listing lacks, of writes that the timeline should know of.
// Archival would make them part of the table, and every read would then fail.
std::vector<ObjectInfo> OnlyInIndex(const Timeline& timeline, std::vector<ObjectInfo> indexed,
                                    std::span<const ObjectInfo> tree) {
  std::erase_if(indexed, [&](const ObjectInfo& file) {
    const std::optional<DataFileNameView> name = ViewDataFileName(BaseName(file.key));
    return !name || timeline.BeforeStart(name->instant) || timeline.FindWrite(name->instant) ||
           std::ranges::binary_search(tree, file.key, {}, &ObjectInfo::key);
  });
  return indexed;
}

// A rollback takes all the files of its write, so it must wait until all of them may go.
Result<> SettleWithMetadata(OrphanPlan& plan, const MetadataTable& metadata,
                            std::span<const ObjectInfo> tree) {
  const Timeline& timeline = plan.basis.timeline();
  const std::vector<ObjectInfo> indexed = LT_TRY(LookUpFiles(metadata));
  std::set<std::string> held;
  for (const OrphanPlan::Left& left : plan.left) held.insert(InstantOf(left.file));
  for (const KeptFile& kept : plan.kept_for_others) held.insert(InstantOf(kept.file));
  const auto may_go = [&](const ObjectInfo& file) {
    const std::string time = InstantOf(file);
    const bool committed = timeline.IsCommitted(time);
    const bool known = std::ranges::binary_search(indexed, file.key, {}, &ObjectInfo::key) ||
                       (!committed && metadata.table().timeline().FindWrite(time) != nullptr);
    if (known && (committed || held.contains(time) || CompactionThatTookIn(metadata, time))) {
      plan.left.push_back({file, "the metadata table lists it; rebuild that with lowtide index"});
      return false;
    }
    if (known) plan.rollbacks.insert(time);
    return true;
  };
  for (ObjectInfo& file : std::exchange(plan.files, {})) {
    if (may_go(file)) plan.files.push_back(std::move(file));
  }
  for (const ObjectInfo& file : OnlyInIndex(timeline, indexed, tree)) {
    if (may_go(file)) plan.already_gone.push_back(file.key);
  }
  return {};
}

}  // namespace

int64_t OrphanPlan::bytes() const { return BytesOf(files); }

Json ToJson(const OrphanPlan& plan) {
  Json left = Json::array();
  for (const auto& [file, reason] : plan.left) {
    left.push_back({{"path", file.key}, {"bytes", file.size}, {"reason", reason}});
  }
  return {{"delete", PathsOf(plan.files)},
          {"bytes", plan.bytes()},
          {"already_gone", plan.already_gone},
          {"left", std::move(left)},
          {"kept_for_others", ToJson(plan.kept_for_others)}};
}

Result<OrphanPlan> PlanOrphans(const Table& table, const MetadataTable* metadata, TimePoint now,
                               Duration orphans_after, const IsDeleted& deleted,
                               const NeededBy& needed_by) {
  OrphanPlan plan{.basis = table};
  // Those of an interrupted run, whose files may be gone already.
  for (const auto& [write_time, time] : LT_TRY(PendingRollbacks(table))) {
    if (write_time.empty() || table.timeline().FindWrite(write_time)) continue;
    if (!table.timeline().IsCommitted(write_time)) plan.rollbacks.insert(write_time);
  }
  const std::vector<ObjectInfo> tree = LT_TRY(table.root().ListTree(""));
  const FileView view = LT_TRY(FileView::Load(table));
  const Accounts accounts = LT_TRY(AccountForFiles(view, GroupedFiles(DataFilesIn(tree)), tree));
  PathSet savepointed;
  if (!accounts.orphans.empty()) savepointed = LT_TRY(ReadSavepointedPaths(table));
  for (const Orphan& orphan : accounts.orphans) {
    if (deleted && deleted(orphan.file.path)) continue;
    const Duration age = std::max(now - orphan.file.modified, Duration(0));
    if (std::string why = WhyLeft(orphan, savepointed, age, orphans_after); !why.empty()) {
      plan.left.push_back({AsObject(orphan.file), std::move(why)});
    } else if (ObjectInfo file = AsObject(orphan.file);
               !KeepIfNeeded({&file, 1}, needed_by, plan.kept_for_others)) {
      plan.files.push_back(std::move(file));
    }
  }
  if (metadata && metadata->Has(kFilesIndex)) LT_TRY(SettleWithMetadata(plan, *metadata, tree));
  std::ranges::sort(plan.files, {}, &ObjectInfo::key);
  return plan;
}

Result<> ApplyOrphans(Guard& guard, MetadataTable* metadata, const OrphanPlan& plan) {
  if (plan.empty()) return {};
  LT_TRY(guard.CheckPlanHolds(plan.basis));
  LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
  std::vector<ObjectInfo> plain;
  std::set<std::string> times = plan.rollbacks;
  for (const ObjectInfo& file : plan.files) {
    times.insert(InstantOf(file));
    if (!plan.rollbacks.contains(InstantOf(file))) plain.push_back(file);
  }
  for (const std::string& time : times) {
    // The files were listed after the timeline, so a write that began in between looked orphaned.
    if (guard.table().timeline().FindWrite(time) && !plan.basis.timeline().FindWrite(time)) {
      return guard.Stop(fmt::format("the write {} has appeared; run the command again", time));
    }
  }
  if (!plan.rollbacks.empty()) {
    LT_TRY(CheckIndexesAllow(guard.table().config(), ChangeKind::kRollback));
    const std::vector<ObjectInfo> tree = LT_TRY(guard.table().root().ListTree(""));
    for (const std::string& time : plan.rollbacks) {
      RollbackRun run = LT_TRY(PlanRollbackRun(guard.table(), time, tree));
      std::erase_if(run.files, [&](const ObjectInfo& file) {
        return !std::ranges::binary_search(plan.files, file.key, {}, &ObjectInfo::key);
      });
      LT_TRY(ExecuteRollback(guard, metadata, run));
    }
  }
  return guard.Delete(DeleteReason::kOrphans, std::move(plain));
}

}  // namespace lowtide
