#include "base/text.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

// One more page of a listing.
constexpr int64_t kTooManyFiles = kMaxKeysPerRequest;
// Files beside the active timeline lengthen each listing of it.
constexpr int64_t kTooManyInTimeline = 100;

}  // namespace

Findings CheckArchiveBloat(const TableReview& review) {
  const TableConfig& config = review.table().config();
  const ArchiveSummary& archive = review.state.accounts.archive;
  const int64_t in_timeline =
      std::ranges::count_if(review.state.files, [&](const ObjectInfo& file) {
        return ParentPath(file.key) == kHoodieFolder && IsArchiveFile(config, file.key);
      });
  if (archive.files <= kTooManyFiles && in_timeline <= kTooManyInTimeline) return {};
  Finding finding{
      .id = FindingId::kArchiveBloat,
      .table = review.table().uri(),
      .summary = fmt::format("Hudi's archive of old commits has grown to {} ({}){}. A sync to Glue "
                             "or Hive may read them all each time.",
                             Counted(archive.files, "file"), FormatBytes(archive.bytes),
                             in_timeline > 0 ? fmt::format(", {} of them directly in .hoodie",
                                                           FormatCount(in_timeline))
                                             : ""),
      .evidence = {{"files", archive.files},
                   {"bytes", archive.bytes},
                   {"files_in_hoodie", in_timeline}},
      .fix = {
          .advice =
              "Have the job archive in larger batches, by widening the gap between its two limits "
              "on commits. Do not delete the files: they prove which old data was committed.",
          .hudi_options = {
              {"hoodie.keep.min.commits", std::to_string(review.reach.min_commits)},
              {"hoodie.keep.max.commits", std::to_string(review.reach.min_commits + 100)}}}};
  return {finding};
}

}  // namespace lowtide
