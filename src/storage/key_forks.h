#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "storage/object_store.h"

namespace lowtide {

/// A guess that keys start with `start`, or lie between it and the next branch.
struct KeyBranch {
  std::string start;  ///< Valid UTF-8, if the keys are.
  double pages = 0;
  bool is_random = false;  ///< It is among random names, which are known to fill every branch.
};

/// Guesses from the keys of a listing where its other keys lie. A wrong guess costs a request, and
/// never a key.
///
/// Where two listed keys first differ there is a fork in the tree of keys. Keys of one layout fork
/// at the same places, so the days seen in one table are expected in the next. A page tells how
/// much one branch of its deepest fork holds, and each fork above multiplies that.
class KeyForks {
 public:
  /// All keys share their first `prefix_length` bytes.
  explicit KeyForks(size_t prefix_length) : prefix_length_(prefix_length) {}

  /// Both keys exist.
  void NoteKeys(std::string_view a, std::string_view b);
  /// `first` is the first key after the `start` of a branch.
  void NoteGap(std::string_view start, std::string_view first);
  /// Returns the branches after the page's last key, in key order. None if it has only one key.
  std::vector<KeyBranch> NotePage(std::span<const ObjectInfo> page);

 private:
  /// What keys of one layout have at one depth.
  struct Fork {
    std::bitset<256> bytes;  ///< Empty if they have not been seen to differ there.
    int end = 256;           ///< A search from this byte on has found nothing.
  };

  /// For each depth of `key` below `depths`.
  std::vector<Fork*> Along(std::string_view key, size_t depths);
  std::vector<KeyBranch> BranchesAfter(std::string_view key, std::span<const size_t> fork_depths);

  size_t prefix_length_;
  std::unordered_map<uint64_t, Fork> forks_;  ///< By a hash of the layout that leads there.
};

}  // namespace lowtide
