#include <algorithm>

#include "audit/checks/log_checks.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr int64_t kMinRequests = 1000;
/// A healthy Spark job sends up to a tenth of its requests to one path, its timeline's folder.
constexpr double kMinHotShare = 0.2;
constexpr double kMinPerDay = 10'000;
constexpr double kPerDayAtAnyShare = 500'000;

std::vector<FindingId> CausesOfHotPath(PathKind kind) {
  switch (kind) {
    case PathKind::kTimeline:
      return {FindingId::kLongTimeline};
    case PathKind::kMetadataTable:
      return {FindingId::kMetadataUncompacted};
    case PathKind::kPartitionListing:
      return {FindingId::kNoMetadataTable};
    case PathKind::kMarkers:
    case PathKind::kTableConfig:
    case PathKind::kData:
    case PathKind::kOther:
      break;
  }
  return {};
}

Fix HotPathFix(const HotPath& path, bool names_files) {
  if (path.uri.contains("/.hoodie/.aux/.bootstrap/")) {
    return {.advice =
                "Unless the table was bootstrapped, turn the bootstrap index off in "
                "hoodie.properties. Hudi looks for that index each time it opens the table.",
            .hudi_options = {{"hoodie.bootstrap.index.enable", "false"}}};
  }
  if (IsMetadata(path.kind) && !names_files) {
    return {.advice =
                "Have this caller poll or commit less often, and let its executors share the "
                "driver's view of the table. It opens the table again and again.",
            .hudi_options = {{"hoodie.embed.timeline.server", "true"}}};
  }
  return {.advice = "Have this caller cache the answer, or ask less often."};
}

}  // namespace

std::vector<PathFinding> CheckHotPaths(const RequestFacts& facts) {
  std::vector<PathFinding> findings;
  const auto all = static_cast<double>(facts.table.by_kind.Sum().count());
  for (const HotPath& path : facts.table.hot_paths) {
    const int64_t count = path.totals.count();
    const double share = static_cast<double>(count) / all;
    const double per_day = static_cast<double>(count) * 24 / facts.usage.covered.hours();
    const bool hot =
        (share >= kMinHotShare && per_day >= kMinPerDay) || per_day >= kPerDayAtAnyShare;
    if (count < kMinRequests || !hot) continue;

    const auto& [requester, asked] = *std::ranges::max_element(
        path.by_requester, {}, [](const auto& entry) { return entry.second; });
    const double usd = facts.UsdPerMonth(path.totals.billed);
    Finding finding{
        .id = FindingId::kHotPath,
        .severity = usd > 0 ? Severity::kWaste : Severity::kAdvice,
        .table = facts.uri,
        .usd_per_month = usd,
        .summary = fmt::format(
            "{} {} requests in {} went to {}: {:.0f}% of {}. {} made {} of them.",
            FormatCount(count), Name(path.request_class), FormatHours(facts.usage.covered),
            path.uri, share * 100, facts.uri ? "the table's requests" : "those outside tables",
            requester, FormatCount(asked)),
        .evidence = {{"path", path.uri},
                     {"class", Name(path.request_class)},
                     {"path_kind", Name(path.kind)},
                     {"requests", count},
                     {"requests_per_day", per_day},
                     {"share", share},
                     {"requester", requester},
                     {"by_requester", path.by_requester},
                     {"hours_covered", facts.usage.covered.hours()},
                     {"estimate", "the price of all these requests, scaled to a month"}},
        .fix = HotPathFix(path, facts.table.names_files),
        .causes = CausesOfHotPath(path.kind)};
    findings.push_back({std::move(finding), &path});
  }
  return findings;
}

}  // namespace lowtide
