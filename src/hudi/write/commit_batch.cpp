#include "hudi/write/commit_batch.h"

#include <ranges>
#include <set>

#include <arrow/type.h>

#include "base/setting.h"
#include "hudi/services/rollback.h"
#include "hudi/table/commit/fence.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/write/completion.h"
#include "hudi/table/write/conflicts.h"
#include "hudi/write/group_files.h"

namespace lowtide {
namespace {

constexpr int kMaxAttempts = 3;

/// Why the write lost to another, or null.
using Conflict = std::optional<std::string>;

class Committer {
 public:
  Committer(Guard& guard, MetadataTable* metadata, const Batch& batch,
            const std::optional<Retention>& retention, const Progress& progress)
      : guard_(guard),
        metadata_(metadata),
        batch_(batch),
        retention_(retention),
        progress_(progress),
        action_(guard.table().config().type == TableType::kMergeOnRead ? Action::kDeltaCommit
                                                                       : Action::kCommit) {}

  Result<Committed> Commit() {
    // Yielding loses every race, so it tries for as long as it would wait.
    const TimePoint deadline =
        guard_.clock().Now() + (guard_.yields() ? guard_.options().job_wait : Duration(0));
    for (int attempt = 1;; ++attempt) {
      Committed done{.plan = LT_TRY(Plan()), .attempts = attempt};
      Conflict conflict = LT_TRY(FindMissedFiles(done.plan));
      if (!conflict) {
        // Files that change no row are recorded as taken all the same.
        if (done.plan.partitions.empty() && !batch_.job.marks.contains(kFeedMark)) return done;
        done.instant = LT_TRY(guard_.NewInstantTime(action_, TimelineOf(metadata_)));
        const Result<Conflict> tried = Write(done);
        if (!tried) return Abandon(done, tried.error());
        conflict = *tried;
        if (!conflict) return CheckJobSawIt(Tidy(std::move(done)));
        LT_TRY(RollBackWrite(guard_, metadata_, done.instant));
      }
      if (attempt >= kMaxAttempts && (!guard_.yields() || guard_.clock().Now() >= deadline)) {
        return Fail(ErrorKind::kConflict,
                    "{}: nothing was committed, because other writers won {} times; the last time "
                    "{}; run the command again{}",
                    guard_.table().uri(), attempt, *conflict,
                    guard_.yields() ? fmt::format(", or give a longer {}", Setting::kWait) : "");
      }
      // The next plan must find the winner's files.
      if (metadata_ != nullptr) LT_TRY(Synchronize(guard_, *metadata_));
    }
  }

 private:
  /// The batch's schema grew from the table's, which must not have gone another way since.
  Result<> CheckSchemaHolds(const Table& table) const {
    const TableSchema now = LT_TRY(ReadSchemaForWriting(table));
    if (now.empty() || now.arrow->Equals(*SchemaAfter(batch_).arrow) ||
        (!batch_.stored.empty() && now.arrow->Equals(*batch_.stored.arrow))) {
      return {};
    }
    return Fail(ErrorKind::kConflict,
                "{}: nothing was committed, because another writer changed its schema; run the "
                "command again",
                table.uri());
  }

  KeyScope ScopeOfKeys() const {
    const bool global = batch_.job.global || guard_.table().config().HasIndex(kRecordIndex);
    return global ? KeyScope::kTable : KeyScope::kPartition;
  }

  Result<WritePlan> Plan() {
    LT_TRY(guard_.YieldToJob());
    if (guard_.yields() && metadata_ != nullptr) LT_TRY(Synchronize(guard_, *metadata_));
    const Table basis = guard_.table();
    if (batch_.feed) {
      const Result<Conflict> holds = CheckFeedHolds(*batch_.feed, basis, "");
      if (!holds)
        return Fail(holds.error().kind, "{}; nothing was committed", holds.error().message);
    }
    LT_TRY(CheckSchemaHolds(basis));
    std::optional<WritePlan> plan;
    LT_TRY(guard_.WhileUnlocked([&]() -> Result<> {
      plan = LT_TRY(PlanWrite(basis, metadata_, batch_, /*count_rows=*/false));
      return {};
    }));
    if (guard_.shared()) LT_TRY(guard_.Recheck());
    return *std::move(plan);
  }

  /// A file group that a listing missed has its keys doubled or left undeleted, with no overlap for
  /// FindConflict to see.
  Result<Conflict> FindMissedFiles(const WritePlan& plan) const {
    if (metadata_ != nullptr) return std::nullopt;
    return FindCleanedFiles(
        plan.basis, guard_.table(),
        batch_.rows.partitions() | std::views::keys | std::ranges::to<std::set>(), ScopeOfKeys());
  }

  /// The heartbeat comes first, as it alone says whose write an empty requested file is.
  Result<> Begin(const Committed& write, const std::string& operation) {
    const CommitMetadata profile{
        .writes = ProfileOf(write.plan), .extra = PendingMarks(), .operation = operation};
    const std::string inflight =
        LT_TRY(FormatCommitMetadata(profile, guard_.table().config().version));
    LT_TRY(guard_.StartHeartbeat(write.instant));
    LT_TRY(guard_.WriteInstant(write.instant, action_, State::kRequested, ""));
    LT_TRY(guard_.WriteInstant(write.instant, action_, State::kInflight, inflight));
    return guard_.WriteMarkers(write.instant, MarkersOf(write.plan, write.instant));
  }

  Result<Conflict> Write(Committed& write) {
    FinishedWrite finished{.time = write.instant, .action = action_, .retention = retention_};
    finished.commit.operation = batch_.operation == WriteOperation::kDelete ? "DELETE" : "UPSERT";
    if (batch_.job.config.record_key_fields.empty()) finished.commit.operation = "INSERT";
    finished.commit.extra = batch_.job.marks;
    finished.commit.extra["schema"] = LT_TRY(FileSchema::Of(batch_.schema.avro)).stated.json();
    KeyPlaces places;
    KeyPlaces* keys = write.plan.basis.config().HasIndex(kRecordIndex) ? &places : nullptr;
    finished.keys = keys;
    completing_ = false;
    LT_TRY(Begin(write, finished.commit.operation));
    LT_TRY(guard_.WhileUnlocked([&]() -> Result<> {
      finished.files = LT_TRY(WriteGroupFiles(Fenced(guard_, write.plan.basis), write.plan, batch_,
                                              write.instant, keys, progress_));
      return {};
    }));
    LT_TRY(guard_.Recheck());
    LT_TRY(guard_.YieldToJob());
    if (LT_TRY(PendingRollbacks(guard_.table())).contains(write.instant)) {
      return guard_.Stop("another writer has begun to roll this write back");
    }
    if (Conflict conflict =
            LT_TRY(FindConflict(write.plan.basis, guard_.table(), finished.files, ScopeOfKeys())))
      return conflict;
    if (batch_.feed) {
      if (Conflict conflict = LT_TRY(CheckFeedHolds(*batch_.feed, guard_.table(), write.instant)))
        return conflict;
    }
    for (const WrittenFile& file : finished.files) write.writes.push_back(file.stat);
    completing_ = true;
    // Hudi 0.15 begins a write without the lock, and fails it if ours then completes unseen.
    Conflict began;
    finished.last_look = [&]() -> Result<> {
      if (!guard_.yields()) return {};
      LT_TRY(guard_.Recheck());
      began = LT_TRY(guard_.FindJobWrite());
      return began ? guard_.Stop(*began) : Result<>();
    };
    const Result<> completed = CompleteWrite(guard_, metadata_, std::move(finished));
    if (!began) LT_TRY(completed);
    return began;
  }

  /// A job that looks for no conflicts would overwrite our rows without a word.
  Result<Committed> CheckJobSawIt(Committed write) {
    if (!guard_.yields() || (*guard_.options().job_lock)->checks_conflicts) return write;
    const Result<> listed = guard_.Recheck();
    const Result<Conflict> began = listed ? guard_.FindJobWrite() : std::unexpected(listed.error());
    if (began && !*began) return write;
    return Fail(ErrorKind::kConflict,
                "{}: {} was committed, but a write of the job's that began at that moment may undo "
                "its rows; run the command again",
                guard_.table().uri(), write.instant);
  }

  Committed Tidy(Committed write) {
    if (const Result<> tidied = guard_.RemoveScratch(write.instant); !tidied) {
      write.untidy = tidied.error();
    }
    return write;
  }

  /// Once the completed file may have been sent, only the timeline can tell what happened. Even if
  /// it is not there the request may still arrive, so the write's files stay for the next run.
  Result<Committed> Abandon(Committed& write, const Error& error) {
    const bool recorded =
        metadata_ == nullptr || metadata_->table().timeline().IsCommitted(write.instant);
    if (!completing_ || !recorded) {
      std::ignore = RollBackWrite(guard_, metadata_, write.instant);
      return Fail(error.kind, "{}; nothing was committed", error.message);
    }
    const Result<Table> now = guard_.table().Reload();
    // A write from before the timeline's start may have been archived, or else rolled back.
    if (!now || (now->timeline().FindWrite(write.instant) == nullptr &&
                 now->timeline().BeforeStart(write.instant))) {
      return Fail(
          ErrorKind::kIo,
          "{}; whether {} was committed is unknown: see lowtide timeline, or run the command again",
          error.message, write.instant);
    }
    if (!now->timeline().IsCommitted(write.instant)) {
      return Fail(error.kind, "{}; {} was not committed, and the next write clears it up",
                  error.message, write.instant);
    }
    write.untidy = error;
    return std::move(write);
  }

  Guard& guard_;
  MetadataTable* metadata_;
  const Batch& batch_;
  const std::optional<Retention>& retention_;
  const Progress& progress_;
  Action action_;
  bool completing_ = false;
};

}  // namespace

Result<Committed> CommitBatch(Guard& guard, MetadataTable* metadata, const Batch& batch,
                              const std::optional<Retention>& retention, const Progress& progress) {
  return Committer(guard, metadata, batch, retention, progress).Commit();
}

}  // namespace lowtide
