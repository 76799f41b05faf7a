#include "hudi/table/commit/writers.h"

#include <algorithm>
#include <ranges>

#include "base/setting.h"
#include "base/units.h"
#include "hudi/format/file_names.h"
#include "hudi/table/commit/lock_owner.h"
#include "hudi/table/commit/markers.h"
#include "hudi/table/job/marks.h"

namespace lowtide {
namespace {

constexpr size_t kCommitsThatShowThePace = 11;

// A job's compactions and clusterings follow its writes at once, so they do not count.
std::string DescribeJobActivity(const Timeline& timeline, TimePoint now) {
  std::vector<TimePoint> times;  // The newest first.
  for (const Instant* commit : timeline.Commits() | std::views::reverse) {
    const std::optional<TimePoint> time = ParseInstantTime(commit->time);
    if (time && commit->planned_as == commit->action) times.push_back(*time);
    if (times.size() == kCommitsThatShowThePace) break;
  }
  std::vector<Duration> gaps;
  for (size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i - 1] - times[i]);
  std::ranges::sort(gaps);
  std::string text = gaps.empty() ? "A job writes to the table"
                                  : fmt::format("A job commits to the table about every {}",
                                                FormatDuration(gaps[gaps.size() / 2]));
  if (const Instant* last = timeline.LastCommit()) {
    text += fmt::format(", most recently {} ago",
                        FormatDuration(std::max(now - last->completed->modified, Duration(0))));
  }
  if (const auto pending = timeline.PendingWrites(); !pending.empty()) {
    text += fmt::format(", and the {} {} is pending", Name(pending.back()->action),
                        pending.back()->time);
  }
  return text + ".";
}

Result<std::vector<Instant>> JudgeJobWrites(const Table& table, TimePoint now, const Ages& ages) {
  // A marker precedes each data file, so the markers show when a write was last active.
  const std::vector<ObjectInfo> scratch = LT_TRY(ListScratchFiles(table.root()));
  std::vector<Instant> live;
  for (PendingWrite& write : LT_TRY(JudgePendingWrites(table, scratch, now, ages))) {
    if (write.liveness != Liveness::kAlive) continue;
    // A job can run a compaction that we planned. It then sends its own heartbeat, or none.
    if (write.heartbeat && LT_TRY(HasOurHeartbeat(table, write.instant))) continue;
    live.push_back(std::move(write.instant));
  }
  return live;
}

}  // namespace

Result<> CheckWritersFit(const Table& table, const ChangeOptions& options, BesideJob beside) {
  if (options.writers == Writers::kRunning && beside == BesideJob::kUnsafe) {
    return Fail(ErrorKind::kRefused,
                "{0}: {1} running allows only cleaning, as a job with no lock could undo this "
                "change or fail on it; give {1} paused while no job runs, or {1} lock if the job "
                "takes a DynamoDB or storage-based lock",
                table.uri(), Setting::kWriters);
  }
  if (options.writers != Writers::kLock) return {};
  if (!options.job_lock) {
    return Fail(ErrorKind::kRefused,
                "{}: {} lock takes the lock that the job's options name; give them with {}",
                table.uri(), Setting::kWriters, Setting::kHudiConfig);
  }
  const JobLock lock = LT_TRY(At(table.uri(), *options.job_lock));
  if (lock.dynamodb) LT_TRY(DynamoDbKeys(lock, table));
  return {};
}

Result<std::string> AdviseOnWriters(const Table& table, const ChangeOptions& options, TimePoint now,
                                    BesideJob beside) {
  const std::string activity = DescribeJobActivity(table.timeline(), now);
  const std::string paused = fmt::format("If no job runs now, give {} paused.", Setting::kWriters);
  if (options.job_lock && *options.job_lock) {
    return fmt::format("{} Its options name a {} lock, so {} lock fits. {}", activity,
                       (*options.job_lock)->dynamodb ? "DynamoDB" : "storage-based",
                       Setting::kWriters, paused);
  }
  if (!options.job_lock && LT_TRY(IsLockShared(table.root()))) {
    return fmt::format(
        "{} It has held Hudi's storage-based lock, so {} storage-lock fits if every job takes that "
        "and has hoodie.cleaner.policy.failed.writes=LAZY. {}",
        activity, Setting::kWriters, paused);
  }
  const std::string fits =
      beside == BesideJob::kSafe
          ? fmt::format("{} running fits: it cleans while the job writes", Setting::kWriters)
          : std::string("this change needs the job paused");
  if (options.job_lock) {
    return fmt::format("{} Its options name no lock that lowtide can share, so {}. {}", activity,
                       fits, paused);
  }
  return fmt::format(
      "{} The table shows no lock, so {}. {} If the job locks through DynamoDB, which the table "
      "does not show, give {} lock and the job's options with {}.",
      activity, fits, paused, Setting::kWriters, Setting::kHudiConfig);
}

Result<std::vector<Instant>> LiveJobWrites(const Table& table, TimePoint now, const Ages& ages) {
  std::vector<Instant> pending;
  for (const Instant* write : table.timeline().PendingWrites()) pending.push_back(*write);
  if (pending.empty()) return pending;
  Result<std::vector<Instant>> live = JudgeJobWrites(table, now, ages);
  // A file that was listed has gone, so the job is at work.
  return FailedWith(live, ErrorKind::kNotFound) ? std::move(pending) : std::move(live);
}

}  // namespace lowtide
