#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "usage/jobs/json_fields.h"
#include "usage/jobs/spark_application.h"

namespace lowtide {

/// A scan as a plan shows it. A plan holds only the IDs of its metrics; later events give values.
struct PlannedScan {
  SparkScan scan;
  std::optional<int64_t> rows_id;
  std::optional<int64_t> partitions_id;
  std::optional<int64_t> files_id;
  std::optional<int64_t> bytes_id;
  std::optional<int64_t> static_files_id;
  std::optional<int64_t> metadata_time_id;
};

/// The scans of stored tables in a `sparkPlanInfo`, from the top down.
std::vector<PlannedScan> ScansOfPlan(JsonField plan);

}  // namespace lowtide
