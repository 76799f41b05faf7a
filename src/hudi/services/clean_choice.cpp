#include "hudi/services/clean_choice.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "hudi/services/clean_records.h"
#include "hudi/services/files.h"
#include "hudi/services/strays.h"
#include "hudi/table/files/file_view.h"

namespace lowtide {
namespace {

std::string SavepointTimes(const Timeline& timeline) {
  std::string times;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action == Action::kSavepoint) times += (times.empty() ? "" : ",") + instant.time;
  }
  return times;
}

// A file that is listed or indexed.
struct CleanCandidate {
  const ObjectInfo* file;
  bool only_indexed = false;
  bool live = false;     // To a reader of the listing, or of the index.
  bool expired = false;  // The retention lets it go.
  bool doomed = false;   // The run being filled is to take it.
  bool taken = false;

  std::string_view path() const { return file->key; }
};

// In order of path.
std::vector<CleanCandidate> CandidatesOf(const CleanFiles& files) {
  std::vector<CleanCandidate> all;
  all.reserve(files.listed.size() + (files.indexed ? files.indexed->size() : 0));
  const auto add = [&](std::span<const ObjectInfo> some, bool only_indexed) {
    for (const ObjectInfo& file : some) all.push_back({&file, only_indexed});
    const auto added = std::ranges::subrange(all.end() - std::ssize(some), all.end());
    if (!std::ranges::is_sorted(added, {}, &CleanCandidate::path)) {
      std::ranges::stable_sort(added, {}, &CleanCandidate::path);
    }
    std::ranges::inplace_merge(all, added.begin(), {}, &CleanCandidate::path);
  };
  add(files.listed, false);
  if (files.indexed) add(*files.indexed, true);
  all.erase(std::ranges::unique(all, {}, &CleanCandidate::path).begin(), all.end());
  return all;
}

class CleanChooser {
 public:
  CleanChooser(CleanPlan plan, const Instant* earliest, const NeededBy& needed_by)
      : plan_(std::move(plan)),
        keeps_(plan_.retention.Keeps()),
        earliest_(earliest),
        needed_by_(needed_by) {}

  Result<CleanPlan> Choose(const CleanFiles& files) && {
    LT_TRY(Judge(files));
    for (CleanRun& run : plan_.runs) LT_TRY(Resume(run));
    LT_TRY(AddNewRun());
    std::vector<KeptFile>& kept = plan_.kept_for_others;
    const auto path_of = [](const KeptFile& each) { return std::string_view(each.file.key); };
    std::ranges::sort(kept, {}, path_of);
    kept.erase(std::ranges::unique(kept, {}, path_of).begin(), kept.end());
    std::vector<ObjectInfo>& pinned = plan_.pinned;
    std::ranges::sort(pinned, {}, &ObjectInfo::key);
    pinned.erase(std::ranges::unique(pinned, {}, &ObjectInfo::key).begin(), pinned.end());
    return std::move(plan_);
  }

 private:
  const Table& table() const { return plan_.basis; }
  const Keep& keep() const { return plan_.retention.keep; }

  auto FirstFrom(std::string_view path) {
    return std::ranges::lower_bound(candidates_, path, {}, &CleanCandidate::path);
  }

  // Null if there is none.
  CleanCandidate* Find(std::string_view path) {
    const auto found = FirstFrom(path);
    return found != candidates_.end() && found->path() == path ? &*found : nullptr;
  }

  // Marks what is live and what has expired, one file group at a time.
  Result<> Judge(const CleanFiles& files) {
    candidates_ = CandidatesOf(files);
    if (candidates_.empty()) return {};
    view_ = LT_TRY(FileView::Load(table()));
    savepointed_ = LT_TRY(ReadSavepointedPaths(table()));
    for (const Instant& instant : table().timeline().instants()) {
      if (instant.action == Action::kSavepoint) savepoints_.push_back(instant.time);
    }
    listed_ = GroupedFiles(files.listed);
    const GroupedFiles indexed = files.indexed ? GroupedFiles(*files.indexed) : GroupedFiles();
    for (const GroupedFiles::Group& listed : listed_.groups()) {
      if (files.indexed && !indexed.Matches(listed)) continue;
      FileGroup group = LT_TRY(view_->Assemble(listed));
      MarkLive({&group, 1});
      AddPinned({&group, 1});
      if (!files.indexed) LT_TRY(DoubtUnrecordedSlice(group));
      const Cleanable cleanable = CleanableOf(group);
      for (const DataFile* file : cleanable.pinned) plan_.pinned.push_back(AsObject(*file));
      for (const DataFile* file : cleanable.files) Find(file->path)->expired = true;
    }
    if (!files.indexed) return {};
    return JudgeDisputed(listed_.DifferingFrom(indexed), indexed.DifferingFrom(listed_));
  }

  // For the file groups of which the listing and the index have different files.
  Result<> JudgeDisputed(const std::vector<ObjectInfo>& listed,
                         const std::vector<ObjectInfo>& indexed) {
    std::vector<ObjectInfo> all = listed;
    RemoveStrays(*view_, indexed, all);
    PathSet strays(std::from_range, PathsOf(listed));
    for (const ObjectInfo& file : all) strays.erase(file.key);
    const std::vector<FileGroup> groups = LT_TRY(view_->Group(all));
    const std::vector<FileGroup> with_strays = LT_TRY(view_->Group(listed));
    for (const ObjectInfo& file : indexed) {
      if (Find(file.key)->only_indexed) all.push_back(file);
    }
    const std::vector<FileGroup> with_indexed = LT_TRY(view_->Group(all));
    MarkLive(groups);
    MarkLive(LT_TRY(view_->Group(indexed)));
    AddPinned(groups);
    AddPinned(with_indexed);

    std::set<std::string_view> by_listing;
    for (const FileGroup& group : groups) {
      const Cleanable cleanable = CleanableOf(group);
      for (const DataFile* file : cleanable.pinned) plan_.pinned.push_back(AsObject(*file));
      for (const DataFile* file : cleanable.files) by_listing.insert(file->path);
    }
    for (const FileGroup& group : with_indexed) {
      for (const DataFile* file : CleanableOf(group).files) {
        CleanCandidate& known = *Find(file->path);
        known.expired = known.only_indexed || by_listing.contains(file->path);
      }
    }
    // A clean beside a job that was cut short leaves strays. They displace no other file, but go
    // when their own turn has come.
    for (const FileGroup& group : with_strays) {
      for (const DataFile* file : CleanableOf(group).files) {
        if (strays.contains(file->path)) Find(file->path)->expired = true;
      }
    }
    return {};
  }

  Cleanable CleanableOf(const FileGroup& group) const {
    if (!earliest_ && keep().policy != CleanPolicy::kVersions) return {};
    return FindCleanable(group, keeps_, earliest_, savepointed_);
  }

  void MarkLive(std::span<const FileGroup> groups) {
    for (const std::string& path : SnapshotPaths(groups)) Find(path)->live = true;
  }

  // A savepoint pins its snapshot as well as what it names. It names nothing until it completes,
  // and never the files of an earlier write or compaction that was pending when it was made.
  void AddPinned(std::span<const FileGroup> groups) {
    for (const std::string& time : savepoints_) savepointed_.merge(SnapshotPaths(groups, time));
  }

  // With no index, only the archive tells a group's newest slice from a failed write's file that
  // archival has passed, and that must not displace the committed one.
  Result<> DoubtUnrecordedSlice(FileGroup& group) const {
    if (table().config().has_metadata_table()) return {};
    if (group.slices.empty() || !group.replaced_at.empty()) return {};
    const Timeline& timeline = table().timeline();
    const std::string& time = group.slices.back().base_instant;
    if (!timeline.BeforeStart(time) || timeline.FindWrite(time) != nullptr) return {};
    if (CleanableOf(group).files.empty() || IsMetadataTable()) return {};
    const auto& archived = LT_TRY(table().ReadArchivedTimes())->completion_times;
    const bool reaches_back = !archived.empty() && archived.begin()->first < time;
    group.unsure |= reaches_back && !archived.contains(time);
    return {};
  }

  bool IsMetadataTable() const { return table().uri().ends_with(kMetadataTableFolder); }

  // Spares each doomed slice of which another table needs a file.
  Result<> SpareForOthers() {
    if (!needed_by_) return {};
    std::set<const GroupedFiles::Group*> needed;
    for (const CleanCandidate& each : candidates_) {
      if (each.doomed && !each.only_indexed && needed_by_(each.path())) {
        needed.insert(listed_.GroupOf(each.path()));
      }
    }
    needed.erase(nullptr);
    for (const GroupedFiles::Group* listed : needed) {
      const FileGroup group = LT_TRY(view_->Assemble(*listed));
      for (const FileSlice& slice : group.slices) {
        std::vector<ObjectInfo> files;
        slice.ForEachFile([&](const DataFile& file) {
          if (Find(file.path)->doomed) files.push_back(AsObject(file));
        });
        if (!KeepIfNeeded(files, needed_by_, plan_.kept_for_others)) continue;
        for (const ObjectInfo& file : files) Find(file.key)->doomed = false;
        std::string& oldest = plan_.retained_for_others;
        if (!group.replaced_at.empty() && (oldest.empty() || group.replaced_at < oldest)) {
          oldest = group.replaced_at;
        }
      }
    }
    return {};
  }

  // Returns the partitions of what it takes.
  std::set<std::string_view> TakeDoomed(CleanRun& run) {
    std::set<std::string_view> touched;
    run.files.reserve(std::ranges::count_if(candidates_, &CleanCandidate::doomed));
    for (CleanCandidate& each : candidates_) {
      if (!std::exchange(each.doomed, false)) continue;
      each.taken = true;
      touched.insert(touched.end(), ParentPath(each.path()));
      if (each.only_indexed) {
        run.already_gone.push_back(each.file->key);
      } else {
        run.files.push_back(*each.file);
      }
    }
    return touched;
  }

  // A stored plan is not trusted with what a savepoint or the latest snapshot needs.
  Result<> Resume(CleanRun& run) {
    for (std::string& path : std::exchange(run.already_gone, {})) {
      CleanCandidate* found = Find(path);
      if (found == nullptr || found->taken) {
        run.already_gone.push_back(std::move(path));
      } else if (!found->only_indexed && savepointed_.contains(path)) {
        plan_.pinned.push_back(*found->file);
        run.extra[kSavepointsKey] = SavepointTimes(table().timeline());
      } else if (found->only_indexed || !found->live) {
        found->doomed = true;
      }
    }
    LT_TRY(SpareForOthers());
    if (!plan_.kept_for_others.empty()) run.extra[kLeftOldFilesKey] = "true";
    TakeDoomed(run);
    TakeEmptied(std::exchange(run.partitions, {}), run);
    return {};
  }

  Result<> AddNewRun() {
    const Timeline& timeline = table().timeline();
    CleanRun run{.policy = std::string(Name(keep().policy))};
    for (CleanCandidate& each : candidates_)
      each.doomed = each.expired && !each.live && !each.taken;
    LT_TRY(SpareForOthers());
    std::set<std::string_view> touched = TakeDoomed(run);
    const bool idle = touched.empty();
    touched.erase("");
    TakeEmptied({touched.begin(), touched.end()}, run);

    const Instant* earliest = earliest_;
    if (const std::string& replace = plan_.retained_for_others; !replace.empty()) {
      if (!earliest || replace < earliest->time) earliest = timeline.FindWrite(replace);
      if (idle && LT_TRY(WouldBeArchived(replace))) {
        run.idle_partition = ParentPath(plan_.kept_for_others.front().file.key);
      }
    }
    if (idle && !run.idle_partition) return {};
    if (earliest) {
      run.earliest_retained = earliest->time;
      run.earliest_action = Name(earliest->action);
    }
    if (const Instant* last = timeline.LastCommit()) run.last_commit = last->time;
    run.extra[kJobRetentionKey] = plan_.retention.job.Mark();
    if (std::string times = SavepointTimes(timeline); !times.empty()) {
      run.extra[kSavepointsKey] = std::move(times);
    }
    if (!plan_.kept_for_others.empty()) run.extra[kLeftOldFilesKey] = "true";
    plan_.runs.push_back(std::move(run));
    return {};
  }

  // By Hudi, on the word of the last clean, once the pending ones have completed.
  Result<bool> WouldBeArchived(const std::string& replace) const {
    const bool by_pending = std::ranges::any_of(plan_.runs, [&](const CleanRun& run) {
      return replace < (run.earliest_retained.empty() ? run.time : run.earliest_retained);
    });
    return by_pending || replace < LT_TRY(CleanedBefore(table()));
  }

  void TakeEmptied(const std::vector<std::string>& partitions, CleanRun& run) {
    for (const std::string& partition : partitions) {
      const std::span within(FirstFrom(partition + '/'),
                             FirstFrom(partition + static_cast<char>('/' + 1)));
      const bool emptied = std::ranges::all_of(within, [&](const CleanCandidate& each) {
        return each.taken || (ParentPath(each.path()) == partition &&
                              IsPartitionMetadataName(BaseName(each.path())));
      });
      if (!emptied) continue;
      run.partitions.push_back(partition);
      for (CleanCandidate& each : within) {
        if (!std::exchange(each.taken, true)) run.partition_files.push_back(*each.file);
      }
    }
  }

  CleanPlan plan_;
  const std::vector<Keep> keeps_;
  const Instant* const earliest_;
  const NeededBy& needed_by_;
  std::vector<CleanCandidate> candidates_;
  std::optional<FileView> view_;  // Null if there are no candidates.
  GroupedFiles listed_;
  std::vector<std::string> savepoints_;  // Their times, also of pending ones.
  PathSet savepointed_;
};

}  // namespace

Result<CleanPlan> ChooseFilesToClean(const CleanPlan& plan, const Instant* earliest,
                                     const CleanFiles& files, const NeededBy& needed_by) {
  CleanPlan chosen = LT_TRY(CleanChooser(plan, earliest, needed_by).Choose(files));
  const std::string& replace = chosen.retained_for_others;
  if (replace.empty() || earliest == nullptr || earliest->time <= replace) return chosen;

  // Hudi's readers take a clean's word for which commits can be read, so it must keep what it says.
  CleanPlan again = plan;
  again.kept_for_others = chosen.kept_for_others;
  again.retained_for_others = replace;
  const Instant* retained = plan.basis.timeline().FindWrite(replace);
  return CleanChooser(std::move(again), retained, needed_by).Choose(files);
}

}  // namespace lowtide
