#include "hudi/table/commit/refusals.h"

#include <algorithm>
#include <ranges>

#include "base/setting.h"
#include "base/units.h"
#include "hudi/table/commit/instant_times.h"
#include "hudi/table/commit/writers.h"
#include "hudi/table/job/marks.h"

namespace lowtide {
namespace {

constexpr Duration kRecentActivity = std::chrono::minutes(30);

Result<> CheckPaused(const Table& table, const Ages& ages, TimePoint now) {
  Ages recent = ages;
  recent.dead_after = std::min(kRecentActivity, ages.dead_after);
  for (const PendingWrite& write : LT_TRY(JudgePendingWrites(table, now, recent))) {
    if (write.liveness != Liveness::kAlive) continue;
    const Duration age = std::max(now - write.heartbeat.value_or(write.last_active), Duration(0));
    return Fail(
        ErrorKind::kRefused, "{}: {} paused was given, but the pending {} {} {} {} ago; {}",
        table.uri(), Setting::kWriters, Name(write.instant.action), write.instant.time,
        write.heartbeat ? "sent a heartbeat" : "was active", FormatDuration(age),
        write.heartbeat
            ? "wait until it ends or has sent none for " + FormatDuration(LongestSilence(ages))
            : fmt::format("wait for it or, if its job is gone, give a shorter {}",
                          Setting::kDeadAfter));
  }
  return {};
}

std::string Describe(const Instant& instant) {
  return fmt::format("the {} {}", Name(instant.action), instant.time);
}

const Instant* FindSame(const Timeline& timeline, const Instant& instant) {
  return instant.is_write() ? timeline.FindWrite(instant.time)
                            : timeline.Find(instant.time, instant.action);
}

std::optional<std::string> FindNewSavepoint(const Timeline& before, const Timeline& after) {
  for (const Instant& instant : after.instants()) {
    if (instant.action != Action::kSavepoint) continue;
    const Instant* old = FindSame(before, instant);
    if (!old || old->state != instant.state) return Describe(instant) + " has appeared";
  }
  return std::nullopt;
}

}  // namespace

Result<Prerequisites> MissingFlags(const Table& table, const ChangeOptions& options,
                                   NeedsZone needs_zone, BesideJob beside) {
  Prerequisites flags;
  const bool allowed = options.writers
                           ? options.writers != Writers::kRunning || beside == BesideJob::kSafe
                           : LT_TRY(IsOursAlone(table));
  if (!allowed) flags.push_back(Prerequisite::kWriters);
  if (needs_zone == NeedsZone::kYes && !ResolveZone(table, options.zone)) {
    flags.push_back(Prerequisite::kTimelineZone);
  }
  return flags;
}

Result<> CheckUnderstood(const Table& table) {
  LT_TRY(At(table.uri(), CheckSupported(table.config())));
  return CheckMayClean(table);
}

Result<> CheckMayClean(const Table& table) {
  LT_TRY(At(table.uri(), CheckCleanable(table.config())));
  if (const auto unknown = FindUnknownInstant(table.timeline())) {
    return Fail(ErrorKind::kRefused, "{}: {}", table.uri(), *unknown);
  }
  return {};
}

Table WithoutUnfinishedRestore(const Table& table) {
  const std::vector<const Instant*> pending = table.timeline().Pending();
  const auto restore = std::ranges::find(pending, Action::kRestore, &Instant::action);
  if (restore == pending.end()) return table;
  std::vector<ObjectInfo> files;
  for (const Instant& instant : table.timeline().instants()) {
    const bool undoing =
        instant.is_write() && !instant.is_completed() && instant.time < (*restore)->time;
    if (!undoing && &instant != *restore) files.append_range(instant.Files());
  }
  return table.With(files);
}

Result<> CheckMayChange(const Table& seen, const ChangeOptions& options, TimePoint now,
                        NeedsZone needs_zone, BesideJob beside) {
  const Table table = options.finishes_restore ? WithoutUnfinishedRestore(seen) : seen;
  LT_TRY(CheckMayClean(table));
  if (needs_zone == NeedsZone::kYes) LT_TRY(CheckZone(table, options.zone));
  LT_TRY(CheckWritersFit(table, options, beside));
  std::vector<std::string> causes;
  const Prerequisites missing = LT_TRY(MissingFlags(table, options, needs_zone, beside));
  if (std::ranges::contains(missing, Prerequisite::kTimelineZone)) {
    causes.push_back(fmt::format(
        "the time zone of its commit times is unknown: give its job's with {}, such as UTC",
        Setting::kTimelineZone));
  }
  if (std::ranges::contains(missing, Prerequisite::kWriters)) {
    const std::string advice = LT_TRY(AdviseOnWriters(table, options, now, beside));
    causes.push_back(fmt::format("{} is missing. {}", Setting::kWriters, advice));
  }
  if (!missing.empty()) {
    return Fail(ErrorKind::kRefused, "{}: {}", table.uri(), fmt::join(causes, "; and "));
  }
  if (needs_zone == NeedsZone::kYes) {
    const TimelineZone zone = *ResolveZone(table, options.zone);
    if (const auto ahead = FindAheadOfClock(table.timeline().NewestTime(), zone, now)) {
      return Fail(ErrorKind::kRefused, "{}: {}; check this machine's clock and {}", table.uri(),
                  *ahead, Setting::kTimelineZone);
    }
  }
  if (options.writers == Writers::kPaused) LT_TRY(CheckPaused(table, options.ages, now));
  return {};
}

std::optional<std::string> FindUnknownInstant(const Timeline& timeline) {
  for (const Instant& instant : timeline.instants()) {
    if (instant.action == Action::kUnknown) {
      return fmt::format("{} is a kind of instant that lowtide does not know; use Hudi's services",
                         instant.Files().back().key);
    }
    if (!instant.is_completed() &&
        (instant.action == Action::kRestore || instant.action == Action::kIndexing)) {
      return fmt::format("{} has not completed; finish it with {} first", Describe(instant),
                         instant.action == Action::kRestore ? "lowtide restore" : "Hudi");
    }
  }
  return std::nullopt;
}

std::optional<std::string> FindChange(const Timeline& before, const Timeline& after) {
  for (const Instant& instant : after.instants()) {
    const Instant* old = FindSame(before, instant);
    if (!old) return Describe(instant) + " has appeared";
    if (old->state != instant.state) {
      return fmt::format("{} is now {}", Describe(instant), Name(instant.state));
    }
  }
  for (const Instant& instant : before.instants()) {
    if (!FindSame(after, instant)) return Describe(instant) + " has gone";
  }
  return std::nullopt;
}

std::optional<std::string> FindRewind(const Timeline& before, const Timeline& after) {
  for (const Instant& instant : after.instants()) {
    if (instant.action == Action::kRestore && !FindSame(before, instant)) {
      return Describe(instant) + " has appeared";
    }
  }
  for (const Instant* commit : before.Commits()) {
    const Instant* now = after.FindWrite(commit->time);
    if (now ? !now->is_completed() : !after.BeforeStart(commit->time)) {
      return Describe(*commit) + " has been undone";
    }
  }
  return std::nullopt;
}

std::optional<std::string> FindStalePlan(const Table& basis, const Table& now) {
  if (auto why = FindRewind(basis.timeline(), now.timeline())) return why;
  if (auto why = FindNewSavepoint(basis.timeline(), now.timeline())) return why;
  if (basis.config().version != now.config().version) return "its version has changed";
  if (basis.uri() != now.uri()) return "the plan is for " + basis.uri();
  return std::nullopt;
}

std::optional<std::string> FindNewOwner(const Timeline& before, const Timeline& after,
                                        std::span<const std::vector<ObjectInfo>> doomed) {
  for (const Instant& write : after.instants()) {
    const Instant* old = before.FindWrite(write.time);
    if (!write.is_write() || (old && old->state >= write.state)) continue;
    const auto named = [&](const ObjectInfo& file) { return file.key.contains(write.time); };
    if (std::ranges::any_of(doomed | std::views::join, named)) {
      return fmt::format("the write {} is now {}", write.time, Name(write.state));
    }
  }
  return std::nullopt;
}

}  // namespace lowtide
