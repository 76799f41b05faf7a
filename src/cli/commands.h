#pragma once

#include "cli/command.h"

// Each is defined in the file named after its command.

namespace lowtide {

Command AuditCommand();
Command LifecycleCheckCommand();
Command LifecyclePlanCommand();
Command LifecycleShowCommand();
Command PurgeCommand();
Command TimelineCommand();
Command UndeleteCommand();
Command VerifyCommand();

}  // namespace lowtide
