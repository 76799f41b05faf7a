#include "audit/checks/log_checks.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr int64_t kMinPartitions = 20;
/// A full scan also lists the folders above its partitions, and those that hold no rows.
constexpr int64_t kListedForEachUsed = 5;

}  // namespace

std::vector<RequesterFinding> CheckFullTableListing(const RequestFacts& facts) {
  std::vector<RequesterFinding> findings;
  for (const auto& [requester, activity] : facts.table.by_requester) {
    const PartitionUse& use = activity.partitions;
    if (use.busiest_listed < kMinPartitions || use.listed < use.used * kListedForEachUsed) continue;
    Finding finding{
        .id = FindingId::kFullTableListing,
        .severity = Severity::kWaste,
        .table = facts.uri,
        .usd_per_month = facts.UsdPerMonth(use.idle),
        .summary =
            fmt::format("{} listed {} in the hour from {}, but read or wrote only {} of them. In "
                        "{} it sent {} to partitions that it did not use.",
                        requester, Counted(use.busiest_listed, "partition"),
                        FormatTime(use.busiest_hour), FormatCount(use.busiest_used),
                        FormatHours(facts.usage.covered), Counted(use.idle.total(), "request")),
        .evidence = {{"requester", requester},
                     {"hour", FormatTime(use.busiest_hour)},
                     {"partitions_listed", use.busiest_listed},
                     {"partitions_read", use.busiest_used},
                     {"listings", use.listings},
                     {"idle_requests", use.idle.total()},
                     {"hours_covered", facts.usage.covered.hours()},
                     {"estimate", "the price of the idle requests, scaled to a month"}},
        .fix = {.advice = "Have readers list only the partitions that their filter keeps, which "
                          "takes Hudi 0.13 or later.",
                .hudi_options = {{"hoodie.datasource.read.file.index.listing.mode", "lazy"}}},
        .causes = {FindingId::kNoMetadataTable}};
    if (activity.commits > 0) {
      finding.fix.advice +=
          " This role also commits: have its cleaner keep a number of commits or hours, or it "
          "lists every partition each time.";
      finding.fix.hudi_options.emplace("hoodie.cleaner.incremental.mode", "true");
    }
    findings.push_back({std::move(finding), requester, {PathKind::kPartitionListing}});
  }
  return findings;
}

}  // namespace lowtide
