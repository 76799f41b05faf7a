#include "audit/checks/bucket_checks.h"
#include "base/setting.h"
#include "base/units.h"

namespace lowtide {

Findings CheckIncompleteUploads(const BucketReview& bucket) {
  const Census& census = bucket.census;
  const Uncovered uploads = FindUncovered(bucket, &Leftovers::uploads);
  if (uploads.uncovered.objects() == 0) return {};
  const Upload& oldest = *std::ranges::min_element(census.uploads, {}, [&](const Upload& upload) {
    return std::pair(!bucket.Takes(upload.key), upload.initiated);
  });
  const Duration age = std::max(census.taken - oldest.initiated, Duration(0));
  Finding finding{
      .id = FindingId::kIncompleteUploads,
      .severity = Severity::kWaste,
      .usd_per_month = bucket.pricing.Usd(uploads.uncovered),
      .summary = fmt::format(
          "You pay for {} in {}, which no listing of objects shows. The oldest began {} ago. {}",
          FormatBytes(uploads.all.bytes()), Counted(uploads.all.objects(), "unfinished upload"),
          FormatDuration(age), uploads.Coverage(census)),
      .evidence = uploads.Evidence(census)};
  if (std::optional<Fix> fix = bucket.advisor.ForTidying()) {
    finding.fix = std::move(*fix);
    if (finding.fix.advice.empty())
      finding.fix.advice =
          "Add a lifecycle rule that aborts unfinished uploads (AbortIncompleteMultipartUpload).";
  } else {
    // Our rule is there without its abort action. A century spares every noncurrent version.
    finding.fix = {.command = BucketCommand(
                       "purge", bucket,
                       fmt::format("{} {} 36500", Setting::kAllObjects, Setting::kNoncurrentDays)),
                   .advice =
                       "Abort the uploads yourself, as this server drops the lifecycle rule that "
                       "would. 'aws s3api abort-multipart-upload' aborts one."};
  }
  finding.evidence["oldest"] = {{"key", oldest.key},
                                {"initiated", FormatTime(oldest.initiated)},
                                {"age_hours", age / std::chrono::hours(1)}};
  return {finding};
}

}  // namespace lowtide
