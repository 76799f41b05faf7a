#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

// Hudi compacts after 10 deltacommits, and each adds at most one log file to a group.
constexpr size_t kTooManyLogs = 30;

}  // namespace

Findings CheckMetadataUncompacted(const TableReview& review) {
  if (!review.state.metadata) return {};
  Json groups = Json::array();
  size_t most = 0;
  for (const std::string& index : review.shape.indexes) {
    for (const IndexGroup& group : review.state.metadata->Groups(index)) {
      const size_t logs = group.slice.logs.size();
      most = std::max(most, logs);
      if (logs > kTooManyLogs && groups.size() < kMaxNamed) {
        groups.push_back({{"file_id", group.file_id}, {"log_files", logs}});
      }
    }
  }
  if (groups.empty()) return {};
  return {
      {.id = FindingId::kMetadataUncompacted,
       .severity = Severity::kWaste,
       .table = review.table().uri(),
       .summary =
           fmt::format("Part of Hudi's metadata table (its index of files) has {} log files, where "
                       "about 10 is normal. Each write and query that uses it reads them all.",
                       most),
       .evidence = {{"most_log_files", most}, {"groups", groups}},
       .fix = {.command = CommandFor("index", review.table().uri(), Spelling(Setting::kCompact)),
               .advice = "Finish or roll back the table's unfinished writes, and then compact the "
                         "metadata table.",
               .hudi_options = {{"hoodie.metadata.compact.max.delta.commits", "10"}}}}};
}

}  // namespace lowtide
