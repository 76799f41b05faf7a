#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "bucket/census.h"
#include "bucket/inventory/rows.h"
#include "bucket/inventory/table_index.h"

namespace lowtide {

/// Sums rows by table. For one thread.
class RowSummer {
 public:
  /// `rules` may be null. `taken` is the inventory's time.
  RowSummer(const lake::Formats& formats, const RuleEvaluator* rules, TimePoint taken)
      : formats_(&formats), rules_(rules), taken_(taken) {}

  /// `table` may be TableIndex::kNone. Returns whether a rule will remove the row.
  bool Add(const InventoryRow& row, int table);
  /// Moves a row that was added when only the first `known` tables were, if its owner has changed.
  void Correct(const InventoryRow& row, const TableIndex& tables, int known);
  /// Moves the current objects that it has found in tables to `objects`.
  Result<> HandOver(ObjectLog& objects);
  void Merge(const RowSummer& other);
  /// Fills the census's `tables`, `outside` and `removals`.
  void Finish(const TableIndex& tables, Census& census) &&;

 private:
  struct Part {
    Tally added;
    Tally moved_out;
    PackedObjects objects;
  };

  void Enter(const InventoryRow& row, std::optional<TimePoint> removal, int table);
  void Count(const InventoryRow& row, bool due, Tally& tally) const;
  std::optional<TimePoint> Removal(const InventoryRow& row);

  const lake::Formats* formats_;
  const RuleEvaluator* rules_;
  TimePoint taken_;
  std::unordered_map<int, Part> parts_;  ///< By table, or TableIndex::kNone.
  std::map<TimePoint, StoredBytes> removals_;
  std::vector<ObjectInfo> history_;
  std::vector<Schedule> schedules_;
};

}  // namespace lowtide
