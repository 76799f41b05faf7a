#include <algorithm>
#include <map>
#include <ranges>

#include <arrow/api.h>
#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/cluster/cluster.h"
#include "hudi/cluster/refusals.h"
#include "hudi/cluster/rewrite.h"
#include "hudi/cluster/stored_plan.h"
#include "hudi/scan/filter/column_names.h"
#include "hudi/scan/filter/parser.h"
#include "hudi/scan/partition_filter.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/files/accounts.h"
#include "hudi/table/job/known_options.h"
#include "hudi/table/job/liveness.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/read/merge_rule.h"

namespace lowtide {
namespace {

// As the schema spells them.
Result<std::vector<std::string>> SortColumnsOf(const arrow::Schema& schema,
                                               std::span<const std::string> names) {
  std::vector<std::string> columns;
  for (const std::string& name : names) {
    const arrow::Field& field = *schema.field(LT_TRY(FindColumn(schema.fields(), name)));
    if (!IsFlat(*field.type())) {
      return Fail(ErrorKind::kInvalid, "the column {} is a list, map or struct, which has no order",
                  field.name());
    }
    columns.push_back(field.name());
  }
  return columns;
}

Result<Filter> FilterOnPartitions(const Table& table, const arrow::Schema& schema,
                                  std::string_view where) {
  Filter filter = LT_TRY(ParseFilter(where, schema));
  const std::vector<std::string>& fields = table.config().partition_fields;
  for (const ColumnRef& column : ColumnsOf(filter)) {
    if (std::ranges::contains(fields, column.name)) continue;
    return Fail(ErrorKind::kInvalid,
                "it chooses whole partitions, and {} is not a partition column{}", column.name,
                fields.empty() ? "" : fmt::format("; use {}", fmt::join(fields, ", ")));
  }
  return filter;
}

class ClusterPlanner {
 public:
  ClusterPlanner(const Table& table, const ClusterOptions& options, const ChangeOptions& change,
                 TimePoint now)
      : table_(table),
        options_(options),
        ages_(change.ages),
        jobs_may_run_(change.writers && change.writers != Writers::kPaused),
        now_(now),
        plan_{.basis = table, .options = options} {}

  Result<ClusterPlan> Plan() && {
    LT_TRY(CheckUnderstood(table_));
    if (table_.timeline().LastCommit() == nullptr) return std::move(plan_);
    schema_ = LT_TRY(ReadSchemaForWriting(table_));
    const Result<FileSchema> writable = At(table_.uri(), FileSchema::Of(schema_.avro));
    columns_ = writable ? writable->arrow : schema_.arrow;
    const std::vector<std::string> sort_by =
        LT_TRY(At(fmt::format("{}: {}", table_.uri(), Setting::kSortBy),
                  SortColumnsOf(*columns_, options_.sort_by)));
    merges_logs_ = At(table_.uri(), MergeRuleOf(table_.config())).transform([](const auto&) {});
    if (merges_logs_ && options_.job)
      merges_logs_ = CheckOptions(*options_.job, OptionSubject::kMerging);
    metadata_ = LT_TRY(OpenCurrentMetadata(table_));

    LT_TRY(ReadPending());
    LT_TRY(ReadGroups());
    for (const Pending& pending : pending_) LT_TRY(AddPending(pending));
    AddNew(LT_TRY(ChooseGroups(sort_by)), sort_by);
    if (plan_.empty()) return std::move(plan_);

    LT_TRY(writable);
    LT_TRY(CheckKeysCanMove(table_, metadata(), groups_, options_.job));
    const Instant* write = LT_TRY(FindWriteOfRows(table_));
    if (write == nullptr || jobs_may_run_) return std::move(plan_);
    return Fail(ErrorKind::kRefused,
                "{}: the write {} is pending, and may change the same files; wait for it or, if "
                "its job is gone, run lowtide rollback",
                table_.uri(), write->time);
  }

 private:
  struct Pending {
    PendingWrite write;
    StoredClustering stored;
  };

  const MetadataTable* metadata() const { return metadata_ ? &*metadata_ : nullptr; }

  Result<> ReadPending() {
    for (PendingWrite& write : LT_TRY(JudgePendingWrites(table_, now_, ages_))) {
      if (!write.has_plan || write.instant.action == Action::kCompaction) continue;
      StoredClustering stored = LT_TRY(ReadStoredClustering(table_, write.instant));
      pending_.push_back({std::move(write), std::move(stored)});
    }
    return {};
  }

  // Of the partitions that are asked for, and those of the pending plans.
  Result<> ReadGroups() {
    std::vector<std::string> partitions;
    if (metadata_) {
      partitions = LT_TRY(LookUpPartitions(*metadata_));
    } else {
      groups_ = LT_TRY(ReadFileGroups(table_, nullptr));
      for (const FileGroup& group : groups_) partitions.push_back(group.partition);
      partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
    }
    if (!options_.where.empty()) {
      const Filter filter = LT_TRY(At(Spelling(Setting::kWhere),
                                      FilterOnPartitions(table_, *schema_.arrow, options_.where)));
      const PartitionFilter chosen(filter, PartitionScheme(table_.config(), *schema_.arrow),
                                   partitions);
      std::erase_if(partitions, [&](const std::string& path) { return !chosen.MayMatch(path); });
    }
    wanted_.insert_range(partitions);
    if (metadata_) {
      std::set<std::string> all = wanted_;
      for (const Pending& pending : pending_) {
        for (const StoredSlice& slice : pending.stored.groups | std::views::join) {
          all.insert(slice.id.partition);
        }
      }
      groups_ = LT_TRY(ReadFileGroups(table_, metadata(), std::ranges::to<std::vector>(all)));
    }
    for (const FileGroup& group : groups_) {
      if (!group.compaction_at.empty() || group.unsure || !group.unplaced_logs.empty()) continue;
      if (std::optional<FileSlice> slice = SnapshotSlice(group)) {
        free_[{group.partition, group.file_id}] = *std::move(slice);
      }
    }
    return {};
  }

  // The error is a clause. Rows written since the plan would go into a file that is older than
  // they.
  Result<PlannedClustering> AsItWasPlanned(const StoredClustering& stored) const {
    if (!stored.strategy.ends_with("SortAndSizeExecutionStrategy")) {
      return Fail(ErrorKind::kUnsupported, "lowtide does not have its strategy, {}",
                  stored.strategy);
    }
    PlannedClustering clustering;
    clustering.sort_by = LT_TRY(SortColumnsOf(*columns_, stored.sort_by));
    for (const std::vector<StoredSlice>& slices : stored.groups) {
      std::map<std::string, std::vector<InputSlice>> by_partition;
      for (const auto& [id, files] : slices) {
        const auto found = free_.find(id);
        FileSlice slice = found == free_.end() ? FileSlice() : found->second;
        std::set<std::string> now;
        if (slice.base) now.emplace(BaseName(slice.base->path));
        for (const DataFile& log : slice.logs) now.emplace(BaseName(log.path));
        if (now.empty() || now != files) {
          return Fail(ErrorKind::kConflict, "its file group {} has changed since", id.file_id);
        }
        if (!slice.logs.empty()) LT_TRY(merges_logs_);
        by_partition[id.partition].push_back({id.file_id, std::move(slice)});
      }
      for (auto& [partition, inputs] : by_partition) {
        clustering.groups.push_back({partition, std::move(inputs)});
      }
    }
    if (clustering.groups.empty()) return Fail(ErrorKind::kCorrupt, "it names no file");
    return clustering;
  }

  Result<> AddPending(const Pending& pending) {
    const PendingWrite& write = pending.write;
    const std::string& time = write.instant.time;
    const bool ours = LT_TRY(IsOurPendingWrite(table_, write.instant));
    const bool abandoned = ours || write.liveness == Liveness::kDead ||
                           std::max(now_ - write.last_active, Duration(0)) >= ages_.dead_after;
    Result<PlannedClustering> clustering = AsItWasPlanned(pending.stored);
    if (write.liveness == Liveness::kAlive) {
      plan_.left.push_back(fmt::format("The clustering {} is still running.", time));
    } else if (clustering && (abandoned || !jobs_may_run_)) {
      clustering->time = time;
      clustering->ours = ours;
      plan_.clusterings.push_back(*std::move(clustering));
    } else if (abandoned) {
      plan_.remove.push_back({time, clustering.error().message});
      return {};
    } else {
      plan_.left.push_back(fmt::format(
          "The clustering {} is left to its job{}. It counts as abandoned after {}, or as {} says.",
          time, clustering ? "" : ", as " + clustering.error().message,
          FormatDuration(ages_.dead_after), Setting::kDeadAfter));
    }
    for (const StoredSlice& slice : pending.stored.groups | std::views::join) free_.erase(slice.id);
    return {};
  }

  // Rows that readers see by mistake would, in a new file, be committed for good. Only a file that
  // is older than the active timeline can hold such.
  Result<> SpareStrayRows() {
    if (std::ranges::none_of(free_ | std::views::values, [&](const FileSlice& slice) {
          return table_.timeline().BeforeStart(slice.base_instant);
        })) {
      return {};
    }
    const Accounts accounts = LT_TRY(AccountForFiles(LT_TRY(FileView::Load(table_)), groups_));
    size_t spared = 0;
    for (const RevivedGroup& revived : accounts.revived) spared += free_.erase(revived.id);
    for (const auto& [file, doubt, visible] : accounts.orphans) {
      if (!visible || !doubt.empty()) continue;
      spared += free_.erase({std::string(ParentPath(file.path)), file.name.file_id});
    }
    if (spared > 0) {
      plan_.left.push_back(fmt::format(
          "Left alone: {} with rows that were replaced or never committed. See lowtide audit.",
          Counted(static_cast<int64_t>(spared), "file group")));
    }
    return {};
  }

  // The small slices of each partition that has several and, to sort, those that are not sorted.
  std::vector<ClusterGroup> DueGroups(const std::vector<std::string>& sort_by,
                                      int64_t& unmergeable) const {
    const std::string token = TokenOfSortedFiles(sort_by);
    const auto is_in_order = [&](const InputSlice& input) {
      const FileSlice& slice = input.slice;
      return sort_by.empty() ||
             (slice.logs.empty() && slice.base && slice.base->name.write_token == token);
    };
    unmergeable = 0;
    std::vector<ClusterGroup> due;
    for (const auto& [id, slice] : free_) {
      InputSlice input{id.file_id, slice};
      if (!wanted_.contains(id.partition) ||
          (!options_.IsSmall(input.bytes()) && is_in_order(input))) {
        continue;
      }
      if (!slice.logs.empty() && !merges_logs_) {
        ++unmergeable;
        continue;
      }
      if (due.empty() || due.back().partition != id.partition) due.push_back({id.partition});
      due.back().slices.push_back(std::move(input));
    }
    std::erase_if(due, [&](const ClusterGroup& group) {
      return group.slices.size() == 1 && is_in_order(group.slices[0]);
    });
    return due;
  }

  Result<std::vector<ClusterGroup>> ChooseGroups(const std::vector<std::string>& sort_by) {
    int64_t unmergeable = 0;
    std::vector<ClusterGroup> due = DueGroups(sort_by, unmergeable);
    if (!due.empty()) {
      LT_TRY(SpareStrayRows());
      due = DueGroups(sort_by, unmergeable);
    }
    const int64_t compacting = std::ranges::count_if(groups_, [&](const FileGroup& group) {
      return !group.compaction_at.empty() && wanted_.contains(group.partition);
    });
    if (compacting > 0) {
      plan_.left.push_back(
          fmt::format("Left alone: {} in a pending compaction. See lowtide compact.",
                      Counted(compacting, "file group")));
    }
    if (unmergeable > 0) {
      plan_.left.push_back(
          fmt::format("Left alone: {} with log files that lowtide cannot merge ({}).",
                      Counted(unmergeable, "file group"), merges_logs_.error().message));
    }
    return due;
  }

  // The partitions with the smallest files go first. One that is to be sorted goes whole or not at
  // all.
  void AddNew(std::vector<ClusterGroup> due, const std::vector<std::string>& sort_by) {
    std::multimap<int64_t, ClusterGroup> by_file_size;
    for (ClusterGroup& group : due) {
      const int64_t average = group.bytes() / group.files();
      by_file_size.emplace(average, std::move(group));
    }
    PlannedClustering clustering{.sort_by = sort_by};
    int64_t room = options_.max_bytes;
    int64_t over = 0;
    for (ClusterGroup& group : by_file_size | std::views::values) {
      std::vector<InputSlice>& slices = group.slices;
      const int64_t all = std::ssize(slices);
      if (int64_t bytes = group.bytes(); bytes > room) {
        std::ranges::stable_sort(slices, {}, &InputSlice::bytes);
        for (; bytes > room; slices.pop_back()) bytes -= slices.back().bytes();
        if (!sort_by.empty() || slices.size() == 1) slices.clear();
      }
      over += all - std::ssize(slices);
      if (slices.empty()) continue;
      room -= group.bytes();
      // Rows of one age stay together, which lets readers skip files by time.
      std::ranges::stable_sort(slices, {}, [](const InputSlice& input) {
        return std::string_view(input.slice.base_instant);
      });
      clustering.groups.push_back(std::move(group));
    }
    if (over > 0) {
      plan_.left.push_back(fmt::format(
          "{} would take this run past {}. Run it again, or give lowtide cluster a larger {}.",
          Counted(over, "more file group"), FormatBytes(options_.max_bytes), Setting::kMaxBytes));
    }
    std::ranges::sort(clustering.groups, {}, &ClusterGroup::partition);
    if (!clustering.groups.empty()) plan_.clusterings.push_back(std::move(clustering));
  }

  const Table& table_;
  const ClusterOptions& options_;
  const Ages ages_;
  const bool jobs_may_run_;
  const TimePoint now_;
  ClusterPlan plan_;
  TableSchema schema_;
  SchemaPtr columns_;  // Of the files.
  Result<> merges_logs_;
  std::optional<MetadataTable> metadata_;
  std::vector<Pending> pending_;
  std::set<std::string> wanted_;
  std::vector<FileGroup> groups_;
  std::map<FileGroupId, FileSlice> free_;  // The live slices that no other plan has.
};

}  // namespace

int64_t InputSlice::files() const { return (slice.base ? 1 : 0) + std::ssize(slice.logs); }

int64_t InputSlice::bytes() const { return BytesOfSlice(slice); }

int64_t ClusterGroup::files() const {
  return std::ranges::fold_left(slices | std::views::transform(&InputSlice::files), int64_t{0},
                                std::plus());
}

int64_t ClusterGroup::bytes() const {
  return std::ranges::fold_left(slices | std::views::transform(&InputSlice::bytes), int64_t{0},
                                std::plus());
}

Result<ClusterPlan> PlanClustering(const Table& table, const ClusterOptions& options,
                                   const ChangeOptions& change, TimePoint now) {
  return ClusterPlanner(table, options, change, now).Plan();
}

}  // namespace lowtide
