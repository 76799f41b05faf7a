#include "hudi/report/restore.h"

#include <algorithm>

#include "base/text.h"
#include "base/text_table.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/table_flags.h"
#include "hudi/scan/time_travel.h"

namespace lowtide {
namespace {

// A whole instant time names one commit, and a slip in it must not undo an earlier one too.
Result<std::string> ReadRestoreTime(const Table& table, std::string_view text,
                                    const ChangeOptions& options) {
  constexpr size_t kWholeInstantDigits = 17;
  std::string time = LT_TRY(At(flag::kTo.spelled(), ParseScanTime(table, text, options.zone)));
  const Instant* commit = table.timeline().FindWrite(time);
  const bool is_instant = text.size() >= kWholeInstantDigits && std::ranges::all_of(text, IsDigit);
  if (!is_instant || (commit != nullptr && commit->is_completed())) return time;
  return Fail(ErrorKind::kInvalid,
              "--to: {} has no completed commit {} on its active timeline; see lowtide timeline",
              table.uri(), time);
}

Result<Outcome> RunRestore(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  if (!arguments.Has(flag::kTo)) {
    return Fail(
        ErrorKind::kInvalid,
        "give --to with the commit to return to; lowtide timeline and lowtide savepoint list them");
  }
  const ChangeOptions options = LT_TRY(ReadChangeFlags(invocation));
  const Location root = LT_TRY(invocation.Open("TABLE"));
  const Table table = LT_TRY(Table::Open(root));
  const std::string to = LT_TRY(ReadRestoreTime(table, Trim(arguments.Text(flag::kTo)), options));
  invocation.progress("Planning");
  RestorePlan plan = LT_TRY(PlanRestore(table, to, LT_TRY(OthersBesideHudi(invocation, root))));

  const bool apply = arguments.Switch(flag::kApply);
  Prerequisites needs;
  if (apply) {
    LT_TRY(WithJournal(*options.journal,
                       ApplyRestore(plan, options, invocation.clock, invocation.progress)));
  } else if (!plan.empty()) {
    if (options.writers != Writers::kPaused) needs.push_back(Prerequisite::kWriters);
    if (!CheckDeleteLimit(plan.bytes(), options.max_delete_bytes)) {
      needs.push_back(Prerequisite::kLargerDeleteLimit);
    }
  }
  Outcome outcome{.json = {{"table", table.uri()}, {"applied", apply}},
                  .text = ToText(plan, apply)};
  outcome.json.update(ToJson(plan));
  outcome.json["needs"] = needs;
  if (!apply && !plan.empty()) {
    outcome.text += "Warning: A restore cannot be undone, even in a bucket with versioning.\n";
    outcome.text += Paragraph(fmt::format(
        "Nothing was changed. To do this, stop every job that writes the table, and give --apply "
        "--writers paused{}.",
        std::ranges::contains(needs, Prerequisite::kLargerDeleteLimit)
            ? " and a larger --max-delete-bytes"
            : ""));
  }
  ReportJournal(*options.journal, outcome);
  return outcome;
}

}  // namespace

Command RestoreCommand() {
  return {
      .name = "restore",
      .summary = "Return a Hudi table to a savepoint or a retained commit, undoing later writes",
      .example = "lowtide restore s3://lake/warehouse/orders --to 20260105103000123",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{flag::kTo, flag::kApply}, AgeFlags(), ChangeFlags()},
      .run = RunRestore};
}

}  // namespace lowtide
