#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/table_flags.h"
#include "commands/table_steps.h"
#include "commands/tending.h"

namespace lowtide {
namespace {

Result<Outcome> RunClean(const Invocation& invocation) {
  const bool orphans = invocation.arguments.Switch(flag::kOrphans);
  const TendRequest request{
      .clean = true, .orphans = orphans, .full_clean = invocation.arguments.Switch(flag::kFull)};
  return RunTending(invocation, request, "clean", [&](const Location& root) {
    std::set kinds = {StepKind::kClean};
    if (orphans) kinds.insert(StepKind::kOrphans);
    return RunSteps(invocation, root, kinds);
  });
}

}  // namespace

Command CleanCommand() {
  return {
      .name = "clean",
      .summary =
          "Delete a Hudi, Iceberg or Delta table's files that are older than the history it keeps",
      .example =
          "lowtide clean s3://lake/warehouse/orders --keep-commits 10 --writers running --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kApply.WithHelp("Delete the files; without it, only print the plan"),
                 flag::kOrphans, flag::kFull, flag::kCatalog},
                RetentionFlags(),
                AgeFlags(),
                ChangeFlags()},
      .run = RunClean};
}

}  // namespace lowtide
