#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audit/bill.h"

// The audit of one or more locations. Each has its own prices, so sums over them are in dollars.

namespace lowtide {

struct Amount {
  int64_t objects = 0;
  int64_t bytes = 0;
  double usd = 0;  ///< A month.

  Amount() = default;
  Amount(const StoredBytes& stored, const Pricing& pricing)
      : objects(stored.objects()), bytes(stored.bytes()), usd(pricing.Usd(stored)) {}
  Amount& operator+=(const Amount& other);
  Amount& operator-=(const Amount& part);
};

/// A Storage with its dollars.
class PricedStorage {
 public:
  PricedStorage() = default;
  PricedStorage(const Storage& storage, const Pricing& pricing);

  const Amount& operator[](ByteClass of) const { return classes_[static_cast<size_t>(of)]; }
  PricedStorage& operator+=(const PricedStorage& other);
  PricedStorage& operator-=(const PricedStorage& part);
  Amount Sum() const;

 private:
  std::array<Amount, kByteClasses.size()> classes_;
};

struct LocationAudit {
  AuditReport report;
  Bill bill;
};

/// A table, a dataset, or what is left of a deleted table. It points into an AccountAudit.
struct Holding {
  const LocationAudit* location = nullptr;
  std::string_view uri;
  const Storage* storage = nullptr;
  const TableAudit* table = nullptr;
  const DatasetAudit* dataset = nullptr;
  Charges charges;
  double avoidable_storage_usd = 0;

  PricedStorage Priced() const { return {*storage, location->report.pricing}; }
};

struct AccountAudit {
  std::vector<LocationAudit> locations;  ///< By URI. Never empty, and none lies in another.
  std::vector<AuditGap> unread;          ///< The locations of which nothing could be listed.
  /// With several locations, what the logs say that is of none of them, such as Spark's bill.
  Bill of_logs;
  Selection selection;
  bool is_all_buckets = false;
  std::vector<Team> teams;         ///< Of two that own a path, the later one has it.
  std::vector<std::string> notes;  ///< Beside each location's own.

  bool several() const { return locations.size() + unread.size() > 1; }
  /// The URI of its one location, or "3 locations".
  std::string Title() const;
  /// Of the oldest listing.
  TimePoint time() const;
  bool complete() const { return Gaps().empty(); }
  bool AnyLogUnreadable() const;
  std::vector<AuditGap> Gaps() const;
  PricedStorage storage() const;
  Charges charges() const;
  double avoidable_storage_usd() const;
  int64_t tables() const;
  /// Dangers first, then by dollars. With several locations, each has its `location`.
  std::vector<Finding> Findings() const;
  /// Location by location.
  std::vector<Holding> Holdings() const;
};

/// How to read access logs for `account`: a window for each location, in their order.
AccessLogOptions AccessLogOptionsFor(const AccountAudit& account, const TimeSpan& window);

/// ExplainBill for each location. `stated_use` is for the tables of all, in their order.
void ExplainBills(AccountAudit& account, BillSources sources);

}  // namespace lowtide
