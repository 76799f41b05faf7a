#include "hudi/audit/checks/checks.h"

#include "hudi/table/commit/refusals.h"

namespace lowtide {
namespace {

template <typename Subject>
Findings RunAll(const Subject& subject,
                std::initializer_list<Findings (*)(const Subject&)> checks) {
  Findings findings;
  for (const auto check : checks) findings.append_range(check(subject));
  return findings;
}

// A command that would be refused is no fix. Undeleting asks only that the layout be known.
Findings WithoutRefusedCommands(Findings findings, const Table& table) {
  if (CheckUnderstood(table)) return findings;
  const bool can_clean = CheckMayClean(table).has_value();
  for (Finding& finding : findings) {
    std::string& command = finding.fix.command;
    const bool cleans_or_archives =
        finding.id != FindingId::kOrphanedFiles &&
        (command.starts_with("lowtide clean ") || command.starts_with("lowtide archive "));
    if (finding.id != FindingId::kMissingFiles && !(can_clean && cleans_or_archives))
      command.clear();
  }
  return findings;
}

}  // namespace

Findings CheckUpkeep(const TableReview& review) {
  Findings findings =
      RunAll(review, {CheckUncleanedFiles, CheckLongTimeline, CheckDeadWrites, CheckOldSavepoints,
                      CheckMetadataUncompacted, CheckUncompactedLogs, CheckArchiveBloat,
                      CheckOrphanedFiles, CheckSmallFiles, CheckUnsupportedFeatures});
  return WithoutRefusedCommands(std::move(findings), review.table());
}

Findings CheckIntegrity(const TableState& state) {
  Findings findings = RunAll(state, {CheckMissingFiles, CheckTwinFiles, CheckRevivedFiles,
                                     CheckMetadataMismatch, CheckCorruptInstants});
  return WithoutRefusedCommands(std::move(findings), state.table);
}

Finding DamagedTable(const Location& root, const Error& error, bool properties_were_read) {
  if (properties_were_read) {
    const CorruptInstant instant{.cause = error.message};
    return CorruptInstants(root.Uri(), {&instant, 1});
  }
  if (error.kind == ErrorKind::kNotFound) return MissingProperties(root);
  return {.id = FindingId::kDamagedTable,
          .severity = Severity::kDanger,
          .table = root.Uri(),
          .summary = error.message + ".",
          .evidence = {{"file", kPropertiesPath}, {"cause", error.message}},
          .fix = {.advice = "Restore .hoodie/hoodie.properties from an old object version or a "
                            "backup. Until then, no engine can open the table."}};
}

double StorageUsd(const Findings& findings) {
  double usd = 0;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::kAdvice && PartSavedBy(finding.id) == BillPart::kStorage) {
      usd += finding.usd_per_month.value_or(0);
    }
  }
  return usd;
}

}  // namespace lowtide
