#include "audit/table_use.h"

#include <algorithm>

#include "base/setting.h"
#include "usage/jobs/pruning.h"

namespace lowtide {
namespace {

/// A timeline whose files are all under an hour old is new or was just copied, so its commits count
/// as a day's.
double CommitsPerMonth(const TableShape& shape, const TableUse& use, const Bill& bill) {
  const double logged =
      use.requests ? bill.requests->PerMonth(static_cast<double>(use.requests->commits())) : 0;
  if (logged > 0) return logged;
  return shape.commits_per_day.value_or(static_cast<double>(shape.active_commits)) * kDaysPerMonth;
}

/// Logs of less than a day count as a whole day's, so a burst of queries is not taken for a rate.
void AddScans(const TableUse& use, const JobLogs& logs, Workload& month) {
  const double each = PerMonth(1, logs.SparkSpan()).value_or(kDaysPerMonth);
  for (const SparkScan* scan : use.scans) {
    if (scan->pruning == Pruning::kFilterOnOtherData) {
      // A scan that a filter on the partition column would fix pays for no index.
      (scan->missing_partition_filter ? month.pruned_queries : month.selective_queries) += each;
    } else if (PrunedNothing(scan->pruning) || scan->pruning == Pruning::kLimited) {
      month.full_scans += each;
    } else if (scan->pruning == Pruning::kUnpartitioned) {
      (RestrictingFilters(scan->data_filters).empty() ? month.full_scans
                                                      : month.selective_queries) += each;
    } else {
      month.pruned_queries += each;
    }
  }
}

/// Access logs show how often partitions are listed, but not with which filters. The listings of
/// the timeline that commits and full scans do not explain are taken for pruned queries.
void AddListings(const TableRequests& requests, const RequestUsage& usage, const ModelTable& table,
                 Workload& month) {
  int64_t listings = 0, hoodie_lists = 0;
  for (const auto& [requester, activity] : requests.by_requester) {
    listings += activity.partitions.listings;
    hoodie_lists += activity.overhead.all.list;
  }
  month.full_scans = usage.PerMonth(static_cast<double>(listings)) / table.partitions;
  const double lists_per_query = SparkRequests(table, {}, {.pruned_queries = 1}).lists;
  const double of_commits = SparkRequests(table, {}, {.commits = month.commits}).lists;
  const double queries =
      (usage.PerMonth(static_cast<double>(hoodie_lists)) - of_commits) / lists_per_query;
  month.pruned_queries = std::max(queries - month.full_scans, 0.0);
}

}  // namespace

std::optional<IndexFacts> IndexFactsOf(const TableAudit& table, const TableUse& use,
                                       const StatedUse& stated, const Bill& bill,
                                       const AuditReport& report) {
  if (!table.shape || table.shape->live_slices == 0) return std::nullopt;
  const TableShape& shape = *table.shape;
  const auto has = [&](std::string_view index) {
    return std::ranges::contains(shape.indexes, index);
  };
  IndexFacts facts{.uri = table.uri,
                   .table = {.version = table.version.value_or(0),
                             .partitions = static_cast<double>(shape.partitions),
                             .files = static_cast<double>(shape.live_slices),
                             .files_per_commit = std::max(shape.files_per_commit.value_or(1), 1.0),
                             .bloom_lookups = stated.bloom_lookups},
                   .present = {has("files"), has("column_stats"), has("bloom_filters")},
                   .indexes = shape.indexes,
                   .month = {.commits = CommitsPerMonth(shape, use, bill)},
                   .prices = report.pricing.prices};
  const bool scans_tell = std::ranges::any_of(
      use.scans, [](const SparkScan* scan) { return scan->pruning != Pruning::kUnknown; });
  if (stated.queries_per_day) {
    facts.month.selective_queries = *stated.queries_per_day * kDaysPerMonth;
    facts.query_source = Spelling(Setting::kQueriesPerDay);
  } else if (scans_tell) {
    AddScans(use, *bill.jobs, facts.month);
    facts.query_source = "the event logs";
  } else if (use.requests != nullptr && !facts.present.files) {
    AddListings(*use.requests, *bill.requests, facts.table, facts.month);
    facts.query_source = "the access logs";
  }
  return facts;
}

}  // namespace lowtide
