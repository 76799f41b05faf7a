#include "report/verify.h"

#include "base/text_table.h"
#include "base/units.h"
#include "report/findings.h"

namespace lowtide {

Json ToJson(const Verification& verification) {
  return {{"table", verification.table},
          {"instants", verification.instants},
          {"data_files", verification.data_files},
          {"index_checked", verification.index_checked},
          {"dead_writes", verification.dead_writes},
          {"orphaned_files", verification.orphaned_files},
          {"visible_orphans", verification.visible_orphans},
          {"files_read", OrNull(verification.files_read)},
          {"rows_read", OrNull(verification.rows_read)},
          {"findings", ToJson(verification.findings)}};
}

std::string ToText(const Verification& verification) {
  const std::vector<Finding>& findings = verification.findings;
  std::string summary = Paragraph(
      fmt::format("{}: checked {} and {}{}, and found {}.", verification.table,
                  Counted(verification.instants, "timeline entry", "timeline entries"),
                  Counted(verification.data_files, "data file"),
                  verification.index_checked ? " against Hudi's own list of files" : "",
                  findings.empty() ? "nothing wrong" : Counted(std::ssize(findings), "fault")));
  if (verification.files_read) {
    summary += Paragraph(fmt::format(
        "Read {} from {}, and checked their keys, statistics and bloom filters.",
        Counted(*verification.rows_read, "row"), Counted(*verification.files_read, "live file")));
  }
  if (verification.dead_writes + verification.orphaned_files > 0) {
    summary += Paragraph(fmt::format("It also holds {} and {}; lowtide audit shows what they cost.",
                                     Counted(verification.dead_writes, "failed write"),
                                     Counted(verification.orphaned_files, "orphaned file")));
  }
  if (verification.visible_orphans > 0) {
    summary += Paragraph(
        fmt::format("Readers see the rows of {} that no commit wrote; lowtide audit names them.",
                    Counted(verification.visible_orphans, "file")),
        "Warning: ");
  }
  return findings.empty() ? summary : ToText(findings) + "\n" + summary;
}

}  // namespace lowtide
