#include "hudi/audit/deep_verify.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/audit/doubled_keys.h"
#include "hudi/audit/file_inspection.h"
#include "hudi/audit/record_index_check.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/write/new_files.h"

namespace lowtide {
namespace {

/// Slices are read in rounds, each with one look-up in the indexes.
constexpr size_t kSlicesPerRound = 64;
constexpr int64_t kBytesPerRound = 512 * kMiB;

struct LiveSlice {
  const FileGroup* group;
  FileSlice slice;
};

Json ToJson(const FalseClaim& claim, const char* subject) {
  return {{"path", claim.file}, {"stored_in", claim.source}, {subject, claim.subject}};
}

class DeepVerifier {
 public:
  DeepVerifier(const TableState& state, TableSchema schema)
      : table_(state.table), inspector_(state.table, std::move(schema)) {
    if (state.metadata && state.mismatch.unusable.empty()) metadata_ = &*state.metadata;
    if (metadata_ != nullptr && HasGlobalRecordIndex(*metadata_)) live_keys_.emplace();
  }

  Result<> ReadRound(std::span<const LiveSlice> slices) {
    std::vector<std::string> paths;
    std::vector<size_t> starts;
    for (const auto& [group, slice] : slices) {
      starts.push_back(paths.size());
      if (slice.base) paths.push_back(slice.base->path);
      for (const DataFile& log : slice.logs) paths.push_back(log.path);
    }
    result_.files += std::ssize(paths);
    std::vector<IndexClaims> claims(paths.size());
    LT_TRY(NoteDamage(LookUpClaims(paths, claims)));
    MemoryBudget memory(kFileMemoryBytes);
    return ParallelFor(slices.size(), kRequestThreads, [&](size_t i) {
      const MemoryBudget::Claim claim(memory, MemoryToRewrite({.logs = slices[i].slice.logs}));
      return NoteDamage(Read(slices[i], std::span(claims).subspan(starts[i])));
    });
  }

  /// Checks and forgets each partition that has been read, but for `unfinished`.
  Result<> FinishPartitions(const std::string* unfinished) {
    std::vector<std::string> finished;
    for (const auto& [partition, ranges] : partitions_) {
      if (unfinished == nullptr || partition != *unfinished) finished.push_back(partition);
    }
    LT_TRY(NoteDamage(CheckPartitionStats(finished)));
    for (const std::string& partition : finished) partitions_.erase(partition);
    return partitions_.empty() ? doubled_.Compare() : Result<>();
  }

  /// Rows that could not be read would count as entries too many.
  Result<> CheckKeys() {
    if (!live_keys_ || !damage_.empty()) return {};
    return NoteDamage(CheckRecordIndex(*metadata_, *live_keys_).transform([&](auto finding) {
      if (finding) result_.findings.push_back(*std::move(finding));
    }));
  }

  DeepVerification Finish() && {
    const auto by_file = [](const FalseClaim& c) { return std::tie(c.file, c.source, c.subject); };
    std::ranges::sort(faults_.statistics, {}, by_file);
    std::ranges::sort(faults_.bloom_filters, {}, by_file);
    if (!damage_.empty()) ReportDamage();
    if (doubled_.count() > 0) ReportDoubledKeys();
    ReportClaims(FindingId::kWrongStatistics, faults_.statistics, "subject", "statistic",
                 "Queries that skip files by them can miss rows", "column_stats");
    ReportClaims(FindingId::kWrongBloomFilter, faults_.bloom_filters, "key", "bloom filter",
                 "Look-ups can miss those keys, and upserts can double them", "bloom_filters");
    return std::move(result_);
  }

 private:
  Result<> NoteDamage(Result<> result) {
    if (!FailedWith(result, ErrorKind::kCorrupt)) return result;
    const std::scoped_lock lock(mutex_);
    damage_.insert(result.error().message);
    return {};
  }

  Result<> LookUpClaims(const std::vector<std::string>& paths, std::vector<IndexClaims>& claims) {
    if (metadata_ == nullptr) return {};
    StatsGrid stats = LT_TRY(LookUpColumnStats(*metadata_, paths, inspector_.columns()));
    for (size_t i = 0; i < paths.size(); ++i) claims[i].stats = std::move(stats[i]);
    return LookUpBloomFilters(*metadata_, paths,
                              [&](size_t i, const BloomFilter& bloom) { claims[i].bloom = bloom; });
  }

  Result<> Read(const LiveSlice& live, std::span<const IndexClaims> claims) {
    const SliceFaults faults =
        LT_TRY(inspector_.Inspect(live.slice, claims, [&](const arrow::RecordBatch& rows) {
          return Add(*live.group, rows);
        }));
    const std::scoped_lock lock(mutex_);
    faults_.statistics.append_range(faults.statistics);
    faults_.bloom_filters.append_range(faults.bloom_filters);
    return {};
  }

  Result<> Add(const FileGroup& group, const arrow::RecordBatch& rows) {
    std::vector<ValueRange> ranges = inspector_.NoRanges();
    if (HasPartitionStats()) LT_TRY(inspector_.AddRanges(rows, ranges));
    const ArrayPtr keys = inspector_.KeysOf(rows);
    if (live_keys_ && keys) LT_TRY(live_keys_->Add({group.partition, group.file_id}, *keys));

    const std::scoped_lock lock(mutex_);
    result_.rows += rows.num_rows();
    std::vector<ValueRange>& partition = partitions_[group.partition];
    if (partition.empty()) partition = inspector_.NoRanges();
    for (size_t i = 0; i < ranges.size(); ++i) {
      ranges[i].may_be_null = false;  // Hudi's counts for a partition are unreliable.
      partition[i].Widen(ranges[i]);
    }
    return keys ? doubled_.Add(group, static_cast<const arrow::StringArray&>(*keys)) : Result<>();
  }

  bool HasPartitionStats() const {
    return metadata_ != nullptr && metadata_->Has(kPartitionStatsIndex);
  }

  Result<> CheckPartitionStats(const std::vector<std::string>& partitions) {
    if (!HasPartitionStats()) return {};
    const StatsGrid stats =
        LT_TRY(LookUpPartitionStats(*metadata_, partitions, inspector_.columns()));
    for (size_t i = 0; i < partitions.size(); ++i) {
      for (std::string& column : inspector_.Contradicted(stats[i], partitions_[partitions[i]])) {
        faults_.statistics.emplace_back(partitions[i], std::string(kPartitionStatsIndex),
                                        std::move(column));
      }
    }
    return {};
  }

  void Report(FindingId id, std::string summary, Json evidence, Fix fix) {
    result_.findings.push_back({.id = id,
                                .severity = Severity::kDanger,
                                .table = table_.uri(),
                                .summary = std::move(summary),
                                .evidence = std::move(evidence),
                                .fix = std::move(fix)});
  }

  void ReportDamage() {
    Report(
        FindingId::kDamagedFile,
        fmt::format("{} cannot be read, such as {}.", Counted(std::ssize(damage_), "live file"),
                    *damage_.begin()),
        {{"count", damage_.size()}, {"errors", FirstFew(damage_)}},
        {.advice =
             "Put back an earlier version of each object, or restore the table to a savepoint."});
  }

  void ReportDoubledKeys() {
    const DoubledKey& first = *doubled_.first_few().begin();
    const auto describe = [](const DoubledKey& d) {
      return Json{{"partition", d.partition},
                  {"key", d.key},
                  {"file_ids", {d.first_file_id, d.second_file_id}}};
    };
    Report(FindingId::kDoubledKeys,
           fmt::format(
               "The table has {} whose key is already in the same partition, such as the key {}.",
               Counted(doubled_.count(), "extra row"), first.key),
           {{"extra_rows", doubled_.count()}, {"keys", FirstFew(doubled_.first_few(), describe)}},
           {.advice = "If keys should be unique, run Spark's repair_deduplicate procedure on those "
                      "partitions. Inserts and bulk inserts do not check for duplicates."});
  }

  void ReportClaims(FindingId id, const std::vector<FalseClaim>& claims, const char* subject,
                    std::string_view noun, std::string_view harm, std::string_view index) {
    if (claims.empty()) return;
    const FalseClaim& first = claims.front();
    Fix fix{.advice =
                "Where the fault is in a Parquet file's own footer, rewrite that file, for example "
                "by clustering."};
    if (std::ranges::any_of(claims, [](const FalseClaim& c) { return c.source != "footer"; })) {
      fix.command = CommandFor("index", table_.uri(), fmt::format("{} {}", Setting::kDrop, index));
      fix.advice = "Drop the index and build it again. " + fix.advice;
    }
    Report(id,
           fmt::format("The rows contradict {}, such as that of {} in the {} of {}. {}.",
                       Counted(std::ssize(claims), noun), first.subject, first.source, first.file,
                       harm),
           {{"count", claims.size()},
            {"claims", FirstFew(claims, [&](const FalseClaim& c) { return ToJson(c, subject); })}},
           std::move(fix));
  }

  const Table& table_;
  const MetadataTable* metadata_ = nullptr;
  SliceInspector inspector_;
  std::optional<KeyPlaces> live_keys_;  // If the table has a record index.

  std::mutex mutex_;
  DeepVerification result_;
  std::map<std::string, std::vector<ValueRange>> partitions_;  // What has been read of each.
  std::set<std::string> damage_;
  DoubledKeys doubled_;
  SliceFaults faults_;
};

size_t RoundSize(std::span<const LiveSlice> slices) {
  size_t count = 0;
  for (int64_t bytes = 0;
       count < std::min(slices.size(), kSlicesPerRound) && bytes < kBytesPerRound;) {
    for (const DataFile& file : slices[count++].slice.Files()) bytes += file.size;
  }
  return count;
}

}  // namespace

Result<DeepVerification> VerifyDeeply(const TableState& state, const Progress& progress) {
  const Table& table = state.table;
  LT_TRY(At(table.uri(), CheckReadable(table.config())));
  std::vector<FileGroup> groups;
  groups.reserve(state.data_files.groups().size());  // `live` points into it.
  std::vector<LiveSlice> live;
  for (const GroupedFiles::Group& listed : state.data_files.groups()) {
    FileGroup assembled = LT_TRY(state.view.Assemble(listed));
    const FileGroup& group = groups.emplace_back(std::move(assembled));
    if (std::optional<FileSlice> slice = SnapshotSlice(group))
      live.emplace_back(&group, std::move(*slice));
  }
  Result<TableSchema> schema = ReadTableSchema(table);
  if (FailedWith(schema, ErrorKind::kCorrupt)) {
    return DeepVerification{.findings = {DamagedTable(table.root(), schema.error(), true)}};
  }
  DeepVerifier verifier(state, LT_TRY(std::move(schema)));
  for (std::span<const LiveSlice> rest = live; !rest.empty();) {
    progress(fmt::format("{} of {} read", FormatCount(std::ssize(live) - std::ssize(rest)),
                         Counted(std::ssize(live), "file slice")));
    const size_t count = RoundSize(rest);
    LT_TRY(verifier.ReadRound(rest.first(count)));
    rest = rest.subspan(count);
    LT_TRY(verifier.FinishPartitions(rest.empty() ? nullptr : &rest.front().group->partition));
  }
  LT_TRY(verifier.CheckKeys());
  return std::move(verifier).Finish();
}

}  // namespace lowtide
