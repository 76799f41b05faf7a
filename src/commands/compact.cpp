#include "hudi/report/compact.h"

#include "commands/commands.h"
#include "commands/table_flags.h"
#include "hudi/report/services.h"
#include "hudi/table/job/known_options.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {
namespace {

Result<Outcome> RunCompact(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const ChangeOptions change = LT_TRY(ReadChangeFlags(invocation));
  if (const std::optional<HudiConfig> job = LT_TRY(ReadHudiConfig(arguments))) {
    LT_TRY(CheckOptions(*job, OptionSubject::kMerging));
  }
  CompactOptions options{.ages = change.ages, .awaits_writes = change.writers == Writers::kLock};
  options.min_logs =
      static_cast<int>(LT_TRY(arguments.Integer(flag::kMinLogs, 1)).value_or(options.min_logs));
  options.max_bytes = LT_TRY(arguments.Size(flag::kMaxBytes));
  const Table table = LT_TRY(Table::Open(LT_TRY(invocation.Open("TABLE"))));
  invocation.progress("Planning");
  const CompactPlan plan = LT_TRY(PlanCompaction(table, options, invocation.clock.Now()));

  std::optional<CompactResult> result;
  if (arguments.Switch(flag::kApply)) {
    result = LT_TRY(ApplyCompaction(table, plan, change, invocation.clock, invocation.progress));
  }
  return ReportRewrite(table, change, {.json = ToJson(plan, result), .text = ToText(plan, result)},
                       result.has_value(), !plan.empty());
}

}  // namespace

Command CompactCommand() {
  return {
      .name = "compact",
      .summary = "Merge a Hudi merge-on-read table's log files into Parquet, so queries read less",
      .example = "lowtide compact s3://lake/warehouse/orders --writers paused --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kApply.WithHelp("Write the files; without it, only print the plan"),
                 flag::kMinLogs, flag::kMaxBytes},
                AgeFlags(),
                ChangeFlags()},
      .run = RunCompact};
}

}  // namespace lowtide
