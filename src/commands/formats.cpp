#include "commands/formats.h"

#include <utility>

#include "base/text.h"
#include "base/text_table.h"
#include "commands/table_flags.h"
#include "delta/format.h"
#include "folders/format.h"
#include "hudi/lake/format.h"
#include "hudi/table/job/known_options.h"
#include "iceberg/format.h"

namespace lowtide {
namespace {

using ArgumentsFor = std::function<Arguments(const std::string& uri)>;

Result<HudiSettings> ReadHudiSettings(const Arguments& arguments,
                                      const std::shared_ptr<Journal>& journal) {
  HudiSettings options;
  options.retention = LT_TRY(ReadRetentionFlags(arguments));
  if (journal) {
    options.change = LT_TRY(ReadChangeFlags(arguments, journal));
    options.cluster = LT_TRY(ReadClusterFlags(arguments));
  } else {
    options.change.ages = LT_TRY(ReadAgeFlags(arguments));
    options.change.zone = LT_TRY(ReadZone(arguments));
  }
  return options;
}

Result<lake::TableOptions> ReadTableOptions(const Arguments& arguments,
                                            const std::shared_ptr<Journal>& journal) {
  lake::TableOptions options{.journal = journal};
  options.retention = LT_TRY(ReadRetentionRequest(arguments));
  options.ages = LT_TRY(ReadAgeFlags(arguments));
  if (journal) {
    const ChangeOptions change = LT_TRY(ReadChangeFlags(arguments, journal));
    options.writers = change.writers;
    options.max_delete_bytes = change.max_delete_bytes;
  }
  return options;
}

Result<lake::Formats> AllFormats(const ArgumentsFor& of_table, Connector& connector,
                                 const std::shared_ptr<Journal>& journal) {
  const auto hudi = [of_table, journal, &connector](const std::string& uri) {
    Result<HudiSettings> settings = ReadHudiSettings(of_table(uri), journal);
    if (settings) settings->change.connector = &connector;
    return settings;
  };
  const auto options = [=](const std::string& uri) {
    return ReadTableOptions(of_table(uri), journal);
  };
  std::shared_ptr<Catalog> catalog;
  if (const std::string text = of_table("").Text(flag::kCatalog); !text.empty()) {
    catalog = LT_TRY(At("--catalog", OpenCatalog(text, connector, SystemClock())));
  }
  return lake::Formats{
      .all = {NewHudiFormat(hudi), iceberg::NewFormat(options, catalog), delta::NewFormat(options)},
      .folders = folders::NewFormat(),
      .open_bucket = [&connector](std::string_view uri) { return connector.Open(uri); }};
}

}  // namespace

Result<lake::Formats> FormatsFor(const Arguments& arguments, Connector& connector,
                                 const std::shared_ptr<Journal>& journal) {
  const auto of_table = [arguments](const std::string& uri) {
    return uri.empty() || arguments.Has("TABLE") ? arguments : arguments.ForTable(uri);
  };
  return AllFormats(of_table, connector, journal);
}

Result<lake::Formats> FormatsFor(const Invocation& invocation,
                                 const std::shared_ptr<Journal>& journal) {
  return FormatsFor(invocation.arguments, invocation.connector, journal);
}

Result<> CheckTableOptions(const Arguments& arguments, const std::string& uri,
                           const std::shared_ptr<Journal>& journal) {
  LT_TRY(ReadHudiSettings(arguments.ForTable(uri), journal));
  return {};
}

Result<> CheckTableOptions(const Arguments& arguments, const Location& location,
                           const Census& census, const Selection& selection,
                           const std::shared_ptr<Journal>& journal) {
  for (const FoundTable& table : census.tables) {
    const std::string uri = Location(location.shared_store(), table.prefix).Uri();
    if (HoldsTable(table) && selection.Takes(uri))
      LT_TRY(CheckTableOptions(arguments, uri, journal));
  }
  return {};
}

Result<std::shared_ptr<OpenedTables>> OpenNamedTable(const Invocation& invocation,
                                                     const Location& root,
                                                     const lake::Formats& formats) {
  const std::vector<size_t> present = LT_TRY(FormatsAt(root, formats));
  if (present.empty()) {
    return Fail(ErrorKind::kNotFound,
                "{} is not a Hudi, Iceberg or Delta table: it has no .hoodie/hoodie.properties, "
                "metadata/*.metadata.json or _delta_log/; name the table's own folder",
                root.Uri());
  }
  return OpenRoot(root, formats, present, invocation.clock.Now());
}

Result<NeededBy> OthersBesideHudi(const Invocation& invocation, const Location& root) {
  return OthersInRoot(root, LT_TRY(FormatsFor(invocation)), "hudi", invocation.clock.Now());
}

std::string CannotSeeClones() {
  return "Only this table's folder was read. If a clone or another table elsewhere uses its files, "
         "run lowtide optimize, purge or lifecycle on a location that holds both instead.";
}

Result<> CheckNotDataFolder(const Survey& survey) {
  const std::string uri = survey.location.Uri();
  if (survey.location.prefix().empty() || BaseName(uri) != "data") return {};
  const std::string& prefix = survey.location.prefix();
  const Location above(survey.location.shared_store(),
                       FolderOf(std::string_view(prefix).substr(0, prefix.size() - 1)));
  for (const auto& format : survey.census.formats.all) {
    if (!format->names_files_by_uri()) continue;
    const Result<bool> found = lake::HasMetadata(above, *format);
    // A role may be confined to this folder, as to any other location.
    if (FailedWith(found, ErrorKind::kDenied) || !LT_TRY(found)) continue;
    return Fail(ErrorKind::kRefused,
                "{} holds the data of the {} table at {}, which may need any file in it; name that "
                "folder",
                uri, format->name(), above.Uri());
  }
  return {};
}

std::string NoteOnClones(const Location& location, const Census& census) {
  const bool is_table = !location.prefix().empty() && !census.tables.empty() &&
                        census.tables.front().prefix == location.prefix();
  return is_table ? Paragraph(CannotSeeClones(), "Note: ") : "";
}

Result<std::string> ShipOptions(const Arguments& arguments, const std::string& uri) {
  Arguments own = arguments.ForTable(uri);
  std::map<std::string, std::string> files;
  if (const std::optional<HudiConfig> job = LT_TRY(ReadHudiConfig(own))) {
    files[job->file_name()] = OptionsForServices(*job);
  }
  own = own.WithFiles(std::move(files));
  return own.ToMessage();
}

Result<lake::Formats> ShippedFormats(const ShippedOptions& options, Connector& connector) {
  Arguments own({});
  if (!options.packed.empty()) own = LT_TRY(Arguments::FromMessage(options.packed));
  if (options.max_delete_bytes) {
    const int64_t limit = std::min(*options.max_delete_bytes,
                                   LT_TRY(own.Size(flag::kMaxDeleteBytes)).value_or(INT64_MAX));
    own = own.With(flag::kMaxDeleteBytes, std::to_string(limit));
  }
  return AllFormats([own](const std::string&) { return own; }, connector, options.journal);
}

}  // namespace lowtide
