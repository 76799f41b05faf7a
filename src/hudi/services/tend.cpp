#include "hudi/services/tend.h"

#include <algorithm>

#include "base/text.h"
#include "hudi/services/beside_job.h"
#include "hudi/services/files.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/metadata/update.h"

namespace lowtide {
namespace {

template <typename Plan>
bool HasWork(const std::optional<Plan>& plan) {
  return plan && !plan->empty();
}

// Archival counts completed cleans. Nothing reads these stand-ins, which have no content.
Table AfterClean(const CleanPlan& plan) {
  const Table& table = plan.basis;
  std::vector<ObjectInfo> files = table.timeline().Files();
  for (const CleanRun& run : plan.runs) {
    InstantFileName name{.time = run.time, .action = Action::kClean};
    if (!run.resumed) name.time = table.timeline().instants().back().time + "1";
    for (const State state : {State::kRequested, State::kInflight, State::kCompleted}) {
      name.state = state;
      const std::string path =
          JoinPath(table.config().timeline_folder, FormatInstantFileName(name));
      if (!std::ranges::contains(files, path, &ObjectInfo::key)) files.push_back({.key = path});
    }
  }
  return table.With(files);
}

std::string CleanedBefore(const CleanPlan& plan) {
  const CleanRun& last = plan.runs.back();
  if (last.policy != Name(CleanPolicy::kVersions) || !last.earliest_retained.empty()) {
    return last.earliest_retained;
  }
  return last.resumed ? last.time : plan.basis.timeline().instants().back().time + "1";
}

// The table as the steps planned so far will leave it.
struct Projection {
  Table table;
  ArchiveRequest archive;
  PathSet deleted;  // But for the files of the clean, which has them in order.
};

Result<> PlanRollbackStep(TendPlan& plan, const ChangeOptions& options, TimePoint now,
                          const NeededBy& needed_by, Projection& after) {
  plan.rollback = LT_TRY(PlanRollback(after.table, now, options.ages, needed_by));
  if (plan.rollback->empty()) return {};
  LT_TRY(At(plan.basis.uri(), CheckSupported(plan.basis.config())));
  LT_TRY(At(plan.basis.uri(), CheckIndexesAllow(plan.basis.config(), ChangeKind::kRollback)));
  after.table = AfterRollback(*plan.rollback);
  after.deleted.insert_range(PathsOf(plan.rollback->Files()));
  return {};
}

Result<> PlanCleanStep(TendPlan& plan, CleanRequest request, bool beside_job, Projection& after) {
  request.deleted = after.deleted;
  plan.clean = LT_TRY(PlanClean(after.table, request));
  if (beside_job) FitBesideJob(*plan.clean);
  if (plan.clean->empty()) return {};
  LT_TRY(At(plan.basis.uri(), CheckIndexesAllow(plan.basis.config(), ChangeKind::kClean)));
  after.deleted.insert_range(plan.clean->AlreadyGone());
  after.archive.cleaned_before = CleanedBefore(*plan.clean);
  return {};
}

Result<TendPlan> PlanOnce(const Table& table, const TendRequest& request,
                          const ChangeOptions& options, TimePoint now) {
  LT_TRY(CheckMayClean(table));
  const bool beside_job = options.writers == Writers::kRunning;
  TendPlan plan{.basis = table};
  Projection after{table, {.retention = request.retention}};
  if (request.rollback) LT_TRY(PlanRollbackStep(plan, options, now, request.needed_by, after));
  std::optional<MetadataTable> opened;
  if (request.orphans || request.archive) opened = LT_TRY(OpenCurrentMetadata(table));
  const MetadataTable* metadata = opened ? &*opened : nullptr;
  if (request.clean) {
    if (request.retention.keep.policy == CleanPolicy::kHours)
      LT_TRY(CheckZone(table, options.zone));
    CleanRequest clean{.retention = request.retention,
                       .now = now,
                       .zone = options.zone,
                       .full = request.full_clean || beside_job,
                       .metadata = metadata,
                       .listing = request.listing,
                       .needed_by = request.needed_by};
    LT_TRY(PlanCleanStep(plan, std::move(clean), beside_job, after));
  }
  const IsDeleted deleted = [&](std::string_view path) {
    const auto deletes = [&](const CleanRun& run) {
      return std::ranges::binary_search(run.files, path, std::less<>(), &ObjectInfo::key);
    };
    return after.deleted.contains(path) ||
           (plan.clean && std::ranges::any_of(plan.clean->runs, deletes));
  };
  if (request.orphans) {
    plan.orphans = LT_TRY(PlanOrphans(after.table, metadata, now, options.ages.orphans_after,
                                      deleted, request.needed_by));
    if (beside_job) FitBesideJob(*plan.orphans);
    if (!plan.orphans->empty()) LT_TRY(At(table.uri(), CheckSupported(table.config())));
    after.deleted.insert_range(plan.orphans->already_gone);
    after.deleted.insert_range(PathsOf(plan.orphans->files));
  }
  if (request.archive) {
    if (!request.clean) after.archive.retention = LT_TRY(WithoutCleaning(table, request.retention));
    if (HasWork(plan.clean)) after.table = AfterClean(*plan.clean);
    after.archive.follows_deletions = !after.deleted.empty() || HasWork(plan.clean);
    plan.archive = LT_TRY(PlanArchive(after.table, metadata, std::move(after.archive), deleted));
  }
  return plan;
}

// Names the job's options for the first step that is not safe beside it.
Result<> CheckFitsBesideJob(const TendPlan& plan, const ChangeOptions& options) {
  if (options.writers != Writers::kRunning || plan.beside_job() == BesideJob::kSafe) return {};
  const std::optional<LeftToJob> left =
      HasWork(plan.rollback)
          ? WhyLeftToJob(StepKind::kRollback, plan.basis, {})
          : WhyLeftToJob(StepKind::kArchive, plan.basis, plan.archive->request.retention);
  return std::unexpected(left->AsRefusal(plan.basis));
}

}  // namespace

bool TendPlan::empty() const {
  return !HasWork(rollback) && !HasWork(clean) && !HasWork(orphans) && !HasWork(archive);
}

int64_t TendPlan::bytes() const {
  return (rollback ? BytesOf(rollback->Files()) : 0) + (clean ? clean->bytes() : 0) +
         (orphans ? orphans->bytes() : 0) + (archive ? archive->bytes() : 0);
}

std::vector<ObjectInfo> TendPlan::Files() const {
  std::vector<ObjectInfo> files;
  if (rollback) files.append_range(rollback->Files());
  if (clean) files.append_range(clean->Files());
  if (orphans) files.append_range(orphans->files);
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

NeedsZone TendPlan::needs_zone() const {
  const bool by_hours = HasWork(clean) && clean->retention.keep.policy == CleanPolicy::kHours;
  return by_hours ? NeedsZone::kYes : NeedsZone::kNo;
}

BesideJob TendPlan::beside_job() const {
  return HasWork(rollback) || HasWork(archive) ? BesideJob::kUnsafe : BesideJob::kSafe;
}

Json ToJson(const TendPlan& plan) {
  Json json = Json::object();
  if (plan.rollback) json["rollback"] = ToJson(*plan.rollback);
  if (plan.clean) json["clean"] = ToJson(*plan.clean);
  if (plan.orphans) json["orphans"] = ToJson(*plan.orphans);
  if (plan.archive) json["archive"] = ToJson(*plan.archive);
  return json;
}

Result<TendPlan> PlanTending(const Table& table, const TendRequest& request,
                             const ChangeOptions& options, TimePoint now) {
  Result<TendPlan> plan = PlanOnce(table, request, options, now);
  // A job's own services can delete a file between our listing it and reading it.
  const bool jobs_run = options.writers && options.writers != Writers::kPaused && !request.listing;
  for (int i = 0; i < 2 && jobs_run && FailedWith(plan, ErrorKind::kNotFound); ++i) {
    plan = PlanOnce(LT_TRY(table.Reload()), request, options, now);
  }
  return plan;
}

Result<Prerequisites> WhatApplyingNeeds(const TendPlan& plan, const ChangeOptions& options) {
  if (plan.empty()) return {};
  Prerequisites flags =
      LT_TRY(MissingFlags(plan.basis, options, plan.needs_zone(), plan.beside_job()));
  if (!CheckDeleteLimit(plan.bytes(), options.max_delete_bytes)) {
    flags.push_back(Prerequisite::kLargerDeleteLimit);
  }
  return flags;
}

Result<> ApplyTending(Guard& guard, TendPlan& plan) {
  if (plan.empty()) return {};
  LT_TRY(guard.CheckDeleteLimit(plan.bytes()));
  const bool beside_job = guard.options().writers == Writers::kRunning;
  std::optional<MetadataTable> opened;
  if (!beside_job) opened = LT_TRY(OpenCurrentMetadata(guard.table()));
  MetadataTable* metadata = opened ? &*opened : nullptr;
  const auto step = [&](const char* name, auto& part, const auto& apply) -> Result<> {
    if (!HasWork(part)) return {};
    const Result<> applied = apply(guard, metadata, *part);
    if (!applied) return guard.StopFor(applied.error());
    plan.done.emplace_back(name);
    return {};
  };
  LT_TRY(step("rollback", plan.rollback, ApplyRollback));
  LT_TRY(step("clean", plan.clean, [&](Guard& held, MetadataTable* indexes, CleanPlan& clean) {
    return beside_job ? ApplyCleanBesideJob(held, clean) : ApplyClean(held, indexes, clean);
  }));
  LT_TRY(step("orphans", plan.orphans, ApplyOrphans));
  return step("archive", plan.archive, ApplyArchive);
}

Result<> ApplyTending(TendPlan& plan, const ChangeOptions& options, Clock& clock) {
  if (plan.empty()) {
    return CheckMayChange(plan.basis, options, clock.Now(), NeedsZone::kNo, BesideJob::kSafe);
  }
  LT_TRY(CheckFitsBesideJob(plan, options));
  LT_TRY(At(plan.basis.uri(), CheckDeleteLimit(plan.bytes(), options.max_delete_bytes)));
  const auto guard =
      LT_TRY(Guard::Open(plan.basis, options, clock, plan.needs_zone(), plan.beside_job()));
  return ApplyTending(*guard, plan);
}

}  // namespace lowtide
