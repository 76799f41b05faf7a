#pragma once

#include <string_view>

namespace lowtide {

/// Such as "0.1.0".
std::string_view Version();

}  // namespace lowtide
