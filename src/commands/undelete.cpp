#include "report/undelete.h"

#include <fmt/ranges.h>

#include "audit/verify.h"
#include "base/text.h"
#include "bucket/undelete.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/table_flags.h"
#include "report/verify.h"

namespace lowtide {
namespace {

Result<UndeletePlan> Plan(const Invocation& invocation, const Location& root,
                          const lake::Formats& formats) {
  std::optional<std::vector<JournalEntry>> journal;
  if (invocation.arguments.Has(flag::kRun))
    journal = LT_TRY(ReadJournal(invocation.arguments.Text(flag::kRun)));
  const Survey survey =
      LT_TRY(TakeSurvey(root, formats, invocation.clock.Now(), {.progress = invocation.progress}));
  return journal ? PlanUndo(survey, *journal) : PlanUndelete(survey);
}

Result<Outcome> RunUndelete(const Invocation& invocation) {
  const std::shared_ptr<Journal> journal = OpenJournal(invocation);
  LT_TRY(ReadChangeFlags(invocation.arguments, journal));
  const lake::Formats formats = LT_TRY(FormatsFor(invocation, journal));
  const Location root = LT_TRY(invocation.Open("TABLE"));
  const UndeletePlan plan = LT_TRY(Plan(invocation, root, formats));
  Outcome outcome{.json = {{"applied", false}}, .text = ToText(plan)};
  outcome.json.update(ToJson(plan));
  if (!invocation.arguments.Switch(flag::kApply)) {
    if (plan.restore.empty() && plan.needs.empty()) return outcome;
    outcome.json["needs"] = plan.needs;
    std::string flags = flag::kApply.spelled();
    for (const Prerequisite need : plan.needs) flags += fmt::format(" and {}", need);
    outcome.text += fmt::format("Nothing was changed; add {} to restore.\n", flags);
    return outcome;
  }

  const UndeleteResult result = LT_TRY(plan.apply(invocation.clock, invocation.progress));
  outcome.json["applied"] = true;
  outcome.json.update(ToJson(result));
  outcome.text += ToText(result, plan);
  const Result<Verification> verified =
      OpenNamedTable(invocation, root, formats).and_then([](const auto& opened) {
        return VerifyRoot(*opened, false);
      });
  outcome.json["verify"] = verified ? ToJson(*verified) : Json{{"error", verified.error().message}};
  outcome.text += verified ? ToText(*verified)
                           : fmt::format("Not verified: {}\n", Printable(verified.error().message));
  const bool sound = verified && verified->findings.empty();
  if (!result.failures.empty() || !plan.expired.empty() || !sound) {
    outcome.status = ExitStatus::kFailed;
  }
  return outcome;
}

}  // namespace

Command UndeleteCommand() {
  return {.name = "undelete",
          .summary = "Bring back a table's deleted files from the bucket's old object versions",
          .example = "lowtide undelete s3://lake/warehouse/orders --writers paused --apply",
          .positionals = {{"TABLE", "The table's folder"}},
          .flags = {{flag::kRun, flag::kApply.WithHelp("Restore; without it, only print the plan")},
                    ChangeFlags(),
                    AgeFlags()},
          .run = RunUndelete};
}

}  // namespace lowtide
