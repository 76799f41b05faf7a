#include "hudi/services/upkeep.h"

#include <algorithm>

#include "base/setting.h"
#include "base/units.h"
#include "cost/index_model.h"
#include "hudi/services/archive.h"
#include "hudi/services/clean.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/compaction.h"

namespace lowtide {
namespace {

// A writer that was taken for dead can have stored a file after its rollback.
bool HasRecentRollback(const Timeline& timeline) {
  const Instant* last = timeline.Last(Action::kRollback);
  return last != nullptr && !timeline.BeforeStart(last->time);
}

// Then a look at every partition spares reading each commit since the last clean.
bool HasFewFiles(const MetadataTable& metadata) {
  constexpr int64_t kSmallIndexBytes = 256 * kKiB;
  int64_t bytes = 0;
  for (const IndexGroup& group : metadata.Groups(kFilesIndex)) {
    for (const DataFile& file : group.slice.Files()) bytes += file.size;
  }
  return bytes <= kSmallIndexBytes;
}

// Null if it can wait. Without the files index, finding that out would take listings.
Result<std::optional<CleanPlan>> PlanCleanIfDue(const Table& table, CleanRequest request,
                                                const NeededBy& needed_by) {
  if (request.metadata != nullptr && CleanCanWait(table.timeline(), request.retention, 0) &&
      LT_TRY(IsOursAlone(table))) {
    request.full = HasFewFiles(*request.metadata);
    const int64_t bytes = LT_TRY(PlanClean(table, request)).bytes();
    if (CleanCanWait(table.timeline(), request.retention, bytes)) return std::nullopt;
  }
  request.needed_by = needed_by;
  return LT_TRY(PlanClean(table, request));
}

}  // namespace

// Hudi needs no clean after each commit: hoodie.clean.max.commits spaces out its own in this way.
bool CleanCanWait(const Timeline& timeline, const Retention& retention, int64_t cleanable_bytes) {
  // Storing these for a day costs as much as the eleven PUTs and LISTs of a clean.
  constexpr int64_t kBytesWorthAClean = 64 * kMiB;
  constexpr Duration kLongestWait = std::chrono::days(1);
  const Instant* clean = timeline.Last(Action::kClean);
  const std::vector<const Instant*> commits = timeline.Commits();
  // Whoever keeps little wants old rows gone promptly.
  const bool keeps_many = retention.keep.policy == CleanPolicy::kCommits &&
                          retention.keep.count >= kCommitsPerClean && retention.also.empty();
  if (!keeps_many || clean == nullptr || commits.empty() || !timeline.Pending().empty())
    return false;
  const auto since = std::ranges::count_if(
      commits, [&](const Instant* commit) { return commit->time > clean->time; });
  return since < kCommitsPerClean && cleanable_bytes < kBytesWorthAClean &&
         commits.back()->completed->modified - clean->completed->modified < kLongestWait;
}

Json ToJson(const UpkeepReport& report) {
  return {{"skipped", TextOrNull(report.skipped)},
          {"files_cleaned", report.files_cleaned},
          {"bytes_cleaned", report.bytes_cleaned},
          {"instants_archived", report.instants_archived},
          {"compacted_metadata", report.compacted_metadata}};
}

Result<UpkeepReport> Upkeep(Guard& guard, MetadataTable* metadata, const Retention& retention,
                            const NeededBy& needed_by) {
  UpkeepReport report;
  if (!retention.doubt.empty()) {
    report.skipped = retention.doubt;
    return report;
  }
  if (!retention.known()) {
    report.skipped = fmt::format(
        "the table's retention is unknown: give {}, or a {} that does not turn cleaning off",
        Setting::kKeepCommits, Setting::kHudiConfig);
    return report;
  }
  CleanRequest request{.retention = retention, .now = guard.clock().Now(), .zone = guard.zone()};
  if (metadata) {
    metadata->SetData(guard.table());
    request.metadata = metadata;
    request.from_index = true;
  }
  if (std::optional<CleanPlan> clean = LT_TRY(PlanCleanIfDue(guard.table(), request, needed_by))) {
    if (const Result<> allowed = CheckDeleteLimit(clean->bytes(), guard.options().max_delete_bytes);
        !allowed) {
      report.skipped = allowed.error().message;
      return report;
    }
    LT_TRY(ApplyClean(guard, metadata, *clean));
    report.files_cleaned = std::ssize(clean->Files());
    report.bytes_cleaned = clean->bytes();
  }

  if (metadata && IsMetadataCompactionDue(*metadata)) {
    report.compacted_metadata = LT_TRY(CompactMetadataTable(guard, *metadata));
  }
  if (LT_TRY(guard.FindJobWrite())) return report;  // A later write archives, with no wait.
  ArchivePlan archive = LT_TRY(PlanArchive(
      guard.table(), metadata,
      {.retention = retention, .look_for_orphans = HasRecentRollback(guard.table().timeline())}));
  if (!guard.CheckDeleteLimit(archive.bytes())) return report;
  LT_TRY(ApplyArchive(guard, metadata, archive));
  report.instants_archived = std::ssize(archive.reach.instants);
  report.compacted_metadata |= archive.compacts_metadata;
  return report;
}

}  // namespace lowtide
