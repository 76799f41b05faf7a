#include "cli/commands.h"

namespace lowtide {

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> kCommands = {
      AuditCommand(),    LifecycleShowCommand(), LifecycleCheckCommand(), LifecyclePlanCommand(),
      PurgeCommand(),    UndeleteCommand(),      RequestsCommand(),       JobsCommand(),
      TimelineCommand(), VerifyCommand(),        CleanCommand(),          ArchiveCommand(),
      IndexCommand(),    RollbackCommand(),      SavepointCommand(),      CompactCommand(),
      UpsertCommand(),   DeleteCommand(),
  };
  return kCommands;
}

}  // namespace lowtide
