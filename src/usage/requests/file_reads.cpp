#include "usage/requests/file_reads.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <cereal/types/bitset.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>

#include "base/message.h"

namespace lowtide {
namespace {

constexpr size_t kMaxReadFolders = 2'000'000;

uint64_t PathHash(std::string_view path) { return std::hash<std::string_view>()(path); }

int64_t DayNumber(TimePoint time) {
  return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count();
}

// Up to the last slash that does not end `path`.
std::string_view FolderAbove(std::string_view path) {
  path.remove_suffix(path.empty() ? 0 : 1);
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

int WholeDays(const TimeSpan& span) {
  return static_cast<int>(std::chrono::round<std::chrono::days>(span.length()).count());
}

FileReads::File& FileReads::File::operator+=(const File& other) {
  const int64_t newest = std::max(last_day, other.last_day);
  days = (days << (newest - last_day)) | (other.days << (newest - other.last_day));
  last_day = newest;
  gets += other.gets;
  bytes += other.bytes;
  return *this;
}

void FileReads::Add(std::string_view path, TimePoint time, int64_t bytes) {
  const File read{.gets = 1, .bytes = bytes, .last_day = DayNumber(time), .days = 1};
  while (true) {
    if (files_) (*files_)[PathHash(path)] += read;
    std::string_view folder = FolderAbove(path);
    while (folders_ && folders_->insert(PathHash(folder)).second) folder = FolderAbove(folder);
    if (by_ == ReadsBy::kPath || !path.contains('/')) break;
    path.remove_prefix(path.find('/') + 1);
  }
  KeepWithinLimits();
}

void FileReads::KeepWithinLimits() {
  if (files_ && files_->size() > max_files_) files_.reset();
  if (folders_ && folders_->size() > kMaxReadFolders) folders_.reset();
}

void FileReads::Cover(const std::string& bucket, const TimeSpan& span) {
  TimeSpan& known = logged_[bucket].try_emplace(DayNumber(span.since), span).first->second;
  known = {std::min(known.since, span.since), std::max(known.until, span.until)};
}

std::string FileReads::Save() const { return Pack(logged_, files_, folders_); }

Result<> FileReads::Merge(std::string_view saved) {
  FileReads other;
  LT_TRY(Unpack(saved, other.logged_, other.files_, other.folders_));
  for (const auto& [bucket, days] : other.logged_) {
    for (const auto& [day, span] : days) Cover(bucket, span);
  }
  if (files_ && other.files_) {
    for (const auto& [hash, file] : *other.files_) (*files_)[hash] += file;
  } else {
    files_.reset();
  }
  if (folders_ && other.folders_) {
    folders_->merge(*other.folders_);
  } else {
    folders_.reset();
  }
  KeepWithinLimits();
  return {};
}

TimeSpan FileReads::Covered(std::string_view bucket) const {
  TimeSpan all = TimeSpan::None();
  for (const auto& [name, days] : logged_) {
    if (!bucket.empty() && name != bucket) continue;
    for (const auto& [day, span] : days) {
      all = {std::min(all.since, span.since), std::max(all.until, span.until)};
    }
  }
  return all;
}

TimeSpan FileReads::LongestGap(std::string_view bucket) const {
  std::set<int64_t> logged;
  for (const auto& [name, days] : logged_) {
    if (bucket.empty() || name == bucket) logged.insert_range(std::views::keys(days));
  }
  TimeSpan longest{TimePoint(), TimePoint()};
  for (const auto& [before, after] : std::views::pairwise(logged)) {
    const TimeSpan gap{TimePoint(std::chrono::days(before + 1)),
                       TimePoint(std::chrono::days(after))};
    if (gap.length() > longest.length()) longest = gap;
  }
  return longest;
}

std::optional<ReadPattern> FileReads::Of(std::string_view path, const TimeSpan& covered) const {
  if (!files_) return AnyUnder(FolderAbove(path)) ? std::nullopt : std::optional(ReadPattern());
  const auto found = files_->find(PathHash(path));
  if (found == files_->end()) return ReadPattern();
  const File& file = found->second;
  const int days = std::max(WholeDays(covered), 1);
  ReadPattern pattern{.gets_per_day = static_cast<double>(file.gets) / days,
                      .bytes_per_day = static_cast<double>(file.bytes) / days,
                      .period = std::min(days, kMostReadDays)};
  const int64_t idle = DayNumber(covered.until - Duration(1)) - file.last_day;
  const ReadDays before_the_end = file.days << idle;
  for (int i = 0; i < kMostReadDays; ++i) {
    if (before_the_end[i]) pattern.days.set(pattern.period - 1 - (i % pattern.period));
  }
  return pattern;
}

bool FileReads::AnyUnder(std::string_view folder) const {
  return !folders_ || folders_->contains(PathHash(folder));
}

}  // namespace lowtide
