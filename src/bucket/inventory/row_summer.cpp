#include "bucket/inventory/row_summer.h"

#include <algorithm>
#include <utility>

namespace lowtide {
namespace {

bool IsCurrent(const InventoryRow& row) { return row.is_latest && !row.is_delete_marker; }

void AddTo(StoredBytes& total, const InventoryRow& row) {
  if (row.is_delete_marker) {
    total.AddDeleteMarker(row.key);
  } else {
    total.AddObject(row.storage_class, row.size);
  }
}

Tally Less(Tally tally, const Tally& part) {
  tally.current -= part.current;
  for (const auto kind : {&Leftovers::noncurrent, &Leftovers::delete_markers}) {
    tally.leftovers.*kind -= part.leftovers.*kind;
    tally.due.*kind -= part.due.*kind;
  }
  tally.metadata_markers -= part.metadata_markers;
  return tally;
}

}  // namespace

void RowSummer::Count(const InventoryRow& row, bool due, Tally& tally) const {
  if (IsCurrent(row)) return AddTo(tally.current, row);
  const auto kind = row.is_delete_marker ? &Leftovers::delete_markers : &Leftovers::noncurrent;
  AddTo(tally.leftovers.*kind, row);
  if (due) AddTo(tally.due.*kind, row);
  if (row.is_delete_marker && formats_->RootOf(row.key)) ++tally.metadata_markers;
}

bool RowSummer::Add(const InventoryRow& row, int table) {
  const std::optional<TimePoint> removal = Removal(row);
  if (removal) AddTo(removals_[*removal], row);
  Enter(row, removal, table);
  return removal.has_value();
}

void RowSummer::Correct(const InventoryRow& row, const TableIndex& tables, int known) {
  const int owner = tables.Owner(row.key, tables.size());
  if (owner < known) return;
  const std::optional<TimePoint> removal = Removal(row);
  Part& before = parts_[tables.Owner(row.key, known)];
  Count(row, removal.has_value(), before.moved_out);
  Enter(row, removal, owner);
}

void RowSummer::Enter(const InventoryRow& row, std::optional<TimePoint> removal, int table) {
  Part& part = parts_[table];
  Count(row, removal.has_value(), part.added);
  if (table == TableIndex::kNone || !IsCurrent(row) || IsFolderObject(row.key)) return;
  part.objects.Add(row.key, row.size, row.modified, row.storage_class);
}

// A row does not say when it became noncurrent, nor what lies beneath a marker. So the rules judge
// the history in which it lasts longest.
std::optional<TimePoint> RowSummer::Removal(const InventoryRow& row) {
  if (rules_ == nullptr || IsCurrent(row)) return std::nullopt;
  history_.resize(2);
  const size_t own = row.is_latest ? 0 : 1;
  for (size_t i = 0; i < history_.size(); ++i) {
    ObjectInfo& entry = history_[i];
    entry.key = row.key;
    entry.size = row.size;
    entry.storage_class = row.storage_class;
    entry.modified = i < own ? taken_ : row.modified;
    entry.is_latest = i == 0;
    entry.is_delete_marker = i == own && row.is_delete_marker;
  }
  rules_->Evaluate(history_, schedules_);
  return schedules_[own].removed.transform([](const Due& due) { return due.at; });
}

Result<> RowSummer::HandOver(ObjectLog& objects) {
  for (auto& [table, part] : parts_) LT_TRY(objects.Add(std::exchange(part.objects, {})));
  return {};
}

void RowSummer::Merge(const RowSummer& other) {
  for (const auto& [table, theirs] : other.parts_) {
    Part& part = parts_[table];
    part.added += theirs.added;
    part.moved_out += theirs.moved_out;
  }
  for (const auto& [time, bytes] : other.removals_) removals_[time] += bytes;
}

void RowSummer::Finish(const TableIndex& tables, Census& census) && {
  census.outside = Less(parts_[TableIndex::kNone].added, parts_[TableIndex::kNone].moved_out);
  for (int table = 0; table < tables.size(); ++table) {
    Part& part = parts_[table];
    census.tables.push_back(
        {.prefix = tables.prefix(table), .tally = Less(part.added, part.moved_out)});
  }
  std::ranges::sort(census.tables, {}, &FoundTable::prefix);
  census.removals = std::move(removals_);
}

}  // namespace lowtide
