#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cost/prices.h"
#include "usage/jobs/job_logs.h"

namespace lowtide {

/// Without those that Spark adds by itself and that keep nearly every row.
std::vector<std::string> RestrictingFilters(const Filters& filters);

struct TableSize {
  int64_t partitions = 0;
  int64_t files = 0;
};
using KnownSizes = std::function<std::optional<TableSize>(const std::string& location)>;

/// Sets each scan's `pruning`, `partitions_total` and `missing_partition_filter`. A log does not
/// give a table's total, so it comes from `known`, or from the table's scans that have no filter.
void JudgePruning(JobLogs& logs, const KnownSizes& known = {});

/// The runs of one scan that pruned nothing: the same table, job and filters, whatever their
/// values.
struct UnprunedScan {
  // The run that read most. They point into the logs.
  const SparkApplication* application = nullptr;
  const SparkQuery* query = nullptr;
  const SparkScan* scan = nullptr;

  int64_t runs = 0;
  /// What all runs would have saved with a filter that keeps one partition of the average size, so
  /// the most that any filter saves.
  std::optional<int64_t> avoidable_bytes;
  std::optional<Duration> avoidable_task_time;

  std::optional<double> AvoidableUsd(const Prices& prices) const;
};

/// Of logs that have been judged. The greatest saving first.
std::vector<UnprunedScan> RankUnprunedScans(const JobLogs& logs);

}  // namespace lowtide
