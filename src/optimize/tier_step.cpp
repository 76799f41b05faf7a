#include "optimize/tier_step.h"

#include <algorithm>
#include <utility>

#include "audit/cold/findings.h"
#include "base/units.h"
#include "bucket/lifecycle/request.h"

namespace lowtide {
namespace {

Result<> PlanTierRules(OptimizePlan& plan, const TableSelection& selects, const ReadLogs& read_logs,
                       Step& step) {
  const Census& census = plan.survey.census;
  if (!census.rules && !census.rules_error) {
    step.reason = "no lifecycle rule can be set in a local folder, or on a server that lacks them";
    return {};
  }
  const LifecycleRules existing = LT_TRY(RulesOf(census, plan.survey.location));
  LifecyclePlan rules = plan.lifecycle.value_or(LifecyclePlan{existing, existing});
  const LifecycleRules without = rules.after;
  const TierPlan& tiering = plan.tiering.emplace(
      LT_TRY(AddTierRules(plan.survey, selects, plan.pricing, read_logs, rules)));
  const auto changes = std::ssize(LifecyclePlan{without, rules.after}.Changes());
  const Json whole = ToJson(plan.lifecycle.emplace(std::move(rules)));
  for (Step& other : plan.bucket_steps) {
    if (other.kind == StepKind::kLifecycle && !other.stopped()) other.details.update(whole);
  }
  step.details = whole;
  step.details["tier"] = ToJson(tiering);
  if (changes == 0) return {};
  int64_t bytes = 0;
  for (const TierMove& move : tiering.moves) bytes += move.sums().bytes;
  step.status = StepStatus::kPlanned;
  step.summary = fmt::format("{}, to move {}", Counted(changes, "rule"), FormatBytes(bytes));
  step.also_saves_usd = tiering.Total().settled;
  return {};
}

}  // namespace

void PlanTierStep(OptimizePlan& plan, const TableSelection& selects,
                  const OptimizeOptions& options) {
  Step step{.kind = StepKind::kTier};
  const Result<> planned = PlanTierRules(plan, selects, options.read_logs, step);
  if (!planned) step.Stop(planned.error());
  step.details["noncurrent_days"] = options.rules.noncurrent_days;
  const auto place = std::ranges::upper_bound(plan.bucket_steps, step.kind, {}, &Step::kind);
  plan.bucket_steps.insert(place, std::move(step));
}

bool EndsWithLifecycleStep(const OptimizePlan& plan, Step& step) {
  const Step& first = plan.bucket_steps.front();
  if (step.kind != StepKind::kTier || first.kind != StepKind::kLifecycle) return false;
  // A step that stopped while it was planned has no rules among its details, and stored none.
  if (!plan.stored_rules && !(first.stopped() && first.details.contains("after"))) return false;
  step.status = first.status;
  step.reason = first.reason;
  return true;
}

}  // namespace lowtide
