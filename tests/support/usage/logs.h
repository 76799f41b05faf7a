#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "usage/jobs/job_logs.h"
#include "usage/requests/access_logs.h"

namespace lowtide {

/// When the made-up logs start: 2026-01-15T00:00:00Z.
TimePoint LogStart();

/// The bytes of a file in tests/logs.
std::string RecordedLog(std::string_view name);

/// Puts these files, by name, in s3://logs/ of a store in memory.
LogFiles LogsHolding(const std::map<std::string, std::string>& files);

/// Writes a server access log of the bucket "lake". Set the fields, then add requests.
struct AccessLogText {
  Duration at{};  ///< After LogStart.
  std::string role = "etl";
  std::string text;

  /// `key` is encoded as S3 would.
  AccessLogText& Add(std::string_view operation, std::string_view key, int status = 200,
                     std::string_view error = "-", int times = 1);
  AccessLogText& List(std::string_view prefix, int times = 1, int max_keys = 1000);
  /// A commit to `table` with this many reads of its timeline, each of another file.
  AccessLogText& Commit(std::string_view table, int reads);

  RequestUsage Read() const;
};

/// Writes a Spark event log with one executor of 4 cores.
class EventLogText {
 public:
  struct Scan {
    std::string location = "s3a://lake/orders";
    std::string partition_filters;
    std::string data_filters;
    std::optional<int64_t> partitions;  ///< Null: the table is not partitioned.
    std::optional<int64_t> files;       ///< Default: one for each partition.
    std::optional<int64_t> static_files;
    Duration task_time = std::chrono::hours(1);
  };

  explicit EventLogText(Duration at = {}, std::string_view name = "nightly");
  /// A query of one minute that reads 1 GiB from each file.
  EventLogText& Query(const Scan& scan);
  EventLogText& Add(const Json& event);
  /// Adds the application's end.
  std::string End();
  /// Judged.
  JobLogs Read();

  const std::string& text() const { return text_; }

 private:
  int64_t now_;
  int64_t queries_ = 0;
  std::string text_;
};

}  // namespace lowtide
