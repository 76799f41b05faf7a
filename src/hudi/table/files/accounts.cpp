#include "hudi/table/files/accounts.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/parallel.h"
#include "base/text.h"
#include "codec/avro/value.h"

namespace lowtide {
namespace {

// What the commits say of one file group's latest snapshot. Each time is in Accountant::times_.
struct Expected {
  struct Log {
    std::string path;
    std::string_view written_by;
    std::string_view slice_time;  // It is on top of the base file if this is not before that one's.
  };
  struct Unlisted {
    std::string base_path;
    std::vector<Log> logs;
  };
  std::string_view base_instant;
  std::string_view last_write;
  std::string_view replaced_at;
  std::unique_ptr<Unlisted> unlisted;  // Null as a rule.

  Unlisted& AddUnlisted() {
    if (!unlisted) unlisted = std::make_unique<Unlisted>();
    return *unlisted;
  }
};

class Accountant {
 public:
  Accountant(const FileView& view, const GroupedFiles& files)
      : view_(view),
        table_(view.table()),
        files_(files),
        named_(files.files().size()),
        of_listed_(files.groups().size()) {}

  Result<Accounts> Settle(std::span<const ObjectInfo> listed) && {
    const std::vector<Instant>& instants = table_.timeline().instants();
    LT_TRY(ParallelFor(instants.size(), InstantsAtOnce(instants),
                       [&](size_t i) { return ReadActive(instants[i]); }));
    LT_TRY(ReadArchived(listed));
    for (const GroupedFiles::Group& group : files_.groups()) LT_TRY(JudgeGroup(group));
    LT_TRY(RaiseDoubts());
    for (const Expected& expected : of_listed_) FindMissing(expected);
    for (const auto& [id, expected] : of_unlisted_) FindMissing(expected);
    std::ranges::sort(accounts_.missing, {}, [](const MissingFile& file) {
      return std::tie(file.path, file.for_savepoint, file.instant);
    });
    accounts_.missing.erase(std::ranges::unique(accounts_.missing, {}, &MissingFile::path).begin(),
                            accounts_.missing.end());
    std::ranges::sort(accounts_.corrupt, {}, &CorruptInstant::path);
    return std::move(accounts_);
  }

 private:
  Result<> ReadActive(const Instant& instant) {
    if (!instant.is_completed()) return {};
    const Result<> read = ReadContent(instant);
    if (!FailedWith(read, ErrorKind::kCorrupt)) return read;
    const std::scoped_lock lock(mutex_);
    accounts_.corrupt.push_back({instant.completed->key, read.error().message});
    if (instant.is_write()) last_unreadable_ = std::max(last_unreadable_, instant.time);
    return {};
  }

  Result<> ReadContent(const Instant& instant) {
    if (instant.is_write()) {
      if (instant.completed->size == 0) {
        return Fail(ErrorKind::kCorrupt, "{} is empty", table_.root().Uri(instant.completed->key));
      }
      const CommitMetadata commit = LT_TRY(ReadCommitMetadata(table_, instant));
      const std::scoped_lock lock(mutex_);
      AddCommit(instant.time, instant.completion_time, commit);
      accounts_.files_in_active_commits += std::ssize(commit.writes);
    } else if (instant.action == Action::kSavepoint) {
      const std::vector<std::string> paths = LT_TRY(ReadSavepointedFiles(table_, instant));
      const std::scoped_lock lock(mutex_);
      for (const std::string& path : paths) {
        if (!files_.PositionOf(path)) accounts_.missing.push_back({path, instant.time, true});
      }
    } else if (instant.action == Action::kClean || instant.action == Action::kRollback) {
      constexpr std::array<std::string_view, 1> kFileLists = {"partitionMetadata"};
      LT_TRY(ReadInstantRecord(table_, instant, State::kCompleted, kFileLists));
    }
    return {};
  }

  Result<> ReadArchived(std::span<const ObjectInfo> listed) {
    const Result<ArchiveSummary> summary = ReadArchive(
        table_, listed, ArchiveDetail::kCommitMetadata, [&](const ArchivedInstant& old) {
          if (!IsWrite(old.action) || table_.timeline().FindWrite(old.time) != nullptr) return;
          archived_.insert(old.time);
          AddCommit(old.time, old.completion_time, old.commit);
        });
    if (summary) {
      accounts_.archive = *summary;
    } else if (summary.error().kind == ErrorKind::kCorrupt) {
      accounts_.corrupt.push_back({table_.config().archive_folder, summary.error().message});
      accounts_.archive.gap = "a file of the archive is damaged";
    } else {
      return std::unexpected(summary.error());
    }
    return {};
  }

  std::string_view Intern(std::string_view time) {
    const auto known = times_.find(time);
    return known != times_.end() ? *known : *times_.emplace(time).first;
  }

  // `listed` is what `files_` has of that group.
  Expected& ExpectedOf(const GroupedFiles::Group* listed, std::string_view partition,
                       std::string_view file_id) {
    if (listed != nullptr) return of_listed_[listed - files_.groups().data()];
    return of_unlisted_[{std::string(partition), std::string(file_id)}];
  }

  void AddCommit(const std::string& requested, const std::string& completion_time,
                 const CommitMetadata& commit) {
    if (!commit.writes.empty()) itemised_.insert(requested);
    const std::string_view time = Intern(requested);
    for (const WriteStat& write : commit.writes) AddWrite(write.path, time, completion_time);
    for (const auto& [partition, file_ids] : commit.replaced) {
      for (const std::string& file_id : file_ids) {
        ExpectedOf(files_.Find(partition, file_id), partition, file_id).replaced_at = time;
      }
    }
  }

  void AddWrite(const std::string& path, std::string_view time, std::string_view completion_time) {
    const std::optional<DataFileNameView> name = ViewDataFileName(BaseName(path));
    if (!name) return;
    const std::string_view partition = ParentPath(path);
    const GroupedFiles::Group* listed = files_.Find(partition, name->file_id);
    const std::optional<size_t> position = listed ? files_.PositionOf(path, *listed) : std::nullopt;
    if (position) named_[*position] = true;
    Expected& group = ExpectedOf(listed, partition, name->file_id);
    group.last_write = std::max(group.last_write, time);
    if (name->kind == FileKind::kBase && name->instant > group.base_instant) {
      group.base_instant = name->instant == time ? time : Intern(name->instant);
      if (position && !group.unlisted) return;
      Expected::Unlisted& unlisted = group.AddUnlisted();
      unlisted.base_path = position ? "" : path;
      std::erase_if(unlisted.logs, [&](const auto& log) { return log.slice_time < name->instant; });
    } else if (name->kind == FileKind::kLog && !position) {
      const bool by_completion = !table_.config().logs_name_their_slice() && name->instant == time;
      const std::string_view slice_time =
          by_completion ? std::max(time, completion_time) : name->instant;
      if (slice_time < group.base_instant) return;
      group.AddUnlisted().logs.push_back({path, time, Intern(slice_time)});
    }
  }

  Result<> JudgeGroup(const GroupedFiles::Group& listed) {
    const std::string_view replaced_at = of_listed_[&listed - files_.groups().data()].replaced_at;
    const auto first = named_.begin() + (listed.files.data() - files_.files().data());
    const bool all_named = std::all_of(first, first + std::ssize(listed.files), std::identity());
    // Damage can leave a group's slices unknown, which is an error however its files are named.
    if (all_named && replaced_at.empty() && accounts_.corrupt.empty()) return {};

    const FileGroup group = LT_TRY(view_.Assemble(listed));
    std::unordered_set<std::string> visible;
    if (std::optional<FileSlice> snapshot = SnapshotSlice(group)) {
      if (snapshot->base) visible.insert(snapshot->base->path);
      for (const DataFile& log : snapshot->logs) visible.insert(log.path);
      if (!replaced_at.empty()) {
        accounts_.revived.push_back({{group.partition, group.file_id}, std::string(replaced_at)});
      }
    }
    const auto judge = [&](const DataFile& file) {
      if (named_[*files_.PositionOf(file.path, listed)]) return;
      if (!IsAccountedFor(file)) {
        accounts_.orphans.push_back({.file = file, .visible = visible.contains(file.path)});
      } else if (file.name.kind == FileKind::kLog) {
        accounts_.unnamed_logs.insert(file.path);
      }
    };
    for (const DataFile& file : group.uncommitted) judge(file);
    for (const FileSlice& slice : group.slices) slice.ForEachFile(judge);
    return {};
  }

  // For a file that no commit names.
  bool IsAccountedFor(const DataFile& file) const {
    const std::string& time = file.name.instant;
    if (table_.timeline().FindWrite(time) == nullptr && !archived_.contains(time)) return false;
    // Commits name every base file, but not the logs of rollbacks and of retried appends.
    return file.name.kind != FileKind::kBase || !itemised_.contains(time);
  }

  // Absence from the archive proves something only where the archive is whole.
  Result<> RaiseDoubts() {
    const Timeline& timeline = table_.timeline();
    const auto before_history = [&](std::string_view time) {
      return archived_.empty() ? timeline.BeforeStart(time) : time < *archived_.begin();
    };
    std::map<std::string, std::vector<Orphan*>> ancient;
    for (Orphan& orphan : accounts_.orphans) {
      const std::string& time = orphan.file.name.instant;
      if (!timeline.BeforeStart(time) || itemised_.contains(time)) continue;
      if (!accounts_.archive.gap.empty()) {
        orphan.doubt = accounts_.archive.gap;
      } else if (before_history(time)) {
        ancient[std::string(ParentPath(orphan.file.path))].push_back(&orphan);
      } else if (!table_.config().has_completion_times() && time > *archived_.rbegin()) {
        // Only the newer layout has a manifest to show that its last file is still there.
        orphan.doubt = "it is newer than the archive, whose last file may be missing";
      }
    }
    // An archive that was deleted starts again from its first number, with no sign of a gap.
    const auto partitions = std::ranges::to<std::vector>(std::views::keys(ancient));
    return ParallelFor(partitions.size(), kRequestThreads, [&](size_t i) -> Result<> {
      const std::string made_by = LT_TRY(FirstWriteTo(partitions[i]));
      if (!made_by.empty() && !before_history(made_by)) return {};
      for (Orphan* orphan : ancient.at(partitions[i])) {
        orphan->doubt = "it and its partition are older than every commit on record";
      }
      return {};
    });
  }

  // Empty if the partition's metadata file does not say.
  Result<std::string> FirstWriteTo(std::string_view partition) const {
    const Result<std::string> text =
        table_.root().Read(JoinPath(partition, kPartitionMetadataName));
    if (FailedWith(text, ErrorKind::kNotFound)) return "";
    return ParseProperties(LT_TRY(text)).value_or(Properties())["commitTime"];
  }

  void FindMissing(const Expected& group) {
    if (!group.unlisted) return;
    // A commit that we could not read may have rewritten or replaced the group.
    const bool unsure = group.last_write < last_unreadable_ ||
                        (!accounts_.archive.gap.empty() && archived_.contains(group.last_write));
    if (unsure || !group.replaced_at.empty()) return;
    if (const std::string& path = group.unlisted->base_path; !path.empty()) {
      accounts_.missing.push_back({path, std::string(group.base_instant)});
    }
    for (const Expected::Log& log : group.unlisted->logs) {
      accounts_.missing.push_back({log.path, std::string(log.written_by)});
    }
  }

  const FileView& view_;
  const Table& table_;
  const GroupedFiles& files_;
  std::mutex mutex_;
  std::vector<bool> named_;                   // For each of `files_`, whether a commit names it.
  std::unordered_set<std::string> itemised_;  // Writes whose files we know.
  std::set<std::string, std::less<>> archived_;
  std::set<std::string, std::less<>> times_;
  std::vector<Expected> of_listed_;  // For each group of `files_`.
  std::map<FileGroupId, Expected> of_unlisted_;
  std::string last_unreadable_;
  Accounts accounts_;
};

}  // namespace

Result<Accounts> AccountForFiles(const FileView& view, const GroupedFiles& files,
                                 std::span<const ObjectInfo> listed) {
  return Accountant(view, files).Settle(listed);
}

Result<Accounts> AccountForFiles(const FileView& view, std::span<const FileGroup> groups,
                                 std::span<const ObjectInfo> listed) {
  std::vector<ObjectInfo> files;
  const auto add = [&](const DataFile& file) {
    files.push_back({file.path, file.size, file.modified});
  };
  for (const FileGroup& group : groups) {
    for (const DataFile& file : group.uncommitted) add(file);
    for (const FileSlice& slice : group.slices) slice.ForEachFile(add);
  }
  return AccountForFiles(view, GroupedFiles(files), listed);
}

Result<Accounts> AccountForFiles(const FileView& view, std::span<const FileGroup> groups) {
  const std::vector<ObjectInfo> listed = LT_TRY(ListArchive(view.table()));
  return AccountForFiles(view, groups, listed);
}

}  // namespace lowtide
