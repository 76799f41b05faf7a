#include "commands/scan.h"

#include <arrow/type.h>

#include "base/file_stream.h"
#include "base/text_table.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "hudi/report/rows.h"
#include "hudi/report/scan.h"
#include "hudi/scan/output/row_formats.h"
#include "hudi/scan/scan_reader.h"
#include "lake/formats.h"

namespace lowtide {
namespace {

Result<std::optional<RowFormat>> ReadOutputFormat(const Arguments& arguments) {
  if (!arguments.Has(flag::kOutput)) return std::nullopt;
  const std::string path = arguments.Text(flag::kOutput);
  if (path.contains("://"))
    return Fail(ErrorKind::kInvalid, "--output must be a local file; write one, then upload it");
  return At("--output", RowFormatOf(path));
}

/// Tells how far a scan has got, for when its rows do not show.
class Reporting final : public BatchStream {
 public:
  Reporting(ScanReader& reader, const Progress& progress) : reader_(reader), progress_(progress) {}

  Result<BatchPtr> Next() override {
    const ScanTally tally = reader_.tally();
    progress_(Counted(tally.rows, "row") + " from " + Counted(tally.opened.files, "file"));
    return reader_.Next();
  }

 private:
  ScanReader& reader_;
  const Progress& progress_;
};

/// Reads every row, and sends them where the flags say.
Result<> Deliver(const Invocation& invocation, std::optional<RowFormat> format, ScanReader& reader,
                 Outcome& outcome) {
  const Arguments& arguments = invocation.arguments;
  const SchemaPtr schema = reader.schema();
  Reporting rows(reader, invocation.progress);
  const auto write = [&](BatchStream& from, RowFormat as, std::ostream& out) {
    return arguments.Switch(flag::kSpreadsheet) && as == RowFormat::kCsv
               ? WriteRowsForSpreadsheet(*schema, from, out)
               : WriteRows(schema, from, as, out);
  };
  if (format) {
    outcome.json["output"] = arguments.Text(flag::kOutput);
    return StreamUserFile(arguments.Text(flag::kOutput),
                          [&](std::ostream& file) { return write(rows, *format, file); });
  }
  if (arguments.Switch(flag::kExplain)) {
    while (LT_TRY(rows.Next())) {
    }
    return {};
  }
  if (arguments.Switch(flag::kJson)) {
    Json data = LT_TRY(RowsJson(rows));
    outcome.json["data"] = std::move(data);
    return {};
  }
  outcome.used_stdout = true;
  return invocation.out_is_terminal ? PrintRows(*schema, reader, invocation.out)
                                    : write(reader, RowFormat::kCsv, invocation.out);
}

Result<> Explain(const Invocation& invocation, const ScanPlan& plan, const ScanTally& tally,
                 Outcome& outcome) {
  const Connector& connector = invocation.connector;
  ScanExplanation scan{plan.table.uri(), plan.reasons, tally, connector.requests(),
                       connector.bytes_read()};
  // A script may be counting requests, so it must ask for those that only the totals need.
  if (invocation.arguments.Switch(flag::kTotals) || !invocation.arguments.Switch(flag::kJson)) {
    scan.reasons.unpruned = LT_TRY(MeasureUnpruned(plan));
    scan.reasons.partitions_total = scan.reasons.unpruned->extent.partitions;
  }
  const Prices prices = LT_TRY(invocation.prices());
  outcome.json.update(ToJson(scan, prices));
  outcome.text = ToText(scan, prices);
  if (const int64_t extra = connector.requests().total() - scan.requests.total(); extra > 0) {
    outcome.text += fmt::format("Sizing the whole table for this report took {}.\n",
                                Counted(extra, "more request"));
  }
  return {};
}

Result<Table> OpenToScan(const Invocation& invocation, const Location& root) {
  Result<Table> table = Table::Open(root);
  if (!FailedWith(table, ErrorKind::kNotFound)) return table;
  const lake::Formats formats = LT_TRY(FormatsFor(invocation));
  for (const auto& format : formats.all) {
    if (format->name() == "hudi" || !lake::HasMetadata(root, *format).value_or(false)) continue;
    return Fail(ErrorKind::kNotFound,
                "{} is a table in the {} format, and lowtide reads the rows of Hudi tables only; "
                "read it with Spark or DuckDB",
                root.Uri(), format->name());
  }
  return table;
}

Result<Outcome> RunScan(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  ScanOptions options = LT_TRY(ReadScanFlags(arguments));
  const std::optional<RowFormat> format = LT_TRY(ReadOutputFormat(arguments));
  const Location root = LT_TRY(invocation.Open("TABLE"));
  const Table table = LT_TRY(OpenToScan(invocation, root));
  const std::shared_ptr<const ScanPlan> plan = LT_TRY(PlanScan(table, std::move(options)));

  Outcome outcome{.json = {{"table", table.uri()}, {"columns", plan->schema->field_names()}}};
  ScanReader reader(plan);
  LT_TRY(Deliver(invocation, format, reader, outcome));
  const ScanTally tally = reader.tally();
  outcome.json["rows"] = tally.rows;
  outcome.text = Counted(tally.rows, "row") + "\n";
  if (arguments.Switch(flag::kExplain)) LT_TRY(Explain(invocation, *plan, tally, outcome));
  std::vector<std::string> notes = plan->reasons.notes;
  // Audit and requests take a `since` too, and the file may mean theirs.
  if (arguments.Has(flag::kRowsSince) && !arguments.IsGiven(flag::kRowsSince)) {
    notes.push_back(
        fmt::format("These are only the rows changed since {}, as the settings file says.",
                    arguments.Text(flag::kRowsSince)));
  }
  outcome.json["notes"] = notes;
  for (const std::string& note : notes) outcome.text += Paragraph(note);
  return outcome;
}

}  // namespace

Result<ScanOptions> ReadScanFlags(const Arguments& arguments) {
  const auto text = [&](std::string_view name) {
    return arguments.Has(name) ? std::optional(arguments.Text(name)) : std::nullopt;
  };
  ScanOptions options{.where = text("where"), .as_of = text("as-of"), .since = text("since")};
  options.columns = LT_TRY(arguments.List(flag::kColumns));
  if (arguments.Has(flag::kColumns) && options.columns.empty()) {
    return Fail(ErrorKind::kInvalid, "--columns names no column");
  }
  options.limit = LT_TRY(arguments.Integer(flag::kLimit, 0, INT64_MAX));
  options.prune = !arguments.Switch(flag::kNoPrune);
  if (const std::optional<std::string> zone = text("timeline-zone")) {
    options.zone = LT_TRY(At("--timeline-zone", TimelineZone::Parse(*zone)));
  }
  return options;
}

Command ScanCommand() {
  return {
      .name = "scan",
      .summary = "Query a Hudi table's rows, reading only the files that the query needs",
      .example = "lowtide scan s3://lake/warehouse/orders --where \"day = '2026-01-05'\" --explain",
      .positionals = {{"TABLE", "The table's folder"}},
      .flags = {{
          flag::kWhere,
          flag::kColumns,
          flag::kAsOf,
          flag::kRowsSince,
          flag::kLimit,
          flag::kOutput,
          flag::kSpreadsheet,
          flag::kExplain,
          flag::kTotals,
          flag::kNoPrune,
          flag::kTimelineZone.WithHelp(
              "The time zone of the table's job, for a TIME with an offset"),
      }},
      .run = RunScan};
}

}  // namespace lowtide
