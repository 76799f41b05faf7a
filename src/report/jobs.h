#pragma once

#include <string>

#include "base/json.h"
#include "cost/prices.h"
#include "usage/jobs/job_logs.h"

namespace lowtide {

/// "scans", "applications" and "athena".
Json ToJson(const JobLogs& logs, const Prices& prices);
std::string ToText(const JobLogs& logs, const Prices& prices);

}  // namespace lowtide
