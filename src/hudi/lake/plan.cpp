#include "hudi/lake/plan.h"

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "codec/hashes.h"
#include "hudi/report/cluster.h"
#include "hudi/services/beside_job.h"
#include "hudi/services/index.h"
#include "hudi/table/commit/heartbeat.h"
#include "hudi/table/commit/lock.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/commit/writers.h"
#include "hudi/table/job/known_options.h"
#include "hudi/table/job/marks.h"

namespace lowtide {
namespace {

std::string DigestOf(const Timeline& timeline) {
  std::string names;
  for (const ObjectInfo& file : timeline.Files()) names += file.key + '\n';
  return EncodeBase64(Md5(names));
}

// `work` names the keys that say what the step does.
void SetJson(Step& step, Json json, std::initializer_list<const char*> work) {
  for (const char* key : work) {
    step.work[key] = std::move(json.at(key));
    json.erase(key);
  }
  step.details = std::move(json);
}

void Deletes(Step& step, std::span<const ObjectInfo> files) {
  for (const ObjectInfo& file : files) step.freed.AddObject(file.storage_class, file.size);
  step.deleted_bytes = step.freed.bytes();
}

void NoteKept(const std::vector<KeptFile>& kept, Step& step) {
  std::map<std::string_view, int64_t> by_table;
  for (const KeptFile& file : kept) ++by_table[file.needed_by];
  for (const auto& [other, files] : by_table) {
    step.reason += fmt::format("{}it keeps {} for {}", step.reason.empty() ? "" : "; ",
                               Counted(files, "file"), other);
  }
}

void Describe(const RollbackPlan& plan, Step& step) {
  Deletes(step, plan.Files());
  step.summary = fmt::format("{} with {}", Counted(std::ssize(plan.runs), "failed write"),
                             Counted(step.freed.objects(), "file"));
}

void Describe(const CleanPlan& plan, Step& step) {
  for (const CleanRun& run : plan.runs) {
    Deletes(step, run.files);
    Deletes(step, run.partition_files);
  }
  step.summary =
      fmt::format("{}, {}", Counted(step.freed.objects(), "old file"), Describe(plan.retention));
  step.reason = DescribeOverruled(plan.retention);
  if (!plan.retained_for_others.empty()) {
    step.reason = fmt::format(
        "it keeps the commits from {} on, as another table needs files which that commit replaced",
        plan.retained_for_others);
  }
}

void Describe(const OrphanPlan& plan, Step& step) {
  Deletes(step, plan.files);
  step.summary = Counted(step.freed.objects(), "orphaned file");
}

// The archive takes about as many bytes as the timeline gives up, so nothing counts as freed.
void Describe(const ArchivePlan& plan, Step& step) {
  step.deleted_bytes = plan.bytes();
  step.summary =
      Counted(std::ssize(plan.reach.instants), "old timeline entry", "old timeline entries");
  if (plan.compacts_metadata) step.summary += ", after compacting the metadata table";
  step.reason = DescribeOverruled(plan.request.retention);
  if (plan.reach.blocker) step.reason = "archiving stops because " + plan.reach.blocker->summary;
}

}  // namespace

HudiPlan::HudiPlan(Location root, HudiSettings options, const std::set<StepKind>& kinds)
    : root_(std::move(root)), options_(std::move(options)) {
  beside_job = options_.change.writers == Writers::kRunning;
  for (const StepKind kind : kinds) {
    if (IsTableStep(kind)) steps.push_back({.kind = kind, .table = root_.Uri()});
  }
}

Step* HudiPlan::Find(StepKind kind) {
  const auto found = std::ranges::find(steps, kind, &Step::kind);
  return found == steps.end() ? nullptr : &*found;
}

Result<> HudiPlan::Make(const NeededBy& needed_by, TimePoint now) {
  Table table = LT_TRY(Table::Open(root_));
  LT_TRY(CheckMayClean(table));
  const std::optional<Writers> writers = options_.change.writers;
  LT_TRY(CheckWritersFit(table, options_.change, BesideJob::kSafe));
  fingerprint = DigestOf(table.timeline());
  for (const Instant& instant : table.timeline().instants() | std::views::reverse) {
    if (!instant.is_write() || instant.planned_as == Action::kCompaction) continue;
    if (writers && writers != Writers::kPaused) break;
    const bool replaces = CompletedAs(instant.action) == Action::kReplaceCommit;
    if (replaces && LT_TRY(IsOurPendingWrite(table, instant))) continue;
    newest_write = instant.time + (instant.is_completed() ? ".completed" : "");
    break;
  }
  LT_TRY(PlanTending(table, needed_by, now));
  if (tending_->rollback) table = AfterRollback(*tending_->rollback);
  if (Step* step = Find(StepKind::kCompact)) {
    if (const Result<> done = PlanCompact(table, now, *step); !done) step->Stop(done.error());
  }
  if (Step* step = Find(StepKind::kCluster)) {
    if (const Result<> done = PlanCluster(table, now, *step); !done) step->Stop(done.error());
  }
  if (Step* step = Find(StepKind::kIndex)) {
    if (const Result<> done = PlanIndexes(table, *step); !done) step->Stop(done.error());
  }
  return SettleWriters(tending_->basis, now);
}

// Skips the steps that are not safe beside a running job, or says which value the table needs.
Result<> HudiPlan::SettleWriters(const Table& table, TimePoint now) {
  std::vector<Step*> lacking;
  BesideJob any_step = BesideJob::kUnsafe;
  for (Step& step : steps) {
    if (!step.planned()) continue;
    const std::optional<LeftToJob> left = WhyLeftToJob(step.kind, table, retention_);
    if (!left) any_step = BesideJob::kSafe;
    if (left && beside_job) {
      step.Stop(left->AsRefusal(table));
      step.details["hudi_options"] = left->options;
    } else if (std::ranges::contains(step.needs, Prerequisite::kWriters)) {
      lacking.push_back(&step);
    }
  }
  if (lacking.empty()) return {};
  const std::string advice = LT_TRY(AdviseOnWriters(table, options_.change, now, any_step));
  for (Step* step : lacking) step->advice = advice;
  return {};
}

// Only whether they have work, which the timeline tells. The clean must not count on them.
Result<> HudiPlan::PlanWhatIsLeftToJob(const Table& table, TimePoint now) {
  if (Step* step = Find(StepKind::kRollback)) {
    const auto pending = LT_TRY(JudgePendingWrites(table, now, options_.change.ages));
    if (std::ranges::contains(pending, Liveness::kDead, &PendingWrite::liveness)) {
      step->status = StepStatus::kPlanned;
    }
  }
  if (Step* step = Find(StepKind::kArchive); step != nullptr && !step->stopped()) {
    const ArchiveReach reach = FindArchiveReach(table, retention_, {});
    if (std::ssize(table.timeline().Commits()) > reach.max_commits) {
      step->status = StepStatus::kPlanned;
    }
  }
  return {};
}

Result<> HudiPlan::PlanTending(const Table& table, const NeededBy& needed_by, TimePoint now) {
  TendRequest request{.rollback = Find(StepKind::kRollback) != nullptr,
                      .clean = Find(StepKind::kClean) != nullptr,
                      .orphans = Find(StepKind::kOrphans) != nullptr,
                      .archive = Find(StepKind::kArchive) != nullptr,
                      .needed_by = needed_by};
  // What version 5 rules out must not hold up its clean and archival.
  if (const Result<> supported = At(table.uri(), CheckSupported(table.config())); !supported) {
    if (!table.timeline().PendingWrites().empty() && std::exchange(request.rollback, false)) {
      Find(StepKind::kRollback)->Stop(supported.error());
    }
    if (std::exchange(request.orphans, false)) Find(StepKind::kOrphans)->Stop(supported.error());
  }
  if (request.clean || request.archive) {
    request.retention = retention_ = LT_TRY(ResolveRetention(table, options_.retention));
    if (const Result<> known = CheckKnown(table, request.retention); !known) {
      if (std::exchange(request.clean, false)) Find(StepKind::kClean)->Stop(known.error());
      if (std::exchange(request.archive, false)) Find(StepKind::kArchive)->Stop(known.error());
    }
  }
  if (beside_job) {
    request.rollback = request.archive = false;
    LT_TRY(PlanWhatIsLeftToJob(table, now));
  }
  tending_ = LT_TRY(lowtide::PlanTending(table, request, options_.change, now));
  DescribeTending();
  const Prerequisites needs = LT_TRY(WhatApplyingNeeds(*tending_, options_.change));
  for (Step& step : steps) {
    if (step.planned()) step.needs = needs;
  }
  return {};
}

void HudiPlan::DescribeTending() {
  const auto describe = [&](StepKind kind, const auto& plan,
                            std::initializer_list<const char*> work) {
    if (!plan) return;
    Step& step = *Find(kind);
    step.status = plan->empty() ? StepStatus::kNothingToDo : StepStatus::kPlanned;
    step.reason.clear();
    step.freed = {};
    SetJson(step, ToJson(*plan), work);
    Describe(*plan, step);
    if constexpr (requires { plan->kept_for_others; }) NoteKept(plan->kept_for_others, step);
  };
  describe(StepKind::kRollback, tending_->rollback, {"rollback", "delete"});
  describe(StepKind::kClean, tending_->clean, {"delete"});
  describe(StepKind::kOrphans, tending_->orphans, {"delete"});
  describe(StepKind::kArchive, tending_->archive, {"archive"});
}

Result<> HudiPlan::PlanCompact(const Table& table, TimePoint now, Step& step) {
  if (const auto& job = options_.retention.job) LT_TRY(CheckOptions(*job, OptionSubject::kMerging));
  compaction_ = LT_TRY(
      PlanCompaction(table,
                     {.ages = options_.change.ages,
                      .awaits_writes = beside_job || options_.change.writers == Writers::kLock},
                     now));
  SetJson(step, ToJson(compaction_), {"compactions"});
  step.reason = fmt::format("{}", fmt::join(compaction_.left, " "));
  if (compaction_.empty()) return {};
  int64_t slices = 0;
  for (const PlannedCompaction& each : compaction_.compactions) slices += std::ssize(each.slices);
  step.summary = Counted(slices, "file group");
  step.needs = LT_TRY(MissingFlags(table, options_.change));
  step.status = StepStatus::kPlanned;
  return {};
}

Result<> HudiPlan::PlanCluster(const Table& table, TimePoint now, Step& step) {
  clustering_ = LT_TRY(PlanClustering(table, options_.cluster, options_.change, now));
  SetJson(step, ToJson(*clustering_), {"clusterings", "remove", "target_bytes"});
  step.reason = fmt::format("{}", fmt::join(clustering_->left, " "));
  if (clustering_->empty()) return {};
  step.summary = Summary(*clustering_);
  step.needs = LT_TRY(MissingFlags(table, options_.change));
  step.status = StepStatus::kPlanned;
  return {};
}

// What an interrupted run left pending, and the steps after the rollback take up again.
Result<std::set<std::string>> HudiPlan::InstantsToBeFinished(const Table& table) {
  std::set<std::string> times;
  if (tending_->clean) {
    for (const CleanRun& run : tending_->clean->runs) times.insert(run.time);
  }
  if (const Step* step = Find(StepKind::kCompact); step != nullptr && step->planned()) {
    for (const PlannedCompaction& each : compaction_.compactions) times.insert(each.time);
  }
  if (const Step* step = Find(StepKind::kCluster); step != nullptr && step->planned()) {
    for (const PlannedClustering& each : clustering_->clusterings) times.insert(each.time);
    for (const AbandonedClustering& each : clustering_->remove) times.insert(each.time);
  }
  times.erase("");
  for (const auto& [write_time, time] : LT_TRY(PendingRollbacks(table))) {
    const bool of_orphans = tending_->orphans && tending_->orphans->rollbacks.contains(write_time);
    if (of_orphans || times.contains(write_time)) times.insert(time);
  }
  return times;
}

Result<> HudiPlan::PlanIndexes(const Table& table, Step& step) {
  IndexRequest request{
      .build = UsualIndexes(), .unless_job_drops = true, .job = options_.retention.job};
  request.finished = LT_TRY(InstantsToBeFinished(table));
  const IndexPlan plan = LT_TRY(PlanIndex(table, request));
  indexes_ = plan.build;
  SetJson(step, ToJson(plan), {"build", "drop"});
  step.details["hudi_options"] = WriterOptions(table.config(), UsualIndexes());
  if (!plan.withheld.empty()) {
    step.reason = fmt::format("the table's job drops {}; set", fmt::join(plan.withheld, ", "));
    for (const auto& [name, value] : WriterOptions(table.config(), plan.withheld)) {
      step.reason += fmt::format(" {}={}", name, value);
    }
  }
  if (plan.build.empty()) return {};
  step.summary = fmt::format("{}", fmt::join(plan.build, ", "));
  step.deleted_bytes = plan.bytes();
  step.needs = LT_TRY(MissingFlags(table, options_.change));
  step.status = StepStatus::kPlanned;
  return {};
}

void HudiPlan::Apply(Clock& clock) {
  Result<> applied = ApplyTending(clock);
  const auto apply = [&](StepKind kind, auto method) {
    Step* step = Find(kind);
    if (!applied || step == nullptr || !step->planned()) return;
    applied = (this->*method)(clock, *step);
    if (applied) step->status = StepStatus::kApplied;
  };
  apply(StepKind::kCompact, &HudiPlan::ApplyCompact);
  apply(StepKind::kCluster, &HudiPlan::ApplyCluster);
  apply(StepKind::kIndex, &HudiPlan::ApplyIndexes);
  for (Step& step : steps) {
    if (!applied && step.planned()) step.Stop(applied.error());
  }
}

// Outwaits an attempt that still runs, or the lease and heartbeat of one that was killed.
Result<> HudiPlan::AwaitOtherAttempts(Clock& clock) {
  constexpr Duration kLookEvery = std::chrono::seconds(2);
  const ChangeOptions& change = options_.change;
  const LockOptions lock{.wait = std::chrono::hours(1),
                         .jobs_are_paused = change.writers == Writers::kPaused};
  LT_TRY(StorageLock::Acquire(root_, clock, lock));  // Only to wait: it is released at once.
  const TimePoint deadline = clock.Now() + kHeartbeatTimeout + (2 * kLookEvery);
  while (clock.Now() < deadline) {
    const Table table = LT_TRY(Table::Open(root_));
    const auto pending = LT_TRY(JudgePendingWrites(table, clock.Now(), change.ages));
    if (std::ranges::none_of(pending, [](const PendingWrite& write) {
          return write.has_plan && write.heartbeat && write.liveness == Liveness::kAlive;
        })) {
      break;
    }
    clock.Sleep(kLookEvery);
  }
  return {};
}

Result<> HudiPlan::ApplyTending(Clock& clock) {
  if (tending_->empty()) return {};
  // It names every file, and is made again below.
  if (tending_->clean) Find(StepKind::kClean)->work = Json::object();
  const Result<> applied = lowtide::ApplyTending(*tending_, options_.change, clock);
  DescribeTending();
  for (Step& step : steps) {
    if (std::ranges::contains(tending_->done, Name(step.kind))) step.status = StepStatus::kApplied;
  }
  tending_->clean.reset();  // The step has all that is still wanted of it.
  return applied;
}

Result<> HudiPlan::ApplyCompact(Clock& clock, Step& step) {
  const Table table = LT_TRY(Table::Open(root_));
  const CompactResult result = LT_TRY(ApplyCompaction(table, compaction_, options_.change, clock));
  step.details["instants"] = result.instants;
  return {};
}

Result<> HudiPlan::ApplyCluster(Clock& clock, Step& step) {
  const Table table = LT_TRY(Table::Open(root_));
  const ClusterResult result = LT_TRY(ApplyClustering(table, *clustering_, options_.change, clock));
  SetJson(step, ToJson(*clustering_), {"clusterings", "remove", "target_bytes"});
  step.summary = Summary(*clustering_);
  step.details["instants"] = result.instants;
  return {};
}

// The steps before it have changed which files there are, so it is planned again.
Result<> HudiPlan::ApplyIndexes(Clock& clock, Step& step) {
  const Table table = LT_TRY(Table::Open(root_));
  const IndexPlan plan = LT_TRY(PlanIndex(table, {.build = indexes_}));
  const auto guard = LT_TRY(Guard::Open(table, options_.change, clock));
  step.details["files_to_read"] = plan.files_to_read;
  return ApplyIndex(*guard, plan);
}

}  // namespace lowtide
