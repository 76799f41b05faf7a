#include "hudi/cluster/rewrite.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <numeric>
#include <ranges>

#include <arrow/api.h>
#include <fmt/ranges.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/text.h"
#include "codec/hashes.h"
#include "hudi/cluster/sort_keys.h"
#include "hudi/table/read/legacy_calendar.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/spill/pump.h"

namespace lowtide {
namespace {

constexpr int64_t kFetchedBytes = 32 * kMiB;  // Of a group's files, as stored.

/// The rows of a group's slices, one after another. It fetches many small files at once.
class GroupReader final : public BatchStream {
 public:
  GroupReader(const Table& table, const TableSchema& schema, SliceOptions options,
              std::span<const InputSlice> slices, size_t threads)
      : table_(table),
        schema_(schema),
        options_(std::move(options)),
        unopened_(slices),
        threads_(threads) {}

  Result<BatchPtr> Next() override {
    while (!open_.empty() || !unopened_.empty()) {
      if (open_.empty()) LT_TRY(OpenMore());
      if (BatchPtr rows = LT_TRY(open_.front()->Next())) return rows;
      open_.pop_front();
    }
    return nullptr;
  }

 private:
  Result<> OpenMore() {
    size_t count = 0;
    int64_t bytes = 0;
    for (const InputSlice& input : unopened_ | std::views::take(4 * threads_)) {
      // Logs are decoded when they are opened.
      bytes += input.slice.logs.empty() ? input.bytes() : MemoryToRewrite(input.slice);
      if (count > 0 && bytes > kFetchedBytes) break;
      ++count;
    }
    auto streams =
        LT_TRY(ParallelMap(unopened_.first(count), threads_, [&](const InputSlice& input) {
          return ReadSlice(table_, schema_, input.slice, options_);
        }));
    for (auto& stream : streams) open_.push_back(std::move(stream));
    unopened_ = unopened_.subspan(count);
    return {};
  }

  const Table& table_;
  const TableSchema& schema_;
  const SliceOptions options_;
  std::span<const InputSlice> unopened_;
  const size_t threads_;
  std::deque<std::unique_ptr<BatchStream>> open_;
};

/// Fills one base file after another to the target size. The last that it may use takes the rest.
class RollingWriter {
 public:
  RollingWriter(const Table& table, const FileSchema& columns, std::span<const WriteStat> outputs,
                int64_t target_bytes, KeyPlaces* keys)
      : table_(table), columns_(columns), outputs_(outputs), target_(target_bytes), keys_(keys) {}

  /// May be called from any thread, before the rows of `input` are appended.
  void TakesRowsOf(const ParquetFile& input) {
    if (LeavesCalendarToReader(input.metadata())) states_calendar_ = false;
  }

  Result<> Append(const BatchPtr& rows) {
    const double row_bytes = 1.0 * LT_TRY(DecodedBytes(*rows)) / rows->num_rows();
    for (int64_t done = 0; done < rows->num_rows();) {
      if (!file_) file_.emplace(table_.config(), columns_, std::string(BaseName(output().path)));
      const int64_t count =
          std::min(rows->num_rows() - done, static_cast<int64_t>(Room() / row_bytes) + 1);
      const BatchPtr some = rows->Slice(done, count);
      LT_TRY(file_->Append(some));
      if (keys_ != nullptr) {
        LT_TRY(keys_->Add({output().partition, output().file_id},
                          *some->GetColumnByName(std::string(kRecordKeyColumn))));
      }
      done += count;
      waiting_bytes_ += row_bytes * count;
      if (Room() <= 0) LT_TRY(Measure());
    }
    return {};
  }

  Result<std::vector<WrittenFile>> Finish() && {
    if (file_) LT_TRY(Store());
    return std::move(written_);
  }

 private:
  const WriteStat& output() const { return outputs_[written_.size()]; }
  bool is_last() const { return written_.size() + 1 == outputs_.size(); }

  /// The decoded bytes to take before the file is measured again.
  double Room() const {
    constexpr double kRowGroup = 56 * kMiB;  // Less than the writer's own.
    const double fitting = is_last() ? kRowGroup : (target_ - stored_bytes_) / shrinks_to_;
    return std::min(fitting, kRowGroup) - waiting_bytes_;
  }

  Result<> Measure() {
    const int64_t stored = LT_TRY(file_->EndRowGroup());
    shrinks_to_ = std::max<int64_t>(stored - stored_bytes_, 1) / std::exchange(waiting_bytes_, 0);
    stored_bytes_ = stored;
    return stored < target_ - target_ / 10 || is_last() ? Result<>() : Store();
  }

  Result<> Store() {
    if (!states_calendar_) file_->LeaveCalendarUnstated();
    WriteStat stat = output();
    stat.inserts = file_->rows();
    written_.push_back(LT_TRY(StoreBaseFile(table_, *file_, std::move(stat))));
    file_.reset();
    stored_bytes_ = 0;
    return {};
  }

  const Table& table_;
  const FileSchema& columns_;
  const std::span<const WriteStat> outputs_;
  const int64_t target_;
  KeyPlaces* const keys_;
  std::atomic<bool> states_calendar_ = true;
  std::optional<BaseFileWriter> file_;
  int64_t stored_bytes_ = 0;  // Of `file_`, when it was last measured.
  double waiting_bytes_ = 0;  // Decoded, since then.
  double shrinks_to_ = 1;     // Stored bytes for each decoded one.
  std::vector<WrittenFile> written_;
};

Result<> WriteInOrder(BatchStream& rows, const std::vector<int>& sort_by, RollingWriter& writer) {
  const auto write = std::bind_front(&RollingWriter::Append, &writer);
  if (sort_by.empty()) return Pump(rows, write);
  return Pump(*LT_TRY(SortRows(rows, SortKeysBy(sort_by))), write);
}

}  // namespace

std::string TokenOfSortedFiles(std::span<const std::string> columns) {
  const std::string digest = Md5(fmt::to_string(fmt::join(columns, ",")));
  int number = 1;  // So that it is larger than the number of any task of Spark's.
  for (const char byte : digest.substr(0, 3)) number = number * 256 + static_cast<uint8_t>(byte);
  return fmt::format("{}-0-0", number);
}

Rewrite::Rewrite(const PlannedClustering& clustering, int64_t target_bytes)
    : clustering_(clustering), target_bytes_(target_bytes) {
  constexpr int64_t kMostFilesOfGroup = 10'000;
  const std::string& time = clustering.time;
  const std::string token =
      clustering.sort_by.empty() ? WriteTokenOf(time) : TokenOfSortedFiles(clustering.sort_by);
  for (const ClusterGroup& group : clustering.groups) {
    std::vector<WriteStat>& outputs = outputs_.emplace_back();
    const std::string uuid = RandomUuid();
    // Another codec or order can make the same rows larger.
    for (int64_t n = 0; n < std::min(3 * group.FilesAfter(target_bytes), kMostFilesOfGroup); ++n) {
      const std::string file_id = fmt::format("{}-{}", uuid, n);
      outputs.push_back({.partition = group.partition,
                         .file_id = file_id,
                         .path = JoinPath(group.partition, BaseFileName(file_id, token, time)),
                         .prev_commit = "null"});
    }
  }
}

std::vector<Marker> Rewrite::Markers() const {
  std::vector<Marker> markers;
  for (const WriteStat& output : outputs_ | std::views::join) markers.push_back({output.path});
  return markers;
}

Result<std::vector<WrittenFile>> Rewrite::Run(const Table& table, const TableSchema& schema,
                                              KeyPlaces* keys, const Progress& progress) const {
  const FileSchema columns = LT_TRY(FileSchema::Of(schema.avro));
  std::vector<int> sort_by;
  for (const std::string& name : clustering_.sort_by) {
    sort_by.push_back(columns.arrow->GetFieldIndex(name));
    if (sort_by.back() < 0) return Fail(ErrorKind::kConflict, "the column {} is gone", name);
  }
  const std::vector<ClusterGroup>& groups = clustering_.groups;
  const size_t fetchers = kRequestThreads / std::clamp<size_t>(groups.size(), 1, kFileThreads / 2);
  MemoryBudget memory(kFileMemoryBytes);
  std::atomic<int64_t> begun = 0;
  std::vector<std::vector<WrittenFile>> written(groups.size());
  LT_TRY(ParallelFor(groups.size(), kFileThreads, [&](size_t i) -> Result<> {
    int64_t needed = 0;
    for (const InputSlice& input : groups[i].slices) needed += MemoryToRewrite(input.slice);
    const MemoryBudget::Claim claim(memory, std::min(needed, kMostMemoryOfFile));
    progress(fmt::format("Clustering {} of {}", ++begun, Counted(std::ssize(groups), "partition")));
    RollingWriter writer(table, columns, outputs_[i], target_bytes_, keys);
    GroupReader rows(table, schema,
                     {.columns = columns.arrow,
                      .on_base = std::bind_front(&RollingWriter::TakesRowsOf, &writer),
                      .fetch = {.whole_file_bytes = kFetchedBytes}},
                     groups[i].slices, fetchers);
    LT_TRY(WriteInOrder(rows, sort_by, writer));
    written[i] = LT_TRY(std::move(writer).Finish());
    return {};
  }));
  return written | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>();
}

}  // namespace lowtide
