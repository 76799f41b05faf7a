// Audit and Verify.

#include <algorithm>
#include <set>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "delta/accounts.h"
#include "delta/log_cleanup.h"
#include "delta/table.h"
#include "lake/findings.h"

namespace lowtide::delta {
namespace {

constexpr int64_t kOptimizeTargetBytes = kGiB;

// A statement of Spark SQL with the table in place of {}. There is none for a name in which Spark
// would substitute a variable, or that a terminal would act on.
std::vector<std::string> SparkSql(const Opened& table, const std::string& statement) {
  const std::string uri = table.uri();
  if (uri.contains("${") || Printable(uri) != uri) return {};
  std::string name = "delta.`";
  for (const char c : uri) name.append(c == '`' ? 2 : 1, c);
  return {fmt::format(fmt::runtime(statement), name + "`")};
}

std::string_view WhenVersioned(const Opened& table) {
  if (table.site.versioning.value_or(Versioning::kOff) == Versioning::kOff) return {};
  return " The bucket is versioned, so deleted files stay billed until their old versions expire.";
}

// What the files that this table classed add up to.
struct Totals {
  StoredBytes removed;
  StoredBytes log;
  StoredBytes orphaned;
  StoredBytes deletable_orphans;
  Json orphans = Json::array();
  // VACUUM would take these, and they are another job's, or needed by another table.
  int64_t at_risk = 0;
};

Fix CleanFix(const Opened& table, const Totals& totals, std::string_view more_flags) {
  const Retention& retention = table.retention;
  Fix fix{.command = "lowtide clean " + ShellQuote(table.uri())};
  if (retention.source() != RetentionSource::kProperty &&
      retention.source() != RetentionSource::kLastVacuum) {
    const Keep& keep = retention.keep();
    fix.command += fmt::format(
        " {} {}", keep.policy == CleanPolicy::kHours ? Setting::kKeepHours : Setting::kKeepCommits,
        keep.count);
  }
  fix.command += more_flags;
  if (totals.at_risk > 0 || table.site.is_shared) {
    fix.advice =
        "Clean the table with lowtide. Do not run VACUUM here: it would also delete files that "
        "other jobs or tables need.";
    return fix;
  }
  // Spark refuses to retain less than the table does.
  const auto hours = std::chrono::ceil<std::chrono::hours>(retention.span());
  const bool longer = hours > table.log->properties.file_retention.value_or(kDefaultFileRetention);
  fix.advice =
      "Delete these files regularly. VACUUM does that too, but is unsafe if the table has shallow "
      "clones.";
  fix.sql = SparkSql(
      table, longer ? fmt::format("VACUUM {{}} RETAIN {} HOURS", hours.count()) : "VACUUM {}");
  return fix;
}

Finding UncleanedFiles(const Opened& table, const Totals& totals, const Pricing& pricing) {
  StoredBytes all = totals.removed;
  all += totals.log;
  std::string summary;
  if (totals.removed.objects() > 0) {
    summary = fmt::format("The table holds {} ({}) that can go while keeping {}.",
                          Counted(totals.removed.objects(), "old file"),
                          FormatBytes(totals.removed.bytes()), table.retention.InWords());
  }
  if (totals.log.objects() > 0) {
    summary += fmt::format("{}Its _delta_log holds {} ({}) older than the log's retention of {}.",
                           summary.empty() ? "" : " ", Counted(totals.log.objects(), "file"),
                           FormatBytes(totals.log.bytes()),
                           FormatDuration(table.log->properties.log_retention));
  }
  Fix fix = CleanFix(table, totals, "");
  if (totals.removed.objects() == 0) {
    fix.advice = "Clean the log now, or wait for Delta to do so when it next writes a checkpoint.";
    fix.sql.clear();
  }
  return {.id = FindingId::kUncleanedFiles,
          .severity = Severity::kWaste,
          .table = table.uri(),
          .usd_per_month = pricing.Usd(all),
          .summary = summary + std::string(WhenVersioned(table)),
          .evidence = {{"files", all.objects()},
                       {"bytes", all.bytes()},
                       {"log_files", totals.log.objects()},
                       {"retention", table.retention.ToJson()},
                       {"assumed", !table.retention.known()},
                       {"last_commit", std::to_string(table.log->version())}},
          .fix = std::move(fix)};
}

Finding OrphanedFiles(const Opened& table, const Totals& totals, const Pricing& pricing) {
  const StoredBytes& deletable = totals.deletable_orphans;
  Finding finding{
      .id = FindingId::kOrphanedFiles,
      .table = table.uri(),
      .summary = fmt::format(
          "The table's folder holds {} ({}) that no commit names, as failed writes leave behind.",
          Counted(totals.orphaned.objects(), "data file"), FormatBytes(totals.orphaned.bytes())),
      .evidence = {{"removable_files", deletable.objects()},
                   {"removable_bytes", deletable.bytes()},
                   {"files", totals.orphans}},
      .fix = {.advice = "Wait: a job that is still running may yet commit them.",
              .can_wait = true}};
  if (const int64_t young = totals.orphaned.objects() - deletable.objects(); young > 0) {
    finding.summary +=
        fmt::format(" While jobs may be running, {} of them must first be {} old to be deleted.",
                    FormatCount(young), FormatDuration(table.retention.orphan_age()));
  }
  if (deletable.objects() == 0) return finding;
  finding.severity = Severity::kWaste;
  finding.usd_per_month = pricing.Usd(deletable);
  finding.summary += WhenVersioned(table);
  std::string flags = fmt::format(" {}", Setting::kOrphans);
  if (const Duration after = table.options.ages.orphans_after; after != Ages().orphans_after) {
    flags += fmt::format(" {} {}s", Setting::kOrphansAfter, after.count() / 1000);
  }
  finding.fix = CleanFix(table, totals, flags);
  return finding;
}

// The faults in what readers see.
Result<std::vector<Finding>> FindFaults(const Opened& table, Accounts& accounts, bool everywhere) {
  const Log& log = *table.log;
  // Spark cannot open a table whose newest version has a checkpoint and no commit.
  if (log.start > log.version()) {
    accounts.unlisted.push_back(table.site.root.Uri(CommitPath(log.version())));
  }
  std::vector<Json> missing;
  for (std::string& path :
       LT_TRY(WhichAreGone(table.site, std::move(accounts.unlisted), everywhere))) {
    missing.push_back({{"path", std::move(path)}});
  }
  std::vector<Finding> faults;
  if (!missing.empty()) faults.push_back(lake::MissingFiles(table.site, missing));
  if (accounts.resized.empty() || table.site.is_old) return faults;

  std::ranges::sort(accounts.resized);
  const int64_t count = std::ssize(accounts.resized);
  accounts.resized.resize(std::min(accounts.resized.size(), lake::kMaxNamed));
  faults.push_back({.id = FindingId::kOverwrittenFiles,
                    .severity = Severity::kDanger,
                    .table = table.uri(),
                    .summary = fmt::format("The table's log records another size for {}, starting "
                                           "with {}, so queries will fail or see other rows.",
                                           Counted(count, "live file"), accounts.resized[0]),
                    .evidence = {{"overwritten", count}, {"files", accounts.resized}},
                    .fix = {.advice = "Restore each file from an earlier version or a backup."}});
  return faults;
}

TableShape ShapeOf(const Opened& table, const lake::FileSizes& sizes) {
  const Log& log = *table.log;
  TableShape shape{.partitions = sizes.partitions(),
                   .live_slices = sizes.files(),
                   .active_commits = std::ssize(log.commits),
                   .timeline_files = std::ssize(log.files.all),
                   .last_commit = std::to_string(log.version())};
  if (const Commit* vacuum = log.LastVacuum()) {
    shape.last_clean = std::to_string(vacuum->version);
    shape.last_clean_at = vacuum->time;
  }
  if (log.commits.empty()) return shape;
  shape.last_commit_at = log.commits.back().time;
  double adds = 0;
  for (const Commit& commit : log.commits) adds += commit.adds;
  shape.files_per_commit = adds / shape.active_commits;
  const Duration span = table.site.now - log.commits.front().time;
  if (span >= std::chrono::hours(1)) {
    shape.commits_per_day = shape.active_commits /
                            std::chrono::duration<double, std::chrono::days::period>(span).count();
  }
  return shape;
}

Totals AssignClasses(const Opened& table, const Accounts& accounts, const ExpiredLog& expired,
                     FileClasses& classes) {
  std::set<std::string_view> expired_paths;
  for (const auto* group : {&expired.commits, &expired.checkpoints, &expired.sidecars}) {
    for (const ObjectInfo& file : *group) expired_paths.insert(file.key);
  }
  Totals totals;
  for (size_t i = 0; i < accounts.classes.size(); ++i) {
    const ObjectInfo& file = classes.files()[i];
    const bool is_log = accounts.classes[i] == ByteClass::kMetadata;
    const ByteClass own =
        is_log && expired_paths.contains(file.key) ? ByteClass::kCleanable : accounts.classes[i];
    const bool changed = classes.Assign(file, own);
    const bool is_waste = own == ByteClass::kCleanable || own == ByteClass::kOrphaned;
    if (own == ByteClass::kOther ? !IsHidden(file.key) : is_waste && classes.Of(file) != own) {
      ++totals.at_risk;
    }
    if (!changed || !is_waste) continue;
    if (own == ByteClass::kCleanable) {
      (is_log ? totals.log : totals.removed).AddObject(file.storage_class, file.size);
      continue;
    }
    totals.orphaned.AddObject(file.storage_class, file.size);
    if (MayDeleteOrphan(file, *table.log, table.retention, table.site.now)) {
      totals.deletable_orphans.AddObject(file.storage_class, file.size);
    }
    if (totals.orphans.size() < lake::kMaxNamed) {
      totals.orphans.push_back({{"path", file.key}, {"bytes", file.size}});
    }
  }
  return totals;
}

}  // namespace

Result<> Audit(const Opened& table, FileClasses& classes, const Pricing& pricing,
               lake::Review& review) {
  const Log& log = *table.log;
  const std::string uri = table.uri();
  review.name = log.metadata.name.empty() ? std::string(BaseName(uri)) : log.metadata.name;
  review.kind = "Delta";
  review.retention = table.retention.ToJson();
  review.retention_in_words = table.retention.InWords();
  lake::FileSizes sizes;
  for (const LogicalFile& file : log.logical.all()) {
    if (!log.IsLive(file)) continue;
    sizes.Add(std::to_string(file.partition), std::clamp<int64_t>(file.size, 0, kTiB));
  }
  review.shape = ShapeOf(table, sizes);

  Accounts accounts = AccountFor(table.site, log, table.retention, table.options.ages, classes);
  const ExpiredLog expired = LT_TRY(FindExpiredLog(table.site, log, table.retention));
  const Totals totals = AssignClasses(table, accounts, expired, classes);
  if (totals.removed.objects() + totals.log.objects() > 0) {
    review.findings.push_back(UncleanedFiles(table, totals, pricing));
  }
  if (totals.orphaned.objects() > 0)
    review.findings.push_back(OrphanedFiles(table, totals, pricing));
  for (const Finding& finding : review.findings) review.avoidable_usd += TotalUsd(finding);

  if (const std::string why = WhyNoOrphans(table.site, log); !why.empty()) {
    review.notes.push_back(fmt::format("{}: no file counts as orphaned, because {}.", uri, why));
  }
  // The format that owns the files reports their sizes.
  if (!log.properties.is_xtable_target) {
    Fix merge{.advice = "Merge them with Delta's OPTIMIZE.", .sql = SparkSql(table, "OPTIMIZE {}")};
    if (auto small =
            sizes.SmallFiles(uri, kOptimizeTargetBytes, pricing.prices, std::move(merge))) {
      review.findings.push_back(std::move(*small));
    }
  }
  review.findings.append_range(LT_TRY(FindFaults(table, accounts, /*everywhere=*/false)));
  return {};
}

Result<Verification> Verify(const Opened& table, bool deep) {
  const Log& log = *table.log;
  const FileClasses listed(LT_TRY(table.site.files("")));
  Accounts accounts = AccountFor(table.site, log, table.retention, table.options.ages, listed);
  Verification verification{.table = table.uri(), .instants = std::ssize(log.commits)};
  for (const ByteClass each : accounts.classes) {
    if (each != ByteClass::kMetadata && each != ByteClass::kOther) ++verification.data_files;
    if (each == ByteClass::kOrphaned) ++verification.orphaned_files;
  }
  verification.findings = LT_TRY(FindFaults(table, accounts, /*everywhere=*/true));
  if (deep) LT_TRY(CheckCut(table.site, log, log.checkpoint));
  return verification;
}

}  // namespace lowtide::delta
