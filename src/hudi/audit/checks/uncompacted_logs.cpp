#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

// A slice is overdue after this many of the job's compaction intervals.
constexpr int kIntervalsAllowed = 4;

struct Backlog {
  std::string partition;
  std::string file_id;
  int64_t log_files = 0;
  int64_t log_bytes = 0;
};

std::vector<Backlog> OverdueSlices(const TableReview& review) {
  std::vector<Backlog> overdue;
  for (const auto& [group, base, logs, unread] : review.live) {
    if (std::ssize(logs) <=
        int64_t{kIntervalsAllowed} * review.retention.compaction_delta_commits) {
      continue;
    }
    Backlog& backlog = overdue.emplace_back(std::string(group->partition),
                                            std::string(group->file_id), std::ssize(logs));
    for (const ObjectInfo* log : logs) backlog.log_bytes += log->size;
  }
  std::ranges::stable_sort(overdue, std::greater(), &Backlog::log_files);
  return overdue;
}

}  // namespace

Findings CheckUncompactedLogs(const TableReview& review) {
  const std::vector<Backlog> overdue = OverdueSlices(review);
  const auto stuck = std::ranges::find_if(review.pending, [&](const PendingWrite& write) {
    // A job takes a while to run a plan, however short the user's `dead_after`.
    return write.instant.action == Action::kCompaction && write.liveness != Liveness::kAlive &&
           AgeOf(write, review.now) > std::max(review.ages.dead_after, Ages().dead_after);
  });
  if (overdue.empty() && stuck == review.pending.end()) return {};

  const auto describe = [](const Backlog& slice) {
    return Json{{"partition", slice.partition},
                {"file_id", slice.file_id},
                {"log_files", slice.log_files},
                {"log_bytes", slice.log_bytes}};
  };
  Finding finding{.id = FindingId::kUncompactedLogs,
                  .severity = Severity::kWaste,
                  .table = review.table().uri(),
                  .evidence = {{"overdue_slices", overdue.size()},
                               {"slices", FirstFew(overdue, describe)},
                               {"pending_compaction", nullptr}},
                  .fix = {.command = CompactCommand(review),
                          .advice = "Compact the table, and turn compaction on in its job.",
                          .hudi_options = {{"hoodie.compact.inline", "true"},
                                           {"hoodie.compact.inline.max.delta.commits", "5"}}}};
  if (!overdue.empty()) {
    finding.summary = fmt::format("Compaction is overdue in {}; the worst has {} ({}). ",
                                  Counted(std::ssize(overdue), "file group"),
                                  Counted(overdue.front().log_files, "log file"),
                                  FormatBytes(overdue.front().log_bytes));
  }
  if (stuck != review.pending.end()) {
    const Duration age = AgeOf(*stuck, review.now);
    finding.summary += fmt::format("The compaction {} has been pending for {}. ",
                                   stuck->instant.time, FormatDuration(age));
    finding.evidence["pending_compaction"] = {{"instant", stuck->instant.time},
                                              {"age_hours", age / std::chrono::hours(1)}};
  }
  finding.summary += "Every query must merge the log files, and cleaning cannot delete them.";
  return {finding};
}

}  // namespace lowtide
