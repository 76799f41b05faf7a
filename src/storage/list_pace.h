#pragma once

#include <chrono>
#include <cstddef>

namespace lowtide {

/// How many ranges one listing may have at once, and whether it can afford another.
///
/// A split wastes at most one request, and each page earns part of one. That alone would widen a
/// listing slowly, so one that has shown itself to be large gets a limited number in advance.
class ListPace {
 public:
  /// `most` caps the width.
  ListPace(size_t ranges, size_t most);

  /// How long a full page took, with its retries. The width grows while pages come as fast as they
  /// ever have, and shrinks when they queue: for the processor, the network or a throttled store.
  void NoteWait(std::chrono::nanoseconds took);
  /// `more` is false for the last page of a range.
  void NotePage(size_t entries, bool more);
  size_t width() const { return width_; }

  /// In pages, as KeyRange guesses them.
  struct Outlook {
    double smaller_part = 0;  ///< Of the best split.
    double pages = 0;         ///< Left in all ranges.
    double random_pages = 0;
  };
  /// Whether to make the split, which is then paid for.
  bool TakeSplit(const Outlook& outlook);

 private:
  size_t most_;
  size_t width_;
  std::chrono::nanoseconds fastest_ = std::chrono::hours(1);
  size_t page_size_ = 1;
  double pages_ = 0;
  double earned_ = 0;
  double advanced_ = 0;
};

}  // namespace lowtide
