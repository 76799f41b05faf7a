#include "report/purge.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/locations.h"
#include "commands/rule_flags.h"
#include "commands/selection_flags.h"
#include "commands/table_flags.h"
#include "commands/unmet_settings.h"
#include "report/amounts.h"
#include "report/audit.h"

namespace lowtide {
namespace {

Result<std::vector<PurgePlan>> PlanEachPurge(const Locations& locations, const Surveys& surveys,
                                             PurgeOptions wanted) {
  // Among several locations the limit is for all of them together.
  const std::optional<int64_t> limit =
      locations.several() ? std::exchange(wanted.max_delete_bytes, {}) : std::nullopt;
  for (const Surveyed& each : surveys.all) LT_TRY(CheckNotDataFolder(each.survey));
  std::vector<PurgePlan> plans(surveys.all.size());
  LT_TRY(locations.ForEach(plans.size(), "Planned", [&](size_t i) -> Result<> {
    plans[i] = LT_TRY(PlanPurge(surveys.all[i].survey, wanted));
    return {};
  }));
  int64_t bytes = 0;
  for (const PurgePlan& plan : plans) bytes += plan.purged.Sum().bytes();
  const Result<> fits = CheckDeleteLimit(bytes, limit);
  if (!fits) plans.back().refusals.push_back(fits.error().message);
  return plans;
}

bool HasWork(const PurgePlan& plan) { return plan.purged.Sum().objects() > 0; }

Result<Outcome> RunPurge(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  PurgeOptions wanted{.selects = ReadTableSelection(arguments)};
  wanted.options = LT_TRY(ReadRuleOptions(arguments, 0));
  wanted.max_delete_bytes = LT_TRY(arguments.Size(flag::kMaxDeleteBytes));
  const Locations locations = LT_TRY(Locations::Open(invocation));
  const Surveys surveys =
      LT_TRY(TakeSurveys(invocation, locations, LT_TRY(FormatsFor(invocation))));
  const std::vector<PurgePlan> plans = LT_TRY(PlanEachPurge(locations, surveys, wanted));
  Outcome outcome;
  LT_TRY(ReportUnmetSettings(arguments, surveys.tables, outcome));

  const bool has_work = std::ranges::any_of(plans, HasWork);
  // With nothing else to do, a table that is skipped as unsafe is the whole run.
  const bool refused = std::ranges::any_of(plans, [&](const PurgePlan& plan) {
    return !plan.refusals.empty() || (!has_work && !plan.skipped.empty());
  });
  const bool apply = !refused && arguments.Switch(flag::kApply);
  const std::shared_ptr<Journal> journal = OpenJournal(invocation);
  std::vector<Json> parts;
  Amount total;
  for (const auto& [surveyed, plan] : std::views::zip(surveys.all, plans)) {
    const auto& [index, survey, pricing] = surveyed;
    Json& json = parts.emplace_back(Json{{"location", survey.location.Uri()}, {"applied", apply}});
    json.update(ToJson(plan, pricing));
    json["prices"] = ToJson(pricing.prices);
    std::string text = ToText(plan, pricing) +
                       (locations.several() ? "" : NoteOnClones(survey.location, survey.census)) +
                       ToText(pricing.prices);
    if (!plan.complete) outcome.status = ExitStatus::kFailed;
    StoredBytes purged = plan.purged.Sum();
    if (apply) {
      const PurgeResult result = LT_TRY(ApplyPurge(survey, plan, *journal, invocation.progress));
      json.update(ToJson(result, pricing));
      text += ToText(result, pricing);
      if (result.failed > 0 || result.stopped_by) outcome.status = ExitStatus::kFailed;
      purged = result.purged.Sum();
      if (purged.objects() > 0) {
        outcome.applied.push_back({"purge", survey.location.Uri(), false, pricing.Usd(purged)});
      }
    }
    total += Amount(purged, pricing);
    const bool is_idle = !HasWork(plan) && plan.complete && plan.refusals.empty();
    if (!locations.several() || !is_idle) {
      outcome.text += surveys.read.Section(survey.location, std::move(text));
    }
  }
  outcome.json.update(surveys.read.Combine(
      std::move(parts),
      {"applied", "delete", "keep", "early_deletion_usd", "skipped", "complete", "notes",
       "refusals", "deleted", "changed_keys", "already_gone", "failed", "failures", "stopped_by"}));
  if (locations.several()) {
    outcome.text += fmt::format("{} in all: {} in {}, or {} a month.\n",
                                apply ? "Deleted" : "To delete", FormatBytes(total.bytes),
                                Counted(total.objects, "object"), FormatUsd(total.usd));
  }
  if (refused) {
    outcome.text += "Nothing was changed.\n";
    outcome.status = ExitStatus::kRefused;
  } else if (apply) {
    ReportJournal(*journal, outcome);
  } else if (has_work) {
    outcome.text += "Nothing was changed; add --apply to delete. That cannot be undone.\n";
  }
  surveys.read.Report(outcome);
  return outcome;
}

}  // namespace

Command PurgeCommand() {
  return {.name = "purge",
          .summary =
              "Permanently delete old object versions, delete markers and unfinished uploads now",
          .example = "lowtide purge s3://lake/warehouse --noncurrent-days 7 --apply",
          .positionals = {LocationsArgument("Buckets or prefixes")},
          .flags = {{flag::kApply.WithHelp("Delete; without it, only print the plan"),
                     flag::kAllBuckets, flag::kHistory},
                    RuleFlags(),
                    SelectionFlags(),
                    DeletionFlags()},
          .run = RunPurge};
}

}  // namespace lowtide
