#pragma once

#include <cstdint>

#include "cost/prices.h"

// What Spark's reads and writes of a Hudi table ask of S3, with and without each index.
// docs/contributing/benchmarks.md gives the method, and how it compares with measured runs.

namespace lowtide {

/// AWS's month.
inline constexpr double kHoursPerMonth = 730;
inline constexpr double kDaysPerMonth = kHoursPerMonth / 24;

/// Requests by what they cost. Fractions are averages.
struct RequestMix {
  double lists = 0;
  double puts = 0;
  double reads = 0;  ///< GET and HEAD.
  double deletes = 0;

  double total() const { return lists + puts + reads + deletes; }
  double Usd(const Prices& prices) const;
  RequestMix operator+(const RequestMix& other) const;
  RequestMix operator*(double factor) const;
};

/// Each clean is one more commit to the metadata table. With Hudi's default limits, archival still
/// leaves the commit from which a clean after this many commits starts.
inline constexpr int kCommitsPerClean = 10;

struct IndexSet {
  bool files = false;  ///< The metadata table itself. The others need it.
  bool column_stats = false;
  bool bloom_filters = false;
  /// The job cleans once in kCommitsPerClean commits, and a query of one partition consults the
  /// indexes only where that pays.
  bool frugal = false;
  bool operator==(const IndexSet&) const = default;
};

struct ModelTable {
  int version = 6;
  double partitions = 1;
  double files = 1;
  double files_per_commit = 1;
  /// Upserts find records by bloom filter. Spark's default, SIMPLE, uses no index.
  bool bloom_lookups = false;
  bool cleans = true;
};

/// Counts for one period.
struct Workload {
  double commits = 0;
  double pruned_queries = 0;  ///< Of one partition.
  /// Of every partition, with a filter that column statistics could narrow to one file.
  double selective_queries = 0;
  double full_scans = 0;
};

RequestMix SparkRequests(const ModelTable& table, IndexSet indexes, const Workload& workload);

/// Whether a partition has so few files that reading them all takes fewer requests than consulting
/// the indexes.
bool PartitionsAreCheaperListed(const ModelTable& table);

/// The price of `workload` with `from`, less its price with `to`.
double IndexSaving(const ModelTable& table, IndexSet from, IndexSet to, const Workload& workload,
                   const Prices& prices);

}  // namespace lowtide
