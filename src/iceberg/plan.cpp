#include "iceberg/plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/chrono.h>

#include "base/setting.h"
#include "base/text.h"
#include "iceberg/accounts.h"
#include "iceberg/deleter.h"
#include "iceberg/names.h"
#include "lake/findings.h"

namespace lowtide::iceberg {
namespace {

// Iceberg counts a Hadoop table's versions from 1. Others name their exports by the time.
constexpr int64_t kMaxHadoopVersion = 1'000'000'000;

Json PathsToJson(const std::vector<ObjectInfo>& files) {
  std::vector<std::string_view> paths;
  paths.reserve(files.size());
  for (const ObjectInfo& file : files) paths.push_back(file.key);
  std::ranges::sort(paths);
  return paths;
}

void DescribeDeletions(const std::vector<ObjectInfo>& files, Step& step) {
  step.freed = {};
  for (const ObjectInfo& file : files) step.freed.AddObject(file.storage_class, file.size);
  step.deleted_bytes = step.freed.bytes();
  step.work["delete"] = PathsToJson(files);
  step.details["bytes"] = step.deleted_bytes;
}

void AddReason(Step& step, const std::string& clause) {
  step.reason += (step.reason.empty() ? "" : "; ") + clause;
}

class Cleaning final : public lake::Plan {
 public:
  Cleaning(std::shared_ptr<State> state, lake::TableOptions options)
      : state_(std::move(state)), options_(std::move(options)) {}

  void Prepare(const NeededBy& needed_by) {
    fingerprint = lake::FileUri(state_->current().uri);
    if (const auto& snapshots = state_->current().snapshots; paused() && !snapshots.empty()) {
      const TimePoint newest = std::ranges::max_element(snapshots, {}, &Snapshot::time)->time;
      newest_write = fmt::format("of {:%FT%TZ}", newest);
    }
    if (const Result<> planned = PlanAll(needed_by); !planned) {
      for (Step& step : steps) step.Stop(planned.error());
    }
    if (std::ranges::none_of(steps, &Step::planned)) state_.reset();
  }

  void Apply(Clock& clock) override {
    if (state_ == nullptr) return;
    Committer committer(*state_, clock);
    Change change(state_->site.root, options_.journal, options_.max_delete_bytes);
    Deleter deleter(*state_, committer, change);
    Result<> done = CheckMayApply(change);
    for (Step& step : steps) {
      if (!step.planned()) continue;
      if (done) done = ApplyStep(step, committer, deleter);
      if (done) {
        step.status = StepStatus::kApplied;
        continue;
      }
      step.Stop(done.error());
      if (committer.started() || change.started()) step.status = StepStatus::kFailed;
    }
    state_.reset();
  }

 private:
  bool paused() const { return options_.writers == Writers::kPaused; }
  std::string uri() const { return state_->site.root.Uri(); }

  Result<> PlanAll(const NeededBy& needed_by) {
    const lake::Site& site = state_->site;
    if (const std::string why = WhyNotCleaned(*state_); !why.empty()) {
      if (!state_->faults.empty()) return std::unexpected(state_->faults.begin()->second);
      return Fail(ErrorKind::kRefused,
                  "{}: {}, so lowtide deletes nothing there; leave its upkeep to its own engine",
                  uri(), why);
    }
    if (state_->versions.authority == Authority::kNobody) {
      for (Step& step : steps) step.needs = {Prerequisite::kCatalog};
      return Fail(
          ErrorKind::kRefused, "{}: only its catalog knows its current metadata file, and {}",
          uri(),
          state_->catalog
              ? fmt::format("the one that was named does not show it; check {}", Setting::kCatalog)
              : fmt::format("no {} was given; give it glue, or the REST catalog's URL",
                            Setting::kCatalog));
    }
    // A Hadoop table is cleaned only while its writers are paused, so its plan is the one for then.
    const bool is_hadoop = state_->versions.authority == Authority::kFolder;
    AccountRules rules{.request = options_.retention, .orphans_after = options_.ages.orphans_after};
    if (!paused() && !is_hadoop) {
      rules.keep_since = keep_since_ = site.now - kRecentUse;
      rules.orphans_after = LT_TRY(OrphanAgeWhileRunning(state_->current(), options_));
    }
    const FileClasses listed(LT_TRY(site.is_old ? site.root.ListTree("") : site.files("")));
    const Accounts accounts = LT_TRY(Accounts::Make(*state_, listed, rules));
    const auto missing = LT_TRY(state_->FindMissing(accounts.kept(), listed, false));
    if (!missing.empty()) {
      return Fail(ErrorKind::kRefused,
                  "{}: it needs {}, which is missing, so nothing is deleted; bring that back "
                  "first, with lowtide undelete",
                  uri(), missing[0]);
    }
    for (Step& step : steps) {
      const Result<> planned = step.kind == StepKind::kClean
                                   ? PlanClean(step, accounts, listed, needed_by)
                                   : PlanOrphans(step, accounts, listed, needed_by);
      if (!planned) step.Stop(planned.error());
      if (!step.planned() || !is_hadoop || paused()) continue;
      if (options_.writers) {
        step.Stop(NeedsPause());
      } else {
        step.needs = {Prerequisite::kWriters};
      }
    }
    return {};
  }

  std::vector<ObjectInfo>& Choose(Step& step, ByteClass wanted, const Accounts& accounts,
                                  const FileClasses& listed, const NeededBy& needed_by) {
    std::vector<ObjectInfo>& chosen = files_[step.kind];
    std::map<std::string, int64_t> counts;
    Json spared = Json::array();
    for (const ObjectInfo& file : listed.files()) {
      if (accounts.Of(file) != wanted) continue;
      const std::optional<std::string> other = needed_by ? needed_by(file.key) : std::nullopt;
      if (!other) {
        chosen.push_back(file);
      } else if (++counts[*other]; spared.size() < lake::kMaxNamed) {
        spared.push_back({{"path", file.key}, {"needed_by", *other}});
      }
    }
    for (const auto& [other, count] : counts) {
      AddReason(step, fmt::format("kept {} for {}", Counted(count, "file"), other));
    }
    step.details["spared"] = std::move(spared);
    if (!chosen.empty()) step.status = StepStatus::kPlanned;
    return chosen;
  }

  Result<> PlanClean(Step& step, const Accounts& accounts, const FileClasses& listed,
                     const NeededBy& needed_by) {
    retention_ = accounts.retention();
    step.details["retention"] = ToJson(retention_);
    if (retention_.source == Retention::Source::kAssumed) {
      return Fail(ErrorKind::kRefused,
                  "{}: it has no history.expire.* property, so say how many hours or commits to "
                  "keep, with {} or {}",
                  uri(), Setting::kKeepHours, Setting::kKeepCommits);
    }
    expiry_ = accounts.expiry();
    DescribeClean(Choose(step, ByteClass::kCleanable, accounts, listed, needed_by), step);
    if (!expiry_.empty()) step.status = StepStatus::kPlanned;
    step.details["left_outside"] = accounts.left_outside();
    if (const int64_t count = expiry_.kept_as_recent; count > 0) {
      AddReason(step,
                fmt::format("kept {} in use within the last day", Counted(count, "snapshot")));
    }
    if (const int64_t count = expiry_.kept_for_streams; count > 0) {
      AddReason(step, fmt::format("kept {} so that a streaming job finds its last checkpoint",
                                  Counted(count, "snapshot")));
    }
    if (const int64_t count = accounts.left_outside(); count > 0) {
      AddReason(step,
                fmt::format("left {} outside the table's own folders, which no snapshot will name",
                            Counted(count, "file")));
    }
    return {};
  }

  void DescribeClean(const std::vector<ObjectInfo>& files, Step& step) const {
    DescribeDeletions(files, step);
    step.work["snapshots"] = expiry_.snapshots;
    step.work["refs"] = expiry_.refs;
    step.summary = fmt::format("{}{} and {}, keeping {}",
                               expiry_.refs.empty()
                                   ? ""
                                   : Counted(std::ssize(expiry_.refs), "expired branch or tag",
                                             "expired branches or tags") +
                                         ", ",
                               Counted(std::ssize(expiry_.snapshots), "old snapshot"),
                               Counted(std::ssize(files), "file"), Describe(retention_));
  }

  Result<> PlanOrphans(Step& step, const Accounts& accounts, const FileClasses& listed,
                       const NeededBy& needed_by) {
    if (!accounts.doubt().empty()) {
      return Fail(ErrorKind::kRefused, "{}: no file counts as an orphan, because {}", uri(),
                  accounts.doubt());
    }
    DescribeOrphans(Choose(step, ByteClass::kOrphaned, accounts, listed, needed_by), step);
    return {};
  }

  static void DescribeOrphans(const std::vector<ObjectInfo>& files, Step& step) {
    DescribeDeletions(files, step);
    step.summary = Counted(std::ssize(files), "orphaned file");
  }

  Error NeedsPause() const {
    return {ErrorKind::kRefused,
            fmt::format("{}: a commit to a table with no catalog can collide with a job's, so its "
                        "writers must be paused: give {} paused while none runs",
                        uri(), Setting::kWriters)};
  }

  Result<> CheckMayApply(const Change& change) const {
    if (state_->versions.authority == Authority::kFolder && !paused()) {
      return std::unexpected(NeedsPause());
    }
    int64_t bytes = 0;
    for (const Step& step : steps) bytes += step.planned() ? step.deleted_bytes : 0;
    LT_TRY(change.CheckLimit(bytes));
    return options_.journal->Prepare();
  }

  // After a lost race it drops what is still due, and never more than the plan showed.
  Result<Expiry> StillDue(const Metadata& latest) const {
    const Retention retention = LT_TRY(RetentionOf(latest, options_.retention));
    if (retention.source == Retention::Source::kAssumed) return Expiry();
    Expiry due = PlanExpiry(latest, retention, state_->site.now, keep_since_);
    if (!std::ranges::includes(expiry_.refs, due.refs)) return Expiry();
    std::erase_if(due.snapshots, [&](int64_t id) { return !expiry_.snapshots.contains(id); });
    return due;
  }

  Result<> ApplyStep(Step& step, Committer& committer, Deleter& deleter) {
    const bool is_clean = step.kind == StepKind::kClean;
    if (is_clean && !expiry_.empty()) {
      Expiry made = LT_TRY(
          committer.Expire([&](const Metadata& latest) { return StillDue(latest); }, paused()));
      // An attempt whose answer was lost could still drop these, with no check of its refs.
      std::vector<const Snapshot*> reprieved;
      for (const int64_t id : expiry_.snapshots) {
        if (!made.snapshots.contains(id)) reprieved.push_back(state_->current().Find(id));
      }
      LT_TRY(deleter.Spare(reprieved));
      expiry_ = std::move(made);
    }
    std::vector<ObjectInfo>& files = files_[step.kind];
    Result<> deleted = deleter.Delete(
        step.kind == StepKind::kClean ? DeleteReason::kClean : DeleteReason::kOrphans, files);
    if (is_clean) {
      DescribeClean(files, step);
    } else {
      DescribeOrphans(files, step);
    }
    return deleted;
  }

  std::shared_ptr<State> state_;  // Null once there is nothing to apply.
  lake::TableOptions options_;
  std::optional<TimePoint> keep_since_;
  Retention retention_;
  Expiry expiry_;
  std::map<StepKind, std::vector<ObjectInfo>> files_;
};

}  // namespace

Result<Duration> OrphanAgeWhileRunning(const Metadata& metadata,
                                       const lake::TableOptions& options) {
  return std::max({options.ages.orphans_after, kRecentUse,
                   LT_TRY(RetentionOf(metadata, {})).max_age,
                   LT_TRY(RetentionOf(metadata, options.retention)).max_age});
}

std::string WhyNotCleaned(const State& state) {
  if (std::string why = state.WhyAllIsKept(); !why.empty()) return why;
  if (!state.versions.dispute.empty()) return state.versions.dispute;
  const Metadata& current = state.current();
  const auto folder = [](std::string_view uri) {
    return lake::FileUri(uri.substr(0, uri.find_last_not_of('/') + 1));
  };
  const std::string home = JoinPath(state.site.root.Uri(), "metadata");
  const std::string_view named = current.Property("write.metadata.path");
  if (folder(current.location) != state.site.root.Uri() ||
      folder(ParentPath(current.uri)) != home || (!named.empty() && folder(named) != home)) {
    return fmt::format(
        "its location is {} and its metadata lies in {}, and lowtide deletes only within one "
        "folder",
        current.location, ParentPath(current.uri));
  }
  if (state.versions.authority == Authority::kFolder &&
      ParseMetadataName(current.uri).value_or(MetadataName()).number >= kMaxHadoopVersion) {
    return "its metadata files are numbered by time, so another system exports and manages it";
  }
  return "";
}

std::unique_ptr<lake::Plan> PlanCleaning(std::shared_ptr<State> state,
                                         const lake::TableOptions& options,
                                         const std::set<StepKind>& kinds,
                                         const NeededBy& needed_by) {
  const std::string uri = state->site.root.Uri();
  auto plan = std::make_unique<Cleaning>(std::move(state), options);
  for (const StepKind kind : {StepKind::kClean, StepKind::kOrphans}) {
    if (kinds.contains(kind)) plan->steps.push_back({.kind = kind, .table = uri});
  }
  plan->Prepare(needed_by);
  return plan;
}

}  // namespace lowtide::iceberg
