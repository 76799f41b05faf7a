#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "base/result.h"
#include "cost/tiering.h"
#include "usage/time_span.h"

namespace lowtide {

/// How a later question names the files that a log has.
enum class ReadsBy {
  kPath,     ///< "bucket/key".
  kPathEnd,  ///< What follows any slash of that, for a copy in a local folder.
};

/// Which files access logs show to be read, and when. It keeps hashes and no names, in bounded
/// memory: past `max_files` it knows only which folders were read. Not thread-safe.
class FileReads {
 public:
  explicit FileReads(ReadsBy by = ReadsBy::kPath, size_t max_files = 1'000'000)
      : by_(by), max_files_(max_files) {}

  void Add(std::string_view path, TimePoint time, int64_t bytes);
  /// Notes that the logs have lines of any kind for `bucket`, over `span`, within one day.
  void Cover(const std::string& bucket, const TimeSpan& span);
  /// What has been added, for one in another process to Merge.
  std::string Save() const;
  Result<> Merge(std::string_view saved);

  /// From the first line for `bucket` to the last. With an empty name, for any bucket.
  TimeSpan Covered(std::string_view bucket) const;
  /// The longest run of whole days within that which have no line.
  TimeSpan LongestGap(std::string_view bucket) const;
  /// The file's reads, if the days that are `covered` repeat from now on. Null if it may have been
  /// read, and how is unknown.
  std::optional<ReadPattern> Of(std::string_view path, const TimeSpan& covered) const;
  /// Whether a file under `folder`, which is empty or ends with "/", may have been read.
  bool AnyUnder(std::string_view folder) const;

  /// Set if some of the logs could not be read, so that reads may be missing.
  bool is_partial = false;

 private:
  struct File {
    int64_t gets = 0;
    int64_t bytes = 0;
    int64_t last_day = 0;  // Since 1970.
    ReadDays days;         // Bit `i` stands for `i` days before `last_day`.

    File& operator+=(const File& other);
    void serialize(auto& archive) { archive(gets, bytes, last_day, days); }
  };

  void KeepWithinLimits();

  ReadsBy by_;
  size_t max_files_;
  std::map<std::string, std::map<int64_t, TimeSpan>> logged_;  // By bucket, and day since 1970.
  // Each is null once it has grown too large.
  std::optional<std::unordered_map<uint64_t, File>> files_{std::in_place};
  std::optional<std::unordered_set<uint64_t>> folders_{std::in_place};
};

/// `span` to the nearest whole day.
int WholeDays(const TimeSpan& span);

}  // namespace lowtide
