#include "bucket/lifecycle/describe.h"

#include <fmt/ranges.h>

#include "base/units.h"

namespace lowtide {
namespace {

std::string DescribeFilter(const RuleFilter& filter) {
  std::vector<std::string> parts = {filter.prefix.empty() ? "In the whole bucket"
                                                          : "Under " + filter.prefix};
  if (filter.larger_than) parts.push_back("if larger than " + FormatBytes(*filter.larger_than));
  if (filter.smaller_than) parts.push_back("if smaller than " + FormatBytes(*filter.smaller_than));
  for (const Tag& tag : filter.tags) {
    parts.push_back(fmt::format("if tagged {}={}", tag.key, tag.value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string When(const RuleAction& action, std::string_view event) {
  if (action.date) return fmt::format("from {} on", FormatDate(*action.date));
  std::string when = fmt::format("{} after they are {}", Counted(action.days, "day"), event);
  if (action.newer_versions > 0)
    when += fmt::format(", except the newest {}", action.newer_versions);
  return when;
}

}  // namespace

std::string Describe(const LifecycleRule& rule) {
  constexpr std::string_view kReplaced = "replaced or deleted";
  std::vector<std::string> actions;
  actions.reserve(rule.transitions.size());
  for (const RuleAction& action : rule.transitions) {
    actions.push_back(
        fmt::format("move objects to {} {}", action.storage_class, When(action, "written")));
  }
  if (rule.expiration) actions.push_back("expire objects " + When(*rule.expiration, "written"));
  for (const RuleAction& action : rule.noncurrent_transitions) {
    actions.push_back(fmt::format("move noncurrent versions to {} {}", action.storage_class,
                                  When(action, kReplaced)));
  }
  if (rule.noncurrent_expiration) {
    actions.push_back("delete noncurrent versions " + When(*rule.noncurrent_expiration, kReplaced));
  }
  if (rule.removes_lone_markers)
    actions.emplace_back("remove delete markers that have no version left");
  if (rule.abort_days) {
    actions.push_back(fmt::format("abort unfinished uploads {} after they start",
                                  Counted(*rule.abort_days, "day")));
  }
  for (const std::string& name : rule.unknown) {
    actions.push_back(name + ", which lowtide does not know");
  }
  if (actions.empty()) actions.emplace_back("do nothing");
  return fmt::format("{}{}: {}.", rule.enabled ? "" : "(Disabled) ", DescribeFilter(rule.filter),
                     fmt::join(actions, "; "));
}

}  // namespace lowtide
