#pragma once

#include <functional>
#include <string_view>

namespace lowtide {

/// Told what a long job has done so far, as one short line. May be called often, from any thread.
using Progress = std::function<void(std::string_view status)>;

inline void NoProgress(std::string_view /*status*/) {}

}  // namespace lowtide
