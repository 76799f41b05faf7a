#include "commands/commands.h"
#include "commands/table_flags.h"
#include "commands/tending.h"

namespace lowtide {

Command RollbackCommand() {
  return {
      .name = "rollback",
      .summary = "Remove what failed writes left in a Hudi table",
      .example = "lowtide rollback s3://lake/warehouse/orders --writers paused --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kApply.WithHelp("Roll the writes back; without it, only print the plan")},
                AgeFlags(),
                ChangeFlags()},
      .run = [](const Invocation& invocation) {
        return RunTending(invocation, {.rollback = true}, "rollback");
      }};
}

}  // namespace lowtide
