#include "bucket/undelete.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "bucket/losses.h"
#include "bucket/sites.h"
#include "bucket/version_history.h"

namespace lowtide {
namespace {

std::string_view PathOfCopy(const DeletedFile& file) { return file.copy.key; }

Result<const FoundTable*> TableAtRoot(const Survey& survey) {
  const std::vector<FoundTable>& tables = survey.census.tables;
  if (!tables.empty() && tables.front().prefix == survey.location.prefix()) return &tables.front();
  return Fail(ErrorKind::kInvalid,
              "{} is not a table: it has no table's metadata, nor noncurrent versions of any; name "
              "the table's own folder",
              survey.location.Uri());
}

// A file that comes back is new, but a rule with a date, or enough days, takes it again.
void NoteRules(const Survey& survey, UndeletePlan& plan) {
  const Census& census = survey.census;
  if (census.versioning == Versioning::kOff) {
    plan.notes.emplace_back("Versioning is off here, so a deleted file leaves no copy.");
  }
  if (!census.rules) return;
  const RuleEvaluator evaluator(*census.rules, Versioning::kEnabled, census.taken);
  std::vector<Schedule> schedules;
  for (const DeletedFile& file : plan.restore) {
    if (file.copy.key.contains("://")) continue;
    const ObjectInfo restored{survey.location.Key(file.copy.key), file.copy.size, census.taken};
    evaluator.Evaluate({&restored, 1}, schedules);
    if (const std::optional<Due>& due = schedules[0].expired) {
      plan.notes.push_back(fmt::format(
          "Rule {} will expire these files again, on {}. Change it: see `lowtide lifecycle check`.",
          RuleName(*due->rule), FormatDate(due->at)));
      return;
    }
  }
}

// Adds to `plan` what a part of it will do. The parts run in the order in which they were added.
void AddPart(UndeletePlan part, UndeletePlan& plan) {
  plan.restore.append_range(part.restore);
  plan.expired.append_range(part.expired);
  plan.withheld.append_range(part.withheld);
  plan.notes.append_range(part.notes);
  plan.needs.append_range(part.needs);
  plan.apply = [first = std::move(plan.apply), then = std::move(part.apply)](
                   Clock& clock, const Progress& progress) -> Result<UndeleteResult> {
    UndeleteResult result = first ? LT_TRY(first(clock, progress)) : UndeleteResult();
    if (!result.failures.empty()) return result;
    UndeleteResult more = LT_TRY(then(clock, progress));
    result.restored.append_range(more.restored);
    result.failures = std::move(more.failures);
    std::ranges::sort(result.restored);
    result.restored.erase(std::ranges::unique(result.restored).begin(), result.restored.end());
    return result;
  };
}

UndeletePlan Finished(const Survey& survey, UndeletePlan plan) {
  plan.table = survey.location.Uri();
  std::ranges::sort(plan.restore, {}, PathOfCopy);
  plan.restore.erase(std::ranges::unique(plan.restore, {}, PathOfCopy).begin(), plan.restore.end());
  plan.expired.assign_range(std::set(plan.expired.begin(), plan.expired.end()));
  NoteRules(survey, plan);
  return plan;
}

// Lists the versions in the folders of the files that a table needs outside its root.
class BorrowedFiles {
 public:
  /// In a borrowed folder, only what was deleted after `since` can have been the table's.
  BorrowedFiles(const lake::Site& site, TimePoint since) : site_(site), since_(since) {}

  Result<UndeletePlan> Plan(std::span<const std::string> uris) && {
    std::map<std::shared_ptr<ObjectStore>, std::vector<std::string>> by_bucket;
    for (const std::string& uri : uris) {
      lake::StoredFile file = LT_TRY(site_.Locate(uri));
      by_bucket[file.store].push_back(std::move(file.key));
    }
    for (auto& [store, keys] : by_bucket) LT_TRY(Look(store, std::move(keys)));
    plan_.apply = [files = std::move(files_), restore = plan_.restore](Clock&, const Progress&) {
      const auto done =
          *ParallelMap(std::views::iota(size_t{0}, files.size()), kRequestThreads, [&](size_t i) {
            return Result<Result<>>(std::in_place,
                                    RestoreByCopy(*files[i].store, files[i].key, restore[i]));
          });
      UndeleteResult result;
      for (size_t i = 0; i < done.size(); ++i) {
        (done[i] ? result.restored : result.failures)
            .push_back(done[i] ? restore[i].copy.key : done[i].error().message);
      }
      return result;
    };
    return std::move(plan_);
  }

 private:
  Result<> Look(const std::shared_ptr<ObjectStore>& store, std::vector<std::string> keys) {
    std::set<std::string, std::less<>> wanted(keys.begin(), keys.end());
    std::set<std::string> unseen;
    for (const std::string& key : keys) {
      if (key != FolderOf(key)) unseen.insert(key);
    }
    std::mutex mutex;
    const auto visit = [&](std::span<const ObjectInfo> versions) {
      const std::string& key = versions.front().key;
      std::optional<DeletedFile> file = AsDeleted(versions);
      const std::scoped_lock lock(mutex);
      if (file || !versions.front().is_delete_marker) unseen.erase(key);
      if (!file || IsFolderObject(key) || !IsWanted(wanted, key, file->deleted)) return;
      files_.push_back({store, key});
      file->copy.key = store->Uri(key);
      plan_.restore.push_back(std::move(*file));
    };
    LT_TRY(ParallelMap(FoldersOf(keys), kFoldersAtOnce, [&](const std::string& folder) {
      return ListAll(*store, folder, {.versions = true}, [&](const ListBatch& batch) {
        ForEachKey(batch.entries, visit);
        return Result<>();
      });
    }));
    for (const std::string& key : unseen) plan_.expired.push_back(store->Uri(key));
    return {};
  }

  bool IsWanted(const std::set<std::string, std::less<>>& wanted, std::string_view key,
                TimePoint deleted) const {
    return wanted.contains(key) || (deleted > since_ && IsUnderAny(key, wanted));
  }

  static constexpr size_t kFoldersAtOnce = 16;

  const lake::Site& site_;
  const TimePoint since_;
  std::vector<lake::StoredFile> files_;  // One for each of the plan's.
  UndeletePlan plan_;
};

UndeletePlan UnseenBorrowedFiles(const Error& error) {
  const std::string why =
      "The files that the table needs outside its folder could not be checked: " + error.message;
  return {.notes = {why}, .apply = [why](Clock&, const Progress&) -> Result<UndeleteResult> {
            return UndeleteResult{.failures = {why}};
          }};
}

Result<TimePoint> OldestFile(const lake::Site& site, const VersionHistory& history) {
  TimePoint oldest = TimePoint::max();
  for (const ObjectInfo& file : LT_TRY(site.files(""))) oldest = std::min(oldest, file.modified);
  for (const DeletedFile& file : history.deleted) oldest = std::min(oldest, file.copy.modified);
  return oldest;
}

}  // namespace

Result<UndeletePlan> PlanUndelete(const Survey& survey) {
  const FoundTable& table = *LT_TRY(TableAtRoot(survey));
  const lake::Site site = SiteOf(survey.location, survey.census, table);
  const VersionHistory history = LT_TRY(ReadVersionHistory(*survey.versions, table.prefix));
  UndeletePlan plan;
  std::optional<Error> unseen;
  for (const size_t format : table.seen) {
    const Losses losses = LT_TRY(FindLosses(survey, table, format, history));
    const bool is_gone = HoldsTable(table) && !std::ranges::contains(table.formats, format);
    if (is_gone && !losses.has_copies()) continue;
    if (!losses.borrowed.empty() && survey.census.versioning != Versioning::kOff) {
      const TimePoint since = LT_TRY(OldestFile(site, history));
      Result<UndeletePlan> borrowed = BorrowedFiles(site, since).Plan(losses.borrowed);
      if (borrowed) {
        AddPart(std::move(*borrowed), plan);
      } else {
        unseen = borrowed.error();
      }
    }
    AddPart(LT_TRY(survey.census.formats.all[format]->PlanUndelete(site, history, losses, nullptr)),
            plan);
    plan.expired.append_range(losses.gone);
    for (const DeletedFile& file : losses.doubtful) {
      plan.withheld.push_back(
          {file.copy, "the commits that would tell whether it is needed are gone"});
    }
    for (const std::string& damage : losses.damage) {
      plan.notes.push_back("Overwritten, not deleted, so restore an older version yourself: " +
                           damage);
    }
  }
  // Last, as a part that fails stops those after it.
  if (unseen) AddPart(UnseenBorrowedFiles(*unseen), plan);
  return Finished(survey, std::move(plan));
}

Result<UndeletePlan> PlanUndo(const Survey& survey, std::span<const JournalEntry> journal) {
  const FoundTable& table = *LT_TRY(TableAtRoot(survey));
  const auto& formats = survey.census.formats.all;
  const std::string base = survey.location.Uri() + "/";
  const std::vector<size_t> owners =
      HoldsTable(table) ? table.formats : std::ranges::to<std::vector>(table.seen);
  std::map<size_t, RunDeletions> by_format = {{owners.front(), {}}};
  std::set<std::string> purged;
  bool concerned = false;
  for (const JournalEntry& entry : journal) {
    if (!entry.uri.starts_with(base)) continue;
    concerned = true;
    const std::string path = entry.uri.substr(base.size());
    if (TableOf(survey.census.tables, table.prefix + path) != &table) continue;
    if (!entry.version_id.empty() || !entry.upload_id.empty()) {
      purged.insert(path);
      continue;
    }
    const auto owner = std::ranges::find_if(
        owners, [&](size_t format) { return formats[format]->IsNamedAsOwn(path); });
    by_format[owner == owners.end() ? owners.front() : *owner][path] = &entry;
  }
  if (!concerned) {
    return Fail(ErrorKind::kInvalid, "the journal records no deletion in {}",
                survey.location.Uri());
  }
  const lake::Site site = SiteOf(survey.location, survey.census, table);
  const VersionHistory history = LT_TRY(ReadVersionHistory(*survey.versions, table.prefix));
  UndeletePlan plan;
  for (const auto& [format, deletions] : by_format) {
    const Losses losses = LT_TRY(FindLosses(survey, table, format, history));
    AddPart(LT_TRY(formats[format]->PlanUndelete(site, history, losses, &deletions)), plan);
  }
  if (!purged.empty()) {
    plan.notes.push_back(
        fmt::format("The run purged versions or uploads of {}, which cannot be undone.",
                    Counted(std::ssize(purged), "object")));
    purged.insert_range(plan.expired);
    plan.expired.assign_range(purged);
  }
  return Finished(survey, std::move(plan));
}

}  // namespace lowtide
