#include "audit/audit.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "audit/checks/bucket_checks.h"
#include "audit/cold/cold_files.h"
#include "audit/shares.h"
#include "audit/table_audit.h"
#include "base/units.h"
#include "bucket/archived_files.h"
#include "bucket/lifecycle/dangers.h"
#include "bucket/opened_tables.h"
#include "bucket/sites.h"

namespace lowtide {
namespace {

std::vector<AuditGap> GapsOf(const Location& location, const Census& census) {
  std::vector<AuditGap> gaps;
  gaps.reserve(census.gaps.size());
  for (const ListGap& gap : census.gaps) {
    gaps.push_back({"prefix", location.store().Uri(gap.prefix), gap.error.message});
  }
  const auto add = [&](std::string kind, const std::optional<Error>& error) {
    if (error) gaps.push_back({std::move(kind), location.Uri(), error->message});
  };
  add("versions", census.versions_error);
  add("uploads", census.uploads_error);
  add("lifecycle", census.rules_error);
  return gaps;
}

RuleAdvisor::Scope ScopeOfRules(const Census& census, const Selection& selection,
                                std::span<const std::optional<TableAudit>> audits) {
  RuleAdvisor::Scope scope{
      .selects = [&selection](const std::string& uri) { return selection.Takes(uri); },
      .selection_flags = AsFlags(selection),
      .census_is_old = census.is_old()};
  for (const auto& [found, audit] : std::views::zip(census.tables, audits)) {
    if (audit && (audit->status != TableStatus::kAudited ||
                  std::ranges::contains(audit->findings, Severity::kDanger, &Finding::severity))) {
      scope.unsound.insert(found.prefix);
    }
  }
  return scope;
}

// The files in no table's root that tables need.
struct ReferencedFiles {
  StoredBytes of_own_tables;  // Each counts under the first table that needs it.
  // By dataset. A table in another location has other prices, so these stay where they lie.
  std::map<std::string, std::vector<std::pair<ObjectInfo, ByteClass>>> of_neighbours;
};

Result<ReferencedFiles> CountReferencedFiles(const Census& census, const OpenedTables& opened,
                                             std::span<std::optional<TableAudit>> audits,
                                             DatasetSums& datasets) {
  ReferencedFiles files;
  for (const ObjectInfo& object : LT_TRY(FindReferencedObjects(census, opened.references))) {
    if (TableOf(census.tables, object.key) != nullptr) continue;
    FileClasses file({object});
    std::optional<uint32_t> first;
    for (const Reference& reference : opened.references.Of(object.key)) {
      if (reference.need == lake::Need::kUntilCleaned) continue;
      if (!opened.IsNeighbour(reference.table) && !audits[reference.table]) continue;
      file.Assign(object.key, ClassOf(reference.need));
      first = std::min(reference.table, first.value_or(reference.table));
    }
    if (!first) continue;
    if (opened.IsNeighbour(*first)) {
      if (const lake::Dataset* dataset = datasets.Of(object.key)) {
        files.of_neighbours[dataset->prefix].emplace_back(object, file.Of(file.files().front()));
      }
      continue;
    }
    Tally tally;
    tally.current.AddObject(object.storage_class, object.size);
    files.of_own_tables += tally.current;
    datasets.Remove(object);
    audits[*first]->storage += Storage(tally);
    file.AddTo(audits[*first]->storage);
  }
  return files;
}

Tally SelectedOutside(const Location& location, const Census& census, const Selection& selection,
                      const DatasetSums& datasets, const ReferencedFiles& referenced) {
  Tally outside;
  if (selection.takes_all()) {
    outside = census.outside;
    outside.current -= referenced.of_own_tables;
    return outside;
  }
  for (const auto& [prefix, dataset] : datasets.all()) {
    if (selection.Takes(Location(location.shared_store(), prefix).Uri())) outside += dataset.tally;
  }
  return outside;
}

void AddDatasets(const BucketReview& bucket, const DatasetSums& sums,
                 const ReferencedFiles& referenced, AuditReport& report) {
  for (const lake::Dataset* dataset : sums.datasets()) {
    const lake::FolderFormat& format = *bucket.census.formats.folders;
    DatasetAudit audit{.uri = Location(bucket.location.shared_store(), dataset->prefix).Uri(),
                       .kind = std::string(format.KindOf(*dataset)),
                       .storage = Storage(dataset->tally),
                       .by_age = dataset->by_age,
                       .avoidable_usd = UncoveredUsd(dataset->tally, bucket.pricing)};
    if (!bucket.selection.Takes(audit.uri)) continue;
    for (const StoredBytes& part : audit.by_age) audit.files += part.objects();
    if (referenced.of_neighbours.contains(dataset->prefix)) {
      for (const auto& [object, byte_class] : referenced.of_neighbours.at(dataset->prefix)) {
        StoredBytes stored;
        stored.AddObject(object.storage_class, object.size);
        audit.storage.Assign(byte_class, stored);
        report.storage.Assign(byte_class, stored);
      }
    }
    if (std::optional<Finding> finding = format.Check(audit.uri, *dataset, bucket.pricing)) {
      report.findings.push_back(std::move(*finding));
    }
    report.datasets.push_back(std::move(audit));
  }
}

// A folder that the selection takes only in part gets no finding.
void AddEphemeralData(const BucketReview& bucket, const EphemeralFinder& finder,
                      AuditReport& report) {
  std::vector<std::string> uris;
  for (const lake::Dataset* dataset : bucket.census.datasets.datasets()) {
    uris.push_back(Location(bucket.location.shared_store(), dataset->prefix).Uri());
  }
  const auto is_taken = [&](size_t i) { return bucket.selection.Takes(uris[i]); };
  for (Finding& finding :
       finder.Findings(bucket.location, bucket.census, bucket.pricing, bucket.advisor)) {
    if (std::ranges::all_of(PartsOfFolder(finding.folder, uris), is_taken)) {
      report.findings.push_back(std::move(finding));
    }
  }
}

// A census dates what is due only for the whole location, so a part of it gets the last date.
std::map<TimePoint, StoredBytes> RemovalsOf(const Census& census, const StoredBytes& due) {
  if (due == census.Total().due.Sum()) return census.removals;
  if (due.objects() == 0) return {};
  return {{census.removals.rbegin()->first, due}};
}

// Tags cost a request a file, so the audit reads none.
void AddRuleDangers(const Location& location, const Census& census, const Selection& selection,
                    AuditReport& report) {
  if (!census.rules) return;
  RuleDangers dangers = FindRuleDangers(location, census, *census.rules);
  for (Finding& finding : dangers.findings) {
    if (selection.Takes(finding.table.value_or(""))) report.findings.push_back(std::move(finding));
  }
  if (dangers.unknown.empty()) return;
  report.notes.push_back(dangers.unknown.front() + " `lowtide lifecycle check` says more.");
}

void AddArchivedFiles(const Location& location, const Census& census, const Selection& selection,
                      AuditReport& report) {
  Result<ArchivedFiles> found =
      FindArchivedFiles(location, census, census.rules.value_or(LifecycleRules()));
  ArchivedFiles archived = found ? std::move(*found) : ArchivedFiles{.error = found.error()};
  for (Finding& finding : archived.findings) {
    if (selection.Takes(finding.table.value_or(""))) report.findings.push_back(std::move(finding));
  }
  if (archived.error) report.gaps.push_back({"archives", location.Uri(), archived.error->message});
}

}  // namespace

std::string_view Name(TableStatus status) {
  switch (status) {
    case TableStatus::kAudited:
      return "audited";
    case TableStatus::kUnsupported:
      return "unsupported";
    case TableStatus::kDamaged:
      return "damaged";
    case TableStatus::kUnreadable:
      return "unreadable";
  }
  std::unreachable();
}

StoredBytes AuditReport::Due() const {
  StoredBytes due;
  for (const auto& [time, bytes] : removals) due += bytes;
  return due;
}

Result<AuditReport> Audit(const Location& location, const Census& census,
                          const AuditOptions& options) {
  const StoredBytes all = Storage(census.Total()).Sum();
  AuditReport report{.location = location.Uri(),
                     .time = census.taken,
                     .pricing = {options.prices, options.in_region.value_or(all)},
                     .versioning = census.versioning,
                     .gaps = GapsOf(location, census)};
  OpenedTables& opened = *OpenTables(location, census, options.progress);
  std::vector<std::optional<TableAudit>> audits(census.tables.size());
  ColdFinder cold(location, census,
                  [&](const std::string& uri) { return options.selection.Takes(uri); });
  std::atomic<int64_t> done = 0;
  LT_TRY(ForEachTable(census, [&](size_t i) -> Result<> {
    if (HoldsTable(census.tables[i]) && options.selection.Takes(opened.roots[i].site.root.Uri())) {
      audits[i] = LT_TRY(AuditTable(opened, i, census.tables[i].tally, report.pricing, cold));
    }
    options.progress(fmt::format("Read {} of {}", ++done, Counted(std::ssize(audits), "table")));
    return {};
  }));
  DatasetSums datasets = census.datasets;
  const ReferencedFiles referenced = LT_TRY(CountReferencedFiles(census, opened, audits, datasets));
  const Tally outside = SelectedOutside(location, census, options.selection, datasets, referenced);
  report.storage = Storage(outside);
  Tally total = outside;
  for (size_t i = 0; i < census.tables.size(); ++i) {
    const FoundTable& found = census.tables[i];
    if (!options.selection.Takes(opened.UriOf(i))) {
      report.tables_left_out += HoldsTable(found) ? 1 : 0;
      continue;
    }
    total += found.tally;
    if (HoldsTable(found)) continue;
    report.deleted_tables.push_back({.uri = opened.UriOf(i),
                                     .storage = Storage(found.tally),
                                     .avoidable_usd = UncoveredUsd(found.tally, report.pricing)});
    report.storage += report.deleted_tables.back().storage;
  }
  report.removals = RemovalsOf(census, total.due.Sum());
  report.borrowers = opened.neighbours.locations;

  const RuleAdvisor advisor(location, census, census.rules,
                            ScopeOfRules(census, options.selection, audits));
  const BucketReview bucket{location, census, report.pricing, options.selection,
                            advisor,  total,  outside};
  report.findings = CheckLeftovers(bucket);
  report.findings.append_range(CheckAbandonedOutput(bucket, options.ages.orphans_after));
  AddDatasets(bucket, datasets, referenced, report);
  if (const Result<Findings> deleted = CheckDeletedTables(bucket)) {
    report.findings.append_range(*deleted);
  } else {
    report.gaps.push_back({"versions", location.Uri(), deleted.error().message});
  }
  if (options.ephemeral != nullptr) AddEphemeralData(bucket, *options.ephemeral, report);
  const Findings on_location = report.findings;
  for (const Finding& finding : on_location) report.avoidable_usd += TotalUsd(finding);
  if (!census.versioning) {
    report.notes.emplace_back(
        "Versioning is assumed to be on, as checking it needs the right s3:GetBucketVersioning.");
  }
  report.cold = LT_TRY(std::move(cold).Finish());
  AddRuleDangers(location, census, options.selection, report);
  AddArchivedFiles(location, census, options.selection, report);
  for (auto [found, audit] : std::views::zip(census.tables, audits)) {
    if (!audit) continue;
    TableAudit& table = report.tables.emplace_back(std::move(*audit));
    report.notes.append_range(std::exchange(table.notes, {}));
    report.storage += table.storage;
    report.avoidable_usd += table.avoidable_usd;
    // The location's figure has these already, from its own findings.
    table.avoidable_usd += UncoveredUsd(found.tally, report.pricing);
    report.findings.append_range(std::exchange(table.findings, {}));
    if (table.status == TableStatus::kDamaged || table.status == TableStatus::kUnreadable) {
      report.gaps.push_back({"table", table.uri, table.error});
    }
  }
  ShareOut(on_location, report);
  report.left_out = all;
  report.left_out -= report.storage.Sum();
  SortFindings(report.findings);
  return report;
}

}  // namespace lowtide
