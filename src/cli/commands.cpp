#include "cli/commands.h"

namespace lowtide {

Command ScanCommand();

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> kCommands = {
      AuditCommand(),   LifecycleShowCommand(), LifecycleCheckCommand(), LifecyclePlanCommand(),
      PurgeCommand(),   UndeleteCommand(),      RequestsCommand(),       JobsCommand(),
      ScanCommand(),    TimelineCommand(),      VerifyCommand(),         CleanCommand(),
      ArchiveCommand(), IndexCommand(),         RollbackCommand(),       SavepointCommand(),
      CompactCommand(), UpsertCommand(),        DeleteCommand(),
  };
  return kCommands;
}

}  // namespace lowtide
