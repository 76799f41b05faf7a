#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Findings CheckOrphanedFiles(const TableReview& review) {
  std::vector<const Orphan*> orphans;
  StoredBytes removable;
  int64_t visible = 0;
  int64_t unsure = 0;
  std::string doubt;
  for (const Orphan& orphan : review.state.accounts.orphans) {
    // A young one may belong to a write that began after the timeline was listed.
    const bool old = review.now - orphan.file.modified >= review.ages.orphans_after;
    if (!orphan.doubt.empty()) {
      ++unsure;
      doubt = orphan.doubt;
    } else if (orphan.visible) {
      ++visible;
    } else if (old) {
      review.state.Count(orphan.file.path, removable);
    } else {
      continue;
    }
    orphans.push_back(&orphan);
  }
  if (orphans.empty()) return {};
  std::ranges::stable_sort(orphans, {}, [](const Orphan* orphan) {
    return std::pair(!orphan->doubt.empty(), !orphan->visible);
  });

  const auto describe = [](const Orphan* orphan) {
    return Json{{"path", orphan->file.path},
                {"bytes", orphan->file.size},
                {"visible_to_readers", orphan->visible},
                {"doubt", TextOrNull(orphan->doubt)}};
  };
  Finding finding{
      .id = FindingId::kOrphanedFiles,
      .table = review.table().uri(),
      .summary = fmt::format(
          "The table's folder holds {} that no recorded commit wrote, as failed jobs leave behind.",
          Counted(std::ssize(orphans), "data file")),
      .evidence = {{"removable_files", removable.objects()},
                   {"removable_bytes", removable.bytes()},
                   {"visible_files", visible},
                   {"unsure_files", unsure},
                   {"files", FirstFew(orphans, describe)}},
      .fix = {.advice = "Leave them. Part of the table's history is missing, so they may hold "
                        "committed rows.",
              .can_wait = true}};
  if (removable.objects() > 0) {
    finding.severity = Severity::kWaste;
    finding.usd_per_month = review.pricing.Usd(removable);
    finding.summary += fmt::format(
        " {} ({}) can be deleted. If they stay, queries will see their rows once Hudi archives the "
        "commits of that time.",
        FormatCount(removable.objects()), FormatBytes(removable.bytes()));
    std::string flags = fmt::format(" {}", Setting::kOrphans);
    if (const Duration after = review.ages.orphans_after; after != Ages().orphans_after) {
      flags += fmt::format(" {} {}s", Setting::kOrphansAfter, after.count() / 1000);
    }
    finding.fix = {
        .command = CleanCommand(review, flags),
        .advice =
            "Delete those files, or move them to a backup folder with Hudi's HoodieRepairTool."};
  }
  if (visible > 0) {
    finding.severity = Severity::kDanger;
    finding.summary +=
        fmt::format(" Queries already see the rows of {} of them.", FormatCount(visible));
    finding.fix.can_wait = false;
    finding.fix.advice =
        "Check the rows of the files that queries see, and overwrite their partitions if they are "
        "wrong. lowtide never deletes such files.";
  }
  if (unsure > 0)
    finding.summary += fmt::format(" {} of them may have been committed after all: {}.",
                                   FormatCount(unsure), doubt);
  return {finding};
}

}  // namespace lowtide
