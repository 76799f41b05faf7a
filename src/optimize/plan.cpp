#include <algorithm>
#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "bucket/lifecycle/request.h"
#include "optimize/optimize.h"
#include "optimize/tier_step.h"

namespace lowtide {
namespace {

bool IsLive(const Step* step) { return step->planned() || step->status == StepStatus::kApplied; }

// Planning proper reads each table, to learn whether a new rule could take its last copy of a file.
// That is needless if the bucket has every rule that could be wanted.
std::optional<LifecyclePlan> RulesInPlace(const Survey& survey, const TableSelection& selects,
                                          const RuleOptions& rules) {
  const Census& census = survey.census;
  if (!census.rules || !census.versioning || !census.gaps.empty()) return std::nullopt;
  RuleRequest request{
      .location = survey.location.prefix(), .versioning = *census.versioning, .options = rules};
  for (const FoundTable& table : census.tables) {
    (selects(survey.RootOf(table).Uri()) ? request.tables : request.spared_tables)
        .push_back(table.prefix);
  }
  LifecyclePlan plan = PlanLifecycle(*census.rules, request);
  if (!plan.Changes().empty() || !plan.refusals.empty()) return std::nullopt;
  return plan;
}

Result<> PlanRules(OptimizePlan& plan, const TableSelection& selects, RuleOptions rules,
                   Step& step) {
  const Census& census = plan.survey.census;
  if (!census.rules && !census.rules_error) {
    step.reason = "no lifecycle rule can be set in a local folder, or on a server that lacks them";
    return {};
  }
  // Only a purge can take 0 days.
  if (rules.noncurrent_days == 0) rules.noncurrent_days = kDefaultNoncurrentDays;
  rules.abort_days = std::max(rules.abort_days, 1);
  plan.lifecycle = RulesInPlace(plan.survey, selects, rules);
  if (!plan.lifecycle) {
    plan.lifecycle = LT_TRY(PlanLifecycleFor(plan.survey, {.options = rules, .selects = selects}));
  }
  step.details = ToJson(*plan.lifecycle);
  const auto changes = std::ssize(plan.lifecycle->Changes());
  if (changes == 0) return {};
  step.status = StepStatus::kPlanned;
  step.summary = Counted(changes, "rule");
  step.freed = NewlyDue(plan.survey, plan.lifecycle->after);
  return {};
}

Result<> PlanPurging(OptimizePlan& plan, const TableSelection& selects, const RuleOptions& rules,
                     Step& step) {
  plan.purge = LT_TRY(PlanPurge(plan.survey, {.options = rules, .selects = selects}));
  const Leftovers& purged = plan.purge->purged;
  step.freed = purged.Sum();
  step.deleted_bytes = step.freed.bytes();
  step.summary = fmt::format("{}, {}, {}", Counted(purged.noncurrent.objects(), "old version"),
                             Counted(purged.delete_markers.objects(), "delete marker"),
                             Counted(purged.uploads.objects(), "unfinished upload"));
  step.work = {{"noncurrent", purged.noncurrent.objects()},
               {"delete_markers", purged.delete_markers.objects()},
               {"incomplete_uploads", purged.uploads.objects()},
               {"scopes", plan.purge->scopes}};
  if (const double fee = plan.purge->early.Usd(plan.pricing.prices); fee > 0) {
    step.summary += fmt::format(", for {} in early-deletion fees", FormatUsd(fee));
    step.details["early_deletion_usd"] = fee;
  }
  if (!plan.purge->skipped.empty()) {
    step.status = StepStatus::kSkipped;
    step.reason = fmt::format("it leaves {} alone; see lowtide purge",
                              Counted(std::ssize(plan.purge->skipped), "table"));
  }
  if (step.freed.objects() > 0) step.status = StepStatus::kPlanned;
  return {};
}

void PlanBucketSteps(OptimizePlan& plan, const OptimizeOptions& options) {
  const TableSelection selects = [&](const std::string& uri) {
    return options.selection.Takes(uri);
  };
  for (const StepKind kind : {StepKind::kLifecycle, StepKind::kPurge}) {
    if (!options.steps.contains(kind)) continue;
    Step step{.kind = kind};
    const Result<> planned = kind == StepKind::kLifecycle
                                 ? PlanRules(plan, selects, options.rules, step)
                                 : PlanPurging(plan, selects, options.rules, step);
    if (!planned) step.Stop(planned.error());
    step.details["noncurrent_days"] = options.rules.noncurrent_days;
    plan.bucket_steps.push_back(std::move(step));
  }
  // The purge takes at once what the rules would take later, and a byte is counted once.
  if (plan.bucket_steps.size() == 2 && plan.bucket_steps.back().planned()) {
    plan.bucket_steps.front().freed = {};
  }
  if (options.steps.contains(StepKind::kTier)) PlanTierStep(plan, selects, options);
}

}  // namespace

StoredBytes NewlyDue(const Survey& survey, const LifecycleRules& rules) {
  const Census& census = survey.census;
  const RuleEvaluator after(rules, census.versioning.value_or(Versioning::kEnabled), census.taken);
  StoredBytes due;
  const auto add = [&](const std::string& prefix, const Tally& tally) {
    const bool expires = std::ranges::any_of(after.RulesFor(prefix), [](const LifecycleRule* rule) {
      return rule->enabled && rule->filter.prefix_only() && rule->noncurrent_expiration &&
             rule->noncurrent_expiration->newer_versions == 0;
    });
    if (!expires) return;
    due += tally.leftovers.noncurrent;
    due += tally.leftovers.delete_markers;
    due -= tally.due.noncurrent;
    due -= tally.due.delete_markers;
  };
  add(survey.location.prefix(), census.outside);
  for (const FoundTable& table : census.tables) add(table.prefix, table.tally);
  const RuleEvaluator before(census.rules.value_or(LifecycleRules()), Versioning::kEnabled,
                             census.taken);
  for (const Upload& upload : census.uploads) {
    if (after.Evaluate(upload) && !before.Evaluate(upload))
      due.AddUpload(upload.storage_class, upload.size);
  }
  return due;
}

std::vector<const Step*> OptimizePlan::Steps() const {
  std::vector<const Step*> steps;
  steps.reserve(bucket_steps.size());
  for (const Step& step : bucket_steps) steps.push_back(&step);
  for (const TableWork& table : tables) {
    for (const Step& step : table.steps()) steps.push_back(&step);
  }
  return steps;
}

int64_t OptimizePlan::DeletedBytes() const {
  int64_t bytes = 0;
  for (const Step* step : Steps()) bytes += IsLive(step) ? step->deleted_bytes : 0;
  return bytes;
}

double OptimizePlan::UsdPerMonth() const {
  double usd = pricing.Usd(Freed());
  for (const Step* step : Steps()) usd += IsLive(step) ? step->also_saves_usd : 0;
  return usd;
}

StoredBytes OptimizePlan::Freed() const {
  StoredBytes freed;
  for (const Step* step : Steps()) {
    if (IsLive(step)) freed += step->freed;
  }
  return freed;
}

Prerequisites NeedsOf(std::span<const Step* const> steps, bool fit) {
  std::set<Prerequisite> flags;
  for (const Step* step : steps) {
    if (step->planned()) flags.insert_range(step->needs);
  }
  if (!fit) flags.emplace(Prerequisite::kLargerDeleteLimit);
  return {flags.begin(), flags.end()};
}

std::vector<std::string> OptimizePlan::TableRefusals() const {
  const bool deletes = std::ranges::any_of(Steps(), [](const Step* step) {
    return step->planned() && step->table && step->freed.objects() > 0;
  });
  return deletes ? out_of_reach : std::vector<std::string>();
}

std::vector<std::string> OptimizePlan::Refusals() const {
  std::vector<std::string> refusals = TableRefusals();
  if (lifecycle) refusals.append_range(lifecycle->refusals);
  if (purge) refusals.append_range(purge->refusals);
  return refusals;
}

Result<OptimizePlan> PlanOptimize(Survey survey, Pricing pricing, const OptimizeOptions& options) {
  OptimizePlan plan{.survey = std::move(survey),
                    .pricing = std::move(pricing),
                    .max_delete_bytes = options.max_delete_bytes};
  const Census& census = plan.survey.census;
  if (std::ranges::any_of(options.steps, IsTableStep)) {
    OpenedTables& opened = *OpenTables(plan.survey.location, census, options.progress);
    plan.notes = opened.unknown;
    plan.out_of_reach =
        opened.OutOfReach([&](const std::string& uri) { return options.selection.Takes(uri); });
    for (size_t i = 0; i < census.tables.size(); ++i) {
      const FoundTable& found = census.tables[i];
      if (HoldsTable(found) && options.selection.Takes(plan.survey.RootOf(found).Uri())) {
        plan.tables.emplace_back(opened, i);
      }
    }
  }
  PlanBucketSteps(plan, options);
  if (options.plan_tables) {
    LT_TRY(options.plan_tables(plan.tables));
    return plan;
  }
  std::atomic<int64_t> done = 0;
  LT_TRY(ParallelFor(plan.tables.size(), kTablesPlannedAtOnce, [&](size_t i) {
    plan.tables[i].Plan(options.steps);
    options.progress(
        fmt::format("Planned {} of {}", ++done, Counted(std::ssize(plan.tables), "table")));
    return Result<>();
  }));
  return plan;
}

}  // namespace lowtide
