#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "hudi/table/metadata/parked_bytes.h"

namespace lowtide {

/// Sorts any number of an index's records by file group and key, in bounded memory. Records with
/// one key keep their order. Add them all, then call Advance for each. Not thread-safe.
class RecordSorter {
 public:
  static constexpr int64_t kRunBytes = 16 * kMiB;

  /// It sorts `run_bytes` at a time, and merges those runs.
  explicit RecordSorter(size_t groups, int64_t run_bytes = kRunBytes);
  RecordSorter(RecordSorter&&) noexcept;
  RecordSorter& operator=(RecordSorter&&) noexcept;
  ~RecordSorter();

  size_t groups() const { return groups_; }
  Result<> Add(std::string_view key, std::string_view value);

  /// Moves to the first record or the next.
  Result<> Advance();
  /// Whether it is at a record of that file group.
  bool IsIn(size_t group) const;
  /// These last until the next call of Advance.
  std::string_view key() const;
  std::string_view value() const;

 private:
  struct Run;
  static bool ComesLater(const Run* left, const Run* right);
  Result<> EndRun();

  size_t groups_;
  int64_t run_bytes_;
  std::string unsorted_;
  std::vector<size_t> starts_;      // Of the records in `unsorted_`.
  std::vector<ParkedBytes> large_;  // Values that the runs only name.
  std::vector<std::unique_ptr<Run>> runs_;
  std::vector<Run*> heap_;
  Run* current_ = nullptr;
  std::string large_value_;  // If the current record has one.
  bool reading_ = false;
};

}  // namespace lowtide
