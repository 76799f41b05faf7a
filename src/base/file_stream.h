#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "base/result.h"

namespace lowtide {

/// As WriteUserFile, for bytes that `write` streams. Its error comes back as it is.
Result<> StreamUserFile(const std::filesystem::path& path,
                        const std::function<Result<>(std::ostream&)>& write);

}  // namespace lowtide
