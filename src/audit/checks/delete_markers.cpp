#include "audit/checks/bucket_checks.h"
#include "base/units.h"
#include "bucket/sites.h"

namespace lowtide {
namespace {

// About so many under one .hoodie folder were enough to stall timeline listings (HUDI-3496).
constexpr int64_t kStallingMarkers = 1000;

Fix MarkerFix(const BucketReview& bucket, bool uncovered) {
  std::optional<Fix> fix = Fix{.command = BucketCommand("purge", bucket)};
  if (uncovered) fix = bucket.advisor.ForTidying();
  if (!fix) fix = bucket.advisor.ForVersions({});
  if (!fix) fix = bucket.advisor.ForVersions({.all_objects = true});
  Fix chosen = fix.value_or(Fix());
  if (!uncovered)
    chosen.advice = "Remove the markers now, without waiting for the lifecycle rules.";
  if (chosen.advice.empty()) {
    chosen.advice =
        "Add lifecycle rules that expire old versions (NoncurrentVersionExpiration) and then "
        "remove their markers (ExpiredObjectDeleteMarker).";
  }
  return chosen;
}

}  // namespace

Findings CheckDeleteMarkers(const BucketReview& bucket) {
  const Census& census = bucket.census;
  const Uncovered markers = FindUncovered(bucket, &Leftovers::delete_markers);
  const auto markers_in = [&](const FoundTable& table) -> int64_t {
    return bucket.Takes(table.prefix) ? table.tally.metadata_markers : 0;
  };
  const auto worst = std::ranges::max_element(census.tables, {}, markers_in);
  const int64_t in_metadata = worst == census.tables.end() ? 0 : markers_in(*worst);
  const bool uncovered = markers.uncovered.objects() > 0;
  if (!uncovered && in_metadata < kStallingMarkers) return {};

  Finding finding{
      .id = FindingId::kDeleteMarkers,
      .severity = uncovered ? Severity::kWaste : Severity::kAdvice,
      .usd_per_month = bucket.pricing.Usd(markers.uncovered),
      .summary = fmt::format(
          "Deleted objects have left {} in the bucket, and every listing must step over them. {}",
          Counted(markers.all.objects(), "delete marker"), markers.Coverage(census)),
      .evidence = markers.Evidence(census),
      .fix = MarkerFix(bucket, uncovered)};
  finding.evidence["lone_markers"] = bucket.total.lone_markers;
  if (in_metadata > 0) {
    const std::string_view metadata = census.formats.all[*worst->seen.begin()]->metadata_folder();
    const std::string folder = bucket.location.store().Uri(worst->prefix + std::string(metadata));
    const int64_t live = std::ssize(SiteOf(bucket.location, census, *worst)
                                        .files(metadata)
                                        .value_or(std::vector<ObjectInfo>()));
    finding.evidence["worst_hoodie_folder"] = {
        {"uri", folder},
        {"markers", in_metadata},
        {"live_keys", live},
        {"markers_per_live_key",
         live > 0 ? Json(static_cast<double>(in_metadata) / live) : Json()}};
    if (in_metadata >= kStallingMarkers) {
      finding.summary +=
          fmt::format(" {} alone has {} of them beside {}, enough to slow down the table's jobs.",
                      folder, FormatCount(in_metadata), Counted(live, "real file"));
    }
  }
  return {finding};
}

}  // namespace lowtide
