#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/audit/checks/index_checks.h"
#include "hudi/cluster/cluster.h"
#include "lake/findings.h"

namespace lowtide {
namespace {

int64_t BytesRead(const LiveFiles& live) {
  int64_t bytes = live.base ? live.base->size : 0;
  for (const ObjectInfo* log : live.logs) bytes += log->size;
  return bytes;
}

// What a clustering of every partition would do, and cost once. Null if it would merge nothing.
Json RewriteOf(const TableReview& review, const ClusterOptions& options) {
  const Prices& prices = review.pricing.prices;
  int64_t files = 0;
  int64_t files_after = 0;
  int64_t bytes = 0;
  double reading_usd = 0;
  const auto read = [&](const ObjectInfo* file) {
    const ClassPrices& of = prices.Of(file->storage_class);
    reading_usd += of.get_per_1000 / 1000 + of.retrieval_per_gb * file->size / kGiB;
  };
  const auto is_small = [&](const LiveFiles& live) { return options.IsSmall(BytesRead(live)); };
  const auto share_partition = [](const LiveFiles& a, const LiveFiles& b) {
    return a.group->partition == b.group->partition;
  };
  for (const auto partition : review.live | std::views::chunk_by(share_partition)) {
    if (std::ranges::count_if(partition, is_small) < 2) continue;
    int64_t merged = 0;
    for (const LiveFiles& live : partition | std::views::filter(is_small)) {
      files += (live.base ? 1 : 0) + std::ssize(live.logs);
      merged += BytesRead(live);
      if (live.base) read(live.base);
      std::ranges::for_each(live.logs, read);
      std::ranges::for_each(live.unread, read);
    }
    files_after += ClusterGroup::FilesFor(merged, options.target_bytes);
    bytes += merged;
  }
  if (files <= files_after) return {};
  constexpr int64_t kPutsOfCommit = 20;  // The lock, both timelines, markers and index files.
  StoredBytes copy;
  copy.AddObject("", bytes);
  return {{"files", files},
          {"files_after", files_after},
          {"bytes", bytes},
          {"requests_usd", reading_usd + RequestUsd(prices, {.put = files_after + kPutsOfCommit})},
          {"storage_usd", UsdPerMonth(prices, copy)}};
}

// The queries with a filter that read every file. Those in the logs skip files by column_stats.
double UnskippedQueries(const IndexFacts& facts) {
  const bool stated = facts.query_source == Spelling(Setting::kQueriesPerDay);
  return facts.present.column_stats && !stated ? 0 : facts.month.selective_queries;
}

// With column_stats such queries would skip the very files that a clustering merges.
void CountOnce(double shared_usd, std::span<Finding> findings) {
  for (Finding& finding : findings) {
    const bool is_index =
        finding.id == FindingId::kNoMetadataTable || finding.id == FindingId::kMissingIndex;
    if (!is_index || !finding.usd_per_month || shared_usd <= 0 ||
        !std::ranges::contains(finding.evidence["indexes"], Json("column_stats"))) {
      continue;
    }
    const double counted = std::min(shared_usd, *finding.usd_per_month);
    *finding.usd_per_month -= counted;
    finding.summary += fmt::format(" Of that, {} is counted under the finding about small files.",
                                   FormatUsd(counted));
  }
}

}  // namespace

Findings CheckSmallFiles(const TableReview& review) {
  const ClusterOptions options;
  lake::FileSizes sizes;
  for (const LiveFiles& live : review.live) {
    if (live.base) sizes.Add(live.group->partition, live.base->size);
  }
  Fix fix{.command = ClusterCommand(review),
          .advice = "Merge the small files into large ones, which Hudi calls clustering.",
          .hudi_options = {{"hoodie.clustering.inline", "true"},
                           {"hoodie.parquet.small.file.limit", "104857600"}}};
  if (review.has_buckets) {
    fix = {.advice =
               "Rewrite the table with fewer buckets: with a bucket index, each bucket of each "
               "partition is a file."};
  }
  std::optional<Finding> finding = sizes.SmallFiles(review.table().uri(), options.target_bytes,
                                                    review.pricing.prices, std::move(fix));
  if (!finding) return {};
  if (!finding->fix.hudi_options.empty()) finding->evidence["rewrite"] = RewriteOf(review, options);
  return {*std::move(finding)};
}

void WeighSmallFiles(const IndexFacts& facts, std::span<Finding> findings) {
  const auto found = std::ranges::find(findings, FindingId::kSmallFiles, &Finding::id);
  if (found == findings.end()) return;
  Finding& finding = *found;
  const Json rewrite = finding.evidence.value("rewrite", Json());
  if (rewrite.is_null()) return;
  const int64_t fewer = rewrite["files"].get<int64_t>() - rewrite["files_after"].get<int64_t>();
  const double each = RequestUsd(facts.prices, {.get = fewer * lake::kGetsPerFile});
  const double once = rewrite["requests_usd"].get<double>() + rewrite["storage_usd"].get<double>();
  const double scans = facts.month.full_scans + UnskippedQueries(facts) +
                       facts.month.pruned_queries / facts.table.partitions;
  const double break_even = each > 0 ? once / each : INFINITY;
  finding.evidence.update({{"usd_saved_per_full_scan", each},
                           {"break_even_full_scans", break_even},
                           {"full_scans_per_month", facts.query_source ? Json(scans) : Json()},
                           {"query_source", OrNull(facts.query_source)}});
  finding.summary += fmt::format(
      " Merging them would save {} a scan and cost {} once, for its requests and a month of "
      "keeping the old files. That is repaid after {:.0f} full scans.",
      FormatUnitPrice(each), FormatUnitPrice(once), std::ceil(break_even));

  if (!facts.query_source) {
    finding.summary += fmt::format(" To count how many you run, audit again with {} or {}.",
                                   Setting::kEventLogs, Setting::kQueriesPerDay);
  } else {
    finding.summary +=
        fmt::format(" Going by {}, a month's queries read as many files as {} full scans.",
                    *facts.query_source, FormatCount(std::llround(scans)));
  }
  if ((facts.query_source ? scans : kDaysPerMonth) <= break_even) {
    finding.fix = {.advice =
                       "Leave the files as they are, unless the table is scanned more often than "
                       "that in a month, or its queries are too slow.",
                   .can_wait = true};
  } else if (facts.query_source) {
    finding.severity = Severity::kWaste;
    finding.usd_per_month = scans * each - once;
    if (!facts.present.column_stats) {
      CountOnce(std::min(UnskippedQueries(facts) * each, *finding.usd_per_month), findings);
    }
  }
}

}  // namespace lowtide
