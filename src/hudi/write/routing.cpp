#include "hudi/write/routing.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <arrow/api.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "hudi/table/read/row_merger.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/write/new_files.h"
#include "hudi/write/locate_global.h"

namespace lowtide {
namespace {

/// What an incoming row does to a row that a file group has for its key.
enum class Meeting {
  kMergesThere,
  kMovesIt,
  kIsLate,  ///< It names another partition but loses, and so changes nothing.
};

struct Met {
  uint32_t position = 0;  ///< Among the batch's keys.
  Meeting meeting = Meeting::kMergesThere;
  /// Where the stored row fills the gaps of one that moves: the result, and its partition.
  BatchPtr merged;
  uint32_t row = 0;
  std::string path;
};

/// A row on its way to a file group, or to be inserted.
struct Sent {
  uint32_t position = 0;
  bool leaves = false;  ///< It goes as a delete, since its row moves.
  RowRef row;

  auto operator<=>(const Sent&) const = default;
};

/// With no ordering value, each deletes its key whatever is stored.
Result<BatchPtr> AsPlainDeletes(const arrow::RecordBatch& staged) {
  arrow::ArrayVector columns = staged.columns();
  for (ArrayPtr& column : std::span(columns).first(columns.size() - 2)) {
    column = LT_ARROW(arrow::MakeArrayOfNull(column->type(), staged.num_rows()));
  }
  columns.back() =
      LT_ARROW(arrow::MakeArrayFromScalar(arrow::BooleanScalar(true), staged.num_rows()));
  return arrow::RecordBatch::Make(staged.schema(), staged.num_rows(), std::move(columns));
}

/// Routes the rows of one range of keys.
class Router {
 public:
  Router(const Table& table, const MetadataTable* metadata, const Batch& batch, PartitionRows rows,
         Routes& routes)
      : table_(table),
        metadata_(metadata),
        batch_(batch),
        rows_(std::move(rows)),
        keys_(rows_.Winners()),
        live_(keys_.size()),
        at_home_(keys_.size()),
        sources_(rows_.batches()),
        routes_(routes) {}

  Result<> Run(RowStore& store) {
    if (batch_.operation != WriteOperation::kDelete) {
      for (const BatchPtr& rows : rows_.batches())
        paths_.push_back(LT_TRY(batch_.scheme->PathsOf(*rows)));
    }
    const std::vector<Holder> holders =
        LT_TRY(FindHolders(table_, metadata_, batch_, rows_, keys_));
    LT_TRY(MeetAll(holders));
    LT_TRY(SearchLogsForTheDeleted(holders));
    if (RevivesInPlace()) Revive(holders);
    for (uint32_t position = 0; position < keys_.size(); ++position) {
      if (!live_[position] && !rows_.IsDelete(keys_[position]))
        inserts_[PathOf(position)].push_back({position, false, keys_[position]});
    }
    for (const auto& [position, arrival] : moved_) {
      if (!at_home_[position]) inserts_[arrival.second].push_back({position, false, arrival.first});
    }
    return KeepAll(store);
  }

 private:
  const std::string& PathOf(uint32_t position) const {
    return paths_[keys_[position].batch][keys_[position].row];
  }

  bool MayLeave(const Holder& holder, uint32_t position) const {
    return batch_.job.global->moves_rows && !rows_.IsDelete(keys_[position]) &&
           PathOf(position) != holder.id.partition;
  }

  /// Reads the slice only if a log may have deleted a key, or a row may move. Thread-safe.
  Result<std::vector<Met>> Meet(const Holder& holder) const {
    std::vector<Met> met;
    const auto may_leave = [&](uint32_t position) { return MayLeave(holder, position); };
    if (holder.all_live && std::ranges::none_of(holder.held.keys, may_leave)) {
      for (const uint32_t position : holder.held.keys) met.emplace_back(position);
      return met;
    }
    const MergeRule& rule = batch_.job.rule;
    const TableSchema schema = SchemaAfter(batch_);
    const SchemaPtr columns = LT_TRY(MergeColumns(table_.config(), rule, *schema.arrow));
    const auto stream = LT_TRY(ReadSlice(table_, schema, holder.slice, {.columns = columns}));
    KeyFinder finder(rows_, keys_);
    while (const BatchPtr stored = LT_TRY(stream->Next())) {
      const auto keys = LT_TRY(StoredKeys(table_.config(), *stored));
      const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule, *stored));
      for (int64_t row = 0; row < stored->num_rows(); ++row) {
        const std::optional<size_t> position = finder.Find(keys->GetView(row));
        if (!position) continue;
        Met& one = met.emplace_back(static_cast<uint32_t>(*position));
        if (!may_leave(one.position)) continue;
        const bool wins =
            rule.IncomingReplaces(ordering.At(row), rows_.Ordering(keys_[*position]), false);
        one.meeting = wins ? Meeting::kMovesIt : Meeting::kIsLate;
      }
    }
    if (rule.with_stored.gaps == Gaps::kNone) return met;
    const size_t leaving =
        std::erase_if(met, [&](const Met& one) { return may_leave(one.position); });
    if (leaving > 0) LT_TRY(MergeThoseLeaving(holder, met));
    return met;
  }

  /// Where rows fill each other's gaps, only the merged row tells its partition. Reads whole rows.
  Result<> MergeThoseLeaving(const Holder& holder, std::vector<Met>& met) const {
    const auto stream = LT_TRY(ReadSlice(table_, SchemaAfter(batch_), holder.slice));
    KeyFinder finder(rows_, keys_);
    while (const BatchPtr stored = LT_TRY(stream->Next())) {
      const auto keys = LT_TRY(StoredKeys(table_.config(), *stored));
      std::vector<uint32_t> positions;
      std::vector<RowRef> earlier;
      std::vector<RowRef> incoming;
      for (uint32_t row = 0; row < stored->num_rows(); ++row) {
        const std::optional<size_t> position = finder.Find(keys->GetView(row));
        if (!position || !MayLeave(holder, static_cast<uint32_t>(*position))) continue;
        positions.push_back(static_cast<uint32_t>(*position));
        earlier.push_back({0, row});
        incoming.push_back(keys_[*position]);
      }
      if (positions.empty()) continue;
      const BatchPtr old_rows = LT_TRY(Gather({&stored, 1}, earlier));
      const BatchPtr new_rows = LT_TRY(Gather(rows_.batches(), incoming));
      const MergedRows merged = LT_TRY(MergeWithStored(batch_.job.rule, *old_rows, *new_rows));
      std::vector<std::string> paths = LT_TRY(batch_.scheme->PathsOf(*merged.rows));
      for (uint32_t row = 0; row < positions.size(); ++row) {
        if (!merged.changed[row]) {
          met.emplace_back(positions[row], Meeting::kIsLate);
        } else if (paths[row] == holder.id.partition) {
          met.emplace_back(positions[row], Meeting::kMergesThere);
        } else {
          met.emplace_back(positions[row], Meeting::kMovesIt, merged.rows, row,
                           std::move(paths[row]));
        }
      }
    }
    return {};
  }

  /// The row to insert for one that moves, and its partition.
  std::pair<RowRef, std::string> ArrivalOf(const Met& met) {
    if (!met.merged) return {keys_[met.position], PathOf(met.position)};
    if (sources_.back() != met.merged) sources_.push_back(met.merged);
    return {RowRef{static_cast<uint32_t>(sources_.size() - 1), met.row}, met.path};
  }

  Result<> MeetAll(const std::vector<Holder>& holders) {
    MemoryBudget memory(kFileMemoryBytes);
    const auto all = LT_TRY(ParallelMap(holders, kFileThreads, [&](const Holder& holder) {
      const bool reads_rows = batch_.job.rule.with_stored.gaps != Gaps::kNone;
      const MemoryBudget::Claim claim(
          memory,
          MemoryToRewrite(reads_rows ? holder.slice : FileSlice{.logs = holder.slice.logs}));
      return Meet(holder);
    }));
    for (size_t i = 0; i < holders.size(); ++i) {
      for (const Met& met : all[i]) Settle(holders[i], met);
    }
    return {};
  }

  void Settle(const Holder& holder, const Met& met) {
    live_[met.position] = true;
    switch (met.meeting) {
      case Meeting::kMergesThere:
        at_home_[met.position] = true;
        Route(holder, met.position, /*leaves=*/false);
        return;
      case Meeting::kMovesIt:
        moved_[met.position] = ArrivalOf(met);
        Route(holder, met.position, /*leaves=*/true);
        return;
      case Meeting::kIsLate:
        return;
    }
  }

  RoutedRows& Route(const Holder& holder, uint32_t position, bool leaves) {
    RoutedRows& route = routes_[holder.id.partition].groups[holder.id.file_id];
    sent_[&route].push_back({position, leaves, keys_[position]});
    route.doubled |= holder.held.doubled;
    return route;
  }

  /// A key that a log has deleted from one file group may live on in the logs of another.
  Result<> SearchLogsForTheDeleted(const std::vector<Holder>& holders) {
    std::set<uint32_t> deleted;
    std::set<FileGroupId> read;
    for (const Holder& holder : holders) {
      read.insert(holder.id);
      if (holder.all_live) continue;
      for (const uint32_t position : holder.held.keys) {
        if (!live_[position]) deleted.insert(position);
      }
    }
    if (deleted.empty()) return {};
    std::vector<RowRef> keys;
    keys.reserve(deleted.size());
    for (const uint32_t position : deleted) keys.push_back(keys_[position]);
    std::vector<Holder> more = LT_TRY(FindHoldersInLogs(table_, metadata_, batch_, rows_, keys));
    std::erase_if(more, [&](const Holder& holder) { return read.contains(holder.id); });
    // They have logs, so Meet reads them, and does not use their positions, which are among `keys`.
    return MeetAll(more);
  }

  /// Unless rows move, Hudi before 1.1 writes a key to each base file that has it, even if a log
  /// has deleted it there. In a second file group the key would so be doubled.
  bool RevivesInPlace() const {
    return table_.config().version < 9 && !batch_.job.global->moves_rows;
  }

  void Revive(const std::vector<Holder>& holders) {
    for (const Holder& holder : holders) {
      for (const uint32_t position : holder.held.keys) {
        if (live_[position] || rows_.IsDelete(keys_[position])) continue;
        live_[position] = true;
        RoutedRows& route = Route(holder, position, /*leaves=*/false);
        route.would_revive |= holder.held.would_revive;
        route.all_live = false;
      }
    }
  }

  /// Returns how many are deletes. Of a key that a file group has twice, it keeps one row.
  Result<int64_t> Keep(std::vector<Sent>& sent, RowStore& store, RowRun& run) {
    std::ranges::sort(sent);
    sent.erase(std::ranges::unique(sent, {}, &Sent::position).begin(), sent.end());
    std::vector<RowRef> refs;
    refs.reserve(sent.size());
    int64_t deletes = 0;
    for (auto [position, leaves, row] : sent) {
      if (leaves || rows_.IsDelete(keys_[position])) ++deletes;
      if (leaves) {
        const auto [known, is_new] =
            as_deletes_.try_emplace(row.batch, static_cast<uint32_t>(sources_.size()));
        if (is_new) sources_.push_back(LT_TRY(AsPlainDeletes(*sources_[row.batch])));
        row.batch = known->second;
      }
      refs.push_back(row);
    }
    LT_TRY(store.Keep(sources_, refs, run));
    return deletes;
  }

  Result<> KeepAll(RowStore& store) {
    for (auto& [route, sent] : sent_) route->deletes += LT_TRY(Keep(sent, store, route->rows));
    for (auto& [path, sent] : inserts_) LT_TRY(Keep(sent, store, routes_[path].inserts));
    return {};
  }

  const Table& table_;
  const MetadataTable* metadata_;
  const Batch& batch_;
  PartitionRows rows_;
  const std::vector<RowRef> keys_;
  std::vector<std::vector<std::string>> paths_;  // That each row's columns name. None in a delete.
  // By position among the keys: whether the table has a row for it, whether one stays in its file
  // group, and what arrives if one leaves. Of a key that was stored twice, one can do each.
  std::vector<bool> live_;
  std::vector<bool> at_home_;
  std::map<uint32_t, std::pair<RowRef, std::string>> moved_;
  std::vector<BatchPtr> sources_;  // The batch's rows, then merged ones, then plain deletes.
  std::map<uint32_t, uint32_t> as_deletes_;  // The source that has another's rows as deletes.
  std::map<RoutedRows*, std::vector<Sent>> sent_;
  std::map<std::string, std::vector<Sent>> inserts_;  // By path.
  Routes& routes_;
};

}  // namespace

Result<Routes> RouteBatch(const Table& table, const MetadataTable* metadata, const Batch& batch,
                          RowStore& store) {
  Routes routes;
  const auto staged = batch.rows.partitions() | std::views::values;
  const auto sorted = LT_TRY(SortedRows::Merge(std::ranges::to<std::vector>(staged), kStagedKey));
  while (!sorted->at_end()) {
    auto part = LT_TRY(sorted->NextPart(2 * batch.rows.memory_bytes(), kBytesToRouteRow));
    PartitionRows rows = LT_TRY(PartitionRows::Of(std::move(part), batch.job.rule));
    LT_TRY(Router(table, metadata, batch, std::move(rows), routes).Run(store));
  }
  return routes;
}

}  // namespace lowtide
