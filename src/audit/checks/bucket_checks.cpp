#include "audit/checks/bucket_checks.h"

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"

namespace lowtide {

bool BucketReview::Takes(std::string_view key) const {
  if (selection.takes_all()) return true;
  const auto takes = [&](const std::string& prefix) {
    return selection.Takes(Location(location.shared_store(), prefix).Uri());
  };
  if (const FoundTable* table = TableOf(census.tables, key)) return takes(table->prefix);
  const lake::Dataset* dataset = census.formats.folders ? census.datasets.Of(key) : nullptr;
  return dataset != nullptr && takes(dataset->prefix);
}

Findings CheckLeftovers(const BucketReview& bucket) {
  Findings findings = CheckNoncurrentVersions(bucket);
  findings.append_range(CheckDeleteMarkers(bucket));
  findings.append_range(CheckIncompleteUploads(bucket));
  return findings;
}

std::string AsFlags(const Selection& selection) {
  std::string flags;
  for (const std::string& glob : selection.include)
    flags += fmt::format(" {} {}", Setting::kInclude, ShellQuote(glob));
  for (const std::string& glob : selection.exclude)
    flags += fmt::format(" {} {}", Setting::kExclude, ShellQuote(glob));
  return flags;
}

std::string BucketCommand(std::string_view verb, const BucketReview& bucket,
                          std::string_view flags) {
  return fmt::format("lowtide {} {}{}{}{}", verb, ShellQuote(bucket.location.Uri()),
                     flags.empty() ? "" : " ", flags, AsFlags(bucket.selection));
}

Json Uncovered::Evidence(const Census& census) const {
  return {{"objects", all.objects()},
          {"bytes", all.bytes()},
          {"covered_by_rule", census.rules_error ? Json() : Json(uncovered.objects() == 0)},
          {"uncovered_objects", uncovered.objects()},
          {"uncovered_bytes", uncovered.bytes()},
          {"uncovered_bytes_outside_tables", outside_tables.bytes()}};
}

std::string Uncovered::Coverage(const Census& census) const {
  if (census.rules_error)
    return "The lifecycle rules could not be read, so whether one removes them is unknown.";
  if (uncovered.objects() == all.objects()) return "No lifecycle rule removes them.";
  if (uncovered.objects() == 0) return "Lifecycle rules will remove them all.";
  return fmt::format("Lifecycle rules will remove {} of them, but no rule covers the other {}.",
                     FormatCount(all.objects() - uncovered.objects()),
                     FormatCount(uncovered.objects()));
}

Uncovered FindUncovered(const BucketReview& bucket, StoredBytes Leftovers::* kind) {
  const auto uncovered = [&](const Tally& tally) {
    StoredBytes rest = tally.leftovers.*kind;
    return rest -= tally.due.*kind;
  };
  return {bucket.total.leftovers.*kind, uncovered(bucket.total), uncovered(bucket.outside)};
}

}  // namespace lowtide
