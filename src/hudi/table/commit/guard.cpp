#include "hudi/table/commit/guard.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "hudi/format/file_names.h"
#include "hudi/table/commit/writers.h"

namespace lowtide {
namespace {

// Hudi holds the lock this long after taking a time, so that a slower clock takes a later one.
constexpr Duration kTimeSkew = Duration(200);

Table WithoutFiles(const Table& table, std::span<const std::vector<ObjectInfo>> stages) {
  std::set<std::string_view> gone;
  for (const auto& stage : stages) {
    for (const ObjectInfo& file : stage) {
      if (ParentPath(file.key) == table.config().timeline_folder) gone.insert(file.key);
    }
  }
  if (gone.empty()) return table;
  std::vector<ObjectInfo> files = table.timeline().Files();
  std::erase_if(files, [&](const ObjectInfo& file) { return gone.contains(file.key); });
  return table.With(files);
}

class AllLeases final : public Lease {
 public:
  explicit AllLeases(std::vector<Lease*> leases) : leases_(std::move(leases)) {}

  Result<> CheckLease() override {
    for (Lease* lease : leases_) LT_TRY(lease->CheckLease());
    return {};
  }
  Duration TimeLeft() const override {
    return std::ranges::min(leases_ | std::views::transform(&Lease::TimeLeft));
  }

 private:
  std::vector<Lease*> leases_;
};

// A job that takes no lock goes on while we stall. An instant of ours must not arrive after the job
// has archived past its time, where it would move the start of the timeline back.
class RecentListing final : public Lease {
 public:
  RecentListing(std::string uri, TimePoint listed_at, const Clock& clock)
      : uri_(std::move(uri)), until_(listed_at + std::chrono::minutes(1)), clock_(clock) {}

  Result<> CheckLease() override {
    if (TimeLeft() > Duration(0)) return {};
    return Fail(
        ErrorKind::kConflict,
        "{}: stopped, because recording the clean took over a minute; run the command again", uri_);
  }
  Duration TimeLeft() const override { return until_ - clock_.Now(); }

 private:
  std::string uri_;
  TimePoint until_;
  const Clock& clock_;
};

}  // namespace

Guard::Guard(Table table, ChangeOptions options, Clock& clock, std::unique_ptr<TableLocks> lock)
    : table_(std::move(table)),
      options_(std::move(options)),
      clock_(clock),
      lock_(std::move(lock)),
      leased_root_(UnderLease(table_.root(), *lock_)),
      change_(table_.root(), options_.journal, options_.max_delete_bytes, lock_.get()),
      times_(table_, options_.zone, clock),
      listed_at_(clock.Now()) {
  if (yields() && table_.config().version < 9) times_.StayBehindJob();
}

Guard::~Guard() {
  scratch_ = {};
  Unlock();
}

Result<std::unique_ptr<Guard>> Guard::Open(const Table& seen, ChangeOptions options, Clock& clock,
                                           NeedsZone needs_zone, BesideJob beside) {
  LT_TRY(CheckMayChange(seen, options, clock.Now(), needs_zone, beside));
  LT_TRY(options.journal->Prepare());
  std::unique_ptr<TableLocks> lock = LT_TRY(TableLocks::Acquire(seen, options, clock));
  std::unique_ptr<Guard> guard(new Guard(seen, std::move(options), clock, std::move(lock)));
  const Table fresh = LT_TRY(guard->ReadAgain());
  if (guard->options_.writers) {
    LT_TRY(guard->Adopt(fresh));
  } else {
    // Another run of ours may have held the lock before us.
    if (FindChange(seen.timeline(), fresh.timeline())) {
      LT_TRY(CheckMayChange(fresh, guard->options_, clock.Now(), needs_zone, beside));
    }
    guard->table_ = fresh;
  }
  return guard;
}

void Guard::Unlock() {
  const Duration rest = times_.chosen_at() + kTimeSkew - clock_.Now();
  if (locked_ && shared() && rest > Duration(0)) clock_.Sleep(rest);
  lock_->Release();
  locked_ = false;
}

Result<Table> Guard::ReadAgain() const {
  TableConfig config = LT_TRY(ReadTableConfig(table_.root()));
  if (config.version != table_.config().version) {
    return Stop(fmt::format("its version has changed from {} to {}", table_.config().version,
                            config.version));
  }
  return table_.With(std::move(config)).Reload();
}

std::unexpected<Error> Guard::Stop(std::string_view why) const {
  return StopFor({ErrorKind::kRefused, fmt::format("{}: stopped, because {}", table_.uri(), why)});
}

std::unexpected<Error> Guard::StopFor(Error error) const {
  const bool refuses = error.kind == ErrorKind::kRefused || error.kind == ErrorKind::kUnsupported;
  if (refuses && changed()) error.kind = ErrorKind::kConflict;
  return std::unexpected(std::move(error));
}

Result<> Guard::Adopt(Table fresh) {
  const Timeline& before = table_.timeline();
  const Timeline& after = fresh.timeline();
  if (shared()) {
    if (const auto why = FindUnknownInstant(after)) return Stop(*why);
    if (const auto why = FindRewind(before, after)) return Stop(*why + "; run the command again");
  } else if (const auto why = FindChange(before, after)) {
    return Stop(*why + ", so another writer is at work; pause it and run the command again");
  }
  table_ = std::move(fresh);
  return {};
}

Result<> Guard::Recheck() {
  LT_TRY(lock_->CheckLease());
  // A job may have changed the indexes or the version while we did not hold the lock.
  const bool unguarded = was_unlocked_ || options_.writers == Writers::kRunning;
  listed_at_ = clock_.Now();
  LT_TRY(Adopt(LT_TRY(unguarded ? ReadAgain() : table_.Reload())));
  was_unlocked_ = false;
  return {};
}

Result<> Guard::CheckPlanHolds(const Table& basis) const {
  const std::optional<std::string> why = FindStalePlan(basis, table_);
  if (why) return Stop(*why + "; run the command again for a new plan");
  return {};
}

Result<> Guard::CheckDeleteLimit(int64_t bytes) const {
  const Result<> allowed =
      lowtide::CheckDeleteLimit(change_.deleted_bytes() + bytes, options_.max_delete_bytes);
  if (!allowed) return Stop(allowed.error().message);
  return {};
}

Result<> Guard::WhileUnlocked(const std::function<Result<>()>& work) {
  if (!shared()) return work();
  Unlock();
  was_unlocked_ = true;
  times_.ForgetMetadata();
  const Result<> done = work();
  const Result<> locked = lock_->Reacquire();
  locked_ = locked.has_value();
  if (done && !locked) return Stop(locked.error().message);
  return done;
}

Result<> Guard::WaitFor(const FindObstacle& find) {
  const TimePoint deadline = clock_.Now() + options_.job_wait;
  while (std::optional<std::string> obstacle = LT_TRY(find(table_))) {
    if (!shared()) return Stop(*obstacle);
    LT_TRY(WhileUnlocked([&]() -> Result<> {
      for (Duration pause(250); obstacle && clock_.Now() < deadline;
           pause = std::min<Duration>(2 * pause, std::chrono::seconds(2))) {
        // The pause doubles, so it is this long only once.
        if (pause == std::chrono::seconds(1)) {
          clock_.SayWhyWaiting(fmt::format("Waiting up to {} to change {}, because {}.",
                                           FormatDuration(options_.job_wait), table_.uri(),
                                           *obstacle));
        }
        clock_.Sleep(pause);
        obstacle = LT_TRY(find(LT_TRY(table_.Reload())));
      }
      return {};
    }));
    LT_TRY(Recheck());
    if (!obstacle) continue;
    return Stop(fmt::format(
        "{} after a wait of {}; give a longer {} or, if the job is gone, a shorter {}", *obstacle,
        FormatDuration(options_.job_wait), Setting::kWait, Setting::kDeadAfter));
  }
  return {};
}

Result<std::optional<std::string>> Guard::FindJobWrite(const Table& table) const {
  const bool all_ours = std::ranges::all_of(
      table.timeline().PendingWrites(),
      [&](const Instant* i) { return scratch_.HeartbeatOf(i->time) != nullptr; });
  if (!yields() || all_ours) return std::nullopt;
  for (const Instant& write : LT_TRY(LiveJobWrites(table, clock_.Now(), options_.ages))) {
    if (scratch_.HeartbeatOf(write.time) != nullptr) continue;
    return fmt::format("its job's {} {} is pending", Name(write.action), write.time);
  }
  return std::nullopt;
}

Result<> Guard::YieldToJob() {
  return WaitFor([this](const Table& table) { return FindJobWrite(table); });
}

Result<std::string> Guard::NewInstantTime(Action action, const Timeline* metadata) {
  LT_TRY(lock_->CheckLease());
  // It may have been listed before the lock was last released, which matters if the job takes that.
  const bool is_current = !shared() || options_.writers == Writers::kRunning;
  if (metadata != nullptr && is_current) times_.SeeMetadata(*metadata);
  std::string time = LT_TRY(times_.Next(table_, action));
  if (const auto why = times_.FindFuture(time)) {
    return Stop(*why + "; pause its jobs until then, and run the command again");
  }
  return time;
}

Result<> Guard::StartHeartbeat(const std::string& time) {
  if (shared() && options_.ages.heartbeat_timeout.value_or(kHeartbeatTimeout) < kHeartbeatTimeout) {
    return Stop(
        "its job would roll back a live write of lowtide's, as "
        "hoodie.client.heartbeat.interval_in_ms "
        "times hoodie.client.heartbeat.tolerable.misses is under 2 minutes; pause the job");
  }
  if (yields() && (*options_.job_lock)->detects_conflicts_early) {
    return Stop(
        "its job would fail on seeing a write of lowtide's, as "
        "hoodie.write.concurrency.early.conflict.detection.enable is true; pause the job");
  }
  LT_TRY(lock_->CheckLease());
  wrote_ = true;
  return scratch_.StartHeartbeat(table_.root(), time, clock_);
}

Result<> Guard::WriteMarkers(const std::string& time, std::span<const Marker> markers) {
  if (markers.empty()) return {};
  wrote_ = true;
  return scratch_.WriteMarkers(leased_root_, time, markers);
}

Result<> Guard::RemoveScratch(const std::string& time) {
  return change_.DeleteOwn(DeleteReason::kMarkers, scratch_.End(time));
}

Result<> Guard::Put(std::vector<Lease*> leases, std::string_view path, std::string_view bytes,
                    const PutCondition& condition) {
  RecentListing listing(table_.uri(), listed_at_, clock_);
  if (options_.writers == Writers::kRunning) leases.push_back(&listing);
  AllLeases all(std::move(leases));
  LT_TRY(all.CheckLease());
  // Once a write has begun this changes nothing in the guard, so its threads may all call it.
  if (!wrote_) wrote_ = true;
  const Location root = UnderLease(table_.root(), all);
  const Result<std::string> put = root.Write(path, bytes, condition);
  // A write that seems to fail may have landed with its answer lost.
  const bool in_doubt = condition.if_absent && !FailedWith(put, ErrorKind::kDenied);
  if (put || (in_doubt && root.Read(path) == bytes)) return {};
  return std::unexpected(put.error());
}

Result<> Guard::WriteInstant(const std::string& time, Action action, State state,
                             const std::string& content) {
  return WriteInstant(table_, time, action, state, content);
}

Result<> Guard::WriteInstant(Table& table, const std::string& time, Action action, State state,
                             const std::string& content) {
  if (const Result<> supported = CheckSupported(table_.config());
      !supported && action != Action::kClean) {
    return Stop(supported.error().message);
  }
  const bool is_metadata = table.uri() != table_.uri();
  if (is_metadata) times_.SeeMetadata(table.timeline());
  InstantFileName name{.time = time, .action = action, .state = state};
  if (state == State::kCompleted) {
    name.action = CompletedAs(action);
    if (table.config().has_completion_times()) {
      name.completion_time = LT_TRY(times_.Next(table_, is_metadata ? Action::kIndexing : action));
    }
  }
  const std::string path = JoinPath(table.config().timeline_folder, FormatInstantFileName(name));
  std::vector<Lease*> leases = {lock_.get()};
  if (Lease* heartbeat = scratch_.HeartbeatOf(time)) leases.push_back(heartbeat);
  LT_TRY(Put(std::move(leases), is_metadata ? JoinPath(kMetadataTableFolder, path) : path, content,
             {.if_absent = true}));

  std::vector<ObjectInfo> files = table.timeline().Files();
  std::erase_if(files, [&](const ObjectInfo& file) { return file.key == path; });
  files.push_back({.key = path, .size = std::ssize(content), .modified = clock_.Now()});
  table = table.With(files);
  table.RememberTimelineFile(path, content);
  return {};
}

Result<> Guard::WriteFile(std::string_view path, std::string_view bytes,
                          const PutCondition& condition) {
  if (!StaysInRoot(path)) return Stop(fmt::format("{} is not a path inside the table", path));
  // Without the lock, only its heartbeat keeps a write from being rolled back.
  std::vector<Lease*> leases = scratch_.Heartbeats();
  if (locked_ || leases.empty() || path.starts_with(".hoodie/")) leases = {lock_.get()};
  return Put(std::move(leases), path, bytes, condition);
}

Result<> Guard::WriteProperties(const Properties& properties) {
  const std::string text = FormatTableConfig(properties);
  TableConfig config = LT_TRY(ParseTableConfig(text));
  config.has_bootstrap_index = table_.config().has_bootstrap_index;
  LT_TRY(WriteFile(kPropertiesPath, text));
  table_ = table_.With(std::move(config));
  return {};
}

Result<> Guard::Delete(DeleteReason reason, std::vector<ObjectInfo> files) {
  return DeleteInStages(reason, Stages{std::move(files)});
}

Result<> Guard::DeleteInStages(DeleteReason reason, const Stages& stages) {
  for (const ObjectInfo& file : stages | std::views::join) {
    if (StaysInRoot(file.key) && file.key != kPropertiesPath && file.key != kLockPath) continue;
    return Stop(fmt::format("{} is not a path that it may delete", file.key));
  }
  size_t adopted = 0;  // The stages that `table_` already lacks.
  const auto recheck = [&](size_t done) -> Result<> {
    table_ = WithoutFiles(table_, std::span(stages).subspan(adopted, done - adopted));
    adopted = done;
    const Table before = table_;
    LT_TRY(Recheck());
    LT_TRY(CheckPlanHolds(before));
    if (const auto why = FindNewOwner(before.timeline(), table_.timeline(), stages)) {
      return Stop(*why);
    }
    return {};
  };
  // No plan shows the markers and index files that go along with it.
  LT_TRY(change_.DeleteInStages(reason, stages, clock_, recheck, /*uncounted=*/".hoodie/"));
  table_ = WithoutFiles(table_, std::span(stages).subspan(adopted));
  return {};
}

Result<> Guard::Delete(Table& table, DeleteReason reason, std::vector<ObjectInfo> files) {
  return DeleteInStages(table, reason, Stages{std::move(files)});
}

Result<> Guard::DeleteInStages(Table& table, DeleteReason reason, const Stages& stages) {
  if (table.uri() != table_.root().Uri(kMetadataTableFolder)) {
    return Stop(table.uri() + " is not its metadata table");
  }
  Stages inside = stages;
  for (auto& stage : inside) {
    for (ObjectInfo& file : stage) file.key = fmt::format("{}/{}", kMetadataTableFolder, file.key);
  }
  LT_TRY(DeleteInStages(reason, inside));
  table = WithoutFiles(table, stages);
  return {};
}

}  // namespace lowtide
