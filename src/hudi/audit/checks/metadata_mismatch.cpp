#include "base/setting.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Findings CheckMetadataMismatch(const TableState& state) {
  const IndexMismatch& mismatch = state.mismatch;
  if (mismatch.empty()) return {};
  const std::string uri = state.table.uri();
  return {
      {.id = FindingId::kMetadataMismatch,
       .severity = Severity::kDanger,
       .table = uri,
       .summary =
           mismatch.unusable.empty()
               ? fmt::format("Hudi's metadata table lists other files than are stored: {} listed "
                             "but absent, {} stored but not listed, {} of another size. Queries "
                             "that use it can fail or miss rows.",
                             mismatch.only_in_index.size(), mismatch.only_in_listing.size(),
                             mismatch.wrong_size.size())
               : fmt::format("The list of files in Hudi's metadata table cannot be used: {}.",
                             mismatch.unusable),
       .evidence = {{"unusable", TextOrNull(mismatch.unusable)},
                    {"only_in_index", FirstFew(mismatch.only_in_index)},
                    {"only_in_listing", FirstFew(mismatch.only_in_listing)},
                    {"wrong_size", FirstFew(mismatch.wrong_size)}},
       .fix = {.command = CommandFor("index", uri, fmt::format("{} files", Setting::kDrop)),
               .advice =
                   "Drop the metadata table, and then build it again. The job does both if it "
                   "writes once with hoodie.metadata.enable=false, and then once with it true."}}};
}

}  // namespace lowtide
