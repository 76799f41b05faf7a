#pragma once

#include "cli/arguments.h"
#include "scan/scan.h"

namespace lowtide {

Result<ScanOptions> ReadScanFlags(const Arguments& arguments);

}  // namespace lowtide
