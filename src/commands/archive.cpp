#include "commands/commands.h"
#include "commands/table_flags.h"
#include "commands/tending.h"

namespace lowtide {

Command ArchiveCommand() {
  return {
      .name = "archive",
      .summary =
          "Shorten a Hudi table's commit history by archiving old commits, or say what blocks it",
      .example = "lowtide archive s3://lake/warehouse/orders --writers paused --apply",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kApply.WithHelp("Archive the commits; without it, only print the plan")},
                RetentionFlags(),
                AgeFlags(),
                ChangeFlags()},
      .run = [](const Invocation& invocation) {
        return RunTending(invocation, {.archive = true}, "archive");
      }};
}

}  // namespace lowtide
