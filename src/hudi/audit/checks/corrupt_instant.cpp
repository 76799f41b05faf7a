#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Finding CorruptInstants(const std::string& uri, std::span<const CorruptInstant> corrupt) {
  const auto describe = [](const CorruptInstant& instant) {
    return Json{{"path", TextOrNull(instant.path)}, {"cause", instant.cause}};
  };
  return {
      .id = FindingId::kCorruptInstant,
      .severity = Severity::kDanger,
      .table = uri,
      .summary = fmt::format(
          "{} of the table's commit history cannot be read, which can stop jobs and archiving: {}.",
          Counted(std::ssize(corrupt), "file"), corrupt.front().cause),
      .evidence = {{"corrupt", corrupt.size()}, {"files", FirstFew(corrupt, describe)}},
      .fix = {.advice = "Restore the file from an earlier version or a backup. Do not delete it: "
                        "that hides the commit's rows, and the next write removes them."}};
}

Findings CheckCorruptInstants(const TableState& state) {
  if (state.accounts.corrupt.empty()) return {};
  return {CorruptInstants(state.table.uri(), state.accounts.corrupt)};
}

}  // namespace lowtide
