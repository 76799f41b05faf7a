#include "report/audit.h"

#include "cli/commands.h"
#include "cli/selection_flags.h"
#include "cli/table_flags.h"

namespace lowtide {
namespace {

Result<TableOptions> ReadTableOptions(const Arguments& arguments) {
  TableOptions options;
  options.retention = LT_TRY(ReadRetentionFlags(arguments));
  options.ages = LT_TRY(ReadAgeFlags(arguments));
  if (arguments.Has("timeline-zone")) {
    options.zone =
        LT_TRY(At("--timeline-zone", TimelineZone::Parse(arguments.Text("timeline-zone"))));
  }
  return options;
}

Result<Outcome> Run(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  LT_TRY(ReadTableOptions(arguments));  // A mistake must show before a long listing.
  const Location location = LT_TRY(invocation.Open("LOCATION"));
  EphemeralFinder ephemeral;
  const Census census =
      LT_TRY(TakeCensus(location, invocation.clock.Now(), ephemeral.Watch(invocation.progress)));

  AuditOptions options{.selection = ReadSelection(arguments), .progress = invocation.progress};
  options.prices = LT_TRY(invocation.prices());
  options.ephemeral = &ephemeral;
  options.table_options = [&](const std::string& uri) {
    return ReadTableOptions(arguments.ForTable(uri));
  };
  const AuditReport report = LT_TRY(Audit(location, census, options));
  return Outcome{.json = ToJson(report),
                 .text = ToText(report, arguments.Switch("all")),
                 .status = report.complete() ? ExitStatus::kDone : ExitStatus::kFailed};
}

}  // namespace

Command AuditCommand() {
  return {.name = "audit",
          .summary = "Class and price every stored byte, and name the waste and the dangers",
          .example = "lowtide audit s3://lake/warehouse --keep-commits 10",
          .positionals = {{"LOCATION", "A bucket, a prefix or a local folder"}},
          .flags = {{{"all", "", "Print every table and finding, not one screen"},
                     {"timeline-zone", "ZONE", "The zone of instant times, for --keep-hours"}},
                    SelectionFlags(),
                    RetentionFlags(),
                    AgeFlags()},
          .run = Run};
}

}  // namespace lowtide
