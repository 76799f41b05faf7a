#include "hudi/services/savepoint.h"

#include <cstdlib>

#include "commands/commands.h"
#include "commands/table_flags.h"
#include "commands/undo.h"
#include "hudi/report/services.h"
#include "hudi/table/commit/refusals.h"

namespace lowtide {
namespace {

Result<Outcome> List(const Table& table) {
  const std::vector<SavepointInfo> savepoints = LT_TRY(ListSavepoints(table));
  Json listed = Json::array();
  for (const SavepointInfo& savepoint : savepoints) listed.push_back(ToJson(savepoint));
  return Outcome{.json = {{"table", table.uri()}, {"applied", false}, {"savepoints", listed}},
                 .text = ToText(savepoints)};
}

Result<SavepointPlan> PlanChange(const Table& table, const Arguments& arguments) {
  LT_TRY(CheckUnderstood(table));
  if (arguments.Has(flag::kDelete))
    return PlanSavepointDeletion(table, arguments.Text(flag::kDelete));
  const std::string commit = arguments.Text(flag::kCreate);
  const char* user = std::getenv("USER");
  return PlanNewSavepoint(table, {.time = commit == "latest" ? "" : commit,
                                  .created_by = user && *user ? user : "lowtide",
                                  .comment = arguments.Text(flag::kComment)});
}

Result<Outcome> RunSavepoint(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const bool apply = arguments.Switch(flag::kApply);
  const int changes = int{arguments.Has(flag::kCreate)} + int{arguments.Has(flag::kDelete)};
  if (changes > 1 || (changes == 0 && apply)) {
    return Fail(ErrorKind::kInvalid,
                "give one of --create latest, --create INSTANT and --delete INSTANT");
  }
  const ChangeOptions options = LT_TRY(ReadChangeFlags(invocation));
  const Table table = LT_TRY(Table::Open(LT_TRY(invocation.Open("TABLE"))));
  if (changes == 0) return List(table);

  const SavepointPlan plan = LT_TRY(PlanChange(table, arguments));
  Outcome outcome{.text = ToText(plan, apply ? Tense::kApplied : Tense::kPlanned)};
  Prerequisites needs;
  if (!plan.empty() && apply) {
    const auto guard = LT_TRY(Guard::Open(table, options, invocation.clock));
    LT_TRY(ApplySavepoint(*guard, plan));
  } else if (!plan.empty()) {
    needs = LT_TRY(MissingFlags(table, options));
    if (plan.deletes) outcome.text += WarningIfFinal(table.root().store().GetVersioning());
    outcome.text += HowToApply(needs);
  }
  outcome.json = {
      {"table", table.uri()},
      {"applied", apply},
      {plan.deletes ? "delete" : "create", plan.empty() ? Json() : ToJson(*plan.savepoint)},
      {"needs", needs}};
  ReportJournal(*options.journal, outcome);
  return outcome;
}

}  // namespace

Command SavepointCommand() {
  return {
      .name = "savepoint",
      .summary =
          "List, create or delete a Hudi table's savepoints: commits that it can be restored to",
      .example = "lowtide savepoint s3://lake/warehouse/orders --create latest --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kCreate, flag::kComment, flag::kDelete, flag::kApply},
                AgeFlags(),
                ChangeFlags()},
      .run = RunSavepoint};
}

}  // namespace lowtide
