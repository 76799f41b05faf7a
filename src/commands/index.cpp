#include "hudi/report/index.h"

#include "commands/commands.h"
#include "commands/table_flags.h"
#include "hudi/report/services.h"
#include "hudi/table/commit/refusals.h"

namespace lowtide {
namespace {

Result<Outcome> ShowIndexes(const Table& table) {
  const MetadataStatus status = LT_TRY(ReadMetadataStatus(table));
  const TableConfig& config = table.config();
  Outcome outcome{.json = {{"table", table.uri()}, {"applied", false}}, .text = ToText(status)};
  outcome.json.update(ToJson(status));
  outcome.json["options"] = IndexOptionsJson(config, config.metadata_partitions);
  if (config.has_metadata_table())
    outcome.text += IndexOptionsText(config, config.metadata_partitions);
  return outcome;
}

Result<Outcome> RunIndex(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const bool apply = arguments.Switch(flag::kApply);
  IndexRequest request;
  request.build = LT_TRY(arguments.List(flag::kBuild, BuildableIndexes()));
  request.drop = LT_TRY(arguments.List(flag::kDrop));
  request.compact = arguments.Switch(flag::kCompact);
  const bool reshapes = !request.build.empty() || !request.drop.empty();
  if (reshapes && request.compact) {
    return Fail(
        ErrorKind::kInvalid,
        "--compact cannot be combined with --build or --drop; give --compact in a run of its own");
  }
  const bool changes = reshapes || request.compact;
  if (apply && !changes)
    return Fail(ErrorKind::kInvalid, "--apply needs --build, --drop or --compact");
  const ChangeOptions options = LT_TRY(ReadChangeFlags(invocation));
  const Table table = LT_TRY(Table::Open(LT_TRY(invocation.Open("TABLE"))));
  if (!changes) return ShowIndexes(table);

  LT_TRY(CheckUnderstood(table));
  const IndexPlan plan = LT_TRY(PlanIndex(table, request));
  Outcome outcome{.json = {{"table", table.uri()}, {"applied", apply}},
                  .text = ToText(plan, apply) + IndexOptionsText(table.config(), plan.after)};
  Prerequisites needs;
  if (!plan.empty() && apply) {
    LT_TRY(CheckDeleteLimit(plan.bytes(), options.max_delete_bytes));
    const auto guard = LT_TRY(Guard::Open(table, options, invocation.clock));
    LT_TRY(WithJournal(*options.journal, ApplyIndex(*guard, plan, invocation.progress)));
  } else if (!plan.empty()) {
    needs = LT_TRY(MissingFlags(table, options));
    outcome.text += "\n";
    if (!request.drop.empty()) {
      outcome.text += "Dropping an index cannot be undone: it would have to be built again.\n";
    }
    outcome.text += HowToApply(needs);
  }
  outcome.json.update(ToJson(plan));
  outcome.json["options"] = IndexOptionsJson(table.config(), plan.after);
  outcome.json["needs"] = needs;
  ReportJournal(*options.journal, outcome);
  return outcome;
}

}  // namespace

Command IndexCommand() {
  return {
      .name = "index",
      .summary = "Show, build, drop or compact a Hudi table's indexes, which save queries requests",
      .example =
          "lowtide index s3://lake/warehouse/orders --build files,column_stats --writers "
          "paused --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kBuild, flag::kDrop, flag::kCompact, flag::kApply},
                AgeFlags(),
                ChangeFlags()},
      .run = RunIndex};
}

}  // namespace lowtide
