#include "audit/checks/checks.h"

namespace lowtide {
namespace {

template <typename Subject>
Findings RunAll(const Subject& subject,
                std::initializer_list<Findings (*)(const Subject&)> checks) {
  Findings findings;
  for (const auto check : checks) findings.append_range(check(subject));
  return findings;
}

}  // namespace

Findings CheckLeftovers(const BucketReview& bucket) {
  return RunAll(bucket, {CheckNoncurrentVersions, CheckDeleteMarkers, CheckIncompleteUploads});
}

Findings CheckUpkeep(const TableReview& review) {
  return RunAll(review,
                {CheckUncleanedFiles, CheckLongTimeline, CheckDeadWrites, CheckOldSavepoints,
                 CheckMetadataUncompacted, CheckUncompactedLogs, CheckArchiveBloat,
                 CheckOrphanedFiles, CheckSmallFiles, CheckUnsupportedFeatures});
}

Findings CheckIntegrity(const TableState& state) {
  return RunAll(state, {CheckMissingFiles, CheckTwinFiles, CheckRevivedFiles, CheckMetadataMismatch,
                        CheckCorruptInstants});
}

Finding DamagedTable(const Location& root, const Error& error, bool properties_were_read) {
  if (properties_were_read) {
    const CorruptInstant instant{.cause = error.message};
    return CorruptInstants(root.Uri(), {&instant, 1});
  }
  if (error.kind == ErrorKind::kNotFound) return MissingProperties(root);
  return {.id = "damaged-table",
          .severity = Severity::kDanger,
          .table = root.Uri(),
          .summary = error.message + ".",
          .evidence = {{"file", kPropertiesPath}, {"cause", error.message}},
          .fix = {.advice = "Until hoodie.properties is whole, no engine can open the table."}};
}

double StorageUsd(const Finding& finding) {
  return finding.id == "long-timeline" ? 0 : finding.usd_per_month.value_or(0);
}

}  // namespace lowtide
