#pragma once

#include <vector>

#include "base/finding.h"
#include "cost/prices.h"
#include "usage/jobs/job_logs.h"
#include "usage/requests/request_usage.h"

namespace lowtide {

/// Sorted, with each effect beneath its cause and each dollar counted once.
std::vector<Finding> FindRequestFaults(const RequestUsage& usage, const Prices& prices);

/// Of logs whose pruning has been judged. The greatest saving first.
std::vector<Finding> FindJobFaults(const JobLogs& logs, const Prices& prices);

}  // namespace lowtide
