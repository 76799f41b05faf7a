#include <fmt/ranges.h>

#include "audit/checks/log_checks.h"
#include "base/units.h"

namespace lowtide {
namespace {

// The total is that of the table today, which may have had more when the query ran.
std::string PartitionsRead(const SparkScan& scan) {
  const int64_t read = *scan.partitions_read;
  if (scan.partitions_total.value_or(0) <= read) return "all " + Counted(read, "partition");
  return fmt::format("{} of {}", FormatCount(read), Counted(*scan.partitions_total, "partition"));
}

std::string Cause(const SparkScan& scan) {
  const auto joined = [](const Filters& filters) {
    return fmt::format("{}", fmt::join(RestrictingFilters(filters), " and "));
  };
  switch (scan.pruning) {
    case Pruning::kFilterKeptAll:
      return fmt::format("its partition filter {} keeps them all", joined(scan.partition_filters));
    case Pruning::kFilterOnOtherData:
      return fmt::format("its filter {} cannot skip any, as it is not on partition columns alone",
                         joined(scan.data_filters));
    default:
      return "it has no filter on a partition column";
  }
}

std::string Saving(const UnprunedScan& unpruned, const Prices& prices) {
  std::vector<std::string> parts;
  if (unpruned.avoidable_bytes) parts.push_back(FormatBytes(*unpruned.avoidable_bytes));
  if (const auto time = unpruned.avoidable_task_time) {
    parts.push_back(fmt::format("{} of task time ({})", FormatDuration(*time),
                                FormatUsd(CoreUsd(prices, *time))));
  }
  if (parts.empty()) return "";
  return fmt::format(" A filter to one partition would save {} over {}.", fmt::join(parts, " and "),
                     Counted(unpruned.runs, "run"));
}

std::string_view Advice(Pruning pruning) {
  if (pruning == Pruning::kFilterKeptAll)
    return "Narrow the filter to the partitions that are needed.";
  if (pruning == Pruning::kNoFilter) {
    return "Filter on the partition column, or read only new commits with an incremental query. A "
           "query that needs every row is fine as it is.";
  }
  return "Add a condition on the partition column itself, joined with AND. Spark cannot infer one "
         "from another column, even if the partition is worked out from that column.";
}

std::string AddFilterAdvice(std::string_view filter) {
  return fmt::format(
      "If the date that this query works out is the date of the row's partition, add AND {} to its "
      "filter, with each run's own date. Spark cannot infer that by itself.",
      filter);
}

}  // namespace

Finding DescribeUnprunedScan(const UnprunedScan& unpruned, const TimeSpan& span,
                             const Prices& prices) {
  const SparkScan& scan = *unpruned.scan;
  const SparkApplication& application = *unpruned.application;
  const std::optional<double> usd = unpruned.AvoidableUsd(prices);
  return {.id = FindingId::kNoPartitionPruning,
          // Some queries are meant to read everything.
          .severity = scan.pruning == Pruning::kNoFilter ? Severity::kAdvice : Severity::kWaste,
          .table = scan.location ? scan.location : scan.name,
          .usd_per_month = PerMonth(usd, span),
          .summary = fmt::format("Query {} of the Spark application {} read {}: {}.{}",
                                 unpruned.query->id, application.name.value_or(application.log),
                                 PartitionsRead(scan), Cause(scan), Saving(unpruned, prices)),
          .evidence = {{"application", OrNull(application.id)},
                       {"execution_id", unpruned.query->id},
                       {"query", unpruned.query->description},
                       {"pruning", Name(scan.pruning)},
                       {"partitions_read", *scan.partitions_read},
                       {"partitions_total", OrNull(scan.partitions_total)},
                       {"bytes_read", OrNull(scan.bytes_read)},
                       {"partition_filters", OrNull(scan.partition_filters)},
                       {"data_filters", OrNull(scan.data_filters)},
                       {"missing_partition_filter", OrNull(scan.missing_partition_filter)},
                       {"runs", unpruned.runs},
                       {"avoidable_bytes", OrNull(unpruned.avoidable_bytes)},
                       {"avoidable_task_seconds",
                        OrNull(unpruned.avoidable_task_time.transform(Seconds))},
                       {"avoidable_usd", OrNull(usd)},
                       {"days_covered", OrNull(DaysCovered(span))},
                       {"estimate", "the scan's task time beyond one average partition"}},
          .fix = {.advice = scan.missing_partition_filter
                                ? AddFilterAdvice(*scan.missing_partition_filter)
                                : std::string(Advice(scan.pruning))}};
}

}  // namespace lowtide
