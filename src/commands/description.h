#pragma once

#include "base/json.h"

namespace lowtide {

/// The declarations of every command and its flags, for tools.
Json DescribeCommands();
/// Each kind of finding, with "id", "title", "explanation" and "next_step".
Json DescribeFindings();
/// Each class of bytes, with "id", "title" and "explanation".
Json DescribeByteClasses();

}  // namespace lowtide
