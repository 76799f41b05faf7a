#include "base/finding.h"

#include <algorithm>
#include <tuple>

namespace lowtide {

std::string_view Name(Severity severity) {
  if (severity == Severity::kDanger) return "danger";
  return severity == Severity::kWaste ? "waste" : "advice";
}

double TotalUsd(const Finding& finding) {
  double usd = finding.usd_per_month.value_or(0);
  for (const Finding& effect : finding.effects) usd += TotalUsd(effect);
  return usd;
}

void SortFindings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.severity != Severity::kDanger, -TotalUsd(finding), finding.severity);
  });
}

}  // namespace lowtide
