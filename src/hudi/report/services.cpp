#include "hudi/report/services.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "hudi/services/files.h"

namespace lowtide {
namespace {

constexpr size_t kMaxRows = 10;

std::string_view Say(Tense tense, std::string_view planned, std::string_view applied) {
  return tense == Tense::kPlanned ? planned : applied;
}

std::string Amount(std::span<const ObjectInfo> files) {
  return fmt::format("{} ({})", Counted(std::ssize(files), "file"), FormatBytes(BytesOf(files)));
}

std::string Overruled(const Retention& retention) {
  const std::string clause = DescribeOverruled(retention);
  return clause.empty() ? "" : Paragraph(clause + ".", "Note: ");
}

std::string More(size_t count, std::string_view noun) {
  if (count <= kMaxRows) return {};
  return fmt::format("  and {} more; {} lists every {}\n", FormatCount(count - kMaxRows),
                     Setting::kJson, noun);
}

// The partitions that lose most.
std::string ByPartition(std::span<const ObjectInfo> files) {
  std::map<std::string_view, std::pair<int64_t, int64_t>> totals;
  for (const ObjectInfo& file : files) {
    auto& [bytes, count] = totals[ParentPath(file.key)];
    bytes += file.size;
    ++count;
  }
  if (totals.empty() || totals.contains("")) return {};
  std::vector<std::pair<std::string_view, std::pair<int64_t, int64_t>>> rows(totals.begin(),
                                                                             totals.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  TextTable table({"Partition", ">Files", ">Size"});
  for (const auto& [partition, total] : rows | std::views::take(kMaxRows)) {
    table.Add({std::string(partition), FormatCount(total.second), FormatBytes(total.first)});
  }
  return table.Render(2) + More(rows.size(), "file");
}

std::string KeptForOthers(const std::vector<KeptFile>& kept) {
  std::map<std::string_view, std::vector<ObjectInfo>> by_table;
  for (const auto& [file, needed_by] : kept) by_table[needed_by].push_back(file);
  std::string text;
  for (const auto& [other, files] : by_table) {
    text += Paragraph(fmt::format("Keeping {}, which {} needs.", Amount(files), other));
  }
  return text;
}

std::string AlreadyGone(const std::vector<std::string>& paths, Tense tense) {
  if (paths.empty()) return {};
  return Paragraph(fmt::format(
      "{} the deletion of {} already gone, such as {}.", Say(tense, "Would record", "Recorded"),
      Counted(std::ssize(paths), "file that is", "files that are"), paths.front()));
}

std::string Describe(const RollbackRun& run, Tense tense) {
  std::string text =
      fmt::format("{} the {} {}",
                  run.resumed ? Say(tense, "Would finish rolling back", "Finished rolling back")
                              : Say(tense, "Would roll back", "Rolled back"),
                  Name(run.action), run.write_time);
  if (run.last_active) text += ", last active " + FormatTime(*run.last_active);
  text += ": " + Amount(run.files);
  if (!run.logs.empty())
    text += ", and log blocks in " + Counted(std::ssize(run.logs), "file group");
  return Paragraph(text + (run.keeps_plan ? ". Its plan stays, to be run again." : "."));
}

std::string Describe(const PendingWrite& write) {
  std::string why = "it is only scheduled";
  if (write.liveness == Liveness::kDead) {
    why =
        "the archive shows that it committed, or has a gap that could hide this; if it did, delete "
        "its requested and inflight files";
  } else if (write.liveness == Liveness::kAlive) {
    why = write.heartbeat ? "it sent a heartbeat at " + FormatTime(*write.heartbeat)
                          : fmt::format(
                                "it was active at {} and may still be running; a shorter {} counts "
                                "it as failed sooner",
                                FormatTime(write.last_active), Setting::kDeadAfter);
  }
  return Paragraph(
      fmt::format("Leaving the {} {}: {}.", Name(write.instant.action), write.instant.time, why));
}

std::string Describe(const SavepointInfo& savepoint) {
  return fmt::format("the savepoint of {}: {} ({}), of which {} in files that are no longer live",
                     savepoint.time, Counted(std::ssize(savepoint.paths), "file"),
                     FormatBytes(savepoint.bytes), FormatBytes(savepoint.pinned_bytes));
}

}  // namespace

std::string ToText(const RollbackPlan& plan, Tense tense) {
  std::string text = plan.empty() ? "No failed write to roll back.\n" : "";
  for (const RollbackRun& run : plan.runs) text += Describe(run, tense);
  for (const PendingWrite& write : plan.left) text += Describe(write);
  for (const std::string& time : plan.foreign) {
    text += Paragraph(fmt::format(
        "Leaving the rollback {}: it has no plan, or undoes a commit. Finish it with Hudi.", time));
  }
  if (plan.kept_for_others.empty()) return text;
  return text + "Not rolling back failed writes that have a file which another table needs.\n" +
         KeptForOthers(plan.kept_for_others);
}

std::string ToText(const CleanPlan& plan, Tense tense) {
  std::string text;
  for (const CleanRun& run : plan.runs) {
    if (!run.resumed) continue;
    text +=
        fmt::format("{} the pending clean {}.\n", Say(tense, "Would finish", "Finished"), run.time);
  }
  const std::vector<ObjectInfo> files = plan.Files();
  if (files.empty()) {
    text += Paragraph(fmt::format("Nothing to clean, {}.", Describe(plan.retention)));
  } else {
    text += Paragraph(fmt::format("{} {}, {}.", Say(tense, "Would delete", "Deleted"),
                                  Amount(files), Describe(plan.retention)));
    text += ByPartition(files);
    if (const std::string& earliest = plan.runs.back().earliest_retained;
        !earliest.empty() && plan.retention.keep.policy != CleanPolicy::kVersions) {
      text +=
          fmt::format("Time travel still reaches the commits from {} on.\n", Printable(earliest));
    }
  }
  if (!plan.pinned.empty()) text += fmt::format("Savepoints keep {}.\n", Amount(plan.pinned));
  text += Overruled(plan.retention);
  text += AlreadyGone(plan.AlreadyGone(), tense) + KeptForOthers(plan.kept_for_others);
  if (plan.retained_for_others.empty()) return text;
  return text + Paragraph(fmt::format(
                    "The commit {} replaced some of those files. It and later commits stay active, "
                    "or the replaced rows would come back.",
                    plan.retained_for_others));
}

std::string ToText(const OrphanPlan& plan, Tense tense) {
  std::string text = plan.files.empty() ? "No orphaned file to delete.\n"
                                        : fmt::format("{} {} that no commit wrote.\n{}",
                                                      Say(tense, "Would delete", "Deleted"),
                                                      Amount(plan.files), ByPartition(plan.files));
  text += AlreadyGone(plan.already_gone, tense) + KeptForOthers(plan.kept_for_others);
  if (plan.left.empty()) return text;
  text += fmt::format("Leaving {}:\n", Counted(std::ssize(plan.left), "orphaned file"));
  for (const auto& [file, reason] : plan.left | std::views::take(kMaxRows)) {
    text += fmt::format("  {}: {}\n", Printable(file.key), Printable(reason));
  }
  return text + More(plan.left.size(), "file");
}

std::string ToText(const ArchivePlan& plan, Tense tense) {
  const ArchiveReach& reach = plan.reach;
  const int64_t active = std::ssize(plan.basis.timeline().Commits()) - reach.commits;
  std::string text;
  if (plan.compacts_metadata) {
    text += fmt::format("{} the metadata table first.\n", Say(tense, "Would compact", "Compacted"));
  }
  if (reach.instants.empty()) {
    text += fmt::format("Nothing to archive: {} on the timeline, and archiving starts above {}.\n",
                        Counted(active, "commit is", "commits are"), reach.max_commits);
  } else {
    const int64_t others = std::ssize(reach.instants) - reach.commits;
    text += Paragraph(fmt::format(
        "{} {} and {}, from {} to {}, leaving {} on the timeline.",
        Say(tense, "Would archive", "Archived"), Counted(reach.commits, "commit"),
        Counted(others, "clean or rollback", "cleans and rollbacks"), reach.instants.front().time,
        reach.instants.back().time, Counted(active, "commit")));
  }
  if (reach.min_commits != plan.request.retention.min_commits) {
    text += Paragraph(fmt::format("Cleaning needs {} to stay on the timeline, {}.",
                                  Counted(reach.min_commits, "commit"),
                                  Describe(plan.request.retention)));
  }
  text += Overruled(plan.request.retention);
  if (plan.metadata_instants > 0) {
    text += fmt::format("{} {} of the metadata table.\n", Say(tense, "Would archive", "Archived"),
                        Counted(plan.metadata_instants, "timeline entry", "timeline entries"));
  }
  if (const auto& blocker = reach.blocker) {
    text += Paragraph(fmt::format("Archiving stops because {}. To go further, {}.",
                                  blocker->summary, blocker->remedy));
    if (!blocker->command.empty()) text += fmt::format("  {}\n", Printable(blocker->command));
  }
  return text;
}

std::string ToText(const TendPlan& plan, Tense tense) {
  std::string text;
  if (plan.rollback) text += ToText(*plan.rollback, tense);
  if (plan.clean) text += ToText(*plan.clean, tense);
  if (plan.orphans) text += ToText(*plan.orphans, tense);
  if (plan.archive) text += ToText(*plan.archive, tense);
  return text;
}

std::string ToText(const SavepointPlan& plan, Tense tense) {
  if (plan.empty()) {
    return plan.deletes ? "That commit has no savepoint.\n"
                        : "That commit has a savepoint already.\n";
  }
  if (plan.deletes) {
    return Paragraph(fmt::format("{} {}. The next clean deletes those that nothing else keeps.",
                                 Say(tense, "Would delete", "Deleted"), Describe(*plan.savepoint)));
  }
  return Paragraph(fmt::format("{} {}. Archiving stops at that commit while the savepoint exists.",
                               Say(tense, "Would create", "Created"), Describe(*plan.savepoint)));
}

std::string ToText(std::span<const SavepointInfo> savepoints) {
  if (savepoints.empty()) return "The table has no savepoint.\n";
  TextTable table({"Commit", "Created", "By", ">Files", ">Size", ">No longer current", "Comment"});
  std::string notes =
      "Files that are no longer current cannot be cleaned while their savepoint exists.\n";
  for (const SavepointInfo& savepoint : savepoints) {
    table.Add(
        {savepoint.time, savepoint.created_at ? FormatTime(*savepoint.created_at) : "unfinished",
         savepoint.created_by, FormatCount(std::ssize(savepoint.paths)),
         FormatBytes(savepoint.bytes), FormatBytes(savepoint.pinned_bytes), savepoint.comment});
    if (savepoint.missing.empty()) continue;
    notes += Paragraph(fmt::format("{} cannot be restored: it lacks {}, such as {}", savepoint.time,
                                   Counted(std::ssize(savepoint.missing), "file"),
                                   savepoint.missing[0]));
  }
  return table.Render() + notes;
}

}  // namespace lowtide
