#pragma once

#include <string>

#include "bucket/lifecycle/rules.h"

namespace lowtide {

/// The rule in plain words, such as "Under logs/: expire objects 30 days after they are written."
/// Holds users' text as it is.
std::string Describe(const LifecycleRule& rule);

}  // namespace lowtide
