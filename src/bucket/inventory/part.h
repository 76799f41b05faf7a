#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bucket/census.h"
#include "bucket/ephemeral.h"
#include "bucket/inventory/rows.h"

namespace lowtide {

/// The sums of some or all of an inventory's data files.
struct InventoryPart {
  Census census;  ///< Only its `tables`, `outside`, `datasets` and `removals`.
  int64_t rows = 0;
  InventoryColumns columns;
  std::vector<std::string> unverified;  ///< A sentence for each file that fails its checksum.
  std::string least;                    ///< Keys between which its rows' folders lie.
  std::string greatest;

  /// Whether it must be read again, as its rows may be in one of `tables` (sorted) that it lacks.
  bool MayMiss(std::span<const std::string> tables) const;
  /// Adds the part that follows this one. Neither may miss a table of the other.
  void Merge(InventoryPart later);
};

void serialize(auto& archive, InventoryPart& part) {
  InventoryColumns& columns = part.columns;
  archive(part.census.tables, part.census.outside, part.census.datasets, part.census.removals,
          part.rows, part.unverified, part.least, part.greatest);
  archive(columns.versions, columns.modified, columns.storage_class, columns.rows_without_size,
          columns.access_tier);
}

struct InventoryPartOptions {
  std::string prefix;
  const lake::Formats& formats;
  ObjectLog& objects;  ///< Takes the current objects in tables, some of them twice.
  const RuleEvaluator* rules = nullptr;
  std::vector<std::string> tables;  ///< The prefixes of those known from other files.
  Progress progress = NoProgress;
  EphemeralFinder* ephemeral = nullptr;
};

/// Reads the files that the inventory's manifest names.
Result<InventoryPart> ReadInventoryPart(const Inventory& inventory,
                                        const InventoryPartOptions& options);

}  // namespace lowtide
