#include <algorithm>
#include <atomic>
#include <ranges>

#include <arrow/type.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/text.h"
#include "hudi/services/beside_job.h"
#include "hudi/services/compact_slices.h"
#include "hudi/services/rollback.h"
#include "hudi/table/commit/fence.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/read/merge_rule.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/spill/pump.h"
#include "hudi/table/timeline/compaction_plan.h"
#include "hudi/table/write/completion.h"
#include "hudi/table/write/conflicts.h"

namespace lowtide {
namespace {

/// Writes the plan of a new compaction and returns its time; empty if none of `wanted` has logs.
Result<std::string> Schedule(Guard& guard, MetadataTable* metadata,
                             std::span<const SliceSizes> wanted) {
  LT_TRY(guard.YieldToJob());
  if (guard.yields() && metadata != nullptr) LT_TRY(Synchronize(guard, *metadata));
  const Table table = guard.table();
  if (const std::string obstacle = ObstacleToPlanning(table); !obstacle.empty())
    return guard.Stop(obstacle);
  std::set<FileGroupId> ids;
  std::set<std::string> partitions;
  for (const SliceSizes& slice : wanted) {
    ids.insert({slice.partition, slice.file_id});
    partitions.insert(slice.partition);
  }
  for (const FileGroupId& id : LT_TRY(GroupsBeingClustered(table))) ids.erase(id);
  std::vector<SliceToCompact> slices;
  for (const FileGroup& group :
       LT_TRY(ReadFileGroups(table, metadata, std::ranges::to<std::vector>(partitions)))) {
    const FileGroupId id{group.partition, group.file_id};
    if (ids.contains(id) && group.compaction_at.empty() && SnapshotSlice(group) &&
        !group.slices.back().logs.empty()) {
      slices.push_back({id, group.slices.back()});
    }
  }
  if (slices.empty()) return "";
  const std::string content =
      LT_TRY(FormatCompactionPlan(slices, table.config().version, PendingMarks()));
  std::string time = LT_TRY(guard.NewInstantTime(Action::kCompaction, TimelineOf(metadata)));
  LT_TRY(guard.WriteInstant(time, Action::kCompaction, State::kRequested, content));
  return time;
}

/// Hudi 0.15 lists the timeline before it waits for the lock. A write that began as our plan was
/// stored may not know of it, and would put its logs into the slices that the plan ends. Or it may,
/// and would fail if the plan were gone. An empty plan suits both. Returns whether it emptied it.
Result<bool> EmptyPlanIfWriteBegan(Guard& guard, const std::string& time) {
  if (!guard.shared() || !guard.table().config().logs_name_their_slice()) return false;
  LT_TRY(guard.Recheck());
  const Table table = guard.table();
  const Instant* plan = table.timeline().FindWrite(time);
  if (plan == nullptr || plan->state != State::kRequested || ObstacleToPlanning(table).empty()) {
    return false;
  }
  const std::string empty =
      LT_TRY(FormatCompactionPlan({}, table.config().version, PendingMarks()));
  LT_TRY(guard.WriteFile(plan->requested->key, empty));
  LT_TRY(guard.Recheck());
  return true;
}

std::string NewPath(const FileGroup& group, const std::string& time) {
  return JoinPath(group.partition, BaseFileName(group.file_id, WriteTokenOf(time), time));
}

Result<WrittenFile> MergeSlice(const Table& table, const TableSchema& schema,
                               const FileSchema& columns, const FileGroup& group,
                               const std::string& time) {
  const FileSlice& slice = group.slices[0];
  WriteStat stat{.partition = group.partition,
                 .file_id = group.file_id,
                 .path = NewPath(group, time),
                 .prev_commit = slice.base_instant};
  if (slice.base) stat.base_file = BaseName(slice.base->path);
  BaseFileWriter file(table.config(), columns, std::string(BaseName(stat.path)),
                      2 * BytesOfSlice(slice));
  MergeCounts counts;
  auto rows = LT_TRY(ReadSlice(table, schema, slice,
                               {.columns = file.columns(),
                                .on_base = std::bind_front(&BaseFileWriter::TakesRowsOf, &file),
                                .counts = &counts}));
  LT_TRY(Pump(*rows, std::bind_front(&BaseFileWriter::Append, &file)));
  if (counts.inserts == 0 && counts.deletes == 0) file.KeepsKeys();
  rows.reset();
  stat.inserts = counts.inserts;
  stat.updates = counts.updates;
  stat.deletes = counts.deletes;
  stat.compacted = {std::ssize(slice.logs), Summarize(group, slice).log_bytes, counts.blocks,
                    counts.records, counts.keys};
  return StoreBaseFile(table, file, std::move(stat));
}

Result<std::vector<WrittenFile>> MergeSlices(Guard& guard, const Table& table,
                                             const std::vector<FileGroup>& groups,
                                             const std::string& time, const Progress& progress) {
  const TableSchema schema = LT_TRY(ReadSchemaForWriting(table, time));
  const FileSchema columns = LT_TRY(FileSchema::Of(schema.avro));
  const Table fenced = Fenced(guard, table);
  MemoryBudget memory(kFileMemoryBytes);
  std::atomic<int64_t> done = 0;
  return ParallelMap(groups, kFileThreads, [&](const FileGroup& group) {
    const MemoryBudget::Claim claim(memory, MemoryToRewrite(group.slices[0]));
    progress(fmt::format("Compacting {} of {}", ++done, Counted(std::ssize(groups), "slice")));
    return MergeSlice(fenced, schema, columns, group, time);
  });
}

/// A job that finds a compaction inflight rolls it back and runs it again under the same time, so
/// after any new rollback the run may no longer be ours.
Result<> CheckStillOurs(Guard& guard, const Table& at_start, const std::string& time) {
  LT_TRY(guard.Recheck());
  for (const Instant& instant : guard.table().timeline().instants()) {
    if (instant.action != Action::kRollback ||
        at_start.timeline().Find(instant.time, Action::kRollback) != nullptr)
      continue;
    return guard.Stop(fmt::format("another writer's rollback {} may have undone the compaction {}",
                                  instant.time, time));
  }
  return {};
}

Result<> StartAndMerge(Guard& guard, const std::vector<FileGroup>& groups, const Progress& progress,
                       FinishedWrite& write) {
  const Table table = guard.table();
  std::vector<Marker> markers;
  markers.reserve(groups.size());
  for (const FileGroup& group : groups) {
    markers.push_back({NewPath(group, write.time),
                       group.slices[0].base ? MarkerType::kMerge : MarkerType::kCreate});
  }
  LT_TRY(guard.StartHeartbeat(write.time));
  LT_TRY(guard.WriteInstant(write.time, Action::kCompaction, State::kInflight, ""));
  LT_TRY(guard.WriteMarkers(write.time, markers));
  const auto merge = [&]() -> Result<> {
    write.files = LT_TRY(MergeSlices(guard, table, groups, write.time, progress));
    return {};
  };
  // A job that compacts by itself takes up any compaction that it finds running, or fails on it.
  return guard.yields() ? merge() : guard.WhileUnlocked(merge);
}

/// Runs a compaction that is requested, up to its completed instant.
Result<> Run(Guard& guard, MetadataTable* metadata, const std::string& time,
             const std::vector<FileGroup>& groups, const Progress& progress,
             CompactResult& result) {
  const Table at_start = guard.table();
  FinishedWrite write{.time = time,
                      .action = Action::kCompaction,
                      .commit = {.operation = "COMPACT", .compacted = true}};
  const Result<> merged = StartAndMerge(guard, groups, progress, write);
  const Result<> ours = CheckStillOurs(guard, at_start, time);
  const Instant* pending = guard.table().timeline().FindWrite(time);
  if (!merged && ours && pending != nullptr && pending->state == State::kInflight) {
    // If this fails too, the next run finds the compaction dead and rolls it back.
    std::ignore = RollBackWrite(guard, metadata, time);
  }
  LT_TRY(merged);
  LT_TRY(ours);
  write.commit.extra["schema"] =
      LT_TRY(FileSchema::Of(LT_TRY(ReadTableSchema(guard.table())).avro)).stated.json();
  result.files_written += std::ssize(write.files);
  for (const WrittenFile& file : write.files) result.bytes_written += file.stat.file_size;
  // No rollback from here on: a completed file whose answer was lost may yet arrive.
  LT_TRY(CompleteWrite(guard, metadata, std::move(write)));
  result.instants.push_back(time);
  return guard.RemoveScratch(time);
}

/// Under some payloads a log record meets an earlier one otherwise than a base row, so running a
/// pending plan can change the rows. Merging the logs that followed it with what it read, and not
/// with what it wrote, puts them back.
class SlicesJustMerged {
 public:
  void Rebase(std::vector<FileGroup>& groups, const std::string& time) {
    for (FileGroup& group : groups) {
      FileSlice& slice = group.slices[0];
      auto& [compaction, read] = slices_[{group.partition, group.file_id}];
      if (compaction == slice.base_instant) {
        slice.base = read.base;
        slice.logs.insert_range(slice.logs.begin(), read.logs);
      }
      compaction = time;
      read = slice;
    }
  }

 private:
  std::map<FileGroupId, std::pair<std::string, FileSlice>> slices_;
};

}  // namespace

Result<CompactResult> ApplyCompaction(Guard& guard, MetadataTable* metadata,
                                      const CompactPlan& plan, const Progress& progress) {
  CompactResult result;
  SlicesJustMerged just_merged;
  for (const PlannedCompaction& compaction : plan.compactions) {
    const std::string time = compaction.time.empty()
                                 ? LT_TRY(Schedule(guard, metadata, compaction.slices))
                                 : compaction.time;
    if (time.empty()) continue;
    if (compaction.time.empty() && LT_TRY(EmptyPlanIfWriteBegan(guard, time))) {
      LT_TRY(Run(guard, metadata, time, {}, progress, result));
      return guard.Stop("another write began as the compaction was planned; run the command again");
    }
    if (!LT_TRY(MakeRunnable(guard, metadata, time))) continue;
    const Table table = guard.table();
    std::vector<FileGroup> groups =
        LT_TRY(SlicesOfPlan(table, metadata, *table.timeline().FindWrite(time)));
    if (LT_TRY(MergeRuleOf(table.config())).DependsOnCompaction()) just_merged.Rebase(groups, time);
    LT_TRY(Run(guard, metadata, time, groups, progress, result));
  }
  return result;
}

Result<CompactResult> ApplyCompaction(const Table& table, const CompactPlan& plan,
                                      const ChangeOptions& options, Clock& clock,
                                      const Progress& progress) {
  if (plan.empty()) {
    LT_TRY(CheckMayChange(table, options, clock.Now()));
    return {};
  }
  if (options.writers == Writers::kRunning) {
    return std::unexpected(WhyLeftToJob(StepKind::kCompact, table, {})->AsRefusal(table));
  }
  const std::unique_ptr<Guard> guard = LT_TRY(Guard::Open(table, options, clock));
  std::optional<MetadataTable> metadata = LT_TRY(OpenCurrentMetadata(guard->table()));
  return ApplyCompaction(*guard, metadata ? &*metadata : nullptr, plan, progress);
}

}  // namespace lowtide
