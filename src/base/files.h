#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace lowtide {

/// Reads a file that the user named, such as settings, rules or a saved plan. Errors name the file
/// and are kInvalid.
Result<std::string> ReadUserFile(const std::filesystem::path& path, int64_t max_bytes = 64 * kMiB);

/// Writes a file that the user named. A failure leaves an existing file as it was.
Result<> WriteUserFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace lowtide
