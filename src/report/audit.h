#pragma once

#include <string>
#include <vector>

#include "audit/account.h"
#include "base/json.h"
#include "report/prices.h"

namespace lowtide {

/// {"objects", "bytes", "usd_per_month"}
Json ToJson(const Amount& amount);
Json ToJson(const StoredBytes& stored, const Pricing& pricing);
/// Each class to its Amount.
Json ToJson(const PricedStorage& storage);
Json ToJson(const AuditReport& report);
/// It has the same keys for one location as for several.
Json ToJson(const AccountAudit& account);

/// A path within the one audited location, or a name if it is the location. With several, the URI.
std::string_view ShortName(std::string_view uri, const AccountAudit& account);

/// Whole lines on each inventory that stood in for a listing.
std::string InventoriesText(const AccountAudit& account);
/// What lifecycle rules will remove, and the bill after that. Empty if nothing.
std::string DueSentence(const AccountAudit& account);
/// The prices used, and whatever else a reader must know of the figures.
std::vector<std::string> AuditNotes(const AccountAudit& account);

/// One screen however many tables there are or, with `everything`, each table and finding.
std::string ToText(const AccountAudit& account, bool everything);

std::vector<const LocationAudit*> DearestLocationsFirst(const AccountAudit& account);
/// By their avoidable dollars, and then by all their dollars.
std::vector<Holding> WorstTablesFirst(const AccountAudit& account);
std::vector<Holding> DearestDatasetsFirst(const AccountAudit& account);

}  // namespace lowtide
