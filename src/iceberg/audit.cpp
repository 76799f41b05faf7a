#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "iceberg/accounts.h"
#include "iceberg/fixes.h"
#include "iceberg/names.h"
#include "iceberg/plan.h"
#include "iceberg/review.h"
#include "lake/findings.h"

namespace lowtide::iceberg {
namespace {

constexpr int64_t kDefaultTargetBytes = 512 * kMiB;

// The files of one class that no other table needs.
struct Waste {
  StoredBytes stored;
  Json named = Json::array();
  int64_t metadata_files = 0;
  TimePoint newest;

  void Add(const ObjectInfo& file) {
    stored.AddObject(file.storage_class, file.size);
    if (named.size() < lake::kMaxNamed) named.push_back({{"path", file.key}, {"bytes", file.size}});
    metadata_files += ParseMetadataName(file.key) ? 1 : 0;
    newest = std::max(newest, file.modified);
  }
};

lake::FileSizes LiveSizes(const State& state) {
  lake::FileSizes sizes;
  for (FileId id = 0; id < state.index.size(); ++id) {
    const NamedFile& file = state.index[id];
    if (!state.live.Has(id) || file.kind != FileKind::kData) continue;
    sizes.Add(std::to_string(file.partition), std::clamp<int64_t>(file.size, 0, kTiB));
  }
  return sizes;
}

TableShape ShapeOf(const State& state, const lake::FileSizes& sizes) {
  const Metadata& current = state.current();
  TableShape shape{.partitions = sizes.partitions(),
                   .live_slices = sizes.files(),
                   .active_commits = std::ssize(current.snapshots),
                   .timeline_files = std::ssize(state.versions.lineage)};
  if (const Snapshot* snapshot = current.Current()) {
    shape.last_commit = std::to_string(snapshot->id);
    shape.last_commit_at = snapshot->time;
  }
  if (current.snapshots.empty()) return shape;
  double added = 0;
  for (const Snapshot& snapshot : current.snapshots)
    added += static_cast<double>(snapshot.added_files);
  const auto commits = static_cast<double>(shape.active_commits);
  shape.files_per_commit = added / commits;
  const Duration span =
      state.site.now - std::ranges::min_element(current.snapshots, {}, &Snapshot::time)->time;
  if (span >= std::chrono::hours(1)) {
    shape.commits_per_day =
        commits / std::chrono::duration<double, std::chrono::days::period>(span).count();
  }
  return shape;
}

std::string_view SourceInWords(const Retention& retention) {
  switch (retention.source) {
    case Retention::Source::kAssumed:
      return "which is Iceberg's default (the table sets none)";
    case Retention::Source::kProperties:
      return "as its properties say";
    case Retention::Source::kFlags:
      return "as you asked";
    case Retention::Source::kBoth:
      return "as you asked and its own retention requires";
  }
  std::unreachable();
}

std::string_view IfVersioned(const lake::Site& site) {
  if (site.versioning.value_or(Versioning::kOff) == Versioning::kOff) return {};
  return " The bucket is versioned, so deleted files stay billed until their old versions expire.";
}

Finding UncleanedFiles(const State& state, const Accounts& accounts, const Waste& waste) {
  const Retention& retention = accounts.retention();
  const int64_t snapshots = std::ssize(accounts.expiry().snapshots);
  std::string summary = fmt::format(
      "The table holds {} ({}) that can go while keeping {}, {}. {}",
      Counted(waste.stored.objects(), "old file"), FormatBytes(waste.stored.bytes()),
      Describe(retention), SourceInWords(retention),
      snapshots == 0 ? "No snapshot has to be expired for that."
                     : fmt::format("{} of its {} can be expired.", FormatCount(snapshots),
                                   Counted(std::ssize(state.current().snapshots), "snapshot")));
  const TimePoint now = state.site.now;
  const int64_t recent =
      PlanExpiry(state.current(), retention, now, now - kRecentUse).kept_as_recent;
  if (recent > 0 && state.versions.authority != Authority::kFolder) {
    summary += fmt::format(
        " While jobs run, a clean leaves the {} of them that were in use within the last day.",
        FormatCount(recent));
  }
  return {.id = FindingId::kUncleanedFiles,
          .severity = Severity::kWaste,
          .table = state.site.root.Uri(),
          .summary = summary + std::string(IfVersioned(state.site)),
          .evidence = {{"files", waste.stored.objects()},
                       {"bytes", waste.stored.bytes()},
                       {"retention", ToJson(retention)},
                       {"assumed", retention.source == Retention::Source::kAssumed},
                       {"snapshots", snapshots},
                       {"metadata_files", waste.metadata_files}},
          .fix = ExpiryFix(state, retention, snapshots > 0, waste.metadata_files > 1)};
}

Result<Finding> OrphanedFiles(const State& state, const lake::TableOptions& options,
                              const Accounts& accounts, const Waste& waste) {
  std::string summary = fmt::format(
      "The table's folder holds {} ({}) that no snapshot names, as failed writes leave behind.",
      Counted(waste.stored.objects(), "file"), FormatBytes(waste.stored.bytes()));
  const Duration age = LT_TRY(OrphanAgeWhileRunning(state.current(), options));
  if (state.site.now - waste.newest < age && state.versions.authority != Authority::kFolder) {
    summary += fmt::format(" While jobs run, a clean deletes only those older than {}.",
                           FormatDuration(age));
  }
  return Finding{.id = FindingId::kOrphanedFiles,
                 .severity = Severity::kWaste,
                 .table = state.site.root.Uri(),
                 .summary = summary + std::string(IfVersioned(state.site)),
                 .evidence = {{"removable_files", waste.stored.objects()},
                              {"removable_bytes", waste.stored.bytes()},
                              {"files", waste.named}},
                 .fix = OrphansFix(state, accounts.retention(), options.ages.orphans_after)};
}

void AddNotes(const State& state, const Accounts& accounts, lake::Review& review) {
  const std::string uri = state.site.root.Uri();
  if (state.versions.authority == Authority::kNobody && !state.is_copy) {
    const auto others = std::ssize(state.versions.candidates);
    review.notes.push_back(
        fmt::format("Only its catalog knows the current metadata file of {}, and {}. This audit "
                    "uses the newest, {}{}.",
                    uri,
                    state.catalog ? "the one that was named does not show it"
                                  : fmt::format("no {} was given", Setting::kCatalog),
                    BaseName(state.current().uri),
                    others == 0 ? ""
                                : fmt::format("; the files of {} count as needed too",
                                              Counted(others, "other candidate"))));
  }
  if (!state.WhyAllIsKept().empty() || !state.versions.dispute.empty()) {
    review.notes.push_back(
        fmt::format("Every file of {} counts as needed: {}.", uri, accounts.doubt()));
  } else if (!accounts.doubt().empty()) {
    review.notes.push_back(
        fmt::format("No file of {} counts as an orphan: {}.", uri, accounts.doubt()));
  }
}

}  // namespace

Result<std::optional<Finding>> CheckMissingFiles(State& state, const FileClasses& listed,
                                                 bool everywhere) {
  std::vector<Json> files;
  for (const std::string& name : LT_TRY(state.FindMissing(state.reached, listed, everywhere))) {
    files.push_back({{"path", name}});
  }
  if (files.empty()) return std::nullopt;
  return lake::MissingFiles(state.site, files);
}

Result<> AuditTable(State& state, const lake::TableOptions& options, FileClasses& classes,
                    const Pricing& pricing, lake::Review& review) {
  const Metadata& current = state.current();
  const std::string uri = state.site.root.Uri();
  const auto& entry = state.versions.entry;
  review.name = entry ? fmt::to_string(fmt::join(entry->name(), ".")) : std::string(BaseName(uri));
  review.version = current.version;
  review.kind = fmt::format("Iceberg v{}", current.version);
  const lake::FileSizes sizes = LiveSizes(state);
  review.shape = ShapeOf(state, sizes);

  const Accounts accounts = LT_TRY(Accounts::Make(
      state, classes, {.request = options.retention, .orphans_after = options.ages.orphans_after}));
  review.retention = ToJson(accounts.retention());
  review.retention_in_words =
      accounts.retention().source == Retention::Source::kAssumed
          ? "not set; Iceberg's default is " + Describe(accounts.retention())
          : fmt::format("{}, {}", Describe(accounts.retention()),
                        SourceInWords(accounts.retention()));
  AddNotes(state, accounts, review);
  std::optional<Finding> missing = LT_TRY(CheckMissingFiles(state, classes, false));

  Waste cleanable;
  Waste orphaned;
  for (const ObjectInfo& file : classes.files()) {
    const ByteClass byte_class = accounts.Of(file);
    if (!classes.Assign(file, byte_class)) continue;
    if (byte_class == ByteClass::kCleanable) cleanable.Add(file);
    if (byte_class == ByteClass::kOrphaned) orphaned.Add(file);
  }
  const auto add_waste = [&](Finding finding, const Waste& waste) {
    finding.usd_per_month = pricing.Usd(waste.stored);
    review.avoidable_usd += *finding.usd_per_month;
    review.findings.push_back(std::move(finding));
  };
  // Deleting anything can spoil the recovery of what is lost.
  if (missing) {
    review.findings.push_back(std::move(*missing));
  } else {
    if (cleanable.stored.objects() > 0)
      add_waste(UncleanedFiles(state, accounts, cleanable), cleanable);
    if (orphaned.stored.objects() > 0)
      add_waste(LT_TRY(OrphanedFiles(state, options, accounts, orphaned)), orphaned);
  }
  const int64_t target =
      ParseInteger(current.Property("write.target-file-size-bytes")).value_or(kDefaultTargetBytes);
  if (auto small =
          sizes.SmallFiles(uri, std::max<int64_t>(1, target), pricing.prices, MergeFix(state));
      small && !current.is_derived) {
    review.findings.push_back(std::move(*small));
  }
  for (const auto& [name, error] : state.faults) {
    if (error.kind != ErrorKind::kNotFound) return std::unexpected(error);
  }
  return {};
}

}  // namespace lowtide::iceberg
