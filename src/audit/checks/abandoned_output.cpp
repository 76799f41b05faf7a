#include <map>

#include "audit/checks/bucket_checks.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "bucket/opened_tables.h"

namespace lowtide {
namespace {

constexpr int kScratchDays = 7;

bool ExpiresByRule(const Census& census, const std::string& folder, TimePoint modified) {
  if (!census.rules) return false;
  const RuleEvaluator rules(*census.rules, census.versioning.value_or(Versioning::kEnabled),
                            census.taken);
  const ObjectInfo example{folder + "part", 1, modified};
  std::vector<Schedule> schedules;
  rules.Evaluate({&example, 1}, schedules);
  return schedules[0].expired.has_value();
}

}  // namespace

Findings CheckAbandonedOutput(const BucketReview& bucket, Duration after) {
  const Census& census = bucket.census;
  const OpenedTables& opened = *OpenTables(bucket.location, census);
  const References& references = opened.references;
  // Otherwise a table may need these files, and the command refuses to expire them.
  const bool references_are_known = opened.unknown.empty() && census.gaps.empty();
  std::map<std::string, lake::ScratchFolder> by_prefix;
  for (const auto& [folder, scratch] : census.datasets.scratch()) {
    if (census.taken - scratch.newest < after && after > Duration(0)) continue;
    if (references.Touches(folder) || ExpiresByRule(census, folder, scratch.newest)) continue;
    lake::ScratchFolder& sum =
        by_prefix[std::string(census.formats.folders->ScratchPrefix(folder))];
    sum.stored += scratch.stored;
    sum.newest = std::max(sum.newest, scratch.newest);
  }
  Findings findings;
  for (const auto& [prefix, scratch] : by_prefix) {
    const std::string uri =
        bucket.location.store().Uri(prefix) + (prefix.ends_with('/') ? "" : "*");
    const FoundTable* table = TableOf(census.tables, prefix);
    const std::string folder(table != nullptr ? table->prefix
                                              : FolderOf(prefix.substr(0, prefix.size() - 1)));
    const std::string owner = Location(bucket.location.shared_store(), folder).Uri();
    if (!bucket.selection.Takes(owner)) continue;
    Finding finding{
        .id = FindingId::kAbandonedOutput,
        .severity = Severity::kWaste,
        .usd_per_month = bucket.pricing.Usd(scratch.stored),
        .summary = fmt::format(
            "{} holds {} ({}) that a job wrote and never committed. The newest is from {}.", uri,
            Counted(scratch.stored.objects(), "file"), FormatBytes(scratch.stored.bytes()),
            FormatDate(scratch.newest)),
        .evidence = {{"prefix", prefix},
                     {"output_of", owner},
                     {"objects", scratch.stored.objects()},
                     {"bytes", scratch.stored.bytes()},
                     {"newest", FormatTime(scratch.newest)}},
        .folder = owner};
    if (table == nullptr && census.rules && references_are_known) {
      finding.fix = bucket.advisor.ForExpiry(
          {{prefix, kScratchDays}},
          fmt::format(" {} {} {}", Setting::kExpire,
                      ShellQuote(fmt::format("{}={}", uri, kScratchDays)), Setting::kAllowData));
    }
    finding.fix.advice =
        "Delete or expire these files once no job is writing there. No query reads them.";
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace lowtide
