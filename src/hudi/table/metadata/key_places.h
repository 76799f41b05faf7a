#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "hudi/table/metadata/record_sorter.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {

/// Collects, for the record index, the file group that each of some record keys is now in. Its
/// memory is bounded. Thread-safe.
class KeyPlaces {
 public:
  explicit KeyPlaces(int64_t run_bytes = RecordSorter::kRunBytes) : run_bytes_(run_bytes) {}

  /// `keys` are text, as _hoodie_record_key is. A null among them is kCorrupt.
  Result<> Add(const FileGroupId& group, const arrow::Array& keys);
  Result<> Add(const FileGroupId& group, std::string_view key);
  /// The key has left the table, unless it is also added.
  Result<> Remove(std::string_view key);

  int64_t size() const;

  /// Walks in order the keys that belong in one of the index's file groups.
  class Cursor {
   public:
    bool done() const { return done_; }
    const std::string& key() const { return key_; }
    /// The file groups that the key was added to, in order. None if it was only removed.
    std::span<const FileGroupId* const> places() const { return places_; }
    Result<> Advance();

   private:
    friend KeyPlaces;
    Cursor(RecordSorter& sorted, size_t group, std::span<const FileGroupId* const> by_number)
        : sorted_(sorted), group_(group), by_number_(by_number) {}

    RecordSorter& sorted_;
    size_t group_;
    std::span<const FileGroupId* const> by_number_;
    std::string key_;
    std::vector<const FileGroupId*> places_;
    bool done_ = false;
  };
  using Visitor = std::function<Result<>(size_t number, Cursor& keys)>;

  /// Visits each of an index's `groups` file groups in turn.
  Result<> Visit(size_t groups, const Visitor& visit) const;

 private:
  Result<> Append(const FileGroupId* group, std::string_view key);

  const int64_t run_bytes_;
  mutable std::mutex mutex_;
  std::map<FileGroupId, uint32_t> numbers_;  // From 1. A removed key has 0.
  std::vector<ParkedBytes> pieces_;          // Each key, after the number of its file group.
  std::string last_piece_;
  int64_t size_ = 0;
};

}  // namespace lowtide
