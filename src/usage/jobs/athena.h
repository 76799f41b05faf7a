#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "cost/prices.h"
#include "usage/input/input_report.h"
#include "usage/input/log_files.h"
#include "usage/time_span.h"

namespace lowtide {

inline constexpr int64_t kMaxAthenaFileBytes = 128 * kMiB;

struct AthenaExecution {
  std::string id;
  std::string shape;  ///< See QueryShape. It holds none of the query's values.
  std::string workgroup;
  std::optional<TimePoint> submitted;
  std::optional<int64_t> bytes_scanned;
  /// Whole MB, and at least 10. Zero for DDL, failed queries and reused results.
  std::optional<int64_t> bytes_billed;
};

/// Reads what `aws athena batch-get-query-execution` or `get-query-execution` printed, once or many
/// times over, and appends to `executions`.
InputReport ReadAthenaHistory(const LogFile& file, std::vector<AthenaExecution>& executions);

/// The runs of one shape of query.
struct AthenaQuery {
  std::string shape;
  std::string workgroup;
  std::string example_id;  ///< The run that scanned most.
  int64_t runs = 0;
  int64_t runs_unknown = 0;  ///< Those without statistics, which the sums leave out.
  std::optional<int64_t> bytes_scanned;
  std::optional<int64_t> bytes_billed;

  std::optional<double> Usd(const Prices& prices) const;
};

struct AthenaHistory {
  std::vector<AthenaQuery> queries;  ///< The dearest first.
  TimeSpan span = TimeSpan::None();

  /// Of the queries whose bytes are known.
  std::optional<double> Usd(const Prices& prices) const;
};

/// An execution that appears twice counts once.
AthenaHistory GroupAthenaQueries(const std::vector<AthenaExecution>& executions);

}  // namespace lowtide
