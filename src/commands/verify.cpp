#include "report/verify.h"

#include "audit/verify.h"
#include "bucket/archived_files.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/table_flags.h"

namespace lowtide {
namespace {

Result<Outcome> RunVerify(const Invocation& invocation) {
  LT_TRY(ReadAgeFlags(invocation.arguments));
  const Location given = LT_TRY(invocation.Open("TABLE"));
  const auto watch = std::make_shared<ArchiveWatch>(given.shared_store());
  const Location root(watch, given.prefix());
  const auto opened = LT_TRY(OpenNamedTable(invocation, root, LT_TRY(FormatsFor(invocation))));
  Result<Verification> verified =
      VerifyRoot(*opened, invocation.arguments.Switch(flag::kDeep), invocation.progress);
  ArchivedFiles archived;
  if (watch->saw_any()) archived = LT_TRY(FindArchivedFiles(opened->roots.front()));
  // A deep check stops at an archived file, and the finding says why.
  if (!archived.findings.empty() && FailedWith(verified, ErrorKind::kIo)) {
    verified = VerifyRoot(*opened, /*deep=*/false).value_or(Verification{.table = root.Uri()});
  }
  Verification verification = LT_TRY(std::move(verified));
  verification.findings.append_range(archived.findings);
  if (archived.error && verification.faults() == 0) return std::unexpected(*archived.error);
  return Outcome{.json = ToJson(verification),
                 .text = ToText(verification),
                 .status = verification.faults() == 0 ? ExitStatus::kDone : ExitStatus::kFound};
}

}  // namespace

Command VerifyCommand() {
  return {.name = "verify",
          .summary =
              "Check that a table's commits, files and indexes agree, and that no file is missing",
          .example = "lowtide verify s3://lake/warehouse/orders",
          .positionals = {{"TABLE", "The table's folder"}},
          .flags = {{flag::kDeep, flag::kCatalog}, AgeFlags()},
          .run = RunVerify};
}

}  // namespace lowtide
