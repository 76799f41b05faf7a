#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "cost/prices.h"
#include "usage/jobs/pruning.h"
#include "usage/requests/request_usage.h"

// The checks that need only logs. Each is defined in the file named after its finding.

namespace lowtide {

/// The requests to one table, or to paths outside any.
struct RequestFacts {
  std::optional<std::string> uri;
  const TableRequests& table;
  const RequestUsage& usage;
  const Prices& prices;

  double UsdPerMonth(const RequestCounts& billed) const {
    return usage.PerMonth(RequestUsd(prices, billed));
  }
};

/// Each of these names its requester under "requester" in the evidence.
std::vector<Finding> CheckHotPaths(const RequestFacts& facts);
std::vector<Finding> CheckRequestsPerCommit(const RequestFacts& facts);
std::vector<Finding> CheckFullTableListing(const RequestFacts& facts);

std::optional<Finding> CheckThrottling(const RequestFacts& facts);

/// `span` is that of all the applications.
Finding DescribeUnprunedScan(const UnprunedScan& unpruned, const TimeSpan& span,
                             const Prices& prices);

}  // namespace lowtide
