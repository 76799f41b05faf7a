#include <cmath>

#include "base/units.h"
#include "hudi/audit/checks/index_checks.h"

namespace lowtide {

std::optional<Finding> CheckNoMetadataTable(const IndexFacts& facts) {
  if (facts.present.files) return std::nullopt;
  std::optional<Finding> finding = AdviseIndexes(
      facts, fmt::format("The table has no metadata table (Hudi's index of its files), so a query "
                         "with no partition filter must list {} in S3.",
                         Counted(std::llround(facts.table.partitions), "partition")));
  if (finding) finding->id = FindingId::kNoMetadataTable;
  return finding;
}

}  // namespace lowtide
