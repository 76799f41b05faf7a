#pragma once

#include "cli/command.h"

// Each is defined in the file named after its command.

namespace lowtide {

Command AuditCommand();
Command TimelineCommand();
Command VerifyCommand();

}  // namespace lowtide
