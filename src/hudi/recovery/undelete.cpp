#include "hudi/recovery/undelete.h"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "hudi/recovery/needed_files.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/files/listing.h"

namespace lowtide {
namespace {

// Restored in parallel, between two looks at the timeline.
constexpr size_t kFilesPerRound = 1000;
constexpr std::string_view kUndoneByRestore = "it belongs to a write that a restore undid";

std::vector<ObjectInfo> WithRestored(std::vector<ObjectInfo> files,
                                     std::span<const DeletedFile> restore) {
  files.append_range(std::views::transform(restore, &DeletedFile::copy));
  return files;
}

// Why a file that one of our runs deleted for `reason` should stay away. Empty if it may return.
std::string WhyWithheld(const Table& table, std::string_view path, DeleteReason reason) {
  if (IsScratchPath(path)) return "it served only the write that was running";
  if (reason == DeleteReason::kRollback) {
    return "it belongs to a write that never completed, whose rows would one day become visible";
  }
  if (reason == DeleteReason::kRestore) return std::string(kUndoneByRestore);
  if (path.starts_with(kMetadataTableFolder)) {
    return "the metadata table has moved on, and `lowtide index` can build it again";
  }
  if (!path.starts_with(".hoodie/")) return {};
  const std::optional<InstantFileName> name = ParseInstantFileName(BaseName(path));
  if (!name || name->action != Action::kSavepoint) {
    return fmt::format(
        "it was moved into the timeline's archive, which `lowtide timeline {}` lists",
        Setting::kArchived);
  }
  return table.timeline().FindWrite(name->time) != nullptr ? "" : "its commit has been archived";
}

class UndoPlanner {
 public:
  UndoPlanner(Table table, std::vector<ObjectInfo> files, VersionHistory past)
      : table_(std::move(table)), files_(std::move(files)), past_(std::move(past)) {}

  Result<HudiUndeletePlan> Plan(const RunDeletions& deletions, const Losses& losses) && {
    for (const DeletedFile& file : losses.essential) may_show_.insert(file.copy.key);
    for (const auto& [path, entry] : deletions) Sort(path, *entry);
    LT_TRY(KeepRowsAsTheyAre());
    CleanUndo undo = LT_TRY(PlanCleanUndo(table_, WithRestored(files_, restore_), cleaned_));
    if (!undo.obstacle.empty()) LT_TRY(RestoreUnrecorded(undo));
    HudiUndeletePlan plan = LT_TRY(PlanRestoring(table_.root(), files_, std::move(restore_)));
    plan.clean_undo = std::move(undo);
    plan.expired = std::move(expired_);
    plan.withheld = std::move(withheld_);
    plan.notes.append_range(notes_);
    if (!plan.clean_undo.empty()) {
      plan.notes.push_back(fmt::format(
          "lowtide will record in the timeline that these files are back, and that the commits "
          "from {} on are retained. The next clean deletes them again unless retention is longer.",
          plan.clean_undo.earliest_retained));
    }
    return plan;
  }

 private:
  void Sort(const std::string& path, const JournalEntry& entry) {
    if (entry.reason == DeleteReason::kClean) cleaned_.insert(path);
    if (std::ranges::binary_search(files_, path, {}, &ObjectInfo::key)) return;
    const std::string why = WhyWithheld(table_, path, entry.reason);
    const DeletedFile* file = past_.Find(path);
    if (file == nullptr) {
      if (why.empty()) expired_.push_back(path);
    } else if (!why.empty()) {
      withheld_.push_back({file->copy, why});
    } else {
      restore_.push_back(*file);
      if (entry.reason == DeleteReason::kOrphans) may_show_.insert(path);
    }
  }

  // Once a replacecommit is archived, nothing hides the files that it replaced. Nor does anything
  // hide those of a commit that was undone after the clean, once archival has passed its time.
  Result<> KeepRowsAsTheyAre() {
    const FileView view = LT_TRY(FileView::Load(table_));
    std::set<std::string, std::less<>> returning;
    for (const DeletedFile& file : restore_) returning.insert(file.copy.key);
    std::set<FileGroupId> barred;
    PathSet undone;
    for (const FileGroup& group :
         LT_TRY(view.Group(KeepDataFiles(WithRestored(files_, restore_))))) {
      const FileGroupId id{group.partition, group.file_id};
      for (const DataFile& file : group.uncommitted) {
        if (cleaned_.contains(file.path) && !may_show_.contains(file.path))
          undone.insert(file.path);
      }
      for (const std::string& path : SnapshotPaths({&group, 1})) {
        if (!returning.contains(path)) continue;
        if (may_show_.contains(path)) {
          notes_.insert("Some of these files hold rows that readers will see again.");
        } else {
          barred.insert(id);
        }
      }
    }
    std::erase_if(restore_, [&](const DeletedFile& file) {
      const std::optional<DataFileName> name = ParseDataFileName(BaseName(file.copy.key));
      if (!name) return false;
      const FileGroupId id{std::string(ParentPath(file.copy.key)), name->file_id};
      if (undone.contains(file.copy.key)) {
        withheld_.push_back({file.copy, std::string(kUndoneByRestore)});
        return true;
      }
      if (!barred.contains(id)) return false;
      withheld_.push_back({file.copy, "its rows were replaced, and would be read a second time"});
      return true;
    });
    return {};
  }

  // With no new clean on record, Hudi would archive the replacecommit that hides a returning file.
  Result<> RestoreUnrecorded(const CleanUndo& undo) {
    notes_.insert(fmt::format(
        "The table cannot record that these files are back, because {}. Then run this again.",
        undo.obstacle));
    if (undo.exposed_replace.empty()) return {};
    const FileView view = LT_TRY(FileView::Load(table_));
    std::erase_if(restore_, [&](const DeletedFile& file) {
      const std::optional<DataFileName> name = ParseDataFileName(BaseName(file.copy.key));
      if (!name ||
          !view.replaced().contains({std::string(ParentPath(file.copy.key)), name->file_id})) {
        return false;
      }
      withheld_.push_back(
          {file.copy, "its rows were replaced, and archival would bring them back"});
      return true;
    });
    return {};
  }

  const Table table_;
  const std::vector<ObjectInfo> files_;
  const VersionHistory past_;
  PathSet cleaned_;
  std::set<std::string> may_show_;  // Files whose rows are meant to return.
  std::vector<DeletedFile> restore_;
  std::vector<std::string> expired_;
  std::vector<WithheldFile> withheld_;
  std::set<std::string> notes_;
};

// Each is restored before the next. No reader may see a commit without its files, nor an instant
// as pending that completed, nor a timeline with a hole. A second run sees the files that the first
// restored only if their partition's metadata file is there.
enum class Stage { kPartitions, kData, kCompleted, kOtherStates, kProperties };

Stage StageOf(std::string_view path) {
  if (path == kPropertiesPath) return Stage::kProperties;
  if (IsPartitionMetadataName(BaseName(path))) return Stage::kPartitions;
  const std::optional<InstantFileName> name = ParseInstantFileName(BaseName(path));
  if (!name || !path.starts_with(".hoodie/") || ParseDataFileName(BaseName(path)))
    return Stage::kData;
  return name->state == State::kCompleted ? Stage::kCompleted : Stage::kOtherStates;
}

}  // namespace

Result<HudiUndeletePlan> PlanRestoring(const Location& root, const std::vector<ObjectInfo>& files,
                                       std::vector<DeletedFile> restore) {
  std::ranges::sort(restore, {},
                    [](const DeletedFile& file) { return std::string_view(file.copy.key); });
  Table table = LT_TRY(OpenListed(AsIfRestored(root, restore), WithRestored(files, restore)));
  return HudiUndeletePlan{{.restore = std::move(restore)}, std::move(table)};
}

Result<HudiUndeletePlan> PlanUndo(const Location& root, const std::vector<ObjectInfo>& files,
                                  const VersionHistory& history, const Losses& losses,
                                  const RunDeletions& deletions) {
  Table table = LT_TRY(OpenListed(root, files));
  return UndoPlanner(std::move(table), files, history).Plan(deletions, losses);
}

Result<UndeleteResult> ApplyUndelete(const HudiUndeletePlan& plan, const ChangeOptions& options,
                                     Clock& clock, const Progress& progress) {
  UndeleteResult result;
  if (plan.empty()) return result;
  const std::unique_ptr<Guard> guard = LT_TRY(Guard::Open(plan.restored, options, clock));
  LT_TRY(guard->CheckPlanHolds(plan.restored));
  const Location& root = guard->leased_root();

  LT_TRY(PrepareCleanUndo(*guard, plan.clean_undo));

  std::mutex mutex;
  const auto restore = [&](const ObjectInfo& copy) {
    const Result<> done = root.store().Restore({root.Key(copy.key), copy.version_id});
    // A conflict means that the key has an object again: ours after a lost answer, or a newer one.
    const bool back = done || done.error().kind == ErrorKind::kConflict;
    const std::scoped_lock lock(mutex);
    (back ? result.restored : result.failures).push_back(back ? copy.key : done.error().message);
    progress(fmt::format("Restored {} of {} files", result.restored.size(), plan.restore.size()));
  };
  std::map<Stage, std::vector<ObjectInfo>> stages;
  for (const DeletedFile& file : std::views::reverse(plan.restore)) {
    stages[StageOf(file.copy.key)].push_back(file.copy);
  }
  for (const auto& [stage, files] : stages) {
    const size_t threads = stage == Stage::kCompleted ? 1 : kRequestThreads;
    for (const auto round : std::views::chunk(files, kFilesPerRound)) {
      if (!result.restored.empty()) {
        if (const Result<> held = guard->Recheck(); !held) {
          return Fail(ErrorKind::kConflict, "{}", held.error().message);
        }
      }
      LT_TRY(ParallelFor(round.size(), threads, [&](size_t i) -> Result<> {
        if (threads > 1 || result.failures.empty()) restore(round[static_cast<ptrdiff_t>(i)]);
        return {};
      }));
    }
    if (!result.failures.empty()) break;
  }
  if (result.failures.empty()) LT_TRY(RecordCleanUndo(*guard, plan.clean_undo));
  std::ranges::sort(result.restored);
  std::ranges::sort(result.failures);
  return result;
}

}  // namespace lowtide
