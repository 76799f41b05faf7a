#include "base/setting.h"
#include "base/units.h"
#include "cost/index_model.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

// Hudi's own health check allows this much over the limit.
constexpr double kSlack = 1.1;
// Spark with Hudi 0.15 listed the timeline 333 times over the 37 commits of the daily-orders
// workload.
constexpr double kListingsPerCommit = 9;

// A pending write holds the cleaner back, which raises the limits. That is the fault, not its
// excuse.
ArchiveReach LimitsWithNothingPending(const TableReview& review) {
  std::vector<ObjectInfo> files;
  for (const Instant* commit : review.table().timeline().Commits())
    files.push_back(*commit->completed);
  return FindArchiveReach(review.table().With(files), review.retention, {});
}

// The LISTs spent on pages that archival would remove.
double ExtraListsPerMonth(const TableReview& review, int max_commits) {
  const TableShape& shape = review.shape;
  const auto pages = [](int64_t files) { return (files - 1) / kMaxKeysPerRequest + 1; };
  const int64_t files_after = shape.timeline_files * max_commits / shape.active_commits;
  return static_cast<double>(pages(shape.timeline_files) - pages(files_after)) *
         kListingsPerCommit * shape.commits_per_day.value_or(0) * kDaysPerMonth;
}

// `archive` compacts the metadata table itself, so that needs no command of its own.
std::string CommandAgainst(const ArchiveBlocker& blocker, const TableReview& review,
                           const std::string& archive) {
  switch (blocker.kind) {
    case BlockerKind::kPendingWrite:
      return {};  // It is alive, or it would be a StuckWrite.
    case BlockerKind::kUncleanedReplace:
      return CleanCommand(review, fmt::format(" {}", Setting::kFull));
    case BlockerKind::kOrphanedFile:
      return CleanCommand(review, fmt::format(" {}", Setting::kOrphans));
    case BlockerKind::kNextCompaction:
      return CompactCommand(review);
    case BlockerKind::kMetadataCompaction:
      return archive;
    case BlockerKind::kSavepoint:
    case BlockerKind::kCheckpoint:
    case BlockerKind::kDataTable:
    case BlockerKind::kLastClean:
    case BlockerKind::kUnknownRetention:
      break;
  }
  return blocker.command;
}

ArchiveBlocker AsBlocker(const PendingWrite& write, const TableReview& review) {
  const Instant& instant = write.instant;
  ArchiveBlocker blocker{
      BlockerKind::kPendingWrite, instant.time,
      fmt::format("the {} {} has not completed", Name(instant.action), instant.time),
      "roll it back", RollbackCommand(review)};
  if (instant.action == Action::kCompaction) {
    blocker.remedy = "run that compaction";
    blocker.command = CompactCommand(review);
  } else if (write.liveness == Liveness::kScheduled) {
    blocker.summary = fmt::format("the {} {} was scheduled and has not run",
                                  write.has_plan ? "clustering" : "log compaction", instant.time);
    blocker.remedy = "have the table's job run it";
    blocker.command.clear();
    if (!write.has_plan) return blocker;
    blocker.command = ClusterCommand(review);
    std::string path;
    for (const char c : review.table().uri()) {
      if (c == '\'' || c == '\\') path += '\\';
      path += c;
    }
    blocker.remedy = fmt::format(
        "run it, in Spark SQL with CALL run_clustering(path => '{}', op => 'execute', instants => "
        "'{}') in a session that has the job's options; on S3, Hudi 0.15 also needs "
        "hoodie.write.lock.provider set for that",
        path, instant.time);
  }
  return blocker;
}

}  // namespace

// No pending write may precede a compaction of the metadata table, so it is the cause of that too.
const PendingWrite* StuckWrite(const TableReview& review) {
  const std::optional<ArchiveBlocker>& blocker = review.reach.blocker;
  if (!blocker || review.pending.empty() || review.pending.front().liveness == Liveness::kAlive) {
    return nullptr;
  }
  const bool to_blame = blocker->kind == BlockerKind::kPendingWrite ||
                        blocker->kind == BlockerKind::kMetadataCompaction;
  return to_blame ? &review.pending.front() : nullptr;
}

Findings CheckLongTimeline(const TableReview& review) {
  const ArchiveReach& reach = review.reach;
  const ArchiveReach limits = LimitsWithNothingPending(review);
  const int64_t commits = review.shape.active_commits;
  if (static_cast<double>(commits) <= kSlack * limits.max_commits) return {};
  const auto lists = static_cast<int64_t>(ExtraListsPerMonth(review, limits.max_commits));
  const std::string archive =
      RetentionCommand("archive", review,
                       fmt::format(" {} {} {} {}", Setting::kMinCommits, limits.min_commits,
                                   Setting::kMaxCommits, limits.max_commits));
  std::optional<ArchiveBlocker> blocker = reach.blocker;
  if (const PendingWrite* stuck = StuckWrite(review)) {
    blocker = AsBlocker(*stuck, review);
  } else if (blocker) {
    blocker->command = CommandAgainst(*blocker, review, archive);
  }
  Finding finding{
      .id = FindingId::kLongTimeline,
      .severity = Severity::kWaste,
      .table = review.table().uri(),
      .usd_per_month = RequestUsd(review.pricing.prices, {.list = lists}),
      .summary = fmt::format("The table's timeline has {}, though Hudi should archive old ones "
                             "above {}. Every read and write lists them all.",
                             Counted(commits, "commit"), limits.max_commits),
      .evidence = {{"active_commits", commits},
                   {"max_commits", limits.max_commits},
                   {"timeline_files", review.shape.timeline_files},
                   {"archivable_commits", reach.commits},
                   {"blocker", blocker ? ToJson(*blocker) : Json()},
                   {"estimated_extra_lists_per_month", lists}},
      .fix = {.command = archive,
              .advice = "Archive the old commits, and turn archiving on in the table's job.",
              .hudi_options = JobOptions(review)}};
  if (lists > 0)
    finding.summary +=
        fmt::format(" That is about {} more LIST requests a month.", FormatCount(lists));
  if (blocker) {
    finding.summary += fmt::format(" Archiving is blocked because {}.", blocker->summary);
    finding.fix.advice = fmt::format(
        "First {}. Then archive the old commits, or let the table's job do so.", blocker->remedy);
    if (reach.commits == 0) finding.fix.command = blocker->command;
  }
  return {finding};
}

}  // namespace lowtide
