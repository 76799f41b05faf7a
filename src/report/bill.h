#pragma once

#include <string>
#include <vector>

#include "audit/bill.h"
#include "base/json.h"

namespace lowtide {

/// The audit's JSON with "bill", also in each table, and with "access_logs" and "event_logs".
Json ToJson(const AuditReport& report, const Bill& bill);

/// The whole bill and its dearest tables, to go above the audit's text. Empty without logs.
std::string ToText(const Bill& bill, const AuditReport& report, bool everything);

/// What a reader must know of the logs: how they were scaled, and what could not be read.
std::vector<std::string> BillNotes(const Bill& bill);

/// The indexes of the report's tables, by their avoidable dollars and then by all their dollars.
std::vector<size_t> WorstTablesFirst(const Bill& bill);

}  // namespace lowtide
