#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Findings CheckRevivedFiles(const TableState& state) {
  const std::vector<RevivedGroup>& revived = state.accounts.revived;
  if (revived.empty()) return {};
  const auto describe = [](const RevivedGroup& group) {
    return Json{{"partition", group.id.partition},
                {"file_id", group.id.file_id},
                {"replaced_at", group.replaced_at}};
  };
  return {
      {.id = FindingId::kReplacedFilesRevived,
       .severity = Severity::kDanger,
       .table = state.table.uri(),
       .summary =
           fmt::format("The clustering or overwrite {} was archived before the files that it "
                       "replaced were deleted. Queries see the old rows of {} again.",
                       revived.front().replaced_at, Counted(std::ssize(revived), "file group")),
       .evidence = {{"file_groups", revived.size()}, {"groups", FirstFew(revived, describe)}},
       .fix = {
           .advice =
               "Overwrite those partitions with the right rows, and keep the job's cleaner on. "
               "Compare the rows first, as later upserts may have written to the old files too.",
           .hudi_options = {{"hoodie.clean.automatic", "true"}}}}};
}

}  // namespace lowtide
