#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/table/read/merge_rule.h"

namespace lowtide {

Finding UnsupportedTable(const std::string& uri, const std::vector<std::string>& reasons) {
  return {
      .id = FindingId::kUnsupportedTable,
      .table = uri,
      .summary = fmt::format("The table's cost is counted, but {}.", fmt::join(reasons, "; and ")),
      .evidence = {{"reasons", reasons}},
      .fix = {.advice = "Leave this table's upkeep to its own job. lowtide refuses any command "
                        "that this could make unsafe.",
              .can_wait = true}};
}

Findings CheckUnsupportedFeatures(const TableReview& review) {
  const TableConfig& config = review.table().config();
  if (config.version < 6) return {};  // That is outdated-hudi.
  std::vector<std::string> reasons;
  if (const Result<> supported = CheckSupported(config); !supported) {
    reasons.push_back(supported.error().message);
  } else if (config.type == TableType::kMergeOnRead) {
    if (const auto rule = MergeRuleOf(config); !rule) reasons.push_back(rule.error().message);
  }
  for (const std::string& index : config.metadata_partitions) {
    if (!IsWritableIndex(index)) reasons.push_back("lowtide does not write its index " + index);
  }
  const std::vector<Instant>& instants = review.table().timeline().instants();
  const auto unknown = std::ranges::find(instants, Action::kUnknown, &Instant::action);
  if (unknown != instants.end()) {
    reasons.push_back(unknown->Files().back().key +
                      " is a kind of timeline entry that lowtide does not know");
  }
  if (reasons.empty()) return {};
  return {UnsupportedTable(review.table().uri(), reasons)};
}

}  // namespace lowtide
