#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/selection.h"
#include "base/finding.h"
#include "bucket/census.h"
#include "bucket/ephemeral.h"
#include "bucket/inventory/census.h"
#include "lake/options.h"
#include "lake/table.h"

namespace lowtide {

enum class TableStatus {
  kAudited,
  kUnsupported,  ///< Its layout is unknown to us.
  kDamaged,
  kUnreadable,  ///< Denied, or not wholly listed.
};

/// "audited", "unsupported", "damaged" or "unreadable".
std::string_view Name(TableStatus status);

/// One root. Where it has several formats, the first that says a thing is quoted. In a report,
/// `avoidable_usd` also has its share of the findings on the location, such as unfinished uploads.
struct TableAudit : lake::Review {
  std::string uri;
  std::vector<std::string> formats;
  /// Unless it is kAudited, data files that no format could class count as `other`.
  TableStatus status = TableStatus::kAudited;
  std::string error;  ///< Why not.
  Storage storage;
  std::shared_ptr<const lake::TableFormat> shape_from;
  bool is_borrowed_from = false;  ///< A table in another folder needs some of its files.
};

/// A folder that is in no table.
struct DatasetAudit {
  std::string uri;
  std::string kind;
  /// Its current objects are `other`, but for those that a table in another location needs.
  Storage storage;
  std::array<StoredBytes, lake::kAgeDays.size()> by_age;  ///< Its files.
  int64_t files = 0;
  double avoidable_usd = 0;
};

struct ColdFiles;

/// Something that the audit could not see.
struct AuditGap {
  /// "location", "prefix", "versions", "uploads", "lifecycle", "archives" or "table".
  std::string kind;
  std::string uri;
  std::string cause;
};

/// Of one location.
struct AuditReport {
  std::string location;
  TimePoint time;
  Pricing pricing;  ///< Its `whole` only sets the tiers, and can be more than this location.
  std::optional<Versioning> versioning;
  Storage storage;                           ///< Of what the selection takes.
  std::vector<TableAudit> tables;            ///< By URI.
  std::vector<DatasetAudit> datasets;        ///< By URI.
  std::vector<DatasetAudit> deleted_tables;  ///< What is left of each.
  int64_t tables_left_out = 0;               ///< By the selection.
  StoredBytes left_out;           ///< All that the selection does not take. No other figure has it.
  std::vector<Finding> findings;  ///< Dangers first, then by dollars.
  /// Of the monthly price of `storage`, what the findings' fixes save.
  double avoidable_usd = 0;
  /// What the bucket's rules will remove of the leftovers, by date. Not part of `avoidable_usd`.
  std::map<TimePoint, StoredBytes> removals;
  std::vector<AuditGap> gaps;
  std::set<std::string> borrowers;          ///< The other locations whose tables need files here.
  std::optional<InventoryFacts> inventory;  ///< If one stood in for the listing.
  std::vector<std::string> notes;           ///< What a reader must know of the figures' source.
  /// For AddColdData, which runs once access logs have been read.
  std::shared_ptr<const ColdFiles> cold;

  bool complete() const { return gaps.empty(); }
  double total_usd() const { return pricing.Usd(storage.Sum()); }
  StoredBytes Due() const;
};

struct AuditOptions {
  Prices prices;
  Selection selection;
  Ages ages;
  /// If set, it has watched the listing of the census.
  const EphemeralFinder* ephemeral = nullptr;
  Progress progress = NoProgress;
  /// All that is known to be stored in the region, whose size sets the tiers. Else the location.
  std::optional<StoredBytes> in_region;
};

/// Reads the tables of `census` in parallel, classes and prices every byte, and runs the checks.
/// It only reads. A table that cannot be read is a gap; it fails nothing else.
Result<AuditReport> Audit(const Location& location, const Census& census,
                          const AuditOptions& options);

}  // namespace lowtide
