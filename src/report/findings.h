#pragma once

#include <span>
#include <string>

#include "base/finding.h"
#include "base/json.h"

namespace lowtide {

struct FindingGroup {
  const Finding* worst = nullptr;
  int64_t count = 0;
  double usd = 0;
};

/// One group for each id of sorted findings: dangers first, then by the group's dollars.
std::vector<FindingGroup> GroupFindings(std::span<const Finding> findings);

Json ToJson(const Finding& finding);
Json ToJson(std::span<const Finding> findings);

/// A few lines: what is wrong and what it costs, its effects, and the fix.
std::string ToText(const Finding& finding);
std::string ToText(std::span<const Finding> findings);

}  // namespace lowtide
