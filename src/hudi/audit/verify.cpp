#include "hudi/audit/verify.h"

#include <algorithm>

#include "hudi/audit/checks/checks.h"
#include "hudi/audit/deep_verify.h"

namespace lowtide {
namespace {

Result<Verification> VerifyState(const TableState& state, const VerifyOptions& options) {
  Verification verification{.table = state.table.uri(),
                            .instants = std::ssize(state.table.timeline().instants()),
                            .data_files = std::ssize(state.data_files.files()),
                            .index_checked = state.metadata.has_value(),
                            .findings = CheckIntegrity(state)};
  const std::vector<PendingWrite> pending =
      LT_TRY(JudgePendingWrites(state.table, state.files, options.now, options.ages));
  verification.dead_writes = std::ranges::count(pending, Liveness::kDead, &PendingWrite::liveness);
  verification.orphaned_files =
      std::ranges::count_if(state.accounts.orphans, [&](const Orphan& orphan) {
        return orphan.doubt.empty() &&
               options.now - orphan.file.modified >= options.ages.orphans_after;
      });
  verification.visible_orphans = std::ranges::count_if(
      state.accounts.orphans,
      [](const Orphan& orphan) { return orphan.doubt.empty() && orphan.visible; });
  if (options.deep) {
    const DeepVerification deep = LT_TRY(VerifyDeeply(state, options.progress));
    verification.findings.append_range(deep.findings);
    verification.files_read = deep.files;
    verification.rows_read = deep.rows;
  }
  SortFindings(verification.findings);
  return verification;
}

}  // namespace

Result<Verification> Verify(const Location& root, const VerifyOptions& options) {
  const Result<TableState> state = ReadTableState(root);
  if (state) return VerifyState(*state, options);
  if (state.error().kind != ErrorKind::kCorrupt || !ReadTableConfig(root)) {
    return std::unexpected(state.error());
  }
  return Verification{.table = root.Uri(), .findings = {DamagedTable(root, state.error(), true)}};
}

}  // namespace lowtide
