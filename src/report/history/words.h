#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "report/cents.h"
#include "report/history/trend.h"

// A trend as JSON and in words.

namespace lowtide {

/// "+$1.50" or "-$1.50"
std::string SignedUsd(double usd);

/// The same change in whole cents, which add up to `total`.
CostChange InCents(CostChange change, Cents total);

/// "Growth added $281.79 and savings took off $171.00."
std::string InWords(const CostChange& change);
Json ToJson(const CostChange& change);

/// What changed since the last audit, and since the first.
std::vector<std::string> TrendSentences(const Trend& trend);
/// The date, the plan, the prediction, and what the next and the latest audit found.
std::vector<std::string> CellsOf(const Trend::Plan& plan);
/// How to read those cells. Empty if no plan was applied.
std::string NoteOnPlans(const Trend& trend);

/// {"history", "since_first_audit", "applied_plans", "history_notes"}
Json ToJson(const Trend& trend);
std::string ToText(const Trend& trend, bool everything);

}  // namespace lowtide
