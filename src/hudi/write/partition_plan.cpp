#include "hudi/write/partition_plan.h"

#include <algorithm>
#include <ranges>

#include <arrow/api.h>

#include "base/setting.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/write/base_file.h"
#include "hudi/write/incoming_rows.h"

namespace lowtide {
namespace {

using Kind = GroupWrite::Kind;

/// A row takes no more in a file than in memory, plus its meta columns and its share of the filter.
constexpr int64_t kMaxRowOverhead = 64;

/// About what planning a row takes, besides its key and ordering values.
constexpr int64_t kBytesToPlanRow = 48;

int64_t MaxRowBytes(const RowRun& rows) { return BytesIn(rows) / RowsIn(rows) + kMaxRowOverhead; }

/// A range of a partition's keys, without the rest of their rows, and where each goes.
struct KeyRange {
  std::span<const RowChunk> chunks;  ///< With the whole rows: one for each of `rows.batches()`.
  PartitionRows rows;
  std::vector<std::vector<RowRef>> by_group;
  std::vector<RowRef> unplaced;
};

/// Such a group takes log files only.
bool AwaitsCompaction(const GroupWrite& group) {
  return group.base_instant != group.stored.base_instant;
}

/// Cuts each log into as many as it takes for the rows of one to fit in `bytes`.
std::vector<GroupWrite> WithBoundedLogs(std::vector<GroupWrite> groups, int64_t bytes) {
  constexpr int64_t kMetaBytesPerRow = 128;
  std::vector<GroupWrite> files;
  for (GroupWrite& group : groups) {
    if (group.kind != Kind::kAppend) {
      files.push_back(std::move(group));
      continue;
    }
    const RowRun rows = std::exchange(group.by_key, {});
    const int64_t count = RowsIn(rows);
    const int64_t in_each = bytes / (BytesIn(rows) / count + kMetaBytesPerRow) + 1;
    for (int64_t first = 0; first < count; first += in_each) {
      files.emplace_back(group).by_key = SliceOf(rows, first, in_each);
      ++group.log_version;
      group.inserts = group.updates = group.deletes = 0;
    }
  }
  return files;
}

class Planner {
 public:
  explicit Planner(const PlanContext& plan)
      : table_(plan.table),
        batch_(plan.batch),
        store_(plan.store),
        job_(plan.batch.job),
        memory_bytes_(plan.batch.rows.memory_bytes()),
        count_rows_(plan.count_rows),
        clustering_(plan.clustering) {}

  bool NeedsLookUp(const TouchedPartition& partition) const {
    if (partition.routed != nullptr || job_.config.record_key_fields.empty()) return false;
    if (count_rows_) return true;
    if (job_.buckets) {
      // A key's bucket is known, but not whether a log has deleted it.
      return job_.rule.LateRowsLose() &&
             std::ranges::any_of(partition.groups, [](const GroupWrite& group) {
               return group.stored.base && !group.stored.logs.empty();
             });
    }
    if (partition.groups.size() != 1 || batch_.operation == WriteOperation::kDelete) return true;
    const GroupWrite& only = partition.groups[0];
    return only.kind != Kind::kRewrite ||
           Room(partition, only) < RowsIn(*partition.staged) * MaxRowBytes(*partition.staged);
  }

  Result<PartitionWrite> Plan(TouchedPartition partition, const Locator& locator) const {
    LT_TRY(CheckFileIds(partition));
    const RowRun unplaced = LT_TRY(partition.routed != nullptr ? FollowRoutes(partition)
                                                               : PlaceByKey(partition, locator));
    LT_TRY(PlaceBySize(partition, unplaced));
    std::erase_if(partition.groups, [](const GroupWrite& group) { return !group.has_rows(); });
    for (GroupWrite& group : partition.groups) {
      if (MustRewriteToDelete(group)) group.kind = Kind::kRewrite;
      if (!clustering_.contains({partition.path, group.file_id})) continue;
      return Fail(
          ErrorKind::kRefused,
          "{}: a pending clustering is to replace the file group {}, which this batch "
          "changes: let the table's job finish it or, if it is abandoned, run lowtide cluster",
          table_.root().Uri(partition.path), group.file_id);
    }
    return PartitionWrite{partition.path, partition.is_new,
                          WithBoundedLogs(std::move(partition.groups), memory_bytes_ / 2)};
  }

 private:
  /// Hudi 1.0 cannot read a slice whose logs delete a key and then write it again, if deletes are
  /// ordered. Under the DMS payload Hudi 0.15 cannot read one that deletes a key which its base
  /// file lacks, as a bucket's can. While a compaction is pending there is no other way.
  bool MustRewriteToDelete(const GroupWrite& group) const {
    const int version = table_.config().version;
    const bool unreadable = (version == 8 && job_.rule.deletes != Winner::kLater) ||
                            (version < 8 && job_.buckets && job_.rule.payload == Payload::kDms);
    return unreadable && group.kind == Kind::kAppend && !AwaitsCompaction(group) &&
           group.deletes > 0;
  }

  /// A key put in the wrong file group is missed by the job's next write, and so doubled.
  Result<> CheckFileIds(const TouchedPartition& partition) const {
    std::set<int> seen;
    for (const GroupWrite& group : partition.groups) {
      const std::optional<int> bucket = BucketOfFileId(group.file_id);
      const bool fits = job_.buckets
                            ? bucket && *bucket < job_.buckets->count && seen.insert(*bucket).second
                            : !bucket || !group.file_id.starts_with("0000000");
      if (fits) continue;
      return Fail(ErrorKind::kRefused,
                  "{}: the file group {} {}: check hoodie.index.type and "
                  "hoodie.bucket.index.num.buckets in {}",
                  table_.root().Uri(partition.path), group.file_id,
                  job_.buckets ? "is not one of the job's buckets"
                               : "is a bucket, but the job has no bucket index",
                  Setting::kHudiConfig);
    }
    return {};
  }

  /// See Locator::Held for why a log may not do.
  Result<> RewriteIfNeeded(const TouchedPartition& partition, GroupWrite& group, bool would_revive,
                           bool doubled) const {
    if (!would_revive && !doubled) return {};
    group.kind = Kind::kRewrite;
    if (!AwaitsCompaction(group)) return {};
    return Fail(ErrorKind::kRefused,
                "{}: the file group {} must be rewritten, as {}, but its compaction is pending: "
                "finish that first, with the table's job or lowtide compact",
                table_.root().Uri(partition.path), group.file_id,
                doubled ? "it holds a key twice" : "a late row would bring back a deleted one");
  }

  /// Returns the rows to insert.
  Result<RowRun> FollowRoutes(TouchedPartition& partition) const {
    std::map<std::string_view, GroupWrite*> by_id;
    for (GroupWrite& group : partition.groups) by_id[group.file_id] = &group;
    for (const auto& [file_id, route] : partition.routed->groups) {
      GroupWrite* const group = by_id[file_id];
      if (group == nullptr)
        return std::unexpected(SliceOfPlace(table_, {}, {partition.path, file_id}).error());
      LT_TRY(RewriteIfNeeded(partition, *group, route.would_revive, route.doubled));
      group->by_key = route.rows;
      group->all_live = route.all_live;
      group->deletes = route.deletes;
      group->updates = RowsIn(route.rows) - route.deletes;
    }
    return partition.routed->inserts;
  }

  /// Returns the rows that no key ties to a file group.
  Result<RowRun> PlaceByKey(TouchedPartition& partition, const Locator& locator) const {
    const bool looks_up = NeedsLookUp(partition);
    if (!looks_up && !job_.buckets) return *partition.staged;
    RowRun unplaced;
    for (std::span<const RowChunk> rest = *partition.staged; !rest.empty();) {
      KeyRange range = LT_TRY(LoadKeys(rest));
      rest = rest.subspan(range.chunks.size());
      range.by_group.resize(partition.groups.size());
      if (looks_up) LT_TRY(PlaceStored(partition, locator, range));
      if (job_.buckets) PlaceInBuckets(partition, range);
      std::vector<RowShare> shares = {{range.unplaced, &unplaced}};
      for (size_t i = 0; i < range.by_group.size(); ++i) {
        if (job_.buckets) std::ranges::sort(range.by_group[i]);
        shares.push_back({range.by_group[i], &partition.groups[i].by_key});
      }
      LT_TRY(DealRows(range.chunks, std::move(shares), memory_bytes_ / 4, store_));
    }
    return unplaced;
  }

  /// Of as many of the first `chunks` as fit in memory.
  Result<KeyRange> LoadKeys(std::span<const RowChunk> chunks) const {
    const arrow::FieldVector& fields = batch_.schema.columns->fields();
    std::set<int> needed = {static_cast<int>(fields.size()), static_cast<int>(fields.size()) + 1};
    for (const std::string& name : RootColumns(job_.rule.ComparedFields()))
      needed.insert(FindField(fields, name));
    needed.erase(-1);
    const auto columns = std::ranges::to<std::vector>(needed);
    std::vector<BatchPtr> keys;
    int64_t bytes = 0;
    for (const RowChunk& chunk : chunks) {
      keys.push_back(LT_TRY(chunk.Load(columns)));
      bytes += LT_TRY(DecodedBytes(*keys.back())) + kBytesToPlanRow * chunk.rows();
      if (bytes >= memory_bytes_) break;
    }
    KeyRange range{.chunks = chunks.first(keys.size())};
    range.rows = LT_TRY(PartitionRows::Of(std::move(keys), job_.rule));
    range.unplaced = range.rows.Winners();
    return range;
  }

  /// Leaves the rows to insert unplaced.
  Result<> PlaceStored(TouchedPartition& partition, const Locator& locator, KeyRange& range) const {
    const std::vector<RowRef> keys = std::exchange(range.unplaced, {});
    const auto slices = partition.groups | std::views::transform(&GroupWrite::stored) |
                        std::ranges::to<std::vector>();
    const bool merges = !count_rows_ && table_.config().type == TableType::kCopyOnWrite;
    const std::vector<Locator::Held> found =
        LT_TRY(locator.Find(slices, range.rows, keys,
                            merges ? Locator::Certainty::kLikely : Locator::Certainty::kCertain));
    std::vector<bool> placed(keys.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i].keys.empty()) continue;
      GroupWrite& group = partition.groups[i];
      LT_TRY(RewriteIfNeeded(partition, group, found[i].would_revive, found[i].doubled));
      for (const uint32_t position : found[i].keys) {
        placed[position] = true;
        range.by_group[i].push_back(keys[position]);
        ++(range.rows.IsDelete(keys[position]) ? group.deletes : group.updates);
      }
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!placed[i] && !range.rows.IsDelete(keys[i])) range.unplaced.push_back(keys[i]);
    }
    return {};
  }

  void PlaceInBuckets(TouchedPartition& partition, KeyRange& range) const {
    const PartitionRows& rows = range.rows;
    std::vector<GroupWrite>& groups = partition.groups;
    std::map<int, size_t> by_bucket;
    for (size_t i = 0; i < groups.size(); ++i) by_bucket[*BucketOfFileId(groups[i].file_id)] = i;
    for (const RowRef row : std::exchange(range.unplaced, {})) {
      const int bucket = *batch_.keys.BucketOf(rows.Key(row), *job_.buckets);
      const auto known = by_bucket.find(bucket);
      if (rows.IsDelete(row) &&
          (known == by_bucket.end() || groups[known->second].kind == Kind::kCreate))
        continue;
      if (known == by_bucket.end()) {
        by_bucket[bucket] = groups.size();
        groups.push_back({.file_id = NewFileId(bucket)});
        range.by_group.emplace_back();
      }
      GroupWrite& group = groups[by_bucket[bucket]];
      range.by_group[by_bucket[bucket]].push_back(row);
      // As Spark does, a log counts what was not looked up as updates.
      ++(rows.IsDelete(row)                           ? group.deletes
         : count_rows_ || group.kind == Kind::kCreate ? group.inserts
                                                      : group.updates);
    }
  }

  /// The bytes of inserts that `group` can take. Only a base file without logs takes any, as
  /// Hudi's index would not find them in a log.
  int64_t Room(const TouchedPartition& partition, const GroupWrite& group) const {
    const FileSlice& stored = group.stored;
    if (!stored.base || !stored.logs.empty() || AwaitsCompaction(group) ||
        stored.base->size >= job_.small_file_bytes ||
        clustering_.contains({partition.path, group.file_id})) {
      return 0;
    }
    return std::max<int64_t>(job_.max_file_bytes - stored.base->size, 0);
  }

  /// Encodes some of the rows to see.
  Result<double> MeasureRowBytes(const TouchedPartition& partition, const RowRun& inserts) const {
    constexpr int64_t kMostSampleBytes = 64 * kMiB;
    const int64_t most =
        std::min<int64_t>(kRowsAtOnce, kMostSampleBytes / MaxRowBytes(inserts) + 2);
    std::vector<BatchPtr> sample;
    for (const RowChunk& chunk : SliceOf(inserts, 0, most)) sample.push_back(LT_TRY(chunk.Load()));
    const PartitionRows rows = LT_TRY(PartitionRows::Of(std::move(sample), job_.rule));
    const std::vector<RowRef> refs = rows.Winners();
    const FileSchema schema = LT_TRY(FileSchema::Of(batch_.schema.avro));
    const std::string id = NewFileId({});
    const auto size_with = [&](size_t count) -> Result<double> {
      RowStamper stamper(table_.config(), schema.arrow, FormatInstantTime({}), 0, partition.path,
                         id);
      BaseFileWriter file(table_.config(), schema, id);
      LT_TRY(file.Append(LT_TRY(stamper.Stamp(rows, std::span(refs).first(count)))));
      return static_cast<double>(LT_TRY(file.Finish())->size());
    };
    const size_t count = refs.size();
    const double footer = count > 1 ? LT_TRY(size_with(1)) : 0;
    return std::max(1.0, (LT_TRY(size_with(count)) - footer) / static_cast<double>(count));
  }

  Result<> PlaceBySize(TouchedPartition& partition, const RowRun& inserts) const {
    if (inserts.empty()) return {};
    // First those that are written to anyway, then the smallest.
    std::vector<GroupWrite>& groups = partition.groups;
    std::ranges::stable_sort(groups, std::greater(), [&](const GroupWrite& group) {
      const int64_t room = Room(partition, group);
      return std::tuple(room > 0, group.has_rows(), room);
    });
    const int64_t first_room = groups.empty() ? 0 : Room(partition, groups[0]);
    const int64_t total = RowsIn(inserts);
    auto row_bytes = static_cast<double>(MaxRowBytes(inserts));
    if (MaxRowBytes(inserts) * total > (first_room > 0 ? first_room : job_.max_file_bytes))
      row_bytes = LT_TRY(MeasureRowBytes(partition, inserts));
    int64_t placed = 0;
    const auto fill = [&](GroupWrite& group, int64_t room) {
      const int64_t count =
          std::min(total - placed, static_cast<int64_t>(static_cast<double>(room) / row_bytes));
      if (count > 0 && group.kind == Kind::kAppend) group.kind = Kind::kRewrite;
      group.by_size = SliceOf(inserts, placed, count);
      group.inserts += count;
      placed += count;
    };
    for (GroupWrite& group : groups) fill(group, Room(partition, group));
    const int64_t new_room = std::max(job_.max_file_bytes, static_cast<int64_t>(row_bytes) + 1);
    while (placed < total) fill(groups.emplace_back(Kind::kCreate, NewFileId({})), new_room);
    return {};
  }

  const Table& table_;
  const Batch& batch_;
  RowStore& store_;
  const WriteJob& job_;
  int64_t memory_bytes_;
  bool count_rows_;
  const std::set<FileGroupId>& clustering_;
};

}  // namespace

bool NeedsLookUp(const PlanContext& plan, const TouchedPartition& partition) {
  return Planner(plan).NeedsLookUp(partition);
}

Result<PartitionWrite> PlanPartition(const PlanContext& plan, TouchedPartition partition,
                                     const Locator& locator) {
  return Planner(plan).Plan(std::move(partition), locator);
}

}  // namespace lowtide
