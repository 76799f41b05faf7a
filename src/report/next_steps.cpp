#include "report/next_steps.h"

#include "base/finding_words.h"
#include "report/findings.h"

namespace lowtide {

std::vector<NextStep> NextSteps(std::span<const Finding> findings, size_t most) {
  std::vector<FindingGroup> groups = GroupFindings(findings, /*only_to_do=*/true);
  if (groups.size() > most) groups.resize(most);
  std::vector<NextStep> steps;
  steps.reserve(groups.size());
  for (const FindingGroup& group : groups) {
    const Finding& first = *group.worst;
    steps.push_back({.first = first,
                     .count = group.count,
                     .usd_per_month = group.usd,
                     .action = ActionFor(first)});
  }
  return steps;
}

Json ToJson(std::span<const NextStep> steps) {
  Json list = Json::array();
  for (const NextStep& step : steps) {
    list.push_back(Json{{"id", step.first.id},
                        {"title", WordsFor(step.first.id).title},
                        {"severity", Name(step.first.severity)},
                        {"table", OrNull(step.first.table)},
                        {"count", step.count},
                        {"usd_per_month", step.usd_per_month},
                        {"action", step.action},
                        {"command", TextOrNull(step.first.fix.command)}});
  }
  return list;
}

}  // namespace lowtide
