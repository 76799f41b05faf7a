#include "bucket/lifecycle/expired_datasets.h"

#include <algorithm>
#include <map>

#include "base/units.h"
#include "bucket/lifecycle/describe.h"

namespace lowtide {

Result<std::vector<Finding>> FindExpiredDatasets(const Location& location, const Census& census,
                                                 const LifecycleRules& rules) {
  struct Expired {
    StoredBytes stored;
    std::optional<Due> first;
  };
  std::vector<Finding> findings;
  const auto expires = [](const LifecycleRule& rule) { return rule.enabled && rule.expiration; };
  if (!census.formats.folders || std::ranges::none_of(rules.rules, expires)) return findings;
  const RuleEvaluator most(rules, census.versioning.value_or(Versioning::kEnabled), census.taken,
                           Assume::kMost);
  std::map<const lake::Dataset*, Expired> by_dataset;
  std::vector<Schedule> schedules;
  LT_TRY(census.objects->ForEachUnder(location.prefix(), [&](const ObjectInfo& object) {
    most.Evaluate({&object, 1}, schedules);
    const std::optional<Due>& due = schedules[0].expired;
    if (!due || TableOf(census.tables, object.key) != nullptr) return;
    Expired& expired = by_dataset[census.datasets.Of(object.key)];
    expired.stored.AddObject(object.storage_class, object.size);
    if (!expired.first || due->at < expired.first->at) expired.first = due;
  }));
  for (const lake::Dataset* dataset : census.datasets.datasets()) {
    const auto found = by_dataset.find(dataset);
    if (found == by_dataset.end()) continue;
    const auto& [stored, first] = found->second;
    const std::string uri = Location(location.shared_store(), dataset->prefix).Uri();
    findings.push_back(
        {.id = FindingId::kLifecycleExpiresDataset,
         .table = uri,
         .summary = fmt::format(
             "Rule {} {} {} ({}) of this dataset, which is in no table, {}.",
             RuleName(*first->rule), first->rule->filter.tags.empty() ? "expires" : "may expire",
             Counted(stored.objects(), "file"), FormatBytes(stored.bytes()),
             first->at <= census.taken ? "and the first is due already"
                                       : "from " + FormatDate(first->at) + " on"),
         .evidence = {{"rule", first->rule->id},
                      {"rule_in_words", Describe(*first->rule)},
                      {"kind", census.formats.folders->KindOf(*dataset)},
                      {"date", FormatDate(first->at)},
                      {"files", stored.objects()},
                      {"bytes", stored.bytes()}},
         .fix = {.advice = "Check whether anyone needs these files, which lowtide cannot tell. If "
                           "someone does, narrow the rule's prefix."}});
  }
  return findings;
}

}  // namespace lowtide
