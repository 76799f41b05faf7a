#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "hudi/table/commit/change_options.h"
#include "hudi/table/commit/instant_times.h"
#include "hudi/table/commit/lock.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/commit/scratch.h"
#include "hudi/table/commit/table_locks.h"
#include "hudi/table/table.h"
#include "lake/change.h"
#include "storage/journal.h"

namespace lowtide {

/// The right to change one table and its metadata table. It holds the table's lock until it is
/// destroyed, makes every write within the lease, and keeps its view of the timeline current. Not
/// thread-safe.
///
/// A write goes: NewInstantTime, StartHeartbeat, WriteInstant (requested, inflight), WriteMarkers,
/// its files (inside WhileUnlocked), Recheck, its conflict check, the metadata table, WriteInstant
/// (completed), RemoveScratch.
///
/// What makes it stop is kRefused while it has changed nothing, and kConflict afterwards.
class Guard {
 public:
  /// Refuses, before any write: a table or an instant that we do not understand, unknown writers or
  /// zone, and a statement about writers that the table contradicts. Then takes the lock and reads
  /// the table again: five requests. Plans made from `seen` must pass CheckPlanHolds.
  static Result<std::unique_ptr<Guard>> Open(const Table& seen, ChangeOptions options, Clock& clock,
                                             NeedsZone needs_zone = NeedsZone::kNo,
                                             BesideJob beside = BesideJob::kUnsafe);
  ~Guard();

  /// As last seen, with our own changes. Each change replaces it, so keep a copy, not a pointer.
  const Table& table() const { return table_; }
  const ChangeOptions& options() const { return options_; }
  Clock& clock() const { return clock_; }
  const std::optional<TimelineZone>& zone() const { return times_.zone(); }
  /// Whether other jobs may be running.
  bool shared() const { return options_.writers && options_.writers != Writers::kPaused; }
  /// Whether they go first, so that none of their writes may fail for one of ours.
  bool yields() const { return options_.writers == Writers::kLock; }
  bool changed() const { return wrote_ || change_.started(); }
  /// The table's folder, for a change that no method here makes. It writes only within the lease.
  const Location& leased_root() const { return leased_root_; }

  /// Checks the lease and lists the timeline. Unless shared(), any change but ours stops the run.
  /// If shared(), table() takes in others' writes, and only an instant that we do not understand, a
  /// restore or a commit that was undone stops it.
  Result<> Recheck();
  /// Stops unless what was safe to delete in `basis` still is: since then no savepoint has
  /// appeared, no commit has been undone and the table's version is the same. No request.
  Result<> CheckPlanHolds(const Table& basis) const;
  /// Refuses if `bytes`, with what this guard has deleted, pass the limit.
  Result<> CheckDeleteLimit(int64_t bytes) const;
  /// The error with which to stop, of the right kind.
  std::unexpected<Error> Stop(std::string_view why) const;
  /// Passes `error` on. A refusal promises that nothing has changed, so later it is a conflict.
  std::unexpected<Error> StopFor(Error error) const;

  /// Runs long `work` that needs no lock and changes no timeline. If shared(), others can commit
  /// meanwhile. Afterwards the lock is held, and the caller must Recheck.
  Result<> WhileUnlocked(const std::function<Result<>()>& work);

  /// Says, as a clause, what is in the way in a table. Null if nothing is.
  using FindObstacle = std::function<Result<std::optional<std::string>>(const Table&)>;
  /// Returns once `find` sees nothing in table(), which must be current. Meanwhile the lock is
  /// released. Stops if that takes longer than ChangeOptions::job_wait.
  Result<> WaitFor(const FindObstacle& find);
  /// If yields(), a write that the job has pending in table(), as a clause.
  Result<std::optional<std::string>> FindJobWrite() const { return FindJobWrite(table_); }
  /// Waits until there is none.
  Result<> YieldToJob();

  /// The time of a new `action`: see InstantTimes. Write its instant before the lock is released.
  /// `metadata` is the timeline of the metadata table as listed under this guard, and spares a
  /// LIST.
  Result<std::string> NewInstantTime(Action action = Action::kUnknown,
                                     const Timeline* metadata = nullptr);
  /// The time of one of the metadata table's own instants.
  Result<std::string> NewInstantTime(const Timeline& metadata) {
    return NewInstantTime(Action::kIndexing, &metadata);
  }
  /// One PUT, and one more every half minute.
  Result<> StartHeartbeat(const std::string& time);
  /// Two PUTs for an instant's first batch, however large, and one for each later batch.
  Result<> WriteMarkers(const std::string& time, std::span<const Marker> markers);
  /// Stops the heartbeat, and deletes it and the markers that this guard wrote: one request.
  Result<> RemoveScratch(const std::string& time);

  /// Writes one state's file, named as the table's version wants: one PUT. `action` is the planned
  /// one, such as kCompaction. A lost answer is settled by reading back. If completing still fails
  /// the outcome is unknown: delete nothing, and leave the instant to the next run.
  Result<> WriteInstant(const std::string& time, Action action, State state,
                        const std::string& content);
  /// The same on the timeline of the metadata table, which is brought up to date.
  Result<> WriteInstant(Table& table, const std::string& time, Action action, State state,
                        const std::string& content);
  /// Writes any other file of the table while the lease holds. Several threads may call it at once.
  Result<> WriteFile(std::string_view path, std::string_view bytes,
                     const PutCondition& condition = {});
  /// Replaces hoodie.properties in one PUT, so that no reader finds it missing.
  Result<> WriteProperties(const Properties& properties);

  using Stages = Change::Stages;

  /// Deletes files through a Change, by their keys relative to the table. It rechecks the timeline
  /// first and as it goes, and a new savepoint stops it too.
  Result<> Delete(DeleteReason reason, std::vector<ObjectInfo> files);
  Result<> DeleteInStages(DeleteReason reason, const Stages& stages);
  /// The same with keys relative to the metadata table, whose timeline is brought up to date.
  Result<> Delete(Table& table, DeleteReason reason, std::vector<ObjectInfo> files);
  Result<> DeleteInStages(Table& table, DeleteReason reason, const Stages& stages);

 private:
  Guard(Table table, ChangeOptions options, Clock& clock, std::unique_ptr<TableLocks> lock);
  Result<std::optional<std::string>> FindJobWrite(const Table& table) const;
  void Unlock();
  Result<Table> ReadAgain() const;
  Result<> Adopt(Table fresh);
  Result<> Put(std::vector<Lease*> leases, std::string_view path, std::string_view bytes,
               const PutCondition& condition);

  Table table_;
  const ChangeOptions options_;
  Clock& clock_;
  const std::unique_ptr<TableLocks> lock_;
  const Location leased_root_;
  Change change_;
  InstantTimes times_;
  Scratch scratch_;
  TimePoint listed_at_;  // When the last listing of the timeline began.
  bool wrote_ = false;
  bool locked_ = true;
  bool was_unlocked_ = false;  // Since the properties were last read.
};

}  // namespace lowtide
