// The steps `clean` and `orphans`. Neither makes a commit.

#include <algorithm>
#include <utility>

#include "base/setting.h"
#include "base/units.h"
#include "delta/accounts.h"
#include "delta/log_cleanup.h"
#include "delta/table.h"
#include "delta/watch.h"
#include "lake/change.h"

namespace lowtide::delta {
namespace {

constexpr std::string_view kNeedsPause =
    "keeping 0 hours would break running jobs, so its writers must be paused; keep more hours, or "
    "pause them";

using Files = std::vector<ObjectInfo>;

// Each group is wholly deleted before the next is begun.
using Groups = std::vector<Files>;

void SetDeletions(Step& step, const Groups& groups) {
  step.freed = {};
  Json paths = Json::array();
  for (const Files& group : groups) {
    for (const ObjectInfo& file : group) {
      step.freed.AddObject(file.storage_class, file.size);
      paths.push_back(file.key);
    }
  }
  step.deleted_bytes = step.freed.bytes();
  step.work["delete"] = std::move(paths);
  step.details["bytes"] = step.deleted_bytes;
}

class DeltaPlan final : public lake::Plan {
 public:
  explicit DeltaPlan(Opened table) : table_(std::move(table)) {}

  void Make(const std::set<StepKind>& kinds, const NeededBy& needed_by) {
    const Log& log = *table_.log;
    fingerprint = fmt::format("{} {}", log.metadata.id, log.version());
    if (table_.options.writers == Writers::kPaused) newest_write = CommitPath(log.version());
    for (const StepKind kind : {StepKind::kClean, StepKind::kOrphans}) {
      if (kinds.contains(kind)) steps.push_back({.kind = kind, .table = table_.uri()});
    }
    groups_.resize(steps.size());
    if (steps.empty()) return;
    if (const Result<> made = MakeSteps(needed_by); !made) {
      for (Step& step : steps) step.Stop(made.error());
    }
  }

  void Apply(Clock& /*clock*/) override {
    int64_t bytes = 0;
    std::vector<std::string_view> planned;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (!steps[i].planned()) continue;
      bytes += steps[i].deleted_bytes;
      for (const Files& group : groups_[i]) {
        for (const ObjectInfo& file : group) planned.emplace_back(file.key);
      }
    }
    if (planned.empty()) return;
    Change change(table_.site.root, table_.options.journal, table_.options.max_delete_bytes);
    LogWatch watch(table_, std::move(planned));
    Result<> allowed = CheckMayApply(change, bytes);
    Files deleted;
    for (size_t i = 0; i < steps.size(); ++i) {
      Step& step = steps[i];
      if (!step.planned()) continue;
      if (!allowed) {
        step.Stop(allowed.error());
        continue;
      }
      ApplyStep(step, groups_[i], change, watch, deleted);
      if (step.status != StepStatus::kApplied)
        allowed = Refuse("the step before it did not finish");
    }
  }

 private:
  std::unexpected<Error> Refuse(std::string_view why) const {
    return Fail(ErrorKind::kRefused, "{}: {}", table_.uri(), why);
  }

  Result<> CheckMayPlan(const FileClasses& listed, Accounts& accounts) const {
    const Log& log = *table_.log;
    const lake::Site& site = table_.site;
    if (site.is_old)
      return Refuse(
          "an inventory may be out of date, so nothing is deleted from one; run it without the "
          "inventory");
    if (log.files.newest_staged > log.version()) {
      return Refuse(fmt::format(
          "a writer has staged version {}, which is not in the log yet; try again later",
          log.files.newest_staged));
    }
    const bool has_view = std::ranges::any_of(listed.files(), [](const ObjectInfo& file) {
      return file.key.starts_with("metadata/") || file.key.starts_with(".hoodie/");
    });
    if (log.properties.is_uniform && has_view && !site.is_shared) {
      return Refuse("UniForm keeps another format's metadata for it, which could not be read");
    }
    std::erase_if(accounts.unlisted, [&](const std::string& uri) { return !site.PathOf(uri); });
    std::vector<std::string> gone =
        LT_TRY(WhichAreGone(site, std::move(accounts.unlisted), /*everywhere=*/false));
    if (log.start > log.version()) gone.push_back(CommitPath(log.version()));
    if (gone.empty()) return {};
    return Refuse(fmt::format("it has lost {} that it needs, starting with {}; restore {} first",
                              Counted(std::ssize(gone), "file"), gone[0],
                              gone.size() == 1 ? "that" : "them"));
  }

  Result<> MakeSteps(const NeededBy& needed_by) {
    const FileClasses listed(LT_TRY(table_.site.files("")));
    Accounts accounts =
        AccountFor(table_.site, *table_.log, table_.retention, table_.options.ages, listed);
    LT_TRY(CheckMayPlan(listed, accounts));
    for (size_t i = 0; i < steps.size(); ++i) {
      Step& step = steps[i];
      const bool is_clean = step.kind == StepKind::kClean;
      Files files;
      for (size_t at = 0; at < accounts.classes.size(); ++at) {
        if (accounts.classes[at] == (is_clean ? ByteClass::kCleanable : ByteClass::kOrphaned)) {
          files.push_back(listed.files()[at]);
        }
      }
      Result<Groups> groups =
          is_clean ? PlanClean(std::move(files), step) : PlanOrphans(std::move(files), step);
      if (!groups) {
        step.Stop(groups.error());
        continue;
      }
      Describe(step, *groups, needed_by);
      groups_[i] = std::move(*groups);
    }
    return {};
  }

  // The data goes first: once its commits are gone, a removed file could only go as an orphan.
  Result<Groups> PlanClean(Files removed, Step& step) const {
    const Retention& retention = table_.retention;
    step.details["retention"] = retention.ToJson();
    if (!retention.known()) {
      return Refuse(
          fmt::format("its retention is unknown: say how many hours or commits to keep, with {} or "
                      "{}, or set the table's {}",
                      Setting::kKeepHours, Setting::kKeepCommits, kFileRetentionKey));
    }
    ExpiredLog log = LT_TRY(FindExpiredLog(table_.site, *table_.log, retention));
    if (!log.commits.empty() || !log.checkpoints.empty()) {
      LT_TRY(CheckCut(table_.site, *table_.log, log.cut));
    }
    Groups groups;
    for (Files* group : {&removed, &log.commits, &log.checkpoints, &log.sidecars}) {
      groups.push_back(std::move(*group));
    }
    return groups;
  }

  Result<Groups> PlanOrphans(Files orphans, Step& step) const {
    const Log& log = *table_.log;
    if (const std::string why = WhyNoOrphans(table_.site, log); !why.empty()) {
      return Refuse("orphans cannot be told from other files, because " + why);
    }
    step.details["too_new"] = std::erase_if(orphans, [&](const ObjectInfo& file) {
      return !MayDeleteOrphan(file, log, table_.retention, table_.site.now);
    });
    if (!orphans.empty() && LT_TRY(NextCommitWasDeleted(table_))) {
      return Refuse(fmt::format("its newest commit, {}, has been deleted; restore that first",
                                CommitPath(log.version() + 1)));
    }
    Groups groups;
    groups.push_back(std::move(orphans));
    return groups;
  }

  // Also takes out of `groups` what other tables need.
  void Describe(Step& step, Groups& groups, const NeededBy& needed_by) const {
    Json kept = Json::array();
    std::set<std::string> others;
    for (Files& group : groups) {
      std::erase_if(group, [&](const ObjectInfo& file) {
        const std::optional<std::string> other = needed_by ? needed_by(file.key) : std::nullopt;
        if (!other) return false;
        kept.push_back({{"path", file.key}, {"needed_by", *other}});
        others.insert(*other);
        return true;
      });
    }
    SetDeletions(step, groups);
    const int64_t data = std::ssize(groups[0]);
    const int64_t log = step.freed.objects() - data;
    if (step.kind == StepKind::kOrphans) {
      step.summary = Counted(data, "orphaned file");
    } else {
      step.summary = fmt::format("{}{}, keeping {}", Counted(data, "old data file"),
                                 log > 0 ? " and " + Counted(log, "old log file") : "",
                                 lowtide::Describe(table_.retention.keep()));
    }
    if (!kept.empty()) {
      step.summary += fmt::format("; {} kept for {}", Counted(std::ssize(kept), "file"),
                                  fmt::join(others, ", "));
    }
    step.details["kept"] = std::move(kept);
    if (step.freed.objects() == 0) return;
    step.status = StepStatus::kPlanned;
    if (!table_.retention.needs_pause()) return;
    if (table_.options.writers) return step.Stop(Refuse(kNeedsPause).error());
    step.needs = {Prerequisite::kWriters};
    step.reason = kNeedsPause;
  }

  Result<> CheckMayApply(const Change& change, int64_t bytes) const {
    if (std::ranges::any_of(steps, [](const Step& step) { return !step.needs.empty(); })) {
      return Refuse(kNeedsPause);
    }
    if (!table_.options.journal) return Refuse("there is no journal to record deletions in");
    return change.CheckLimit(bytes);
  }

  // `deleted` has the files of all steps that may be gone.
  void ApplyStep(Step& step, const Groups& groups, Change& change, LogWatch& watch,
                 Files& deleted) const {
    const size_t before = deleted.size();
    Result<> watched;
    const auto check = [&](std::span<const ObjectInfo> batch) {
      watched = watch.Check();
      if (watched) deleted.append_range(batch);
      return watched;
    };
    Result<> done;
    for (const Files& group : groups) {
      if (done)
        done = change.Delete(
            step.kind == StepKind::kClean ? DeleteReason::kClean : DeleteReason::kOrphans, group,
            check);
    }
    // Also after a failure, as some of that batch may be gone.
    if (watched && change.started()) watched = watch.Check();
    if (done && watched) {
      step.status = StepStatus::kApplied;
      return;
    }
    Error error = watched ? done.error() : At(table_.uri(), watched.error()).error();
    if (!change.started()) {
      if (error.kind == ErrorKind::kConflict) error.kind = ErrorKind::kRefused;
      return step.Stop(error);
    }
    std::set<std::string> own;
    for (const ObjectInfo& file : std::span(deleted).subspan(before)) own.insert(file.key);
    if (const std::string outcome = watch.BringBack(deleted); !outcome.empty()) {
      error.message += ". " + outcome;
    }
    Groups sent(1);
    for (const ObjectInfo& file : deleted) {
      if (own.contains(file.key)) sent[0].push_back(file);
    }
    SetDeletions(step, sent);
    step.status = StepStatus::kFailed;
    step.reason = std::move(error.message);
  }

  Opened table_;
  std::vector<Groups> groups_;  // For each step.
};

}  // namespace

std::unique_ptr<lake::Plan> PlanSteps(const Opened& table, const std::set<StepKind>& kinds,
                                      const NeededBy& needed_by) {
  auto plan = std::make_unique<DeltaPlan>(table);
  plan->Make(kinds, needed_by);
  return plan;
}

}  // namespace lowtide::delta
