#include "hudi/report/cluster.h"

#include "commands/commands.h"
#include "commands/table_flags.h"

namespace lowtide {
namespace {

Result<Outcome> RunCluster(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const ChangeOptions change = LT_TRY(ReadChangeFlags(invocation));
  ClusterOptions options = LT_TRY(ReadClusterFlags(arguments));
  options.where = arguments.Text(flag::kWhere);
  options.max_bytes = LT_TRY(arguments.Size(flag::kMaxBytes)).value_or(options.max_bytes);

  const Table table = LT_TRY(Table::Open(LT_TRY(invocation.Open("TABLE"))));
  invocation.progress("Planning");
  ClusterPlan plan = LT_TRY(PlanClustering(table, options, change, invocation.clock.Now()));
  std::optional<ClusterResult> result;
  if (arguments.Switch(flag::kApply)) {
    result = LT_TRY(ApplyClustering(table, plan, change, invocation.clock, invocation.progress));
  }
  return ReportRewrite(table, change, {.json = ToJson(plan, result), .text = ToText(plan, result)},
                       result.has_value(), !plan.empty());
}

}  // namespace

Command ClusterCommand() {
  return {
      .name = "cluster",
      .summary = "Merge a Hudi table's small files into large ones, and sort their rows if asked",
      .example = "lowtide cluster s3://lake/warehouse/orders --writers paused --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kApply.WithHelp("Write the files; without it, only print the plan"),
                 flag::kTargetSize, flag::kSortBy,
                 flag::kWhere.WithHelp("Only the partitions that fit this SQL condition"),
                 flag::kMaxBytes.WithHelp("The most that a new clustering reads (default 20GB)")},
                AgeFlags(),
                ChangeFlags()},
      .run = RunCluster};
}

}  // namespace lowtide
