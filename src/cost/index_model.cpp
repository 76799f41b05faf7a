#include "cost/index_model.h"

#include <algorithm>

namespace lowtide {
namespace {

/// Averages from the daily-orders workload: 120 partitions, and three files to a commit.
struct Release {
  RequestMix commit;    // The timeline and markers.
  RequestMix cleaning;  // With archival.
  // What keeping each index adds to a commit, with its compaction and cleaning.
  RequestMix keep_files;
  RequestMix keep_column_stats;
  RequestMix keep_bloom_filters;
  RequestMix open_table;
  // What consulting each index adds to a query.
  RequestMix read_files;
  RequestMix read_column_stats;
  double reads_per_file;
};

constexpr Release kHudi0 = {.commit = {54, 8, 112, 15},
                            .cleaning = {20, 2, 50, 5},
                            .keep_files = {192, 12, 411, 22},
                            .keep_column_stats = {44, 10, 112, 12},
                            .keep_bloom_filters = {52, 13, 130, 14},
                            .open_table = {8, 0, 20, 0},
                            .read_files = {5, 0, 35, 0},
                            .read_column_stats = {2, 0, 118, 0},
                            .reads_per_file = 8};

/// Only the totals of each step were recorded for 1.1. They are split as those of 0.15 are.
constexpr Release kHudi1 = {.commit = {30, 8, 57, 15},
                            .cleaning = {12, 2, 45, 5},
                            .keep_files = {121, 12, 415, 22},
                            .keep_column_stats = {27, 10, 112, 12},
                            .keep_bloom_filters = {32, 12, 130, 14},
                            .open_table = {6, 0, 18, 0},
                            .read_files = {5, 0, 35, 0},
                            .read_column_stats = {2, 0, 129, 0},
                            .reads_per_file = 6};

constexpr RequestMix kFooter = {.reads = 4};
/// A LIST of its files, and a HEAD of its partition metadata file.
constexpr RequestMix kListPartition = {.lists = 1, .reads = 1};
constexpr double kKeysPerList = 1000;
/// An index is read in blocks, each with the entries of about this many files.
constexpr double kFilesPerIndexBlock = 1000;
/// What a frugal job still spends on cleaning and on keeping indexes. Hudi 0.15 with files and
/// column_stats made 748 requests a commit, 223 of them LISTs.
constexpr double kFrugalShare = 0.65;

const Release& ReleaseOf(const ModelTable& table) { return table.version >= 8 ? kHudi1 : kHudi0; }

RequestMix ListingOf(const Release& release, const ModelTable& table, IndexSet indexes,
                     double partitions) {
  const double files = table.files * partitions / table.partitions;
  if (indexes.files) return release.read_files + RequestMix{.reads = files / kFilesPerIndexBlock};
  return kListPartition * partitions + RequestMix{.lists = files / kKeysPerList};
}

RequestMix Commit(const Release& release, const ModelTable& table, IndexSet indexes) {
  const double written = table.files_per_commit;
  const double partitions = std::min(written, table.partitions);
  const RequestMix rewrite = {.lists = 1, .puts = 1, .reads = 2 + release.reads_per_file};
  RequestMix mix = release.commit + rewrite * written;
  const double share = indexes.frugal ? kFrugalShare : 1;
  if (table.cleans) mix = mix + release.cleaning * share;
  mix = mix + (indexes.files ? release.keep_files * share
                             : ListingOf(release, table, indexes, partitions));
  if (indexes.column_stats) mix = mix + release.keep_column_stats * share + kFooter * written;
  if (indexes.bloom_filters) mix = mix + release.keep_bloom_filters * share + kFooter * written;
  // Without both indexes, finding a record opens every file of its partition.
  const bool looks_up = table.bloom_lookups && indexes.column_stats && indexes.bloom_filters;
  return mix + kFooter * (looks_up ? written : table.files * partitions / table.partitions);
}

}  // namespace

double RequestMix::Usd(const Prices& prices) const {
  return (lists + puts) * RequestUsd(prices, {.put = 1}) + reads * RequestUsd(prices, {.get = 1});
}

RequestMix RequestMix::operator+(const RequestMix& other) const {
  return {lists + other.lists, puts + other.puts, reads + other.reads, deletes + other.deletes};
}

RequestMix RequestMix::operator*(double factor) const {
  return {lists * factor, puts * factor, reads * factor, deletes * factor};
}

bool PartitionsAreCheaperListed(const ModelTable& table) {
  const Release& release = ReleaseOf(table);
  return table.files / table.partitions * release.reads_per_file <
         (release.read_files + release.read_column_stats).total();
}

RequestMix SparkRequests(const ModelTable& table, IndexSet indexes, const Workload& workload) {
  const Release& release = ReleaseOf(table);
  const RequestMix file = {.reads = release.reads_per_file};
  const auto query = [&](IndexSet used, double partitions, double files) {
    return release.open_table + ListingOf(release, table, used, partitions) + file * files;
  };
  const bool lists_partition = indexes.frugal && PartitionsAreCheaperListed(table);
  const RequestMix pruned =
      query(lists_partition ? IndexSet() : indexes, 1, table.files / table.partitions);
  const RequestMix full_scan = query(indexes, table.partitions, table.files);
  const RequestMix skipping = query(indexes, table.partitions, 1) + release.read_column_stats +
                              RequestMix{.reads = table.files / kFilesPerIndexBlock};
  return Commit(release, table, indexes) * workload.commits + pruned * workload.pruned_queries +
         (indexes.column_stats ? skipping : full_scan) * workload.selective_queries +
         full_scan * workload.full_scans;
}

double IndexSaving(const ModelTable& table, IndexSet from, IndexSet to, const Workload& workload,
                   const Prices& prices) {
  return SparkRequests(table, from, workload).Usd(prices) -
         SparkRequests(table, to, workload).Usd(prices);
}

}  // namespace lowtide
