#include <cmath>

#include "audit/checks/log_checks.h"
#include "base/units.h"

namespace lowtide {
namespace {

using Period = CommitTrend::Period;

constexpr int64_t kMinCommits = 5;
/// Spark with Hudi's defaults makes about 300 a commit, and with all its indexes about 1,000 more
/// to the metadata table. Twice that is a fault.
constexpr double kUsualPerCommit = 300;
constexpr double kUsualForMetadataTable = 1000;
constexpr double kFaultFactor = 2;
/// A new table's cost doubles by itself once cleaning starts, so a trend must be steeper.
constexpr double kRisingFactor = 2.5;
constexpr double kMinRise = 100;

double PerCommit(const Period& period) {
  return static_cast<double>(period.requests) / static_cast<double>(period.commits);
}

/// The sum of the first periods that hold a third of the commits.
Period Third(std::ranges::range auto&& periods, int64_t commits) {
  Period sum;
  for (const Period& period : periods) {
    if (sum.commits * 3 >= commits) break;
    sum.commits += period.commits;
    sum.requests += period.requests;
  }
  return sum;
}

Json TrendJson(const CommitTrend& trend) {
  Json periods = Json::array();
  for (const auto& [start, period] : trend.periods()) {
    periods.push_back(
        {{"since", FormatTime(start)}, {"commits", period.commits}, {"requests", period.requests}});
  }
  return periods;
}

std::optional<Finding> Check(const RequestFacts& facts, const std::string& requester,
                             const Activity& activity) {
  // The same role may run queries too, so only the periods around its commits count.
  std::vector<Period> periods;
  Period all;
  for (const auto& [start, period] : activity.trend.periods()) {
    if (period.commits == 0) continue;
    periods.push_back(period);
    all = {all.commits + period.commits, all.requests + period.requests};
  }
  if (all.commits < kMinCommits) return std::nullopt;
  const double hours = Hours(activity.trend.width() * std::ssize(periods));
  if (static_cast<double>(all.commits) < hours) return std::nullopt;

  const double first = PerCommit(Third(periods, all.commits));
  const double last = PerCommit(Third(periods | std::views::reverse, all.commits));
  const double usual =
      kUsualPerCommit + (activity.metadata_table_requests > 0 ? kUsualForMetadataTable : 0);
  const bool rising = last >= first * kRisingFactor && last >= first + kMinRise;
  if (!rising && PerCommit(all) < usual * kFaultFactor) return std::nullopt;

  const double baseline = rising ? std::min(first, usual) : usual;
  const double excess = std::max(PerCommit(all) - baseline, 0.0) * static_cast<double>(all.commits);
  const double share = excess / static_cast<double>(activity.overhead.count());
  const auto rounded = [](double value) { return FormatCount(std::llround(value)); };
  return Finding{
      .id = FindingId::kRequestsPerCommit,
      .severity = Severity::kWaste,
      .table = facts.uri,
      .usd_per_month = share * facts.UsdPerMonth(activity.overhead.billed),
      .summary =
          fmt::format("{} made {} requests to Hudi's own files (.hoodie) for each of {}, {}.",
                      requester, rounded(PerCommit(all)), Counted(all.commits, "commit"),
                      rising ? fmt::format("rising from {} to {}", rounded(first), rounded(last))
                             : fmt::format("where about {} are usual", rounded(usual))),
      .evidence = {{"requester", requester},
                   {"commits", all.commits},
                   {"requests_per_commit", PerCommit(all)},
                   {"first_third", first},
                   {"last_third", last},
                   {"baseline", baseline},
                   {"trend", TrendJson(activity.trend)},
                   {"hours_covered", facts.usage.covered.hours()},
                   {"estimate", "the price of the requests above the baseline, scaled to a month"}},
      .fix = {.advice = rising ? "Check that the job still archives old commits and compacts its "
                                 "metadata table, as each commit reads both in full. `lowtide "
                                 "audit` names what blocks them."
                               : "Commit less often, and sync the catalog only when partitions or "
                                 "the schema change.",
              .hudi_options = {{rising ? "hoodie.archive.automatic"
                                       : "hoodie.datasource.meta_sync.condition.sync",
                                "true"}}},
      .causes = {FindingId::kLongTimeline, FindingId::kMetadataUncompacted}};
}

}  // namespace

std::vector<RequesterFinding> CheckRequestsPerCommit(const RequestFacts& facts) {
  std::vector<RequesterFinding> findings;
  for (const auto& [requester, activity] : facts.table.by_requester) {
    if (auto finding = Check(facts, requester, activity)) {
      findings.push_back({std::move(*finding),
                          requester,
                          {PathKind::kTimeline, PathKind::kMetadataTable, PathKind::kTableConfig}});
    }
  }
  return findings;
}

}  // namespace lowtide
