#include "hudi/services/archive_reach.h"

#include <algorithm>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/format/file_names.h"
#include "hudi/services/cleanable.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

using Commits = std::vector<const Instant*>;

// Commits from `time` on stay active.
struct Stop {
  std::string time;
  ArchiveBlocker blocker;
};

size_t CountBefore(const Commits& commits, std::string_view time) {
  return std::ranges::lower_bound(commits, time, {}, &Instant::time) - commits.begin();
}

// Keeps `time` from falling before the start of the timeline, where its files would be visible.
std::string CommitBefore(const Commits& commits, std::string_view time) {
  const size_t before = CountBefore(commits, time);
  return before == 0 ? std::string() : commits[before - 1]->time;
}

class StopFinder {
 public:
  StopFinder(const Table& table, const Retention& retention, const ArchiveFacts& facts)
      : table_(table), retention_(retention), facts_(facts), commits_(table.timeline().Commits()) {}

  // On a tie the first stands, so causes come before their effects.
  Stop First() && {
    AddPendingWrite();
    AddSavepoint();
    AddReplace();
    AddMetadataCompaction();
    AddNextCompaction();
    AddOthers();
    AddRetention();
    return stops_.empty() ? Stop{.time = "~"} : *std::ranges::min_element(stops_, {}, [&](auto& s) {
      return CountBefore(commits_, s.time);
    });
  }

 private:
  std::string Command(std::string_view name, std::string_view flags = {}) const {
    return fmt::format("lowtide {} {}{}{}", name, ShellQuote(table_.uri()),
                       flags.empty() ? "" : " ", flags);
  }

  void AddPendingWrite() {
    const Commits pending = table_.timeline().PendingWrites();
    if (pending.empty()) return;
    const Instant& write = *pending.front();
    ArchiveBlocker blocker{
        BlockerKind::kPendingWrite, write.time,
        fmt::format("the {} {} has not completed", Name(write.action), write.time),
        "let it finish, or roll it back if its job is gone", Command("rollback")};
    if (write.action == Action::kCompaction) {
      blocker.remedy = "run that compaction";
      blocker.command = Command("compact");
    } else if (write.state == State::kRequested &&
               (write.action == Action::kClustering || write.action == Action::kReplaceCommit)) {
      blocker.remedy = "run it with lowtide cluster if it is a clustering, or else roll it back";
      if (write.action == Action::kClustering) blocker.command = Command("cluster");
    }
    stops_.push_back({CommitBefore(commits_, write.time), std::move(blocker)});
  }

  void AddSavepoint() {
    const auto& instants = table_.timeline().instants();
    const auto first = std::ranges::find(instants, Action::kSavepoint, &Instant::action);
    if (first == instants.end()) return;
    stops_.push_back({first->time,
                      {BlockerKind::kSavepoint, first->time,
                       fmt::format("the commit {} has a savepoint", first->time),
                       "delete the savepoint once it is no longer needed",
                       Command("savepoint", fmt::format("{} {}", Setting::kDelete, first->time))}});
  }

  void AddReplace() {
    const auto first = std::ranges::find_if(commits_, [&](const Instant* commit) {
      return commit->action == Action::kReplaceCommit &&
             (commit->time >= facts_.cleaned_before || commit->time == facts_.uncleaned_replace);
    });
    if (first == commits_.end()) return;
    const std::string& time = (*first)->time;
    stops_.push_back(
        {time,
         {BlockerKind::kUncleanedReplace, time,
          fmt::format("no clean has removed the files that the clustering or overwrite {} replaced",
                      time),
          "clean the table",
          Command("clean", time < facts_.cleaned_before ? Spelling(Setting::kFull) : "")}});
  }

  void AddMetadataCompaction() {
    if (!table_.config().has_metadata_table()) return;
    const std::string& compaction = facts_.metadata_compaction;
    std::string time = compaction;
    if (table_.config().has_completion_times() && !compaction.empty()) {
      // A clean or rollback that was resumed after the compaction has index logs with an earlier
      // time in their names. Only its completion time puts them in the newest slice, so it stays.
      const auto& instants = table_.timeline().instants();
      const auto later = std::ranges::find_if(instants, [&](const Instant& instant) {
        return (instant.is_write() || instant.action == Action::kClean ||
                instant.action == Action::kRollback) &&
               instant.completion_time > compaction;
      });
      if (later == instants.end()) return;
      time = later->time;
    }
    stops_.push_back({time,
                      {BlockerKind::kMetadataCompaction, compaction,
                       compaction.empty()
                           ? "the metadata table has never been compacted"
                           : fmt::format("the metadata table was last compacted at {}", compaction),
                       "finish or roll back any pending write, and compact the metadata table",
                       Command("archive")}});
  }

  // The job counts the deltacommits since the last compaction to know when the next is due.
  void AddNextCompaction() {
    if (table_.config().type != TableType::kMergeOnRead) return;
    const Instant* compaction = table_.timeline().Last(Action::kCommit);
    Commits deltas = table_.timeline().Completed(Action::kDeltaCommit);
    if (compaction)
      deltas.erase(deltas.begin(), deltas.begin() + CountBefore(deltas, compaction->time));
    const Instant* keep = compaction ? compaction : deltas.empty() ? nullptr : deltas.front();
    // A metadata table's last compaction must stay, since its data table's archival looks for it.
    if (std::ssize(deltas) >= retention_.compaction_delta_commits &&
        facts_.data_table_start.empty()) {
      keep = *(deltas.end() - retention_.compaction_delta_commits);
    }
    if (!keep) return;
    stops_.push_back(
        {keep->time,
         {BlockerKind::kNextCompaction, keep->time,
          fmt::format("the commits from {} on count towards the next compaction", keep->time),
          "compact the table", Command("compact")}});
  }

  void AddOthers() {
    if (const std::string& time = facts_.checkpoint_commit; !time.empty()) {
      stops_.push_back(
          {time,
           {BlockerKind::kCheckpoint, time,
            fmt::format("the commit {} is the last with a streaming job's checkpoint", time),
            "let that job commit again, or write with lowtide, which carries the checkpoint on"}});
    }
    if (const std::string& time = facts_.first_orphan; !time.empty()) {
      stops_.push_back(
          {CommitBefore(commits_, time),
           {BlockerKind::kOrphanedFile, time,
            fmt::format("files of {}, which never committed, would turn into live rows", time),
            "remove the orphaned files", Command("clean", Spelling(Setting::kOrphans))}});
    }
    if (const std::string& time = facts_.data_table_start; !time.empty()) {
      stops_.push_back(
          {time,
           {BlockerKind::kDataTable, time,
            fmt::format("{} is still active in the data table", time), "archive the data table"}});
    }
  }

  // An incremental read that starts before the active timeline loses rows with no error.
  void AddRetention() {
    if (retention_.keeps_every_commit) {
      stops_.push_back(
          {"",
           {BlockerKind::kUnknownRetention, "",
            "nothing shows how many commits the table's job keeps",
            fmt::format("give {}, {} or {}, or the job's options with {}", Setting::kKeepCommits,
                        Setting::kKeepHours, Setting::kMinCommits, Setting::kHudiConfig)}});
    }
    const std::string& time = retention_.retained_from;
    if (time.empty()) return;
    stops_.push_back(
        {CommitBefore(commits_, time),
         {BlockerKind::kLastClean, time,
          fmt::format("the last clean retains the commits from {} on", time),
          fmt::format("clean the table first, or give this table's retention with {} or {}",
                      Setting::kKeepCommits, Setting::kKeepHours)}});
  }

  const Table& table_;
  const Retention& retention_;
  const ArchiveFacts& facts_;
  const Commits commits_;
  std::vector<Stop> stops_;
};

// The cleaner needs its earliest retained commit, and the one before, to be active.
int64_t CommitsThatTheCleanerNeeds(const Table& table, const Retention& retention,
                                   const Commits& commits, bool is_metadata_table) {
  if (commits.empty()) return 0;
  const TimePoint last = ParseInstantTime(commits.back()->time).value_or(TimePoint());
  int64_t needed = 0;
  for (const Keep& keep : retention.Keeps()) {
    if (const Instant* earliest = EarliestRetained(table.timeline(), keep, last, TimelineZone())) {
      const size_t retained = commits.size() - CountBefore(commits, earliest->time);
      needed = std::max(needed, static_cast<int64_t>(retained) + 1);
    } else if (keep.policy == CleanPolicy::kCommits && retention.known() && !is_metadata_table) {
      // Hudi archives here, and its cleaner then never sees enough commits to start.
      needed = std::max(needed, int64_t{keep.count} + 1);
    }
  }
  return needed;
}

ArchiveReach Limits(const Retention& retention, int64_t needed) {
  const auto raised = [&](int limit) {
    const int64_t by = std::max<int64_t>(needed - retention.min_commits, 0);
    return static_cast<int>(std::min<int64_t>(limit + by, INT32_MAX));
  };
  return {.min_commits = raised(retention.min_commits),
          .max_commits = raised(retention.max_commits)};
}

void AddCleansAndRollbacks(const Table& table, const ArchiveFacts& facts, ArchiveReach& reach) {
  const std::string last_commit = reach.instants.empty() ? "" : reach.instants.back().time;
  for (const Action action : {Action::kClean, Action::kRollback}) {
    const Commits all = table.timeline().Completed(action);
    size_t count = CountBefore(all, last_commit);
    if (!table.config().has_completion_times()) {
      count = std::ssize(all) > reach.max_commits ? all.size() - reach.min_commits : 0;
      if (table.config().has_metadata_table()) {
        count = std::min(count, CountBefore(all, facts.metadata_compaction));
      }
      if (!facts.data_table_start.empty()) {
        count = std::min(count, CountBefore(all, facts.data_table_start));
      }
    }
    for (size_t i = 0; i < all.size(); ++i) {
      if (i < count || facts.archived.contains({all[i]->time, action})) {
        reach.instants.push_back(*all[i]);
      }
    }
  }
}

}  // namespace

std::string LastCompaction(const Table& metadata_table) {
  const Instant* compaction = metadata_table.timeline().Last(Action::kCommit);
  return compaction ? compaction->time : std::string();
}

Result<ArchiveFacts> ReadArchiveFacts(const Table& table, const Table* metadata_table) {
  ArchiveFacts facts;
  const Instant* clean = table.timeline().Last(Action::kClean);
  if (clean && table.timeline().Last(Action::kReplaceCommit)) {
    const Result<CleanSummary> summary = ReadCleanSummary(table, *clean);
    if (summary) {
      // A clean that keeps versions removes all that was replaced before it, unless it names a
      // commit.
      const bool by_versions =
          summary->policy == Name(CleanPolicy::kVersions) && summary->earliest_retained.empty();
      facts.cleaned_before = by_versions ? clean->time : summary->earliest_retained;
    } else if (!FailedWith(summary, ErrorKind::kCorrupt)) {
      return std::unexpected(summary.error());
    }
  }
  if (metadata_table) facts.metadata_compaction = LastCompaction(*metadata_table);
  return facts;
}

std::string_view Name(BlockerKind kind) {
  switch (kind) {
    case BlockerKind::kPendingWrite:
      return "pending-write";
    case BlockerKind::kSavepoint:
      return "savepoint";
    case BlockerKind::kUncleanedReplace:
      return "uncleaned-replace";
    case BlockerKind::kNextCompaction:
      return "next-compaction";
    case BlockerKind::kMetadataCompaction:
      return "metadata-compaction";
    case BlockerKind::kCheckpoint:
      return "checkpoint";
    case BlockerKind::kOrphanedFile:
      return "orphaned-file";
    case BlockerKind::kDataTable:
      return "data-table";
    case BlockerKind::kLastClean:
      return "last-clean";
    case BlockerKind::kUnknownRetention:
      return "unknown-retention";
  }
  return {};
}

Json ToJson(const ArchiveBlocker& blocker) {
  return {{"kind", Name(blocker.kind)},
          {"instant", TextOrNull(blocker.instant)},
          {"summary", blocker.summary},
          {"remedy", blocker.remedy},
          {"command", TextOrNull(blocker.command)}};
}

ArchiveReach FindArchiveReach(const Table& table, const Retention& retention,
                              const ArchiveFacts& facts) {
  const Commits commits = table.timeline().Commits();
  ArchiveReach reach = Limits(
      retention,
      CommitsThatTheCleanerNeeds(table, retention, commits, !facts.data_table_start.empty()));
  size_t wanted = std::ssize(commits) > reach.max_commits ? commits.size() - reach.min_commits : 0;
  while (wanted + 1 < commits.size() &&
         facts.archived.contains({commits[wanted]->time, commits[wanted]->action})) {
    ++wanted;
  }
  // A pending write raises the limits, so it can be what holds back a timeline that is too long.
  const size_t asked = std::ssize(commits) > retention.max_commits
                           ? std::max(wanted, commits.size() - retention.min_commits)
                           : wanted;
  Stop stop = StopFinder(table, retention, facts).First();
  const size_t allowed = CountBefore(commits, stop.time);
  const Commits pending = table.timeline().PendingWrites();
  if (!pending.empty() && stop.blocker.kind == BlockerKind::kMetadataCompaction) {
    stop.blocker.remedy = fmt::format("compact it, once the pending {} {} is out of the way",
                                      Name(pending.front()->action), pending.front()->time);
  }
  if (allowed < wanted || (allowed < asked && !pending.empty())) reach.blocker = stop.blocker;

  reach.commits = static_cast<int>(std::min(wanted, allowed));
  for (const Instant* commit : std::span(commits).first(reach.commits)) {
    reach.instants.push_back(*commit);
  }
  AddCleansAndRollbacks(table, facts, reach);
  std::ranges::stable_sort(reach.instants, {}, &Instant::time);
  return reach;
}

}  // namespace lowtide
