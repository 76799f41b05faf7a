#include "hudi/audit/table_review.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "codec/avro/value.h"
#include "hudi/cluster/cluster.h"
#include "hudi/table/commit/markers.h"

namespace lowtide {
namespace {

// Classes the data files, one file group at a time. Later calls overrule earlier ones.
class DataFileClasser {
 public:
  // A stray base file would pass for its group's newest slice, and the committed one for cleanable.
  explicit DataFileClasser(TableReview& review)
      : review_(review),
        state_(review.state),
        files_(state_.data_files),
        classes_(files_.files().size(), ByteClass::kOther) {
    for (const Orphan& orphan : state_.accounts.orphans) {
      if (orphan.doubt.empty()) strays_.insert(orphan.file.path);
    }
  }

  Result<> ClassGroups(const Instant* earliest) {
    const std::vector<Keep> keeps = review_.retention.Keeps();
    PathSet savepointed;
    for (const SavepointRecord& each : review_.savepoints) savepointed.insert_range(each.paths);
    review_.live.reserve(files_.groups().size());
    for (const GroupedFiles::Group& listed : files_.groups()) {
      FileGroup group = LT_TRY(state_.view.Assemble(listed));
      std::erase_if(group.slices, [&](const FileSlice& slice) {
        return slice.base && strays_.contains(slice.base->path) && slice.Files().size() == 1;
      });
      const auto set = [&](const DataFile& file, ByteClass to) {
        const size_t position = *files_.PositionOf(file.path, listed);
        classes_[position] = to;
        return files_.files()[position];
      };
      const auto retain = [&](const DataFile& file) { return set(file, ByteClass::kRetained); };
      for (const FileSlice& slice : group.slices) slice.ForEachFile(retain);
      if (const std::optional<FileSlice> slice = SnapshotSlice(group)) {
        LiveFiles& live = review_.live.emplace_back(&listed);
        if (slice->base) live.base = set(*slice->base, ByteClass::kLive);
        for (const DataFile& log : slice->logs) live.logs.push_back(set(log, ByteClass::kLive));
        for (const DataFile& file : slice->twins) live.unread.push_back(retain(file));
        for (const DataFile& file : slice->change_logs) live.unread.push_back(retain(file));
      }
      for (const SavepointRecord& savepoint : review_.savepoints) {
        savepointed.merge(SnapshotPaths({&group, 1}, savepoint.time));
      }
      const Cleanable cleanable = FindCleanable(group, keeps, earliest, savepointed);
      for (const DataFile* file : cleanable.files) set(*file, ByteClass::kCleanable);
      for (const DataFile* file : cleanable.pinned) review_.pinned.push_back(*file);
      for (const DataFile& file : group.uncommitted) {
        const std::string& time = file.name.instant;
        if (state_.table.timeline().FindWrite(time)) written_by_[file.path] = time;
      }
    }
    return {};
  }

  void ClassOrphans() {
    for (const Orphan& orphan : state_.accounts.orphans) {
      if (orphan.doubt.empty()) Set(orphan.file.path, ByteClass::kOrphaned);
    }
  }

  // Up to table version 6 only markers tell which write a log file is of.
  Result<> ClassPendingFiles() {
    const Table& table = state_.table;
    for (const Instant* write : table.timeline().PendingWrites()) {
      if (!table.config().logs_name_their_slice() || write->action != Action::kDeltaCommit)
        continue;
      const auto markers = LT_TRY(ReadMarkers(table.root(), write->time, state_.files));
      for (const Marker& marker : markers) {
        if (state_.accounts.unnamed_logs.contains(marker.path))
          written_by_[marker.path] = write->time;
      }
    }
    for (const auto& [path, time] : written_by_) {
      Set(path, ByteClass::kPending);
      state_.Count(path, review_.pending_bytes[time]);
    }
    return {};
  }

  void AssignTo(FileClasses& listed) {
    const bool same_listing = listed.files().data() == state_.files.data();
    for (const auto [file, to] : std::views::zip(files_.files(), classes_)) {
      const bool changed = same_listing ? listed.Assign(*file, to) : listed.Assign(file->key, to);
      if (changed && to == ByteClass::kCleanable) {
        review_.cleanable_bytes.AddObject(file->storage_class, file->size);
      }
    }
  }

 private:
  void Set(std::string_view path, ByteClass to) { classes_[*files_.PositionOf(path)] = to; }

  TableReview& review_;
  const TableState& state_;
  const GroupedFiles& files_;
  std::vector<ByteClass> classes_;  // For each of `files_`.
  PathSet strays_;
  std::map<std::string, std::string> written_by_;  // The pending instant that wrote each file.
};

std::optional<double> CommitsPerDay(std::span<const Instant* const> commits, TimePoint now) {
  using Days = std::chrono::duration<double, std::chrono::days::period>;
  if (commits.empty()) return std::nullopt;
  const Duration span = now - commits.front()->completed->modified;
  if (span < std::chrono::hours(1)) return std::nullopt;
  return static_cast<double>(commits.size()) / Days(span).count();
}

// lowtide names a clean just after the newest instant, however old that is, so only its file shows
// when it ran. Other cleans go by their names, which stay true in a copy of the table.
std::optional<TimePoint> WhenItRan(const Timeline& timeline, const Instant& clean) {
  const std::optional<TimePoint> named = ParseInstantTime(clean.time);
  if (!named || !clean.completed) return named;
  const std::string just_before = FormatInstantTime(*named - std::chrono::milliseconds(10));
  const auto precedes = [&](const std::string& time) {
    return time >= just_before && time < clean.time;
  };
  for (const Instant& other : timeline.instants()) {
    if (precedes(other.time) || precedes(other.completion_time)) return clean.completed->modified;
  }
  return named;
}

TableShape ShapeOf(const TableReview& review) {
  const TableState& state = review.state;
  const Timeline& timeline = state.table.timeline();
  const std::vector<const Instant*> commits = timeline.Commits();
  TableShape shape{.active_commits = std::ssize(commits),
                   .pending_instants = std::ssize(timeline.Pending()),
                   .timeline_files = std::ssize(timeline.Files()),
                   .commits_per_day = CommitsPerDay(commits, review.now),
                   .indexes = state.table.config().metadata_partitions};
  if (!commits.empty()) {
    shape.last_commit = commits.back()->time;
    shape.last_commit_at = ParseInstantTime(shape.last_commit);
    shape.files_per_commit = static_cast<double>(state.accounts.files_in_active_commits) /
                             static_cast<double>(commits.size());
  }
  if (const Instant* clean = timeline.Last(Action::kClean)) {
    shape.last_clean = clean->time;
    shape.last_clean_at = WhenItRan(timeline, *clean);
  }
  std::set<std::string_view> partitions;
  for (const LiveFiles& live : review.live) partitions.insert(live.group->partition);
  shape.live_slices = std::ssize(review.live);
  shape.partitions = std::ssize(partitions);
  return shape;
}

Result<std::vector<SavepointRecord>> ReadSavepoints(const Table& table) {
  std::vector<SavepointRecord> savepoints;
  for (const Instant* instant : table.timeline().Completed(Action::kSavepoint)) {
    const AvroValue record = LT_TRY(ReadInstantRecord(table, *instant, State::kCompleted));
    std::vector<std::string> paths = LT_TRY(ReadSavepointedFiles(table, *instant));
    savepoints.push_back(
        {instant->time, TimePoint(Duration(record["savepointedAt"].AsLong())), std::move(paths)});
  }
  return savepoints;
}

// A damaged clean is a finding of its own, and must not hide the rest of the table.
template <typename T>
Result<T> UnlessCorrupt(Result<T> result, Result<T> otherwise) {
  return FailedWith(result, ErrorKind::kCorrupt) ? std::move(otherwise) : std::move(result);
}

}  // namespace

Result<TableReview> ReviewTable(TableState state, FileClasses& classes, const TableOptions& options,
                                const lake::Site& site, const Pricing& pricing) {
  TableReview review{.state = std::move(state),
                     .pricing = pricing,
                     .now = site.now,
                     .versioning = site.versioning,
                     .ages = options.ages};
  DataFileClasser classer(review);
  std::erase_if(review.state.accounts.orphans, [&](const Orphan& orphan) {
    const ObjectInfo* file = classes.Find(orphan.file.path);
    return !orphan.visible && file != nullptr && classes.Of(*file) != ByteClass::kOther;
  });
  const Table& table = review.table();
  review.retention = LT_TRY(UnlessCorrupt(ResolveRetention(table, options.retention),
                                          ResolveRetention(options.retention)));
  const Instant* earliest = EarliestRetainedByAny(table.timeline(), review.retention, review.now,
                                                  ResolveZone(table, options.zone));
  review.savepoints = LT_TRY(ReadSavepoints(table));
  LT_TRY(classer.ClassGroups(earliest));
  classer.ClassOrphans();
  review.pending = LT_TRY(JudgePendingWrites(table, review.state.files, review.now, options.ages));
  const auto& metadata = review.state.metadata;
  const ArchiveFacts facts = LT_TRY(UnlessCorrupt<ArchiveFacts>(
      ReadArchiveFacts(table, metadata ? &metadata->table() : nullptr), ArchiveFacts()));
  review.reach = FindArchiveReach(table, review.retention, facts);
  LT_TRY(classer.ClassPendingFiles());
  classer.AssignTo(classes);
  review.shape = ShapeOf(review);
  review.has_buckets = AreBuckets(review.state.data_files.groups() |
                                  std::views::transform(&GroupedFiles::Group::file_id) |
                                  std::ranges::to<std::vector>());
  return review;
}

}  // namespace lowtide
