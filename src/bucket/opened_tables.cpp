#include "bucket/opened_tables.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/setting.h"
#include "base/units.h"
#include "bucket/sites.h"

namespace lowtide {
namespace {

constexpr size_t kSmallTablesAtOnce = 32;
constexpr int64_t kLargeTableFiles = 50'000;

Result<std::unique_ptr<lake::Table>> Open(const Census& census, const FoundTable& found,
                                          const lake::Site& site, size_t format) {
  for (const ListGap& gap : census.gaps) {
    if (PrefixesOverlap(gap.prefix, found.prefix)) {
      return Fail(ErrorKind::kDenied, "part of {} could not be listed", site.root.Uri());
    }
  }
  return census.formats.all[format]->Open(site);
}

// Whether the fault lies with the store or our rights, and not in what the table holds.
bool IsOutOfReach(const Error& error) {
  switch (error.kind) {
    case ErrorKind::kInvalid:
    case ErrorKind::kUnsupported:
    case ErrorKind::kCorrupt:
    case ErrorKind::kNotFound:
      return false;
    case ErrorKind::kRefused:
    case ErrorKind::kDenied:
    case ErrorKind::kConflict:
    case ErrorKind::kThrottled:
    case ErrorKind::kTransient:
    case ErrorKind::kIo:
      return true;
  }
  std::unreachable();
}

// The folder of each table that is nested in root `table`, relative to it, with that table's URI.
std::map<std::string, std::string, std::less<>> NestedTables(
    std::span<const OpenedTables::Root> roots, size_t table) {
  const std::string& prefix = roots[table].site.root.prefix();
  std::map<std::string, std::string, std::less<>> nested;
  for (const OpenedTables::Root& inner : roots.subspan(table + 1)) {
    const Location& root = inner.site.root;
    if (!root.prefix().starts_with(prefix)) break;
    if (!inner.tables.empty()) nested[root.prefix().substr(prefix.size())] = root.Uri();
  }
  return nested;
}

// Adds what the table needs that is not its alone. If that cannot be told, it is all in its root.
Result<> Borrow(const Census& census, size_t index, const lake::Site& site, OpenedTable& opened,
                References& references, References& in_other_stores) {
  const FoundTable& found = census.tables[index];
  const std::string bucket = site.root.store().Uri("");
  Reference reference{static_cast<uint32_t>(index), static_cast<uint32_t>(opened.format)};
  const lake::VisitNeed visit = [&](std::string_view uri, lake::Need need) {
    if (!uri.starts_with(bucket)) {
      return in_other_stores.Add(uri, {reference.table, reference.format, need});
    }
    const std::string_view key = uri.substr(bucket.size());
    const bool own =
        key.starts_with(found.prefix) &&
        (!site.is_shared || (found.formats.size() == 1 && TableOf(census.tables, key) == &found));
    if (!own) references.Add(key, {reference.table, reference.format, need});
  };
  const bool names_any_file = census.formats.all[opened.format]->names_files_by_uri();
  const bool shares = found.formats.size() > 1 || (site.is_shared && names_any_file);
  const Result<> read = !opened.table ? std::unexpected(opened.table.error())
                        : shares      ? (*opened.table)->ForEachNeeded(visit)
                                      : (*opened.table)->ForEachBorrowed(visit);
  reference.need = lake::Need::kUntilCleaned;
  if (!read && shares) references.Add(found.prefix, reference);
  if (opened.table || IsOutOfReach(read.error())) return read;
  LT_TRY(census.formats.all[opened.format]->SalvageBorrowed(site, visit));
  return read;
}

Result<NeededBy> LookInRoot(const Location& root, const lake::Formats& formats,
                            std::string_view format, TimePoint now) {
  const auto own = std::ranges::find(formats.all, format, &lake::TableFormat::name);
  std::vector<Location> roots = {root};
  // XTable puts the other formats of an Iceberg table in its data folder.
  if (std::string_view above = root.prefix(); above.ends_with("/data/") || above == "data/") {
    roots.emplace(roots.begin(), root.shared_store(), FolderOf(above.substr(0, above.size() - 1)));
  }
  std::optional<Location> shared;
  for (const Location& each : roots) {
    for (const auto& other : formats.all) {
      if (!shared && other != *own && LT_TRY(lake::HasMetadata(each, *other))) shared = each;
    }
  }
  if (!shared) return NeededBy();
  const Census census = LT_TRY(TakeCensus(*shared, formats, now));
  const auto table = std::ranges::find(census.tables, root.prefix(), &FoundTable::prefix);
  if (table == census.tables.end()) return Fail(ErrorKind::kIo, "{} was not listed", root.Uri());
  const std::shared_ptr<OpenedTables> tables = OpenTables(*shared, census);
  NeededBy others = tables->OthersNeeding(table - census.tables.begin(), own - formats.all.begin());
  if (!others) return others;
  return [tables, others](std::string_view path) { return others(path); };
}

}  // namespace

std::string OpenedTables::UriOf(size_t table) const {
  return IsNeighbour(table) ? neighbours.tables[table - roots.size()]
                            : roots[table].site.root.Uri();
}

std::string OpenedTables::NameOf(const Reference& reference) const {
  std::string uri = UriOf(reference.table);
  if (IsNeighbour(reference.table) || roots[reference.table].tables.size() < 2) return uri;
  return fmt::format("the {} table at {}", formats.all[reference.format]->name(), uri);
}

NeededBy OpenedTables::OthersNeeding(size_t table, size_t format) const {
  const Location& root = roots[table].site.root;
  auto nested = NestedTables(roots, table);
  if (nested.empty() && !references.Touches(root.prefix())) return {};
  return [this, &root, table, format,
          nested = std::move(nested)](std::string_view path) -> std::optional<std::string> {
    for (size_t end = path.find('/') + 1; end != 0; end = path.find('/', end) + 1) {
      const auto inner = nested.find(path.substr(0, end));
      if (inner != nested.end()) return inner->second;
    }
    for (const Reference& reference : references.Of(root.Key(path))) {
      if (reference.table != table || reference.format != format) return NameOf(reference);
    }
    return std::nullopt;
  };
}

std::map<std::string, std::string> OpenedTables::ReferencesAround(const std::string& prefix) const {
  std::map<std::string, std::string> referenced;
  const auto file = references.files().lower_bound(prefix);
  if (file != references.files().end() && file->first.starts_with(prefix)) {
    referenced[file->first] = NameOf(file->second.front());
  }
  for (const auto& [folder, of_folder] : references.folders()) {
    if (PrefixesOverlap(folder, prefix)) referenced[folder] = NameOf(of_folder.front());
  }
  return referenced;
}

std::map<std::string, std::string> OpenedTables::ReferencesOutOf(size_t table) const {
  const std::string& prefix = roots[table].site.root.prefix();
  std::map<std::string, std::string> referenced;
  const auto add = [&](const std::string& key, std::span<const Reference> of_key) {
    for (const Reference& reference : of_key) {
      if (reference.table != table)
        referenced.try_emplace(key.substr(prefix.size()), NameOf(reference));
    }
  };
  referenced.merge(NestedTables(roots, table));
  add(prefix, references.Of(prefix));
  for (const References::ByKey* kind : {&references.files(), &references.folders()}) {
    for (auto each = kind->lower_bound(prefix);
         each != kind->end() && each->first.starts_with(prefix); ++each) {
      add(each->first, each->second);
    }
  }
  return referenced;
}

std::vector<std::string> OpenedTables::OutOfReach(
    const std::function<bool(const std::string&)>& selects) const {
  std::vector<std::string> refusals = neighbours.refusals;
  std::map<std::string, Error> hiding = neighbours.hiding_references;
  for (const auto& [table, cause] : hiding_references) hiding.emplace(UriOf(table), cause);
  for (const auto& [uri, cause] : hiding) {
    if (!IsOutOfReach(cause) || (selects && !selects(uri))) continue;
    refusals.push_back(
        fmt::format("{} could not be read, and may need other tables' files, as a clone does: {}. "
                    "Fix that or, if it needs none, leave it out with {}.",
                    uri, cause.message, Setting::kExclude));
  }
  return refusals;
}

Result<std::vector<size_t>> FormatsAt(const Location& root, const lake::Formats& formats) {
  const std::vector<int> found =
      LT_TRY(ParallelMap(formats.all, kRequestThreads, [&](const auto& format) -> Result<int> {
        return LT_TRY(lake::HasMetadata(root, *format)) ? 1 : 0;
      }));
  std::vector<size_t> present;
  for (size_t format = 0; format < found.size(); ++format) {
    if (found[format] != 0) present.push_back(format);
  }
  return present;
}

Result<std::shared_ptr<OpenedTables>> OpenRoot(const Location& root, const lake::Formats& formats,
                                               std::span<const size_t> present, TimePoint now) {
  if (present.size() == 1 && !formats.all[present.front()]->names_files_by_uri()) {
    const lake::Site site{.root = root, .now = now, .files = [root](std::string_view folder) {
                            return root.ListTree(folder);
                          }};
    auto opened = std::make_shared<OpenedTables>();
    opened->formats = formats;
    opened->roots.push_back({site});
    opened->roots.front().tables.emplace_back(present.front(),
                                              formats.all[present.front()]->Open(site));
    return opened;
  }
  const Census census = LT_TRY(TakeCensus(root, formats, now));
  if (!census.gaps.empty()) return std::unexpected(census.gaps.front().error);
  if (census.tables.empty() || census.tables.front().prefix != root.prefix() ||
      !HoldsTable(census.tables.front())) {
    return Fail(ErrorKind::kNotFound, "{} holds no table", root.Uri());
  }
  return OpenTables(root, census);
}

Result<> ForEachTable(const Census& census, const std::function<Result<>(size_t)>& task) {
  for (const bool large : {false, true}) {
    LT_TRY(ParallelFor(census.tables.size(), large ? CpuThreads() : kSmallTablesAtOnce,
                       [&](size_t i) -> Result<> {
                         const int64_t files = census.tables[i].tally.current.objects();
                         return (files > kLargeTableFiles) == large ? task(i) : Result<>();
                       }));
  }
  return {};
}

std::shared_ptr<OpenedTables> OpenTables(const Location& location, const Census& census,
                                         const Progress& progress) {
  if (census.opened) return census.opened;
  const auto opened = std::make_shared<OpenedTables>();
  opened->formats = census.formats;
  for (const FoundTable& found : census.tables) {
    opened->roots.push_back({SiteOf(location, census, found)});
  }
  std::mutex mutex;
  int64_t done = 0;
  std::ignore = ForEachTable(census, [&](size_t i) -> Result<> {
    auto& [site, tables] = opened->roots[i];
    References references, in_other_stores;
    std::vector<std::string> unknown;
    for (const size_t format : census.tables[i].formats) {
      OpenedTable& table =
          tables.emplace_back(format, Open(census, census.tables[i], site, format));
      const Result<> read = Borrow(census, i, site, table, references, in_other_stores);
      if (read) continue;
      const bool hides = table.table ? (*table.table)->MayHideReferences()
                                     : census.formats.all[format]->names_files_by_uri();
      const std::scoped_lock lock(mutex);
      opened->unread.insert(i);
      if (!hides) continue;
      Error& cause = opened->hiding_references.try_emplace(i, read.error()).first->second;
      if (IsOutOfReach(read.error())) cause = read.error();
      unknown.push_back(fmt::format("Whether {} needs files outside its folder is unknown: {}.",
                                    site.root.Uri(), read.error().message));
    }
    const std::scoped_lock lock(mutex);
    opened->references.Merge(std::move(references));
    opened->in_other_stores.Merge(std::move(in_other_stores));
    opened->unknown.append_range(unknown);
    progress(fmt::format("Opened {} of {}", ++done, Counted(std::ssize(census.tables), "table")));
    return {};
  });
  std::ranges::sort(opened->unknown);
  return census.opened = opened;
}

NeededBy OthersInRoot(const Location& root, const lake::Formats& formats, std::string_view format,
                      TimePoint now) {
  struct Look {
    std::once_flag once;
    Result<NeededBy> others;
  };
  return [=, look = std::make_shared<Look>()](std::string_view path) -> std::optional<std::string> {
    std::call_once(look->once, [&] { look->others = LookInRoot(root, formats, format, now); });
    if (!look->others) {
      return fmt::format("another format that may be in {} ({})", root.Uri(),
                         look->others.error().message);
    }
    return *look->others ? (*look->others)(path) : std::nullopt;
  };
}

}  // namespace lowtide
