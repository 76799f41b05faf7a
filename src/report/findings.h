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

/// One group for each id of sorted findings: dangers first, then by the group's dollars. With
/// `only_to_do`, it leaves out those whose fix can wait.
std::vector<FindingGroup> GroupFindings(std::span<const Finding> findings, bool only_to_do = false);

/// "Unfinished uploads are still billed [incomplete-uploads]"
std::string Titled(FindingId id);
/// Its own advice, or else the usual next step for its kind.
std::string ActionFor(const Finding& finding);

Json ToJson(const Finding& finding);
Json ToJson(std::span<const Finding> findings);

/// A few lines: its title, what is wrong, what that costs, the next step and each way to take it.
std::string ToText(const Finding& finding);
/// The same for the `first` of `count` like it, with only our command if there is one.
std::string BriefText(const Finding& first, int64_t count, double all_usd);
std::string ToText(std::span<const Finding> findings);

}  // namespace lowtide
