#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/key_forks.h"

namespace lowtide {

/// The keys that one thread still has to list, and where they might best be divided.
class KeyRange {
 public:
  KeyRange(std::string after, std::optional<std::string> through)
      : after_(std::move(after)), through_(std::move(through)), seen_(after_) {}

  const std::optional<std::string>& through() const { return through_; }
  /// The range begins after this key, which need not exist.
  const std::string& after() const { return after_; }
  bool Holds(std::string_view key) const { return !through_ || key <= *through_; }

  /// Notes the range's next page, which is not empty and may pass its end.
  void Advance(std::span<const ObjectInfo> page, KeyForks& forks);
  /// Notes that no more of it will be listed.
  void Close() { Expect({}); }

  /// How many pages seem to be left, and how many of those among random names.
  double pages() const { return pages_; }
  double random_pages() const { return random_pages_; }
  /// The pages of the smaller part that Split would make. 0 if it cannot.
  double smaller_part() const { return smaller_part_; }
  /// Ends this range past all that it has listed, and returns the rest.
  KeyRange Split();

 private:
  void Expect(std::vector<KeyBranch> branches);

  std::string after_;
  std::optional<std::string> through_;
  std::string seen_;                 ///< The last key listed, which may be the parent range's.
  bool is_guess_ = false;            ///< It starts at a branch, and has no page yet.
  std::vector<KeyBranch> branches_;  ///< Inside the range.
  double pages_ = 0;
  double random_pages_ = 0;
  double smaller_part_ = 0;
  size_t middle_ = 0;  ///< The branch at which to split.
};

}  // namespace lowtide
