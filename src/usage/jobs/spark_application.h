#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

// What an event log says of a Spark application. Null means that it does not say.

namespace lowtide {

enum class Pruning {
  kUnknown,
  kUnpartitioned,
  kPruned,
  kLimited,            ///< A LIMIT stops it early, whatever files it selected.
  kNoFilter,           ///< Every partition was read, and the query has no filter on this table.
  kFilterOnOtherData,  ///< The same, as its filters involve columns that are not partition columns.
  kFilterKeptAll,      ///< The same, though it has a filter on a partition column.
};

/// "unknown", "unpartitioned", "pruned", "limited", "no_filter", "filter_on_other_columns",
/// "filter_kept_all".
std::string_view Name(Pruning pruning);

inline bool PrunedNothing(Pruning pruning) {
  switch (pruning) {
    case Pruning::kNoFilter:
    case Pruning::kFilterOnOtherData:
    case Pruning::kFilterKeptAll:
      return true;
    case Pruning::kUnknown:
    case Pruning::kUnpartitioned:
    case Pruning::kPruned:
    case Pruning::kLimited:
      return false;
  }
  return false;
}

using Filters = std::optional<std::vector<std::string>>;

struct SparkScan {
  std::optional<std::string> location;  ///< With s3a:// and s3n:// as s3://.
  std::optional<std::string> name;      ///< In the catalog.
  Filters partition_filters;            ///< As in the plan, without the IDs of columns.
  Filters data_filters;
  std::optional<std::string> unknown_node;  ///< Its kind of node, if we cannot read that.
  std::optional<bool> partitioned;
  bool limited = false;  ///< Its rows go straight to a LIMIT.
  std::optional<int64_t> partitions_read;
  std::optional<int64_t> files_read;
  std::optional<int64_t> bytes_read;  ///< The size of those files, not of the columns fetched.
  std::optional<int64_t> files_before_dynamic_pruning;
  /// Of the tasks in its stages. Scans that share a stage share its time equally.
  std::optional<Duration> task_time;

  // Set by JudgePruning.
  Pruning pruning = Pruning::kUnknown;
  std::optional<int64_t> partitions_total;
  /// "day = '2026-01-04'", if it pruned nothing as it filters on a date worked out from another
  /// column, and other scans show that the table is partitioned by date.
  std::optional<std::string> missing_partition_filter;

  /// The location, else the name, else "unknown".
  std::string table() const { return location.value_or(name.value_or("unknown")); }
};

struct SparkQuery {
  int64_t id = 0;  ///< The execution ID, as in the Spark UI.
  std::string description;
  TimePoint start;
  std::optional<Duration> duration;
  /// Elapsed, in jobs that list files and in the scans' "metadata time".
  std::optional<Duration> listing_time;
  std::vector<SparkScan> scans;
};

struct SparkApplication {
  std::string log;  ///< The URI of its file, or of its folder if it is rolled.
  std::optional<std::string> id;
  std::optional<std::string> name;
  std::optional<std::string> spark_version;
  std::optional<TimePoint> start;
  std::optional<TimePoint> last_event;
  bool finished = false;
  /// It consulted Hudi's column statistics, so a filter on any column may drop partitions.
  bool skips_data = false;
  /// Each executor's cores for as long as it was held, up to the last event.
  std::optional<double> core_hours;
  /// Of its queries, and of listing jobs outside any query.
  std::optional<Duration> listing_time;
  std::vector<SparkQuery> queries;  ///< Those with a scan, in the order started.

  std::optional<Duration> duration() const {
    return start.transform([&](TimePoint time) { return *last_event - time; });
  }
};

}  // namespace lowtide
