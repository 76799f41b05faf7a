#include "storage/list_pace.h"

#include <algorithm>

#include "base/parallel.h"

namespace lowtide {
namespace {

constexpr double kSplitsPerPage = 0.4;
constexpr double kLeastPart = 1.4;  // In pages. A smaller part is seldom worth its request.

constexpr double kMostAdvanced = 64;
// Only for the pages expected beyond those of a small listing.
constexpr double kAdvancePerPageExpected = 0.3;
constexpr double kSmallListing = 16;
// Guesses about other than random names count only after some pages, and in proportion to them.
constexpr double kPagesBeforeGuesses = 5;
constexpr double kAdvancePerPageListed = 3;

constexpr int kQueuedWait = 2;  // In times the fastest.

}  // namespace

ListPace::ListPace(size_t ranges, size_t most)
    : most_(most), width_(std::min(most, std::max(ranges, kRequestThreads))) {}

void ListPace::NoteWait(std::chrono::nanoseconds took) {
  fastest_ = std::min(fastest_, took);
  // Below kRequestThreads it is the store's retries that hold requests back.
  const size_t next = took <= kQueuedWait * fastest_ ? width_ + 1 : width_ - 1;
  width_ = std::min(most_, std::max(next, kRequestThreads));
}

void ListPace::NotePage(size_t entries, bool more) {
  if (more) page_size_ = std::max(page_size_, entries);
  const double share =
      std::min(1.0, static_cast<double>(entries) / static_cast<double>(page_size_));
  const double pages = more && entries > 0 ? 1 : share;
  pages_ += pages;
  earned_ += kSplitsPerPage * pages;
}

bool ListPace::TakeSplit(const Outlook& outlook) {
  if (outlook.smaller_part < kLeastPart) return false;
  if (earned_ >= 1) {
    earned_ -= 1;
    return true;
  }
  const auto for_pages = [&](double left) {
    return kAdvancePerPageExpected * (pages_ + left - kSmallListing);
  };
  double advance = for_pages(outlook.random_pages);
  if (pages_ >= kPagesBeforeGuesses) {
    advance = std::max(advance, std::min(for_pages(outlook.pages), kAdvancePerPageListed * pages_));
  }
  if (advanced_ + 1 > std::min(advance, kMostAdvanced)) return false;
  advanced_ += 1;
  return true;
}

}  // namespace lowtide
