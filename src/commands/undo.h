#pragma once

#include "commands/command.h"
#include "storage/object_store.h"

namespace lowtide {

/// If the run that began at `started` has deleted anything, says until when that can be undone, and
/// how. It goes by the journal that the outcome names. Two GETs, if files could come back.
void ReportUndo(const Command& command, const Invocation& invocation, TimePoint started,
                Outcome& outcome);

/// For the plan of a deletion that only old versions could undo. Empty if versioning is enabled.
std::string WarningIfFinal(const Result<Versioning>& versioning);

}  // namespace lowtide
