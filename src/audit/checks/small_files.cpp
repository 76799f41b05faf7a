#include <array>
#include <map>

#include "audit/checks/checks.h"
#include "audit/checks/evidence.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr int64_t kTargetBytes = 120 * kMiB;  // Hudi's default for a base file.
constexpr int64_t kSmallBytes = 16 * kMiB;
constexpr int64_t kExtraFilesWorthNaming = 100;
constexpr int64_t kManyPartitions = 5000;
// A reader fetches the footer's length, the footer and the rows.
constexpr int64_t kGetsPerFile = 3;
constexpr std::array<int64_t, 4> kHistogramBounds = {kMiB, kSmallBytes, 64 * kMiB, INT64_MAX};

int64_t FilesFor(int64_t bytes) { return bytes / kTargetBytes + 1; }

}  // namespace

Findings CheckSmallFiles(const TableReview& review) {
  std::map<std::string_view, int64_t> partition_bytes;
  std::array<int64_t, kHistogramBounds.size()> histogram{};
  int64_t files = 0;
  int64_t bytes = 0;
  for (const FileGroup& group : review.state.groups) {
    const std::optional<DataFile> base = SnapshotSlice(group).value_or(FileSlice()).base;
    if (!base) continue;
    ++files;
    bytes += base->size;
    partition_bytes[group.partition] += base->size;
    ++histogram[std::ranges::upper_bound(kHistogramBounds, base->size) - kHistogramBounds.begin()];
  }
  int64_t fewest = 0;
  for (const auto& [partition, size] : partition_bytes) fewest += FilesFor(size);
  const int64_t partitions = std::ssize(partition_bytes);
  const bool too_fine = partitions >= kManyPartitions && bytes / partitions < kSmallBytes;
  const int64_t extra = files - (too_fine ? FilesFor(bytes) : fewest);
  const int64_t small = histogram[0] + histogram[1];
  if (extra < kExtraFilesWorthNaming || 2 * small < files) return {};

  const int64_t gets = extra * kGetsPerFile;
  Finding finding{
      .id = "small-files",
      .table = review.table().uri(),
      .summary = fmt::format(
          "{} lie in {} across {}, and {} are under {}. A full scan makes an "
          "estimated {} more GETs ({}) than with files of {}.",
          FormatBytes(bytes), Counted(files, "base file"), Counted(partitions, "partition"),
          FormatCount(small), FormatBytes(kSmallBytes), FormatCount(gets),
          FormatUsd(RequestUsd(review.pricing.prices, {.get = gets})), FormatBytes(kTargetBytes)),
      .evidence = {{"files", files},
                   {"bytes", bytes},
                   {"partitions", partitions},
                   {"histogram",
                    {{"under_1_mib", histogram[0]},
                     {"under_16_mib", histogram[1]},
                     {"under_64_mib", histogram[2]},
                     {"larger", histogram[3]}}},
                   {"extra_gets_per_full_scan", gets}},
      .fix = {.advice = "Cluster the table, and let inserts fill small files:",
              .hudi_options = {{"hoodie.clustering.inline", "true"},
                               {"hoodie.parquet.small.file.limit", "104857600"}}}};
  if (too_fine) finding.fix = {.advice = "Rewrite the table with a coarser partition column."};
  return {finding};
}

}  // namespace lowtide
