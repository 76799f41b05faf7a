#include "usage/requests/access_logs.h"

#include <algorithm>
#include <mutex>

#include "base/message.h"
#include "base/parallel.h"
#include "base/text.h"
#include "usage/input/log_reader.h"
#include "usage/requests/request_tally.h"

namespace lowtide {
namespace {

using std::chrono::days;
using std::chrono::hours;

/// Files up to this size wait on the store more than they compute.
constexpr int64_t kSmallFileBytes = 512 * kKiB;
constexpr size_t kLargeFilesAtOnce = 6;
/// More would only wait for their turn at the tally.
constexpr size_t kMaxParsers = 4;

/// S3 names a log object PREFIX2026-01-15-10-30-00-0123456789ABCDEF.
std::optional<TimePoint> DayInName(std::string_view key) {
  constexpr size_t kStampBytes = 36;
  if (key.ends_with(".gz")) key.remove_suffix(3);
  if (key.size() < kStampBytes) return std::nullopt;
  const std::string_view stamp = key.substr(key.size() - kStampBytes);
  if (stamp[10] != '-' || stamp[19] != '-') return std::nullopt;
  return ParseTime(stamp.substr(0, 10));
}

/// An object holds no request from after the day in its name. Delivery can be days late.
bool MayHold(TimePoint day, const TimeSpan& window) {
  return !window.Within({day - days(10), day + days(1)}).empty();
}

/// All is counted unless `location` is in a bucket.
bool IsCounted(const Request& request, std::string_view location) {
  constexpr std::string_view kScheme = "s3://";
  return !location.starts_with(kScheme) || IsWithin(request.path, location.substr(kScheme.size()));
}

/// Parses blocks of lines on the caller's thread, and adds them up one block at a time.
class AccessLogJob {
 public:
  explicit AccessLogJob(const AccessLogOptions& options)
      : options_(options), not_requests_(options.windows.size()) {
    tallies_.reserve(options.windows.size());
    for (size_t i = 0; i < options.windows.size(); ++i) tallies_.emplace_back(options.tables);
    if (options.reads) logs_.reads.emplace(*options.reads);
  }

  /// Whether `file` can be left unread, as its name puts it outside every window.
  bool Skips(const LogFile& file) {
    const std::optional<TimePoint> day = DayInName(file.key);
    if (!day || std::ranges::any_of(options_.windows, std::bind_front(MayHold, *day))) return false;
    logged_.Cover(*day);
    return true;
  }

  Result<> ReadAll(std::span<const LogFile> files, bool remote) {
    std::vector<LogFile> small, large;
    for (const LogFile& file : files)
      (file.size <= kSmallFileBytes ? small : large).push_back(file);
    const size_t parsers = std::min(CpuThreads(), kMaxParsers);
    const size_t at_once =
        std::clamp<size_t>(large.size(), 1, remote ? kLargeFilesAtOnce : parsers);
    LT_TRY(Read(small, remote ? kRequestThreads : parsers, 1));
    return Read(large, at_once, std::max<size_t>(parsers / at_once, 1));
  }

  Result<std::string> ReadAndSave(const LogFiles& files) {
    for (RequestTally& tally : tallies_) tally.NeverSettle();
    LT_TRY(ReadAll(files.files, files.remote()));
    std::vector<std::string> tallies;
    tallies.reserve(tallies_.size());
    for (RequestTally& tally : tallies_) tallies.push_back(tally.Save());
    return Pack(logs_.input, lines_seen_.since, lines_seen_.until, not_requests_, tallies,
                logs_.reads ? logs_.reads->Save() : "");
  }

  Result<> Merge(std::string_view saved) {
    InputReport input;
    TimeSpan seen;
    std::vector<int64_t> not_requests;
    std::vector<std::string> tallies;
    std::string reads;
    LT_TRY(Unpack(saved, input, seen.since, seen.until, not_requests, tallies, reads));
    if (logs_.reads) LT_TRY(logs_.reads->Merge(reads));
    logs_.input += input;
    lines_seen_ = {std::min(lines_seen_.since, seen.since),
                   std::max(lines_seen_.until, seen.until)};
    for (size_t i = 0; i < tallies_.size(); ++i) {
      not_requests_[i] += not_requests.at(i);
      LT_TRY(tallies_[i].Merge(tallies.at(i)));
    }
    return {};
  }

  Result<> Read(const std::vector<LogFile>& files, size_t at_once, size_t parsers) {
    return ParallelFor(files.size(), at_once, [&](size_t i) -> Result<> {
      LogReader reader(files[i], "an S3 access log", kMaxAccessLineBytes);
      LT_TRY(ParallelFor(parsers, parsers, [&](size_t) -> Result<> {
        for (Batch batch; reader.Next(batch.block);) Tally(Parse(reader, batch));
        return {};
      }));
      const std::lock_guard lock(mutex_);
      logs_.input += reader.Finish();
      return {};
    });
  }

  Result<AccessLogs> Finish(std::string_view location) && {
    LT_TRY(logs_.input.Finish(location));
    if (logs_.reads) logs_.reads->is_partial = logs_.input.AnyUnreadable();
    logged_.Cover(lines_seen_.since);
    logged_.Cover(lines_seen_.until - Duration(1));
    logged_ = {std::chrono::floor<hours>(logged_.since), std::chrono::ceil<hours>(logged_.until)};
    for (size_t i = 0; i < tallies_.size(); ++i) {
      RequestUsage& usage = logs_.windows.emplace_back(std::move(tallies_[i]).Finish());
      usage.covered = logged_.Within(options_.windows[i]);
      usage.not_requests = not_requests_[i];
      if (usage.covered.empty()) {
        return Fail(ErrorKind::kInvalid,
                    "{}: the window lies outside the logs, which run from {} to {}", location,
                    FormatTime(logged_.since), FormatTime(logged_.until));
      }
    }
    return std::move(logs_);
  }

 private:
  struct Batch {
    LineBlock block;
    std::vector<Request> requests;  // Only the first `count` are of this block.
    size_t count = 0;
    std::vector<TimePoint> not_requests;
    TimeSpan span;
    std::vector<std::pair<Request, int64_t>> reads;  // With their bytes.
    std::map<std::string, std::map<std::chrono::sys_days, TimeSpan>, std::less<>> buckets;
  };

  static void NoteCovered(const AccessLine& line, Batch& batch) {
    auto bucket = batch.buckets.find(line.bucket);
    if (bucket == batch.buckets.end()) {
      bucket = batch.buckets.try_emplace(std::string(line.bucket)).first;
    }
    const auto day = std::chrono::floor<std::chrono::days>(line.time);
    bucket->second.try_emplace(day, TimeSpan::None()).first->second.Cover(line.time);
  }

  const Batch& Parse(LogReader& reader, Batch& batch) const {
    batch.requests.resize(std::max(batch.requests.size(), batch.block.lines.size()));
    batch.count = 0;
    batch.not_requests.clear();
    batch.reads.clear();
    batch.buckets.clear();
    batch.span = TimeSpan::None();
    for (const Line& text : batch.block.lines) {
      const auto line = ParseAccessLine(text.text);
      if (!line) {
        reader.Reject(text, line.error());
        continue;
      }
      batch.span.Cover(line->time);
      std::optional<int64_t> bytes;
      if (options_.reads && options_.windows.front().Contains(line->time)) {
        NoteCovered(*line, batch);
        bytes = BytesRead(*line);
      }
      // The reading half of a copy is a read, but no request.
      const std::optional<RequestClass> request_class = ClassOf(line->operation);
      if (!request_class) batch.not_requests.push_back(line->time);
      if (!request_class && !bytes) continue;
      Request& request = batch.requests[batch.count];
      Classify(*line, request_class.value_or(RequestClass::kGet), options_.place, request);
      if (!IsCounted(request, options_.within)) continue;
      // Every audit reads a table's metadata, so that shows no use.
      if (bytes && !IsMetadata(request.kind) && request.kind != PathKind::kPartitionListing) {
        batch.reads.emplace_back(request, *bytes);
      }
      if (request_class) ++batch.count;
    }
    return batch;
  }

  void Tally(const Batch& batch) {
    if (batch.span.empty()) return;
    const std::lock_guard lock(mutex_);
    lines_seen_.Cover(batch.span.since);
    lines_seen_.Cover(batch.span.until - Duration(1));
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const TimeSpan& window = options_.windows[i];
      std::string_view location;
      if (!options_.window_locations.empty()) location = options_.window_locations[i];
      for (const Request& request : std::span(batch.requests).first(batch.count)) {
        if (window.Contains(request.time) && IsCounted(request, location)) tallies_[i].Add(request);
      }
      for (const TimePoint time : batch.not_requests) not_requests_[i] += window.Contains(time);
    }
    if (logs_.reads) {
      for (const auto& [bucket, days] : batch.buckets) {
        for (const auto& [day, span] : days) logs_.reads->Cover(bucket, span);
      }
      for (const auto& [read, bytes] : batch.reads) logs_.reads->Add(read.path, read.time, bytes);
    }
    lines_ += std::ssize(batch.block.lines);
    options_.progress(fmt::format("Read {} of access logs", Counted(lines_, "line")));
  }

  const AccessLogOptions& options_;
  std::mutex mutex_;
  std::vector<RequestTally> tallies_;
  std::vector<int64_t> not_requests_;
  TimeSpan logged_ = TimeSpan::None();  // With the files that were skipped.
  TimeSpan lines_seen_ = TimeSpan::None();
  int64_t lines_ = 0;
  AccessLogs logs_;
};

}  // namespace

Result<AccessLogs> ReadAccessLogs(const LogFiles& files, const AccessLogOptions& options) {
  AccessLogJob job(options);
  std::vector<LogFile> wanted = files.files;
  std::erase_if(wanted, [&](const LogFile& file) { return job.Skips(file); });
  if (wanted.empty()) {
    return Fail(ErrorKind::kInvalid, "{}: by their names, no log file there is from that time",
                files.location);
  }
  if (options.read_parts) {
    const std::vector<std::string> parts = LT_TRY(options.read_parts(wanted, options));
    for (const std::string& part : parts) LT_TRY(job.Merge(part));
  } else {
    LT_TRY(job.ReadAll(wanted, files.remote()));
  }
  return std::move(job).Finish(files.location);
}

Result<std::string> ReadAccessLogPart(const LogFiles& files, const AccessLogOptions& options) {
  return AccessLogJob(options).ReadAndSave(files);
}

}  // namespace lowtide
