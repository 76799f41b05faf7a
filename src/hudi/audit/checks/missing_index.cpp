#include <cmath>

#include "base/units.h"
#include "hudi/audit/checks/index_checks.h"

namespace lowtide {

std::optional<Finding> CheckMissingIndex(const IndexFacts& facts) {
  if (!facts.present.files) return std::nullopt;
  const ModelTable& table = facts.table;
  std::optional<Finding> finding = AdviseIndexes(
      facts,
      fmt::format("Without the {} index, {} every file in the partitions that it touches, to see "
                  "whether it is needed. The table has {} files, or {:.3g} a partition.",
                  facts.present.column_stats ? "bloom_filters" : "column_stats",
                  facts.present.column_stats ? "an upsert opens" : "a query or upsert opens",
                  FormatCount(std::llround(table.files)), table.files / table.partitions));
  if (finding) finding->id = FindingId::kMissingIndex;
  return finding;
}

}  // namespace lowtide
