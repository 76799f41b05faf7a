#pragma once

#include <string>

#include "audit/audit.h"
#include "base/json.h"
#include "report/prices.h"

namespace lowtide {

/// {"objects", "bytes", "usd_per_month"}
Json ToJson(const StoredBytes& stored, const Pricing& pricing);
Json ToJson(const AuditReport& report);

/// One screen however many tables there are or, with `everything`, each table and finding.
std::string ToText(const AuditReport& report, bool everything);

}  // namespace lowtide
