#include "hudi/write/group_file.h"

#include <ranges>

#include <arrow/api.h>

#include "base/text.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/spill/pump.h"
#include "hudi/table/write/avro_encoding.h"
#include "hudi/write/incoming_rows.h"
#include "hudi/write/locate.h"

namespace lowtide {
namespace {

using Kind = GroupWrite::Kind;

/// Writes the file of one group.
class GroupWriter {
 public:
  GroupWriter(const WriteContext& write, const std::string& partition, const GroupWrite& group,
              size_t task)
      : write_(write),
        config_(write.table.config()),
        group_(group),
        task_(task),
        stat_(StatOf(partition, group)) {
    stat_.path = PathOf(config_, partition, group, write.instant);
    const std::optional<DataFile>& base = group.stored.base;
    if (base && base->name.instant == group.base_instant) stat_.base_file = BaseName(base->path);
  }

  Result<WrittenFile> Write() {
    incoming_ = LT_TRY(SortedRows::Merge({group_.by_key, group_.by_size}, kStagedKey));
    return group_.kind == Kind::kAppend ? WriteLog() : WriteBase();
  }

 private:
  void StampWith(const SchemaPtr& columns) {
    stamper_.emplace(config_, columns, write_.instant, task_, stat_.partition, group_.file_id);
  }

  /// Takes the incoming rows of the next range of keys.
  Result<> LoadRows(int64_t bytes) {
    constexpr int64_t kBytesToMatchRow = 32;
    rows_ = {};
    rows_ = LT_TRY(
        PartitionRows::Of(LT_TRY(incoming_->NextPart(bytes, kBytesToMatchRow)), write_.rule));
    refs_ = rows_.Winners();
    return {};
  }

  /// Calls `visit` for each stored row that has an incoming one: with its row, the position of the
  /// incoming one in `refs_`, and whether that replaces it.
  Result<> ForEachMatch(const arrow::RecordBatch& stored,
                        const std::function<void(uint32_t, size_t, bool)>& visit) const {
    const auto keys = LT_TRY(StoredKeys(config_, stored));
    const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(write_.rule, stored));
    KeyFinder finder(rows_, refs_);
    for (uint32_t row = 0; row < stored.num_rows(); ++row) {
      const std::optional<size_t> position = finder.Find(keys->GetView(row));
      if (!position) continue;
      const RowRef ref = refs_[*position];
      visit(
          row, *position,
          write_.rule.IncomingReplaces(ordering.At(row), rows_.Ordering(ref), rows_.IsDelete(ref)));
    }
    return {};
  }

  /// The same over the group's stored slice, of which it reads only keys and ordering values.
  Result<> ForEachStoredMatch(const std::function<void(uint32_t, size_t, bool)>& visit) const {
    const SchemaPtr columns =
        LT_TRY(MergeColumns(config_, write_.rule, *write_.table_schema.arrow));
    const auto stored =
        LT_TRY(ReadSlice(write_.table, write_.table_schema, group_.stored, {.columns = columns}));
    while (const BatchPtr batch = LT_TRY(stored->Next())) LT_TRY(ForEachMatch(*batch, visit));
    return {};
  }

  /// A replaced row keeps its place, so that files stay in order of keys.
  Result<BatchPtr> Merge(const BatchPtr& stored, std::vector<bool>& matched) {
    std::vector<RowRef> merged;
    merged.reserve(stored->num_rows());
    std::vector<RowRef> met;  // The stored rows that `incoming` meet.
    std::vector<RowRef> incoming;
    uint32_t next = 0;
    const Contest& contest = write_.rule.with_stored;
    LT_TRY(ForEachMatch(*stored, [&](uint32_t row, size_t position, bool replaces) {
      matched[position] = true;
      const RowRef ref = refs_[position];
      if (!replaces && (rows_.IsDelete(ref) || !contest.late_rows_fill)) return;
      while (next < row) merged.push_back({0, next++});
      ++next;
      if (rows_.IsDelete(ref)) {
        ++stat_.deletes;
        removed_.push_back(ref);
      } else {
        merged.push_back({1, static_cast<uint32_t>(incoming.size())});
        met.push_back({0, row});
        incoming.push_back(ref);
      }
    }));
    while (next < stored->num_rows()) merged.push_back({0, next++});
    if (incoming.empty()) return Gather(std::vector{stored}, merged);
    const MergedRows updated = LT_TRY(Update(stored, met, incoming));
    stat_.updates += std::ranges::count(updated.changed, true);
    for (RowRef& ref : merged) {
      if (ref.batch == 1 && !updated.changed[ref.row]) ref = met[ref.row];
    }
    return Gather(std::vector{stored, updated.rows}, merged);
  }

  /// What `incoming` make of the rows `met` of `stored`, with the file's columns.
  Result<MergedRows> Update(const BatchPtr& stored, std::span<const RowRef> met,
                            std::span<const RowRef> incoming) {
    BatchPtr rows = LT_TRY(stamper_->Stamp(rows_, incoming));
    if (write_.rule.with_stored.gaps == Gaps::kNone) {
      return MergedRows{std::move(rows), std::vector<bool>(incoming.size(), true)};
    }
    const BatchPtr earlier = LT_TRY(Gather({&stored, 1}, met));
    return MergeWithStored(write_.rule, *earlier, *rows);
  }

  Result<> NoteKeys(std::span<const RowRef> inserts) {
    const std::vector<RowRef> removed = std::exchange(removed_, {});
    if (write_.keys == nullptr) return {};
    const FileGroupId id{stat_.partition, group_.file_id};
    for (const RowRef ref : inserts) LT_TRY(write_.keys->Add(id, rows_.Key(ref)));
    for (const RowRef ref : removed) LT_TRY(write_.keys->Remove(rows_.Key(ref)));
    return {};
  }

  /// A log can also insert a key, or delete one that is not there.
  Result<> NoteLoggedKeys(const std::vector<bool>& late) {
    if (write_.keys == nullptr) return {};
    std::vector<bool> live(refs_.size(), group_.all_live);
    if (!group_.all_live) {
      LT_TRY(ForEachStoredMatch(
          [&](uint32_t /*row*/, size_t position, bool /*replaces*/) { live[position] = true; }));
    }
    std::vector<RowRef> inserts;
    for (size_t i = 0; i < live.size(); ++i) {
      if (late[i] || live[i] != rows_.IsDelete(refs_[i])) continue;
      (live[i] ? removed_ : inserts).push_back(refs_[i]);
    }
    return NoteKeys(inserts);
  }

  /// Appends what the loaded rows make of those that `next_stored` gives, and then the others.
  Result<> WriteRange(const std::function<Result<BatchPtr>()>& next_stored, BaseFileWriter& file) {
    std::vector<bool> matched(refs_.size());
    const auto next_merged = [&]() -> Result<BatchPtr> {
      const BatchPtr stored = LT_TRY(next_stored());
      return stored ? Merge(stored, matched) : nullptr;
    };
    LT_TRY(Pump(next_merged, std::bind_front(&BaseFileWriter::Append, &file)));
    std::vector<RowRef> inserts;
    for (size_t i = 0; i < matched.size(); ++i) {
      if (!matched[i] && !rows_.IsDelete(refs_[i])) inserts.push_back(refs_[i]);
    }
    stat_.inserts += std::ssize(inserts);
    LT_TRY(NoteKeys(inserts));
    for (const auto some : std::span<const RowRef>(inserts) | std::views::chunk(kRowsAtOnce)) {
      LT_TRY(file.Append(LT_TRY(stamper_->Stamp(rows_, some))));
    }
    return {};
  }

  Result<> WriteNewRows(BaseFileWriter& file) {
    while (!incoming_->at_end()) {
      LT_TRY(LoadRows(write_.memory_bytes / 8));
      LT_TRY(WriteRange([] { return BatchPtr(); }, file));
    }
    return {};
  }

  /// If the incoming rows do not fit in memory, the stored ones are sorted by key to meet them.
  Result<> Rewrite(BaseFileWriter& file) {
    MergeCounts counts;
    auto stored = LT_TRY(ReadSlice(write_.table, write_.table_schema, group_.stored,
                                   {.columns = file.columns(),
                                    .on_base = std::bind_front(&BaseFileWriter::TakesRowsOf, &file),
                                    .counts = &counts}));
    LT_TRY(LoadRows(write_.memory_bytes));
    if (!incoming_->at_end()) {
      auto sorted = LT_TRY(SortRows(*stored, std::bind_front(StoredKeys, std::cref(config_))));
      stored.reset();
      while (!incoming_->at_end()) {
        LT_TRY(WriteRange([&] { return sorted->NextUpTo(incoming_->last_key()); }, file));
        LT_TRY(LoadRows(write_.memory_bytes));
      }
      stored = std::move(sorted);
    }
    LT_TRY(WriteRange([&] { return stored->Next(); }, file));
    if (stat_.inserts + stat_.deletes + counts.inserts + counts.deletes == 0) file.KeepsKeys();
    return {};
  }

  Result<WrittenFile> WriteBase() {
    BaseFileWriter file(config_, write_.file_schema, std::string(BaseName(stat_.path)),
                        2 * BytesOfSlice(group_.stored) + IncomingBytes(group_));
    StampWith(file.columns());
    LT_TRY(group_.kind == Kind::kRewrite ? Rewrite(file) : WriteNewRows(file));
    rows_ = {};
    return StoreBaseFile(write_.table, file, std::move(stat_));
  }

  /// Which of the group's rows lose to the stored row, where Hudi's readers might not see that:
  /// deletes, and any row whose ordering value they cannot find in a log. Those are not logged.
  Result<std::vector<bool>> FindLateRows() const {
    std::vector<bool> late(refs_.size());
    const MergeRule& rule = write_.rule;
    const auto is_settled_here = [&](RowRef ref) {
      const bool may_lose = rows_.IsDelete(ref) ? rule.deletes != Winner::kLater
                                                : rule.HiddenInLogs() && rule.LateRowsLose();
      return may_lose && !rows_.Ordering(ref).empty();
    };
    if (std::ranges::none_of(refs_, is_settled_here)) return late;
    LT_TRY(ForEachStoredMatch([&](uint32_t /*row*/, size_t position, bool replaces) {
      late[position] = !replaces && is_settled_here(refs_[position]);
    }));
    return late;
  }

  Result<DeleteRecord> DeleteOf(RowRef ref) const {
    DeleteRecord record{std::string(rows_.Key(ref)), stat_.partition};
    const size_t parts = rows_.Ordering(ref).fields.size();
    if (parts == 0 || (parts > 1 && config_.version < 9)) return record;
    // In version 6 it could still lose to a log record, after the record index had let the key go.
    if (write_.keys != nullptr && config_.version < 8) return record;
    AvroValue::Items wrappers;
    for (const std::string& field : write_.rule.ordering_fields) {
      const ArrayPtr column = LT_TRY(ColumnByPath(*rows_.batches()[ref.batch], field));
      wrappers.push_back(WrapOrderingValue(*column, ref.row));
      const bool is_text = column->type_id() == arrow::Type::STRING;
      if (wrappers.back().IsNull() || (is_text && config_.version < 9)) return record;
    }
    record.ordering =
        parts == 1 ? std::move(wrappers.front())
                   : AvroValue::Record({{"wrappedValues", std::move(wrappers)}}, "ArrayWrapper");
    return record;
  }

  /// Readers of version 6 fill an unavailable value from the base file alone, and so would undo
  /// what a log has set. So such rows are filled here, and marked in `done`.
  Result<std::vector<BatchPtr>> FillPastLogs(std::vector<bool>& done) {
    std::vector<BatchPtr> blocks;
    const auto has_gaps = [&](RowRef ref) { return !rows_.IsDelete(ref) && rows_.HasGaps(ref); };
    if (write_.rule.in_logs.gaps != Gaps::kNone || group_.stored.logs.empty() ||
        std::ranges::none_of(refs_, has_gaps)) {
      return blocks;
    }
    const auto stored = LT_TRY(ReadSlice(write_.table, write_.table_schema, group_.stored,
                                         {.columns = write_.file_schema.arrow}));
    while (const BatchPtr batch = LT_TRY(stored->Next())) {
      std::vector<RowRef> met;
      std::vector<RowRef> incoming;
      LT_TRY(ForEachMatch(*batch, [&](uint32_t row, size_t position, bool replaces) {
        if (!replaces || done[position] || !has_gaps(refs_[position])) return;
        done[position] = true;
        met.push_back({0, row});
        incoming.push_back(refs_[position]);
      }));
      if (!met.empty()) blocks.push_back(LT_TRY(Update(batch, met, incoming)).rows);
    }
    return blocks;
  }

  Result<WrittenFile> WriteLog() {
    StampWith(write_.file_schema.arrow);
    LT_TRY(LoadRows(INT64_MAX / 2));  // The plan gives a log no more than fit.
    std::vector<bool> done = LT_TRY(FindLateRows());
    LT_TRY(NoteLoggedKeys(done));
    std::vector<BatchPtr> blocks = LT_TRY(FillPastLogs(done));
    std::vector<RowRef> upserts;
    std::vector<DeleteRecord> deletes;
    for (size_t i = 0; i < refs_.size(); ++i) {
      if (done[i]) continue;
      if (!rows_.IsDelete(refs_[i])) {
        upserts.push_back(refs_[i]);
      } else {
        deletes.push_back(LT_TRY(DeleteOf(refs_[i])));
      }
    }
    for (const auto some : std::span<const RowRef>(upserts) | std::views::chunk(kRowsAtOnce)) {
      blocks.push_back(LT_TRY(stamper_->Stamp(rows_, some)));
    }
    stat_.log_version = group_.log_version;
    for (const BatchPtr& block : blocks) stat_.updates += block->num_rows();
    stat_.deletes = std::ssize(deletes);
    return StoreLogFile(write_.table, write_.file_schema, write_.instant, blocks, deletes,
                        std::move(stat_));
  }

  const WriteContext& write_;
  const TableConfig& config_;
  const GroupWrite& group_;
  size_t task_;
  WriteStat stat_;
  std::optional<RowStamper> stamper_;
  std::unique_ptr<SortedRows> incoming_;
  PartitionRows rows_;           // Those of one range of keys.
  std::vector<RowRef> refs_;     // The same, in order.
  std::vector<RowRef> removed_;  // The deletes that took a row away.
};

}  // namespace

std::string PathOf(const TableConfig& config, const std::string& partition, const GroupWrite& group,
                   const std::string& instant) {
  const std::string token = WriteTokenOf(instant);
  if (group.kind != Kind::kAppend)
    return JoinPath(partition, BaseFileName(group.file_id, token, instant));
  return JoinPath(
      partition,
      LogFileName(group.file_id, config.logs_name_their_slice() ? group.base_instant : instant,
                  group.log_version, token));
}

WriteStat StatOf(const std::string& partition, const GroupWrite& group) {
  return {.partition = partition,
          .file_id = group.file_id,
          .prev_commit = group.kind == Kind::kCreate ? "null" : group.base_instant};
}

int64_t IncomingBytes(const GroupWrite& group) {
  return BytesIn(group.by_key) + BytesIn(group.by_size);
}

Result<WrittenFile> WriteGroupFile(const WriteContext& write, const std::string& partition,
                                   const GroupWrite& group, size_t task) {
  return GroupWriter(write, partition, group, task).Write();
}

}  // namespace lowtide
