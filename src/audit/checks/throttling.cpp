#include <algorithm>

#include "audit/checks/log_checks.h"
#include "base/units.h"

namespace lowtide {
namespace {

/// S3 answers 503 now and then while it scales, and clients retry without harm.
constexpr int64_t kMinAnswers = 20;
constexpr double kMinThrottledShare = 0.01;
constexpr int64_t kMinPerSecond = 10;

}  // namespace

std::optional<PrefixFinding> CheckThrottling(const RequestFacts& facts) {
  const Throttles& throttles = facts.table.throttles;
  if (throttles.count < kMinAnswers) return std::nullopt;
  const double share =
      static_cast<double>(throttles.count) / static_cast<double>(facts.table.by_kind.Sum().count());
  if (share < kMinThrottledShare && throttles.peak_per_second < kMinPerSecond) return std::nullopt;

  const auto& [prefix, count] = *std::ranges::max_element(
      throttles.by_prefix, {}, [](const auto& entry) { return entry.second; });
  Finding finding{
      .id = FindingId::kThrottling,
      .severity = Severity::kAdvice,
      .table = facts.uri,
      .summary = fmt::format(
          "S3 answered \"503 Slow Down\" to {} ({:.1f}%), up to {} a second at {}. {} of them were "
          "under {}. They are free, but the cluster waits while tasks retry.",
          Counted(throttles.count, "request"), share * 100, FormatCount(throttles.peak_per_second),
          FormatTime(throttles.peak_time), FormatCount(count), prefix),
      .evidence = {{"answers", throttles.count},
                   {"share", share},
                   {"peak_per_second", throttles.peak_per_second},
                   {"peak_time", FormatTime(throttles.peak_time)},
                   {"prefix", prefix},
                   {"by_prefix", throttles.by_prefix}},
      .fix = {.advice = "Run fewer tasks at once on this prefix, which takes 3,500 writes or 5,500 "
                        "reads a second. Fewer, larger files and staggered jobs help too."}};
  return PrefixFinding{std::move(finding), prefix};
}

}  // namespace lowtide
