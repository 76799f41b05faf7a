#pragma once

#include <span>
#include <string>

#include "base/finding.h"
#include "base/json.h"

namespace lowtide {

Json ToJson(const Finding& finding);
Json ToJson(std::span<const Finding> findings);

/// A few lines: what is wrong and what it costs, its effects, and the fix.
std::string ToText(const Finding& finding);
std::string ToText(std::span<const Finding> findings);

}  // namespace lowtide
