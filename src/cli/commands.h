#pragma once

#include "cli/command.h"

// Each is defined in the file named after its command.

namespace lowtide {

Command AuditCommand();
Command JobsCommand();
Command LifecycleCheckCommand();
Command LifecyclePlanCommand();
Command LifecycleShowCommand();
Command PurgeCommand();
Command RequestsCommand();
Command IndexCommand();
Command TimelineCommand();
Command UndeleteCommand();
Command CleanCommand();
Command ArchiveCommand();
Command RollbackCommand();
Command SavepointCommand();
Command CompactCommand();
Command DeleteCommand();
Command UpsertCommand();
Command VerifyCommand();

}  // namespace lowtide
