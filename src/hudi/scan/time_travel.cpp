#include "hudi/scan/time_travel.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <arrow/type.h>

#include "base/parallel.h"
#include "base/setting.h"
#include "base/text.h"
#include "codec/avro/value.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/read/schema.h"
#include "hudi/table/timeline/archive_reader.h"

namespace lowtide {
namespace {

constexpr size_t kInstantDigits = 17;

Result<std::vector<std::string>> DeletedBy(const Table& table, const Instant& clean) {
  if (clean.is_completed()) return LT_TRY(ReadCleanSummary(table, clean)).deleted;
  const AvroValue plan = LT_TRY(ReadInstantRecord(table, clean, State::kRequested));
  std::vector<std::string> paths;
  for (const auto& [partition, files] : plan["filePathsToBeDeletedPerPartition"].entries()) {
    for (const AvroValue& file : files.items()) {
      paths.push_back(JoinPath(partition, BaseName(file["filePath"].AsString())));
    }
  }
  return paths;
}

/// What the active cleans after `time` deleted or are deleting.
Result<std::set<std::string>> DeletedAfter(const Table& table, std::string_view time) {
  std::vector<const Instant*> cleans;
  for (const Instant& instant : table.timeline().instants()) {
    if (instant.action == Action::kClean && instant.time > time) cleans.push_back(&instant);
  }
  const auto lists = LT_TRY(ParallelMap(
      cleans, kRequestThreads, [&](const Instant* clean) { return DeletedBy(table, *clean); }));
  std::set<std::string> deleted;
  for (const std::vector<std::string>& list : lists) deleted.insert(list.begin(), list.end());
  return deleted;
}

/// File groups as they would be had nothing been cleaned.
class UncleanedGroups {
 public:
  static Result<UncleanedGroups> Of(const FileView& view, std::span<const ObjectInfo> present,
                                    std::set<std::string> deleted) {
    std::vector<ObjectInfo> files(present.begin(), present.end());
    for (const ObjectInfo& file : present) deleted.erase(file.key);
    for (const std::string& path : deleted) files.push_back({.key = path});
    UncleanedGroups groups;
    groups.groups_ = LT_TRY(view.Group(files));
    groups.gone_ = std::move(deleted);
    // A clean takes the newest slice only of a replaced group, whose commit is then archived.
    std::erase_if(groups.groups_, [&](const FileGroup& group) {
      return group.replaced_at.empty() && groups.Lacks(SnapshotSlice(group));
    });
    return groups;
  }

  bool WholeAt(std::string_view time) const {
    return std::ranges::none_of(
        groups_, [&](const FileGroup& group) { return Lacks(SnapshotSlice(group, time)); });
  }

 private:
  bool Lacks(const std::optional<FileSlice>& slice) const {
    const auto gone = [&](const DataFile& file) { return gone_.contains(file.path); };
    return slice && ((slice->base && gone(*slice->base)) || std::ranges::any_of(slice->logs, gone));
  }

  std::vector<FileGroup> groups_;
  std::set<std::string> gone_;
};

/// Version 6 archives cleans by their own count, so one later than `time` can be out of sight.
/// Returns the newest such, or nothing.
Result<std::string> ArchivedCleanAfter(const Table& table, std::string_view time) {
  std::string newest;
  const std::vector<const Instant*> cleans = table.timeline().Completed(Action::kClean);
  if (table.config().has_completion_times() || cleans.empty() || cleans.front()->time <= time) {
    return newest;
  }
  const std::string retained = LT_TRY(ReadCleanSummary(table, *cleans.front())).earliest_retained;
  if (!retained.empty() && retained <= time) return newest;
  LT_TRY(ReadArchive(table, ArchiveDetail::kTimes, [&](const ArchivedInstant& instant) {
    if (instant.action == Action::kClean && instant.time > time) {
      newest = std::max(newest, instant.time);
    }
  }));
  // What the oldest clean in sight retained, those before it did too.
  return retained.empty() ? newest : std::min(newest, retained);
}

/// The oldest commit from which on every snapshot of the whole table is complete.
Result<std::string> EarliestLeft(const FileView& view) {
  const Table& table = view.table();
  std::vector<const Instant*> commits = table.timeline().Commits();
  std::erase_if(commits, [&](const Instant* i) { return table.timeline().BeforeStart(i->time); });
  if (commits.empty()) return std::string();
  std::set<std::string> deleted = LT_TRY(DeletedAfter(table, commits.front()->time));
  const std::string floor = LT_TRY(ArchivedCleanAfter(table, commits.front()->time));
  std::vector<ObjectInfo> present;
  if (!deleted.empty()) present = LT_TRY(ListDataFiles(table));
  const auto groups = LT_TRY(UncleanedGroups::Of(view, present, std::move(deleted)));
  std::string earliest = commits.back()->time;
  for (const Instant* commit : commits | std::views::reverse) {
    if (commit->time < floor || !groups.WholeAt(commit->time)) break;
    earliest = commit->time;
  }
  return earliest;
}

Result<> TooEarly(const FileView& view, std::string_view as_of, std::string_view cause) {
  const std::string earliest = LT_TRY(EarliestLeft(view));
  return Fail(ErrorKind::kInvalid, "{} cannot be read as of {}: {}; {}", view.table().uri(), as_of,
              cause,
              earliest.empty() ? "it has no commit" : "the earliest time left is " + earliest);
}

}  // namespace

Result<std::string> ParseScanTime(const Table& table, std::string_view text,
                                  const std::optional<TimelineZone>& zone) {
  text = Trim(text);
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos) {
    std::string instant(text);
    instant.resize(std::max(instant.size(), kInstantDigits), '0');
    const bool zeros = instant.find_first_not_of('0') == std::string::npos;
    const bool whole_fields = text.size() == 8 || text.size() == 14 || text.size() == 17;
    if (zeros || (whole_fields && ParseInstantTime(instant))) return instant;
    if (table.timeline().FindWrite(text) != nullptr) return std::string(text);
  } else if (const std::optional<TimePoint> time = ParseTime(text)) {
    if (text.find_first_of("Zz+-", 10) == std::string_view::npos) return FormatInstantTime(*time);
    LT_TRY(CheckZone(table, zone));
    const std::optional<TimelineZone> known = ResolveZone(table, zone);
    if (known && known->InstantTime(*time) == known->LatestInstantTime(*time)) {
      return known->InstantTime(*time);
    }
    return Fail(ErrorKind::kInvalid,
                "'{}' has an offset, but the time zone of the table's commit times is unknown; "
                "give {}, or the time as `lowtide timeline` shows it",
                text, Setting::kTimelineZone);
  }
  return Fail(ErrorKind::kInvalid,
              "'{}' is not a time such as 20260105103000123, 2026-01-05 or '2026-01-05 10:30:00'",
              text);
}

Result<> CheckOnTimeline(const FileView& view, std::string_view as_of) {
  const Timeline& timeline = view.table().timeline();
  const std::vector<const Instant*> commits = timeline.Commits();
  const bool early =
      commits.empty() || as_of < commits.front()->time || timeline.BeforeStart(as_of);
  if (!early || timeline.Find(as_of, Action::kSavepoint) != nullptr) return {};
  return TooEarly(view, as_of, "that is before the first commit of its active timeline");
}

Result<> CheckNotCleaned(const FileView& view, std::string_view as_of,
                         std::span<const ObjectInfo> files,
                         const std::function<bool(std::string_view partition)>& wanted) {
  const Table& table = view.table();
  std::set<std::string> deleted = LT_TRY(DeletedAfter(table, as_of));
  std::erase_if(deleted, [&](const std::string& path) { return !wanted(ParentPath(path)); });
  const bool saved = table.timeline().Find(as_of, Action::kSavepoint) != nullptr;
  if (!LT_TRY(UncleanedGroups::Of(view, files, std::move(deleted))).WholeAt(as_of) ||
      (!saved && !LT_TRY(ArchivedCleanAfter(table, as_of)).empty())) {
    return TooEarly(view, as_of, "files of that time have been cleaned");
  }
  return {};
}

CommitsSince::CommitsSince(const Table& table, std::string since)
    : table_(table), since_(std::move(since)) {
  const Instant* named = table.timeline().FindWrite(since_);
  const std::string seen = named != nullptr ? std::max(since_, named->completion_time) : since_;
  for (const Instant* commit : table.timeline().Commits()) {
    if (commit->time < since_ && commit->completion_time > seen) late_.push_back(commit->time);
  }
}

bool CommitsSince::Includes(const std::string& instant) const {
  return instant > since_ || std::ranges::contains(late_, instant);
}

Filter CommitsSince::RowFilter() const {
  const std::string name(kCommitTimeColumn);
  const ColumnRef column{name, name, arrow::utf8()};
  Filter later{.op = Filter::Op::kGreater, .column = column, .values = {since_}};
  if (late_.empty()) return later;
  return Filter::Any({later, Filter::In(column, {late_.begin(), late_.end()})});
}

bool CommitsSince::MayHaveChanged(const FileSlice& slice) const {
  if (slice.base && Includes(slice.base->name.instant)) return true;
  return std::ranges::any_of(slice.logs, [&](const DataFile& log) {
    return table_.config().logs_name_their_slice() || Includes(log.name.instant);
  });
}

Result<std::optional<std::vector<std::string>>> CommitsSince::Partitions() const {
  std::vector<const Instant*> commits = table_.timeline().Commits();
  if (commits.empty() || since_ < commits.front()->time || table_.timeline().BeforeStart(since_)) {
    return std::nullopt;
  }
  std::erase_if(commits, [&](const Instant* commit) { return !Includes(commit->time); });
  if (std::ranges::any_of(commits, [](const Instant* i) { return i->completed->size == 0; })) {
    return std::nullopt;
  }
  const auto read = LT_TRY(ParallelMap(commits, kRequestThreads, [&](const Instant* commit) {
    return ReadCommitMetadata(table_, *commit);
  }));
  std::set<std::string> partitions;
  for (const CommitMetadata& commit : read) {
    for (const WriteStat& write : commit.writes) partitions.insert(write.partition);
  }
  return std::vector(partitions.begin(), partitions.end());
}

}  // namespace lowtide
