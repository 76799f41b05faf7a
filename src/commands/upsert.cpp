// `upsert` and `delete`, which differ only in the flags that create a table.

#include "base/text_table.h"
#include "base/units.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/glue_table.h"
#include "commands/table_flags.h"
#include "commands/unmet_settings.h"
#include "hudi/report/write.h"
#include "hudi/write/input/ddl.h"
#include "hudi/write/write.h"

namespace lowtide {
namespace {

Flags WriteFlags() { return {flag::kDryRun, flag::kNoUpkeep, flag::kGlueTable}; }

Flags UpsertFlags() {
  return {flag::kKey,          flag::kPartitionBy, flag::kOrderBy, flag::kType,
          flag::kTableVersion, flag::kHiveStyle,   flag::kNoIndex, flag::kText,
          flag::kMaxFileSize,  flag::kSchema,      flag::kChanges};
}

Result<> ReadUpsertFlags(const Arguments& arguments, WriteOptions& options) {
  TableLayout& layout = options.layout;
  layout.key = LT_TRY(arguments.List(flag::kKey));
  layout.partition_by = LT_TRY(arguments.List(flag::kPartitionBy));
  layout.order_by = arguments.Text(flag::kOrderBy);
  layout.hive_style = arguments.Switch(flag::kHiveStyle);
  if (layout.order_by.contains(','))
    return Fail(ErrorKind::kInvalid, "--order-by takes one column");
  if (const auto type = LT_TRY(arguments.Choice(flag::kType))) {
    layout.type = *type == "mor" ? TableType::kMergeOnRead : TableType::kCopyOnWrite;
  }
  if (const auto version = LT_TRY(arguments.Choice(flag::kTableVersion)))
    layout.version = std::stoi(*version);
  options.index = !arguments.Switch(flag::kNoIndex);
  options.text_columns = LT_TRY(arguments.List(flag::kText));
  if (arguments.Has(flag::kSchema))
    options.schema = LT_TRY(At(flag::kSchema.spelled(), ParseDdl(arguments.Text(flag::kSchema))));
  if (const auto format = LT_TRY(arguments.Choice(flag::kChanges)))
    options.changes = *format == "dms" ? ChangeFormat::kDms : ChangeFormat::kDebezium;
  options.max_file_bytes = LT_TRY(arguments.Size(flag::kMaxFileSize));
  constexpr int64_t kLargestFile = 4 * kGiB;  // One PUT takes 5 GiB.
  if (options.max_file_bytes &&
      (*options.max_file_bytes < kKiB || *options.max_file_bytes > kLargestFile)) {
    return Fail(ErrorKind::kInvalid, "--max-file-size takes a size from 1KB to 4GB");
  }
  return {};
}

Result<WriteOptions> ReadOptions(const Invocation& invocation, WriteOperation operation) {
  const Arguments& arguments = invocation.arguments;
  WriteOptions options{.dry_run = arguments.Switch(flag::kDryRun),
                       .upkeep = !arguments.Switch(flag::kNoUpkeep),
                       .progress = invocation.progress};
  options.retention = LT_TRY(ReadRetentionFlags(arguments));
  options.change = LT_TRY(ReadChangeFlags(invocation));
  if (operation == WriteOperation::kUpsert) LT_TRY(ReadUpsertFlags(arguments, options));
  return options;
}

struct Glue {
  GlueName name;
  GlueCatalog catalog;
};

/// A name that cannot be used is found out before the write.
Result<std::optional<Glue>> OpenGlue(const Invocation& invocation, const Location& root) {
  if (!invocation.arguments.Has(flag::kGlueTable)) return std::nullopt;
  GlueName name = LT_TRY(ParseGlueName(invocation.arguments.Text(flag::kGlueTable)));
  GlueCatalog catalog(LT_TRY(GlueClient::Open(invocation.connector, root, invocation.clock)));
  LT_TRY(catalog.Check(name, root.Uri()));
  return Glue{std::move(name), std::move(catalog)};
}

void SyncGlue(const Glue& glue, const Location& root, Outcome& outcome) {
  const std::string name = glue.name.database + "." + glue.name.table;
  const Result<GlueChanges> synced = SyncGlueTable(glue.catalog, glue.name, root);
  const GlueChanges changes = synced.value_or(GlueChanges());
  outcome.json["glue"] = {{"table", name},
                          {"created", changes.created},
                          {"updated", changes.updated},
                          {"partitions_added", changes.partitions_added},
                          {"failure", synced ? Json() : Json(synced.error().message)}};
  if (!synced) {
    outcome.status = ExitStatus::kFailed;
    outcome.text +=
        Paragraph(synced.error().message, "The commit stands, but Glue was not updated: ");
    return;
  }
  const std::string_view verb = changes.created   ? "was created"
                                : changes.updated ? "has new columns"
                                                  : "has the same columns";
  outcome.text += Paragraph(fmt::format("{} {}, and gained {}.", name, verb,
                                        Counted(changes.partitions_added, "partition")),
                            "Glue: ");
}

Result<WriteReport> WriteInputs(const Invocation& invocation, const Location& root,
                                WriteOperation operation, const WriteOptions& options) {
  const std::vector<std::string>& sources = invocation.arguments.All("FILE");
  if (options.changes) {
    if (invocation.rows)
      return Fail(ErrorKind::kInvalid, "--changes takes a folder or files, not an Arrow stream");
    return UpsertChanges(root, sources, invocation.connector, options, invocation.clock);
  }
  Inputs inputs;
  for (const std::string& source : sources) {
    const bool lent = invocation.rows && source == "-";
    inputs.append_range(lent ? Inputs{invocation.rows}
                             : LT_TRY(OpenInputs(source, invocation.connector)));
  }
  if (inputs.empty()) return Fail(ErrorKind::kInvalid, "{}: its files are empty", sources.front());
  const auto write = operation == WriteOperation::kDelete ? Delete : Upsert;
  return write(root, inputs, options, invocation.clock);
}

Result<Outcome> RunUpsert(const Invocation& invocation, WriteOperation operation) {
  WriteOptions options = LT_TRY(ReadOptions(invocation, operation));
  const Location root = LT_TRY(operation == WriteOperation::kDelete
                                   ? invocation.Open("TABLE")
                                   : invocation.connector.Open(invocation.arguments.Text("TABLE")));
  options.needed_by = LT_TRY(OthersBesideHudi(invocation, root));
  const std::string note =
      LT_TRY(CheckSectionsOfTable(invocation.arguments, root.Uri(), !options.dry_run));
  const std::optional<Glue> glue = LT_TRY(OpenGlue(invocation, root));
  const WriteReport report = LT_TRY(WriteInputs(invocation, root, operation, options));
  // The commit stands even if a price list turns out to lack the bucket's region.
  const Prices prices = invocation.prices().value_or(BuiltInPrices(invocation.connector.Region()));
  Outcome outcome{
      .json = ToJson(report, prices),
      .text = note + ToText(report, prices),
      .status = report.upkeep.failures.empty() ? ExitStatus::kDone : ExitStatus::kFailed};
  const bool has_rows = report.feed ? report.partitions > 0 : report.rows_read > 0;
  if (glue && !options.dry_run && has_rows) SyncGlue(*glue, root, outcome);
  outcome.json["journal"] = OrNull(options.change.journal->path());
  return outcome;
}

constexpr std::string_view kFormats =
    "Parquet, CSV, JSON lines or Arrow: a file, folder or glob, local or on S3, or - for standard "
    "input";

}  // namespace

Command UpsertCommand() {
  return {
      .name = "upsert",
      .summary = "Insert and update rows in a Hudi table, and create the table if it is new",
      .example =
          "lowtide upsert s3://lake/warehouse/orders orders.csv --key order_id --partition-by day "
          "--order-by ts",
      .positionals = {{"TABLE", "The table's folder"}, {"FILE", std::string(kFormats), true}},
      .flags = {WriteFlags(), UpsertFlags(), RetentionFlags(), AgeFlags(), ChangeFlags()},
      .run = [](const Invocation& invocation) {
        return RunUpsert(invocation, WriteOperation::kUpsert);
      }};
}

Command DeleteCommand() {
  return {.name = "delete",
          .summary = "Delete rows from a Hudi table, by their key and partition columns",
          .example = "lowtide delete s3://lake/warehouse/orders cancelled.csv",
          .positionals = {{"TABLE", "The table's folder"}, {"FILE", std::string(kFormats), true}},
          .flags = {WriteFlags(), RetentionFlags(), AgeFlags(), ChangeFlags()},
          .run = [](const Invocation& invocation) {
            return RunUpsert(invocation, WriteOperation::kDelete);
          }};
}

}  // namespace lowtide
