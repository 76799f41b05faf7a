#include "lake/findings.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "cost/requests.h"

namespace lowtide::lake {
namespace {

constexpr int64_t kSmallBytes = 16 * kMiB;
constexpr int64_t kExtraFilesWorthNaming = 100;
constexpr int64_t kManyPartitions = 5000;
constexpr std::array<int64_t, 3> kHistogramBounds = {kMiB, kSmallBytes, 64 * kMiB};

// Whether a noncurrent version of the file exists. Null if the store will not say.
std::optional<bool> IsRecoverable(const Site& site, const std::string& path) {
  const bool is_uri = path.starts_with('/') || path.contains("://");
  const Result<StoredFile> file = site.Locate(is_uri ? path : site.root.Uri(path));
  if (!file) return std::nullopt;
  const Result<ListPage> page = file->store->List({.prefix = file->key, .versions = true});
  if (!page) return std::nullopt;
  return std::ranges::any_of(page->objects, [&](const ObjectInfo& version) {
    return version.key == file->key && !version.is_delete_marker;
  });
}

}  // namespace

Finding MissingFiles(const Site& site, std::span<const Json> files) {
  const std::span<const Json> named = files.first(std::min(files.size(), kMaxNamed));
  const auto recoverable = *ParallelMap(named, kRequestThreads, [&](const Json& file) {
    return Result<std::optional<bool>>(IsRecoverable(site, file["path"]));
  });
  Json evidence = Json::array();
  for (size_t i = 0; i < named.size(); ++i) {
    evidence.push_back(named[i]);
    evidence.back()["recoverable"] = OrNull(recoverable[i]);
  }
  Finding finding{
      .id = FindingId::kMissingFiles,
      .severity = Severity::kDanger,
      .table = site.root.Uri(),
      .summary =
          fmt::format("The table has lost {} that it needs, starting with {}.",
                      Counted(std::ssize(files), "file"), files.front()["path"].get<std::string>()),
      .evidence = {{"missing", files.size()}, {"files", evidence}},
      .fix = {.advice = "Restore them from a backup or a replica, or overwrite their partitions. "
                        "Check the bucket's lifecycle rules for what deleted them."}};
  if (const auto count = std::ranges::count(recoverable, std::optional(true)); count > 0) {
    finding.summary += fmt::format(
        " Queries fail or miss rows. Old object versions can bring back {}{} of them, until those "
        "expire.",
        named.size() < files.size() ? "at least " : "", count);
    finding.fix.command = "lowtide undelete " + ShellQuote(site.root.Uri());
    finding.fix.advice =
        "Bring the files back now, by copying each one's newest old version over its key.";
  }
  return finding;
}

Result<std::vector<std::string>> FindMissing(Table& table, const Site& site, bool everywhere) {
  const FileClasses listed(LT_TRY(site.files("")));
  std::set<std::string> inside;
  std::set<std::string> outside;
  LT_TRY(table.ForEachNeeded([&](std::string_view uri, Need need) {
    if (need == Need::kUntilCleaned || uri.ends_with('/')) return;
    const std::optional<std::string> path = site.PathOf(uri);
    if (!path || listed.Find(*path) == nullptr)
      (path || !everywhere ? inside : outside).emplace(uri);
  }));
  std::vector<std::string> doubted = LT_TRY(site.unlisted({inside.begin(), inside.end()}));
  doubted.append_range(outside);
  return ConfirmMissing(site, doubted);
}

Result<std::vector<std::string>> ConfirmMissing(const Site& site,
                                                std::span<const std::string> uris) {
  std::vector<std::string> missing =
      LT_TRY(ParallelMap(uris, kRequestThreads, [&](const std::string& uri) -> Result<std::string> {
        const StoredFile file = LT_TRY(site.Locate(uri));
        const Result<ObjectInfo> found = file.store->Head(file.key);
        if (FailedWith(found, ErrorKind::kNotFound)) return site.PathOf(uri).value_or(uri);
        LT_TRY(found);
        return "";
      }));
  std::erase(missing, "");
  return missing;
}

size_t SizeIndex(int64_t size) {
  return std::ranges::upper_bound(kHistogramBounds, size) - kHistogramBounds.begin();
}

void FileSizes::Add(std::string_view partition, int64_t size) {
  ++files_;
  bytes_ += size;
  auto known = partition_bytes_.find(partition);
  if (known == partition_bytes_.end()) known = partition_bytes_.emplace(partition, 0).first;
  known->second += size;
  ++histogram_[SizeIndex(size)];
}

std::optional<Finding> FileSizes::SmallFiles(const std::string& uri, int64_t target_bytes,
                                             const Prices& prices, Fix merge) const {
  int64_t fewest = 0;
  for (const auto& [partition, size] : partition_bytes_) fewest += (size / target_bytes) + 1;
  return lake::SmallFiles(uri, {histogram_, bytes_, partitions(), fewest}, target_bytes, prices,
                          std::move(merge));
}

std::optional<Finding> SmallFiles(const std::string& uri, const SizeFigures& figures,
                                  int64_t target_bytes, const Prices& prices, Fix merge) {
  const auto& [histogram, bytes, partitions, fewest] = figures;
  const int64_t files = std::reduce(histogram.begin(), histogram.end());
  const bool too_fine = partitions >= kManyPartitions && bytes / partitions < kSmallBytes;
  const int64_t extra = files - (too_fine ? (bytes / target_bytes) + 1 : fewest);
  const int64_t small = histogram[0] + histogram[1];
  if (extra < kExtraFilesWorthNaming || 2 * small < files) return std::nullopt;

  const int64_t gets = extra * kGetsPerFile;
  return Finding{
      .id = FindingId::kSmallFiles,
      .table = uri,
      .summary = fmt::format(
          "{} is split into {} across {}, and {} of them are under {}. Each full scan makes about "
          "{} more GET requests ({}) than it would with files of {}.",
          FormatBytes(bytes), Counted(files, "data file"), Counted(partitions, "partition"),
          FormatCount(small), FormatBytes(kSmallBytes), FormatCount(gets),
          FormatUnitPrice(RequestUsd(prices, {.get = gets})), FormatBytes(target_bytes)),
      .evidence = {{"files", files},
                   {"bytes", bytes},
                   {"partitions", partitions},
                   {"histogram",
                    {{"under_1_mib", histogram[0]},
                     {"under_16_mib", histogram[1]},
                     {"under_64_mib", histogram[2]},
                     {"larger", histogram[3]}}},
                   {"extra_gets_per_full_scan", gets}},
      .fix = too_fine ? Fix{.advice = "Rewrite the table with a coarser partition column."}
                      : std::move(merge)};
}

}  // namespace lowtide::lake
