#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/finding.h"
#include "base/json.h"

namespace lowtide {

/// One thing worth doing: dealing with every finding of one kind.
struct NextStep {
  Finding first;             ///< The gravest or dearest of them. WordsFor(first.id) has the title.
  int64_t count = 0;         ///< How many there are.
  double usd_per_month = 0;  ///< What fixing them all saves, with their effects. 0 if unknown.
  std::string action;        ///< What to do about `first`, in words. Never empty.
};

/// The `most` kinds among sorted `findings` that are most worth doing: dangers, then by dollars.
/// A finding whose fix can wait is in none.
std::vector<NextStep> NextSteps(std::span<const Finding> findings, size_t most = 3);

/// Each has "id", "title", "severity", "table", "count", "usd_per_month", "action" and "command".
Json ToJson(std::span<const NextStep> steps);

}  // namespace lowtide
