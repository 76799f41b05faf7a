#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lowtide {

/// The keys that one thread still has to list, and where they might best be divided.
///
/// Nothing is known of keys not yet listed. But where two listed keys first differ there is a
/// fork in the tree of keys, and the other digits or letters at that place probably lead to keys
/// too. A range that starts just past them finds the next fork towards the root.
class KeyRange {
 public:
  /// Every key with a prefix of this length.
  explicit KeyRange(size_t prefix_length) : prefix_length_(prefix_length) {}

  KeyRange(size_t prefix_length, std::string after, std::optional<std::string> through)
      : prefix_length_(prefix_length), after_(std::move(after)), through_(std::move(through)) {}

  const std::optional<std::string>& through() const { return through_; }
  /// The range begins after this key, which need not exist.
  const std::string& after() const { return after_; }
  bool Holds(std::string_view key) const { return !through_ || key <= *through_; }

  /// Notes that a page with these first and last keys has been listed.
  void Advance(const std::string& first, const std::string& last);
  /// Notes that the last page has been listed.
  void Close() { has_page_ = false; }

  struct Cut {
    std::string key;   ///< Valid UTF-8, if the keys are.
    size_t depth = 0;  ///< A cut nearer the root, or among more branches, divides more keys.
    int branches = 0;

    bool Beats(const Cut& other) const {
      return depth != other.depth ? depth < other.depth : branches > other.branches;
    }
  };
  /// Null before the first page, after the last, or if too little seems to be left.
  std::optional<Cut> BestCut() const;
  /// Ends this range at `cut`, and returns the rest.
  KeyRange Split(const Cut& cut);

 private:
  void Reach(const std::string& key);
  std::optional<Cut> CutAt(size_t depth) const;

  size_t prefix_length_;
  std::string after_;
  std::optional<std::string> through_;
  std::string seen_;           ///< The last real key, which may be the parent range's.
  std::vector<size_t> forks_;  ///< The depths of the forks along `seen_`, rising.
  bool has_page_ = false;
  int page_width_ = 0;  ///< How many branches of the deepest fork the last page crossed.
};

}  // namespace lowtide
