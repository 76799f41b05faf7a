#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "hudi/services/clean.h"
#include "hudi/services/clean_records.h"
#include "hudi/services/files.h"
#include "hudi/services/target.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/update.h"

namespace lowtide {
namespace {

constexpr DeleteReason kCleanReason = DeleteReason::kClean;

// A running job can be about to write into any partition, having seen its metadata file.
bool MayDropPartitions(const Guard& guard) {
  return !guard.shared() || guard.table().timeline().PendingWrites().empty();
}

// Hudi removes a dropped partition's whole folder, and would if it resumed our plan, so a partition
// stays in the plan only while its folder holds nothing that the run does not delete.
Result<> KeepOnlyEmptied(const Guard& guard, CleanRun& run) {
  if (run.partitions.empty()) return {};
  if (!MayDropPartitions(guard)) run.partitions.clear();
  const auto list = [&](const std::string& partition) {
    return guard.table().root().ListFolder(partition);
  };
  const auto listings = LT_TRY(ParallelMap(run.partitions, kRequestThreads, list));
  const std::vector<std::string> candidates = std::exchange(run.partitions, {});
  run.partition_files.clear();
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::vector<ObjectInfo> rest = listings[i].files;
    std::erase_if(rest, [&](const ObjectInfo& file) {
      return std::ranges::binary_search(run.files, file.key, {}, &ObjectInfo::key);
    });
    const bool emptied = std::ranges::all_of(
        rest, [](const ObjectInfo& file) { return IsPartitionMetadataName(BaseName(file.key)); });
    if (!emptied || !listings[i].folders.empty()) continue;
    run.partitions.push_back(candidates[i]);
    run.partition_files.append_range(rest);
  }
  return {};
}

Result<> MarkInflight(const Target& target, const CleanRun& run) {
  const Table& table = target.table();
  const Instant* clean = table.timeline().Find(run.time, Action::kClean);
  if (clean->inflight) return {};
  const bool repeats_plan = table.config().version < 9;
  const std::string plan = repeats_plan ? LT_TRY(table.ReadTimelineFile(*clean->requested)) : "";
  return target.WriteInstant(run.time, Action::kClean, State::kInflight, plan);
}

Result<> Start(const Target& target, const CleanRun& run) {
  if (!target.table().timeline().Find(run.time, Action::kClean)) {
    LT_TRY(target.WriteInstant(run.time, Action::kClean, State::kRequested,
                               LT_TRY(EncodeCleanerPlan(target.table(), run))));
  }
  return target.guard().yields() ? Result<>() : MarkInflight(target, run);
}

Result<> DropPartitions(Guard& guard, CleanRun& run) {
  if (guard.shared() && !run.partitions.empty()) {
    LT_TRY(guard.Recheck());
    LT_TRY(KeepOnlyEmptied(guard, run));
  }
  return guard.Delete(kCleanReason, run.partition_files);
}

Result<> Execute(const Target& target, MetadataTable* metadata, CleanRun& run) {
  Guard& guard = target.guard();
  const TimePoint start = guard.clock().Now();
  if (run.policy.empty()) {
    // A crash left it without a plan, so it has deleted nothing.
    const Instant* pending = target.table().timeline().Find(run.time, Action::kClean);
    return target.Delete(kCleanReason, {pending->Files()});
  }
  LT_TRY(KeepOnlyEmptied(guard, run));
  LT_TRY(Start(target, run));
  Guard::Stages stages(1);
  stages.front().swap(run.files);  // Lent, as there can be millions.
  const Result<> deleted = target.Delete(kCleanReason, stages);
  stages.front().swap(run.files);
  LT_TRY(deleted);
  LT_TRY(DropPartitions(guard, run));
  if (metadata) {
    FileChanges changes{.kind = ChangeKind::kClean,
                        .time = run.time,
                        .added = std::move(run.restored),
                        .deleted = PathsOf(run.files),
                        .deleted_partitions = run.partitions};
    changes.deleted.append_range(run.already_gone);
    metadata->SetData(guard.table());
    LT_TRY(RecordChanges(guard, *metadata, changes));
  }
  LT_TRY(CompleteClean(target, run, guard.clock().Now() - start));
  if (metadata) metadata->SetData(guard.table());
  return {};
}

Result<> CheckNoOtherClean(const Guard& guard, const Table& basis) {
  for (const Instant& instant : guard.table().timeline().instants()) {
    if (instant.action != Action::kClean) continue;
    const Instant* planned = basis.timeline().Find(instant.time, Action::kClean);
    if (planned && planned->state == instant.state) continue;
    return guard.Stop(
        fmt::format("another writer has run the clean {}; run the command again", instant.time));
  }
  for (const Instant* pending : basis.timeline().Pending()) {
    if (pending->action == Action::kClean &&
        !guard.table().timeline().Find(pending->time, Action::kClean)) {
      return guard.Stop(fmt::format("the clean {} has gone; run the command again", pending->time));
    }
  }
  return {};
}

// Up to version 6 a metadata table's services take the last deltacommit's time, with a suffix.
Result<std::string> MetadataCleanTime(Guard& guard, const Table& table) {
  if (table.config().has_completion_times()) return guard.NewInstantTime(table.timeline());
  return table.timeline().Last(Action::kDeltaCommit)->time + "002";
}

}  // namespace

Result<> ApplyClean(Guard& guard, MetadataTable* metadata, CleanPlan& plan) {
  if (plan.empty()) return {};
  LT_TRY(guard.CheckPlanHolds(plan.basis));
  LT_TRY(CheckNoOtherClean(guard, plan.basis));
  LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
  LT_TRY(CheckIndexesAllow(guard.table().config(), ChangeKind::kClean));
  if (guard.table().config().has_metadata_table() && !metadata) {
    return guard.Stop("its metadata table was not opened");
  }
  if (CleanRun& last = plan.runs.back();
      guard.shared() && !last.resumed && last.policy == Name(CleanPolicy::kVersions)) {
    RetainNewReplaceCommits(plan.basis.timeline(), guard.table().timeline(), last);
  }
  for (CleanRun& run : plan.runs) LT_TRY(ExecuteClean(guard, metadata, run));
  return {};
}

Result<> CompleteClean(const Target& target, const CleanRun& run, Duration took) {
  if (!target.table().timeline().Find(run.time, Action::kClean)) {
    return target.guard().Stop(
        fmt::format("the clean {} has gone; run the command again", run.time));
  }
  const std::string result = LT_TRY(EncodeCleanMetadata(target.table(), run, took));
  const Result<> completed =
      target.WriteInstant(run.time, Action::kClean, State::kCompleted, result);
  if (FailedWith(completed, ErrorKind::kConflict) && target.guard().shared()) {
    const Table now = LT_TRY(target.table().Reload());
    const Instant* clean = now.timeline().Find(run.time, Action::kClean);
    if (clean != nullptr && clean->is_completed()) return target.guard().Recheck();  // By the job.
  }
  LT_TRY(completed);
  const Result<> marked = MarkInflight(target, run);
  return FailedWith(marked, ErrorKind::kConflict) ? Result<>() : marked;
}

void RetainNewReplaceCommits(const Timeline& basis, const Timeline& now, CleanRun& run) {
  for (const Instant& write : now.instants()) {
    const Instant* known = basis.FindWrite(write.time);
    if (CompletedAs(write.action) != Action::kReplaceCommit || (known && known->is_completed())) {
      continue;
    }
    if (!run.earliest_retained.empty() && run.earliest_retained <= write.time) return;
    run.earliest_retained = write.time;
    run.earliest_action = Name(Action::kReplaceCommit);
  }
}

Result<> ExecuteClean(Guard& guard, MetadataTable* metadata, CleanRun& run) {
  if (!run.resumed) run.time = LT_TRY(guard.NewInstantTime(Action::kClean, TimelineOf(metadata)));
  return Execute(Target(guard), metadata, run);
}

Result<> CleanMetadataTable(Guard& guard, MetadataTable& metadata,
                            const Retention& data_retention) {
  CleanRequest request{.retention = MetadataTableRetention(data_retention),
                       .now = guard.clock().Now(),
                       .zone = guard.zone(),
                       .listing = KeepDataFiles(metadata.objects())};
  if (!request.retention.known() || !metadata.table().timeline().Last(Action::kDeltaCommit)) {
    return {};
  }
  CleanPlan plan = LT_TRY(PlanClean(metadata.table(), request));
  if (!guard.CheckDeleteLimit(plan.bytes())) return {};  // No plan showed this, so it can wait.
  for (CleanRun& run : plan.runs) {
    run.partitions.clear();
    run.partition_files.clear();
    if (!run.resumed) {
      run.time = LT_TRY(MetadataCleanTime(guard, metadata.table()));
      if (metadata.table().timeline().Find(run.time, Action::kClean)) break;
    }
    LT_TRY(Execute(Target(guard, metadata), nullptr, run));
  }
  return {};
}

}  // namespace lowtide
