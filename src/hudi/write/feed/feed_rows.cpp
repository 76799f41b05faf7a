#include "hudi/write/feed/feed_rows.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <ranges>

#include <arrow/api.h>

#include "base/parallel.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/write/locate_global.h"

namespace lowtide {
namespace {

constexpr std::string_view kLeftOut = kUnavailableValue;

/// As itself, and as Debezium spells it for bytes in base64, for an hstore in JSON, and in a list
/// of UUIDs.
constexpr std::array<std::string_view, 4> kLeftOutSpellings = {
    kLeftOut, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})",
    "b68a35a7-17ad-35b3-af2a-ae46edb4545a"};

/// In a list it is the one element, or the list is its bytes.
bool IsLeftOut(const arrow::Array& column, int64_t row) {
  const arrow::Type::type id = column.type_id();
  if (id == arrow::Type::STRING || id == arrow::Type::BINARY) {
    const auto& values = static_cast<const arrow::BinaryArray&>(column);
    return values.IsValid(row) && std::ranges::contains(kLeftOutSpellings, values.GetView(row));
  }
  if (id == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapArray&>(column);
    return map.value_length(row) == 1 && IsLeftOut(*map.keys(), map.value_offset(row));
  }
  if (id != arrow::Type::LIST) return false;
  const auto& list = static_cast<const arrow::ListArray&>(column);
  int64_t next = list.value_offset(row);
  if (list.value_length(row) == 1) return IsLeftOut(*list.values(), next);
  return list.value_length(row) == std::ssize(kLeftOut) &&
         std::ranges::all_of(kLeftOut, [&](unsigned char c) {
           return ValueAt(*list.values(), next++) == ColumnValue(Int128{c});
         });
}

/// A copy, which does not keep the other rows alive.
Result<BatchPtr> OneRow(const arrow::RecordBatch& rows, int64_t row) {
  arrow::ArrayVector columns;
  for (const ArrayPtr& column : rows.columns())
    columns.push_back(LT_ARROW(arrow::Concatenate({column->Slice(row, 1)})));
  return arrow::RecordBatch::Make(rows.schema(), 1, std::move(columns));
}

const arrow::BooleanArray& StagedDeletes(const arrow::RecordBatch& rows) {
  return static_cast<const arrow::BooleanArray&>(*rows.columns().back());
}

}  // namespace

FeedRows::FeedRows(const Feed& feed, ChangeFormat format, Batch& batch)
    : feed_(feed), may_have_gaps_(format == ChangeFormat::kDebezium), batch_(batch) {
  // A global index finds a key's partition itself.
  const bool needs_partitions = !batch.job.global && !batch.job.config.partition_fields.empty();
  const auto is_in_order = [](Arrival arrival) { return arrival == Arrival::kInOrder; };
  if (may_have_gaps_ || needs_partitions || !std::ranges::all_of(feed.arrivals, is_in_order))
    sorter_.emplace(StagedKeysOf);
}

std::vector<int> FeedRows::GapsOf(const arrow::RecordBatch& rows, int64_t row) const {
  std::vector<int> gaps;
  if (!may_have_gaps_) return gaps;
  const arrow::ArrayVector& columns = rows.columns();
  for (int i = 0; i < batch_.schema.columns->num_fields(); ++i) {
    if (IsLeftOut(*columns[i], row)) gaps.push_back(i);
  }
  return gaps;
}

Result<BatchPtr> FeedRows::Complete(const BatchPtr& rows, int64_t row, Wanted& wanted) const {
  BatchPtr whole = rows->Slice(row, 1);
  arrow::ArrayVector columns = whole->columns();
  for (const int gap : GapsOf(*rows, row)) {
    const std::string& name = rows->column_name(gap);
    if (wanted.latest) columns[gap] = wanted.latest->GetColumnByName(name);
    if (!IsLeftOut(*columns[gap], 0)) continue;
    batch_.schema.notes->insert(fmt::format(
        "Postgres left a value of column '{}' out of an update, and the table has no earlier one, "
        "so the row holds Debezium's {}.",
        name, kLeftOut));
  }
  whole = arrow::RecordBatch::Make(rows->schema(), 1, std::move(columns));
  OrderingValue ordering = LT_TRY(OrderingColumns::Of(batch_.job.rule, *whole)).At(0);
  if (!wanted.latest || batch_.job.rule.ReplacesStored(wanted.ordering, ordering)) {
    wanted.latest = whole;
    wanted.ordering = std::move(ordering);
  }
  return whole;
}

Result<> FeedRows::Add(size_t input, const BatchPtr& rows, std::span<const std::string> paths) {
  const Arrival arrival = feed_.arrivals[input];
  if (StagedDeletes(*rows).false_count() > 0) {
    if (const auto& fault = batch_.schema.incomplete[input]) return std::unexpected(*fault);
    only_deletes_ = false;
  }
  if (arrival != Arrival::kTakenBefore) rows_read_ += rows->num_rows();
  if (!sorter_) return batch_.rows.Add(rows, paths);
  arrow::StringBuilder texts;
  for (const std::string& path : paths) LT_ARROW(texts.Append(path));
  const ArrayPtr arrivals = LT_ARROW(arrow::MakeArrayFromScalar(
      arrow::Int8Scalar(static_cast<int8_t>(arrival)), rows->num_rows()));
  const BatchPtr with_paths = LT_ARROW(rows->AddColumn(0, "", LT_ARROW(texts.Finish())));
  return sorter_->Add(LT_ARROW(with_paths->AddColumn(0, "", arrivals)));
}

Result<std::vector<FeedRows::Changes>> FeedRows::FindWanted(std::span<const BatchPtr> part) {
  std::vector<Changes> all;
  std::optional<std::string_view> late_key;
  for (const BatchPtr& sorted : part) {
    Changes& changes = all.emplace_back();
    changes.arrivals = std::static_pointer_cast<arrow::Int8Array>(sorted->column(0));
    changes.paths = std::static_pointer_cast<arrow::StringArray>(sorted->column(1));
    changes.rows = LT_ARROW(LT_ARROW(sorted->RemoveColumn(0))->RemoveColumn(0));
    const arrow::RecordBatch& rows = *changes.rows;
    const arrow::BinaryArray& keys = kStagedKey.In(rows);
    const arrow::BooleanArray& deletes = StagedDeletes(rows);
    arrow::ArrayVector partition;
    for (const std::string& field : batch_.job.config.partition_fields) {
      if (!batch_.job.global) partition.push_back(LT_TRY(ColumnByPath(rows, field)));
    }
    changes.unplaced.resize(rows.num_rows());
    for (uint32_t row = 0; row < rows.num_rows(); ++row) {
      const std::string_view key = keys.GetView(row);
      const auto arrival = static_cast<Arrival>(changes.arrivals->Value(row));
      if (arrival == Arrival::kLate) late_key = key;
      if (arrival == Arrival::kTakenBefore && late_key != key) continue;
      changes.counting.push_back(row);
      const auto is_null = [&](const ArrayPtr& column) { return column->IsNull(row); };
      changes.unplaced[row] = deletes.Value(row) && std::ranges::any_of(partition, is_null);
      const std::vector<int> gaps = deletes.Value(row) ? std::vector<int>() : GapsOf(rows, row);
      if (changes.unplaced[row] || !gaps.empty())
        wanted_[std::string(key)].has_gaps |= !gaps.empty();
      gap_columns_.insert_range(gaps);
    }
  }
  return all;
}

Result<> FeedRows::Stage(const Changes& changes) {
  const arrow::BinaryArray& keys = kStagedKey.In(*changes.rows);
  const arrow::BooleanArray& deletes = StagedDeletes(*changes.rows);
  std::vector<BatchPtr> sources = {changes.rows};
  std::vector<RowRef> kept;
  std::vector<std::string> kept_paths;
  for (const uint32_t row : changes.counting) {
    RowRef ref{0, row};
    if (const auto wanted = wanted_.find(keys.GetView(row)); wanted != wanted_.end()) {
      if (changes.unplaced[row]) {
        kept.insert(kept.end(), wanted->second.partitions.size(), ref);
        kept_paths.append_range(wanted->second.partitions);
        continue;
      }
      if (!deletes.Value(row) && wanted->second.has_gaps) {
        // The stored row was filled without this one, so the rows that follow are filled anew.
        if (static_cast<Arrival>(changes.arrivals->Value(row)) == Arrival::kLate)
          wanted->second.ordering = {};
        ref = {static_cast<uint32_t>(sources.size()), 0};
        sources.push_back(LT_TRY(Complete(changes.rows, row, wanted->second)));
      }
    }
    kept.push_back(ref);
    kept_paths.emplace_back(changes.paths->GetView(row));
  }
  if (kept.empty()) return {};
  return batch_.rows.Add(LT_TRY(Gather(sources, kept)), kept_paths);
}

Result<> FeedRows::ReadLatest(const FileSlice& slice) {
  const Table& table = feed_.basis.table;
  const MergeRule& rule = batch_.job.rule;
  const TableSchema schema = SchemaAfter(batch_);
  std::vector<std::string> names =
      LT_TRY(MergeColumns(table.config(), rule, *schema.arrow))->field_names();
  for (const int gap : gap_columns_) names.push_back(batch_.schema.columns->field(gap)->name());
  const SchemaPtr columns = LT_TRY(SelectColumns(*schema.arrow, RootColumns(names)));
  const auto stream = LT_TRY(ReadSlice(table, schema, slice, {.columns = columns}));
  while (const BatchPtr stored = LT_TRY(stream->Next())) {
    const auto keys = LT_TRY(StoredKeys(table.config(), *stored));
    const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule, *stored));
    for (int64_t row = 0; row < stored->num_rows(); ++row) {
      const auto found = wanted_.find(keys->GetView(row));
      if (found == wanted_.end() || !found->second.has_gaps) continue;
      BatchPtr copy = LT_TRY(OneRow(*stored, row));
      const std::scoped_lock lock(mutex_);
      Wanted& wanted = found->second;
      if (wanted.latest && !rule.ReplacesStored(wanted.ordering, ordering.At(row))) continue;
      wanted.latest = std::move(copy);
      wanted.ordering = ordering.At(row);
    }
  }
  return {};
}

Result<> FeedRows::LookUp(std::span<const Changes> part) {
  std::vector<BatchPtr> first_rows;  // Of the wanted keys.
  for (const Changes& changes : part) {
    const arrow::BinaryArray& keys = kStagedKey.In(*changes.rows);
    std::vector<RowRef> refs;
    for (const uint32_t row : changes.counting) {
      const auto wanted = wanted_.find(keys.GetView(row));
      if (wanted == wanted_.end()) continue;
      if (wanted->second.partitions.empty()) refs.push_back({0, row});
      wanted->second.partitions.emplace(changes.paths->GetView(row));
    }
    if (!refs.empty()) first_rows.push_back(LT_TRY(Gather({&changes.rows, 1}, refs)));
  }
  const Table& table = feed_.basis.table;
  if (table.timeline().LastCommit() == nullptr) return {};
  const PartitionRows rows = LT_TRY(PartitionRows::Of(std::move(first_rows), batch_.job.rule));
  const std::vector<RowRef> keys = rows.Winners();
  if (!std::exchange(has_opened_metadata_, true)) metadata_ = LT_TRY(OpenCurrentMetadata(table));
  std::vector<FileSlice> with_gaps;
  for (Holder& holder :
       LT_TRY(FindHolders(table, metadata_ ? &*metadata_ : nullptr, batch_, rows, keys))) {
    bool has_gaps = false;
    for (const uint32_t position : holder.held.keys) {
      Wanted& wanted = wanted_.find(rows.Key(keys[position]))->second;
      wanted.partitions.insert(holder.id.partition);
      has_gaps |= wanted.has_gaps;
    }
    if (has_gaps) with_gaps.push_back(std::move(holder.slice));
  }
  return ParallelFor(with_gaps.size(), CpuThreads(),
                     [&](size_t i) { return ReadLatest(with_gaps[i]); });
}

Result<bool> FeedRows::Finish() {
  constexpr int64_t kBytesToCompleteRow = 512;
  if (!sorter_) return false;
  const auto sorted = LT_TRY(sorter_->Finish());
  bool depends_on_table = false;
  while (!sorted->at_end()) {
    const std::vector<Changes> part = LT_TRY(
        FindWanted(LT_TRY(sorted->NextPart(batch_.rows.memory_bytes(), kBytesToCompleteRow))));
    if (!wanted_.empty()) {
      depends_on_table = true;
      LT_TRY(LookUp(part));
    }
    for (const Changes& changes : part) LT_TRY(Stage(changes));
    wanted_.clear();
    gap_columns_.clear();
  }
  sorter_.reset();
  return depends_on_table;
}

}  // namespace lowtide
