#include "usage/jobs/pruning.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "usage/jobs/query_shape.h"

namespace lowtide {
namespace {

/// Spark adds the first to any filter or join, and leaves the second where dynamic pruning failed.
bool Restricts(std::string_view filter) {
  return !filter.starts_with("isnotnull(") && filter != "dynamicpruningexpression(true)";
}

bool AnyRestricts(const Filters& filters) {
  return filters && std::ranges::any_of(*filters, Restricts);
}

/// What the scans of one table in one application show of its size.
struct Widest {
  int64_t unfiltered = 0;
  int64_t filtered = 0;

  /// Hudi 1.1 can report one partition more than there are.
  std::optional<int64_t> Total() const {
    return unfiltered > 0 && unfiltered + 1 >= filtered ? std::optional(unfiltered) : std::nullopt;
  }
};

/// Whether the scan may have left partitions out.
bool MayPrune(const SparkScan& scan, const SparkApplication& application) {
  return AnyRestricts(scan.partition_filters) ||
         (application.skips_data && AnyRestricts(scan.data_filters));
}

Pruning Judge(const SparkScan& scan, bool may_prune) {
  if (scan.partitioned == false) return Pruning::kUnpartitioned;
  if (!scan.partitions_read || !scan.partition_filters) return Pruning::kUnknown;
  const int64_t read = *scan.partitions_read;
  const std::optional<int64_t> total = scan.partitions_total;
  if (read <= 1) return total == 1 ? Pruning::kUnpartitioned : Pruning::kPruned;
  // Column statistics skip files, or whole partitions, with no help from a partition filter.
  if (scan.files_read && *scan.files_read < read / 2) return Pruning::kPruned;
  if (scan.files_read < scan.files_before_dynamic_pruning) return Pruning::kPruned;
  if (may_prune && !total) return Pruning::kUnknown;
  if (may_prune && read < *total) return Pruning::kPruned;
  if (scan.limited) return Pruning::kLimited;
  if (AnyRestricts(scan.partition_filters)) return Pruning::kFilterKeptAll;
  if (total && read < *total / 2) return Pruning::kPruned;
  return AnyRestricts(scan.data_filters) ? Pruning::kFilterOnOtherData : Pruning::kNoFilter;
}

void JudgeApplication(SparkApplication& application, const KnownSizes& known) {
  auto scans = application.queries | std::views::transform(&SparkQuery::scans) | std::views::join;
  std::map<std::string, Widest> widest;
  for (const SparkScan& scan : scans) {
    if (!scan.location || !scan.partitions_read || !scan.partition_filters) continue;
    Widest& table = widest[*scan.location];
    int64_t& most = MayPrune(scan, application) ? table.filtered : table.unfiltered;
    most = std::max(most, *scan.partitions_read);
  }
  for (SparkScan& scan : scans) {
    const std::optional<TableSize> size =
        known && scan.location ? known(*scan.location) : std::nullopt;
    if (scan.location)
      scan.partitions_total = size ? size->partitions : widest[*scan.location].Total();
    const bool may_prune = MayPrune(scan, application);
    scan.pruning = Judge(scan, may_prune);
    // Hudi 1.1 counts a partition once for each of its files, so its count proves nothing alone.
    if (PrunedNothing(scan.pruning) && may_prune && size &&
        scan.files_read == scan.partitions_read && *scan.files_read < size->files) {
      scan.pruning = Pruning::kPruned;
    }
  }
}

/// A filter of the form "(SUBJECT >= 2026-01-04)".
struct DateComparison {
  std::string_view subject;
  std::string_view comparison;
  std::string_view date;
};

std::vector<DateComparison> DateComparisons(const Filters& filters) {
  std::vector<DateComparison> found;
  if (!filters) return found;
  const auto fits = [](char c, char form) {
    return form == '0' ? std::isdigit(uint8_t(c)) != 0 : c == form;
  };
  constexpr std::string_view kEnd = " 0000-00-00)";
  for (const std::string_view filter : *filters) {
    if (!filter.starts_with('(') || filter.size() <= kEnd.size()) continue;
    const std::string_view end = filter.substr(filter.size() - kEnd.size());
    const std::string_view start = filter.substr(1, filter.size() - kEnd.size() - 1);
    const size_t space = start.rfind(' ');
    if (!std::ranges::equal(end, kEnd, fits) || space == std::string_view::npos) continue;
    const std::string_view comparison = start.substr(space + 1);
    constexpr std::array<std::string_view, 5> kComparisons = {"=", "<", "<=", ">", ">="};
    if (std::ranges::contains(kComparisons, comparison)) {
      found.push_back({start.substr(0, space), comparison, end.substr(1, kEnd.size() - 2)});
    }
  }
  return found;
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return std::isalnum(uint8_t(c)) != 0 || c == '_';
  });
}

void FindMissingPartitionFilters(JobLogs& logs) {
  auto scans = logs.applications | std::views::transform(&SparkApplication::queries) |
               std::views::join | std::views::transform(&SparkQuery::scans) | std::views::join;
  std::map<std::string, std::set<std::string>> date_columns;  // By table.
  for (const SparkScan& scan : scans) {
    if (!scan.location && !scan.name) continue;
    for (const DateComparison& filter : DateComparisons(scan.partition_filters)) {
      if (IsPlainName(filter.subject)) date_columns[scan.table()].emplace(filter.subject);
    }
  }
  for (SparkScan& scan : scans) {
    scan.missing_partition_filter.reset();
    if (scan.pruning != Pruning::kFilterOnOtherData) continue;
    const auto columns = date_columns.find(scan.table());
    if (columns == date_columns.end() || columns->second.size() != 1) continue;
    std::vector<std::string> conditions;
    for (const DateComparison& filter : DateComparisons(scan.data_filters)) {
      // A column that holds a date of its own is most likely another date than the partition's.
      if (!filter.subject.contains('(')) continue;
      conditions.push_back(
          fmt::format("{} {} '{}'", *columns->second.begin(), filter.comparison, filter.date));
    }
    if (!conditions.empty()) {
      scan.missing_partition_filter = fmt::format("{}", fmt::join(conditions, " AND "));
    }
  }
}

std::string FilterShape(const Filters& filters) {
  return filters ? QueryShape(fmt::format("{}", fmt::join(*filters, ", "))) : "";
}

void AddRun(const SparkApplication& application, const SparkQuery& query, const SparkScan& scan,
            UnprunedScan& group) {
  if (++group.runs == 1 || scan.bytes_read > group.scan->bytes_read) {
    group.application = &application;
    group.query = &query;
    group.scan = &scan;
  }
  const int64_t partitions = *scan.partitions_read;
  if (scan.bytes_read) {
    const int64_t bytes = *scan.bytes_read - *scan.bytes_read / partitions;
    group.avoidable_bytes = std::min(group.avoidable_bytes.value_or(0) + bytes, int64_t{1} << 62);
  }
  if (scan.task_time) {
    group.avoidable_task_time = group.avoidable_task_time.value_or(Duration(0)) + *scan.task_time -
                                *scan.task_time / partitions;
  }
}

}  // namespace

std::string_view Name(Pruning pruning) {
  switch (pruning) {
    case Pruning::kUnknown:
      return "unknown";
    case Pruning::kUnpartitioned:
      return "unpartitioned";
    case Pruning::kPruned:
      return "pruned";
    case Pruning::kLimited:
      return "limited";
    case Pruning::kNoFilter:
      return "no_filter";
    case Pruning::kFilterOnOtherData:
      return "filter_on_other_columns";
    case Pruning::kFilterKeptAll:
      return "filter_kept_all";
  }
  return {};
}

std::vector<std::string> RestrictingFilters(const Filters& filters) {
  if (!filters) return {};
  return {std::from_range, *filters | std::views::filter(Restricts)};
}

void JudgePruning(JobLogs& logs, const KnownSizes& known) {
  for (SparkApplication& application : logs.applications) {
    JudgeApplication(application, known);
  }
  FindMissingPartitionFilters(logs);
}

std::optional<double> UnprunedScan::AvoidableUsd(const Prices& prices) const {
  return avoidable_task_time.transform([&](Duration time) { return CoreUsd(prices, time); });
}

std::vector<UnprunedScan> RankUnprunedScans(const JobLogs& logs) {
  std::map<std::array<std::string, 4>, UnprunedScan> groups;
  for (const SparkApplication& application : logs.applications) {
    for (const SparkQuery& query : application.queries) {
      for (const SparkScan& scan : query.scans) {
        if (!PrunedNothing(scan.pruning)) continue;
        AddRun(application, query, scan,
               groups[{scan.table(), QueryShape(application.name.value_or("")),
                       FilterShape(scan.partition_filters), FilterShape(scan.data_filters)}]);
      }
    }
  }
  std::vector<UnprunedScan> ranked(std::from_range, groups | std::views::values);
  std::ranges::stable_sort(ranked, std::greater{}, [](const UnprunedScan& group) {
    return std::tuple(group.avoidable_task_time, group.avoidable_bytes);
  });
  return ranked;
}

}  // namespace lowtide
