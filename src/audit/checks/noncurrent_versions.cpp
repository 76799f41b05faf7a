#include "audit/checks/bucket_checks.h"
#include "base/setting.h"
#include "base/units.h"

namespace lowtide {
namespace {

// A rule that keeps versions this long is worth a second look, though it is someone's choice.
constexpr auto kLongWindow = std::chrono::days(30);

}  // namespace

Findings CheckNoncurrentVersions(const BucketReview& bucket) {
  const Census& census = bucket.census;
  const Uncovered versions = FindUncovered(bucket, &Leftovers::noncurrent);
  if (versions.all.objects() == 0) return {};
  Finding finding{
      .id = FindingId::kNoncurrentVersions,
      .summary = fmt::format("You pay for {} in {} of objects that were deleted or overwritten. {}",
                             FormatBytes(versions.all.bytes()),
                             Counted(versions.all.objects(), "old (noncurrent) version"),
                             versions.Coverage(census)),
      .evidence = versions.Evidence(census)};
  if (versions.uncovered.objects() == 0) {
    const TimePoint last = census.removals.rbegin()->first;
    if (last < census.taken + kLongWindow) return {};
    finding.summary += fmt::format(" The last of them stays until {}.", FormatDate(last));
    finding.fix = bucket.advisor.ForVersions({.shorten_recovery = true}).value_or(Fix());
    finding.fix.advice =
        "If nobody needs so long to undo a deletion, lower the rule's NoncurrentDays.";
    return {finding};
  }
  finding.severity = Severity::kWaste;
  finding.usd_per_month = bucket.pricing.Usd(versions.uncovered);
  if (versions.outside_tables.objects() > 0) {
    finding.summary += fmt::format(
        " Of those, {} is outside tables and may be someone's backup, so lowtide's rules cover it "
        "only with {}.",
        FormatBytes(versions.outside_tables.bytes()), Setting::kAllObjects);
  }
  const bool only_outside = versions.outside_tables == versions.uncovered;
  std::optional<Fix> fix = only_outside ? std::nullopt : bucket.advisor.ForVersions({});
  std::string advice =
      "Add a lifecycle rule that expires old versions (NoncurrentVersionExpiration) for each "
      "table's folder.";
  if (!fix) {
    fix = bucket.advisor.ForVersions({.all_objects = true});
    advice = fix ? "If no old version here is someone's backup, add a lifecycle rule that expires "
                   "them (NoncurrentVersionExpiration) for the whole location."
                 : "Add a lifecycle rule that expires old versions (NoncurrentVersionExpiration) "
                   "for each prefix where nobody needs them. lowtide cannot safely do so here; "
                   "`lowtide lifecycle plan` says why.";
  }
  finding.fix = fix.value_or(Fix());
  finding.fix.advice = std::move(advice);
  return {finding};
}

}  // namespace lowtide
