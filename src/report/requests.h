#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "cost/prices.h"
#include "usage/requests/request_usage.h"

namespace lowtide {

/// {"requests", "usd"}
Json ToJson(const RequestTotals& totals, const Prices& prices);
/// By the name of each kind, the dearest first.
Json ToJson(const TotalsByKind& by_kind, const Prices& prices);
Json ToJson(const RequestUsage& usage, const Prices& prices);

std::string ToText(const RequestUsage& usage, const Prices& prices);

/// What a reader must know before trusting the monthly figure.
std::vector<std::string> CoverageNotes(const RequestUsage& usage);

/// Two windows, of any lengths, by their rates an hour.
Json ComparisonJson(const RequestUsage& before, const RequestUsage& after, const Prices& prices);
std::string ComparisonText(const RequestUsage& before, const RequestUsage& after,
                           const Prices& prices);

}  // namespace lowtide
