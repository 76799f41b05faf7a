#include "report/optimize.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include <fmt/ranges.h>

#include "base/text.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/locations.h"
#include "commands/rule_flags.h"
#include "commands/selection_flags.h"
#include "commands/settings.h"
#include "commands/table_flags.h"
#include "commands/tier_flags.h"
#include "commands/unmet_settings.h"
#include "optimize/saved_plan.h"
#include "spread/tasks.h"

namespace lowtide {
namespace {

FlagValues FlagsToSave(const FlagValues& given) {
  FlagValues saved;
  for (const auto& [name, values] : given) {
    const auto flag = AllFlags().find(name);
    if (flag == AllFlags().end() || !flag->second.in_plans() || values.empty()) continue;
    saved[name] = values;
    if (flag->second.names_file()) saved[name] = {std::filesystem::absolute(values.back())};
  }
  return saved;
}

Result<std::set<StepKind>> ReadSteps(const Arguments& arguments) {
  const Flags given = arguments.Strongest({flag::kOnly, flag::kAlso});
  if (given.size() > 1) return Fail(ErrorKind::kInvalid, "give --only or --also, not both");
  std::set<StepKind> steps = OptimizeOptions().steps;
  if (given.empty()) return steps;
  if (given.front().name == flag::kOnly.name) steps.clear();
  const std::vector<std::string> names = LT_TRY(arguments.List(given.front(), StepNames()));
  for (const std::string& name : names) {
    steps.insert(*ParseStep(name));
  }
  if (steps.empty()) return Fail(ErrorKind::kInvalid, "--only: name at least one step");
  return steps;
}

Result<OptimizeOptions> ReadOptions(const Arguments& arguments,
                                    const std::shared_ptr<Journal>& journal) {
  OptimizeOptions options{.selection = ReadSelection(arguments)};
  options.steps = LT_TRY(ReadSteps(arguments));
  options.rules =
      LT_TRY(ReadRuleOptions(arguments, options.steps.contains(StepKind::kPurge) ? 0 : 1));
  options.max_delete_bytes = LT_TRY(arguments.Size(flag::kMaxDeleteBytes));
  LT_TRY(CheckTableOptions(arguments, "", journal));  // A mistake must show before a long listing.
  return options;
}

ExitStatus StatusOf(std::span<const OptimizePlan> plans, bool applied) {
  const auto any = [steps = StepsOf(plans)](StepStatus status) {
    return std::ranges::contains(steps, status, &Step::status);
  };
  if (!RefusalsOf(plans).empty()) return ExitStatus::kRefused;
  bool skips = any(StepStatus::kSkipped);
  for (const OptimizePlan& plan : plans) {
    if (!plan.survey.census.gaps.empty()) return ExitStatus::kFailed;
    skips = skips || (plan.purge && !plan.purge->skipped.empty());
  }
  if (any(StepStatus::kFailed)) return ExitStatus::kFailed;
  if (!applied || !skips) return ExitStatus::kDone;
  return any(StepStatus::kApplied) ? ExitStatus::kFailed : ExitStatus::kRefused;
}

Result<std::vector<OptimizePlan>> PlanEachLocation(const Locations& locations, Surveys& surveys,
                                                   const OptimizeOptions& options) {
  std::vector<std::optional<OptimizePlan>> made(surveys.all.size());
  LT_TRY(ForEachInTurn(locations, surveys, [&](size_t i, bool follows) -> Result<> {
    auto& [index, survey, pricing] = surveys.all[i];
    if (follows) {
      const OptimizePlan& last = *made[i - 1];
      survey.census.rules = last.lifecycle ? last.lifecycle->after : last.survey.census.rules;
    }
    made[i] = LT_TRY(PlanOptimize(std::move(survey), std::move(pricing), options));
    return {};
  }));
  std::vector<OptimizePlan> plans;
  plans.reserve(made.size());
  for (std::optional<OptimizePlan>& plan : made) plans.push_back(std::move(*plan));
  return plans;
}

// A location more can only protect more, and the saved plan has no work in it.
Result<> HoldEachTo(const SavedPlan& saved, const LocationsRead& read,
                    std::span<OptimizePlan> plans) {
  for (const std::string& uri : saved.locations) {
    if (std::ranges::contains(read.uris, uri)) continue;
    return Fail(ErrorKind::kRefused, "the plan is stale: {} can no longer be read", uri);
  }
  size_t steps = 0;
  for (OptimizePlan& plan : plans) {
    const SavedPlan part = saved.In(plan.survey.location.Uri());
    LT_TRY(HoldTo(part, plan));
    steps += part.steps.size();
  }
  if (steps == saved.steps.size()) return {};
  return Fail(ErrorKind::kRefused, "--exclude leaves out a location in which the plan has work");
}

std::string LocationsAsTyped(const Arguments& arguments) {
  std::string words = arguments.Switch(flag::kAllBuckets) ? " --all-buckets" : "";
  for (const std::string& text : arguments.All("LOCATION"))
    words += ' ' + ShellQuote(CanonicalUri(text));
  return words;
}

void DescribePlans(std::span<const OptimizePlan> plans, const LocationsRead& read, bool apply,
                   Outcome& outcome) {
  outcome.status = StatusOf(plans, apply);
  std::vector<Json> parts;
  for (const OptimizePlan& plan : plans) {
    const Json& json =
        parts.emplace_back(ToJson(plan, apply && outcome.status != ExitStatus::kRefused));
    for (const auto& [step, described] : std::views::zip(plan.Steps(), json["steps"])) {
      if (step->status != StepStatus::kApplied) continue;
      outcome.applied.push_back(
          {std::string(Name(step->kind)), step->table.value_or(plan.survey.location.Uri()),
           step->table.has_value(), described["usd_per_month"].get<double>()});
    }
  }
  outcome.json.update(
      read.Combine(std::move(parts), {"applied", "bytes", "usd_per_month", "one_day_saving",
                                      "needs", "refusals", "gaps", "notes", "steps"}));
  outcome.json["needs"] = NeedsOf(plans);
  outcome.text += ToText(plans, apply, read.several);
  read.Report(outcome);
}

Result<Outcome> Optimize(const Invocation& invocation, const Locations& locations,
                         const SavedPlan* saved) {
  const Arguments& arguments = invocation.arguments;
  const std::shared_ptr<Journal> journal = OpenJournal(invocation);
  OptimizeOptions options = LT_TRY(ReadOptions(arguments, journal));
  options.progress = invocation.progress;
  if (options.steps.contains(StepKind::kTier)) options.read_logs = LT_TRY(PrepareReads(invocation));
  // A plan whose steps on the bucket do not say their days was saved when the default was 1.
  if (saved != nullptr && !arguments.Has(flag::kNoncurrentDays) &&
      std::ranges::any_of(saved->steps, [](const Json& step) {
        return step["table"].is_null() && !step.contains("noncurrent_days");
      })) {
    options.rules.noncurrent_days = 1;
  }
  const lake::Formats formats = LT_TRY(FormatsFor(arguments, invocation.connector, journal));
  Surveys surveys = LT_TRY(TakeSurveys(invocation, locations, formats));
  Outcome outcome;
  for (const auto& [index, survey, pricing] : surveys.all) {
    LT_TRY(
        CheckTableOptions(arguments, survey.location, survey.census, options.selection, journal));
    LT_TRY(CheckNotDataFolder(survey));
    if (!locations.several()) outcome.text = NoteOnClones(survey.location, survey.census);
  }
  LT_TRY(ReportUnmetSettings(arguments, surveys.tables, outcome));
  TablesElsewhere apply_tables;
  if (invocation.cluster) {
    const auto ship = [&](const std::string& uri) { return ShipOptions(arguments, uri); };
    const TimePoint now = surveys.all.front().survey.census.taken;
    options.plan_tables = SpreadPlanning(*invocation.cluster, options, ship, now);
    apply_tables = SpreadApplying(*invocation.cluster, options, ship, *journal);
  }
  std::vector<OptimizePlan> plans = LT_TRY(PlanEachLocation(locations, surveys, options));
  if (saved != nullptr) {
    LT_TRY(At(arguments.Text(flag::kPlan), HoldEachTo(*saved, surveys.read, plans)));
  }

  const bool saves = arguments.Has(flag::kSave) && RefusalsOf(plans).empty();
  if (saves) {
    LT_TRY(SavePlan(arguments.Text(flag::kSave), plans, surveys.read.uris,
                    FlagsToSave(arguments.given())));
  }
  const bool apply = arguments.Switch(flag::kApply);
  if (apply)
    LT_TRY(ApplyOptimize(plans, *journal, invocation.clock, invocation.progress, apply_tables));

  DescribePlans(plans, surveys.read, apply, outcome);
  if (saves && !apply) {
    outcome.text +=
        fmt::format("Saved. After review: lowtide optimize{} --plan {} --apply\n",
                    LocationsAsTyped(arguments), ShellQuote(arguments.Text(flag::kSave)));
  }
  ReportJournal(*journal, outcome);
  return outcome;
}

Result<Outcome> RunOptimize(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  LT_TRY(ReadOptions(arguments, OpenJournal(invocation)));
  if (!arguments.Has(flag::kPlan)) {
    return Optimize(invocation, LT_TRY(Locations::Open(invocation)), nullptr);
  }
  if (invocation.cluster) {
    return Fail(ErrorKind::kInvalid,
                "--plan cannot be used with Spark workers, which plan each table afresh; apply a "
                "saved plan in one process");
  }
  const SavedPlan saved = LT_TRY(LoadPlan(arguments.Text(flag::kPlan)));
  FlagValues given = arguments.given();
  given.merge(FlagsToSave(saved.flags));
  const Arguments merged = LT_TRY(WithSettings(std::move(given), OptimizeCommand()));
  invocation.connector.EncryptWith(merged.Text(flag::kSseKmsKeyId), merged.Text(flag::kSse));
  const Invocation as_saved{merged, invocation.connector, invocation.clock, invocation.progress,
                            invocation.out};
  const Locations locations = LT_TRY(Locations::Open(as_saved));
  std::set<std::string> named;
  for (const Location& each : locations.chosen()) named.insert(each.Uri());
  for (const Location& each : locations.excluded()) named.insert(each.Uri());
  if (!std::ranges::all_of(saved.locations, [&](const auto& uri) { return named.contains(uri); })) {
    return Fail(ErrorKind::kRefused, "{} is a plan for {}, not for {}", arguments.Text(flag::kPlan),
                fmt::join(saved.locations, " and "), fmt::join(named, " and "));
  }
  return Optimize(as_saved, locations, &saved);
}

}  // namespace

Command OptimizeCommand() {
  return {
      .name = "optimize",
      .summary =
          "Remove the waste: set lifecycle rules and clean up each table. Shows its plan first",
      .example = "lowtide optimize s3://lake/warehouse --keep-commits 10 --writers paused --apply",
      .positionals = {LocationsArgument("Buckets, prefixes or local folders")},
      .flags = {{flag::kApply.WithHelp("Make the changes; without it, only print the plan"),
                 flag::kSave, flag::kPlan, flag::kAlso, flag::kOnly, flag::kAllBuckets,
                 flag::kHistory},
                SelectionFlags(),
                RetentionFlags(),
                {flag::kTargetSize, flag::kSortBy},
                RuleFlags(),
                ReadFlags(),
                AgeFlags(),
                ChangeFlags()},
      .run = RunOptimize};
}

}  // namespace lowtide
