#include "audit/log_findings.h"

#include <algorithm>

#include "audit/checks/log_checks.h"

namespace lowtide {
namespace {

/// Whether the requests that `cause` counts take in those to the hot path.
bool Explains(const Finding& cause, const Finding& hot) {
  const Json& kind = hot.evidence["path_kind"];
  const bool shared = cause.id == "full-table-listing"
                          ? kind == Name(PathKind::kPartitionListing)
                          : cause.id == "requests-per-commit" && kind != Name(PathKind::kData) &&
                                kind != Name(PathKind::kPartitionListing) &&
                                kind != Name(PathKind::kMarkers);
  return shared &&
         hot.evidence["by_requester"].contains(cause.evidence["requester"].get<std::string>());
}

std::vector<Finding> TableFindings(const RequestFacts& facts) {
  std::vector<Finding> findings = CheckRequestsPerCommit(facts);
  findings.append_range(CheckFullTableListing(facts));
  for (Finding& hot : CheckHotPaths(facts)) {
    const auto cause =
        std::ranges::find_if(findings, [&](const Finding& f) { return Explains(f, hot); });
    if (cause == findings.end()) {
      findings.push_back(std::move(hot));
    } else {
      hot.usd_per_month.reset();
      cause->effects.push_back(std::move(hot));
    }
  }
  if (std::optional<Finding> throttling = CheckThrottling(facts)) {
    const std::string prefix = throttling->evidence["prefix"];
    const auto cause = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.id == "hot-path" &&
             (finding.evidence["path"].get<std::string>() + '/').starts_with(prefix);
    });
    (cause == findings.end() ? findings : cause->effects).push_back(std::move(*throttling));
  }
  return findings;
}

}  // namespace

std::vector<Finding> FindRequestFaults(const RequestUsage& usage, const Prices& prices) {
  std::vector<Finding> findings =
      TableFindings({std::nullopt, usage.outside_tables, usage, prices});
  for (const auto& [uri, table] : usage.by_table) {
    findings.append_range(TableFindings({uri, table, usage, prices}));
  }
  SortFindings(findings);
  return findings;
}

std::vector<Finding> FindJobFaults(const JobLogs& logs, const Prices& prices) {
  const TimeSpan span = logs.SparkSpan();
  std::vector<Finding> findings;
  for (const UnprunedScan& unpruned : RankUnprunedScans(logs)) {
    findings.push_back(DescribeUnprunedScan(unpruned, span, prices));
  }
  return findings;
}

}  // namespace lowtide
