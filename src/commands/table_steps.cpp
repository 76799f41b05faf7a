#include "commands/table_steps.h"

#include <algorithm>

#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "commands/formats.h"
#include "commands/table_flags.h"
#include "commands/undo.h"
#include "commands/unmet_settings.h"
#include "optimize/optimize.h"
#include "optimize/saved_plan.h"

namespace lowtide {
namespace {

// A step that stops is the command's error.
Result<> CheckNoneStopped(const TableWork& work) {
  const auto stopped = std::ranges::find_if(work.steps(), &Step::stopped);
  if (stopped == work.steps().end()) return {};
  const bool changed = std::ranges::contains(work.steps(), StepStatus::kApplied, &Step::status);
  const bool refused = stopped->status == StepStatus::kSkipped && !changed;
  return Fail(refused ? ErrorKind::kRefused : ErrorKind::kIo, "{}", stopped->reason);
}

Outcome DescribeSteps(const TableWork& work, const Prices& prices, bool applied) {
  Outcome outcome{.json = {{"table", work.uri()}, {"applied", applied}}};
  std::set<std::string> paths;
  StoredBytes freed;
  int64_t bytes = 0;
  for (const Step& step : work.steps()) {
    Json json = step.work;
    json.update(step.details);
    for (const Json& path : json.value("delete", Json::array())) paths.insert(path);
    freed += step.freed;
    bytes += step.deleted_bytes;
    if (step.kind == StepKind::kOrphans) {
      json["bytes"] = step.deleted_bytes;
      outcome.json["orphans"] = std::move(json);
    } else {
      outcome.json.update(json);
    }
    const std::string what = step.status == StepStatus::kNothingToDo
                                 ? "nothing to do"
                                 : fmt::format("{} {}, in {}", applied ? "deleted" : "would delete",
                                               FormatBytes(step.deleted_bytes), step.summary);
    outcome.text += Paragraph(fmt::format("{} ({}): {}.", work.uri(), Name(step.kind), what));
    if (!step.reason.empty()) outcome.text += Paragraph(step.reason, "Note: ");
  }
  outcome.json["delete"] = paths;
  outcome.json["bytes"] = bytes;
  outcome.json["usd_per_month"] = UsdPerMonth(prices, freed);
  if (freed.bytes() > 0) {
    outcome.text += Paragraph(
        fmt::format("Those files cost {} a month.", FormatUsd(UsdPerMonth(prices, freed))));
  }
  return outcome;
}

}  // namespace

Result<Outcome> RunSteps(const Invocation& invocation, const Location& root,
                         const std::set<StepKind>& kinds) {
  const Arguments& arguments = invocation.arguments;
  const bool apply = arguments.Switch(flag::kApply);
  const std::shared_ptr<Journal> journal = OpenJournal(invocation);
  const auto tables =
      LT_TRY(OpenNamedTable(invocation, root, LT_TRY(FormatsFor(invocation, journal))));
  const std::string note = LT_TRY(CheckSectionsOfTable(arguments, root.Uri(), apply));
  const Prices prices = LT_TRY(invocation.prices());
  invocation.progress("Planning");
  TableWork work(*tables, 0);
  work.Plan(kinds);
  LT_TRY(CheckNoneStopped(work));
  std::vector<const Step*> steps;
  int64_t bytes = 0;
  for (const Step& step : work.steps()) {
    steps.push_back(&step);
    bytes += step.planned() ? step.deleted_bytes : 0;
  }
  const Result<> fits = CheckDeleteLimit(bytes, LT_TRY(arguments.Size(flag::kMaxDeleteBytes)));
  const Prerequisites needs = NeedsOf(steps, fits.has_value());
  if (apply && work.has_work()) {
    LT_TRY(fits);
    LT_TRY(CheckFlagsGiven(steps));
    LT_TRY(journal->Prepare());
    invocation.progress("Applying");
    work.Apply(invocation.clock);
    LT_TRY(WithJournal(*journal, CheckNoneStopped(work)));
  }
  Outcome outcome = DescribeSteps(work, prices, apply);
  outcome.text.insert(0, note);
  outcome.json["needs"] = needs;
  if (work.has_work()) {
    outcome.text += Paragraph(CannotSeeClones()) + WarningIfFinal(root.store().GetVersioning()) +
                    HowToApply(needs);
  }
  ReportJournal(*journal, outcome);
  return outcome;
}

}  // namespace lowtide
