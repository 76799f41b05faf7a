#include "storage/key_range.h"

#include <algorithm>
#include <iterator>

namespace lowtide {

void KeyRange::Advance(std::span<const ObjectInfo> page, KeyForks& forks) {
  forks.NoteKeys(seen_, page.front().key);
  if (std::exchange(is_guess_, false)) forks.NoteGap(after_, page.front().key);
  seen_ = page.back().key;
  std::vector<KeyBranch> branches = forks.NotePage(page);
  if (branches.empty()) branches = std::move(branches_);
  // This alone keeps a listing exact, whatever the guesses are: cuts rise, and lie in what is left.
  std::vector<KeyBranch> inside;
  for (KeyBranch& branch : branches) {
    const std::string& before = inside.empty() ? seen_ : inside.back().start;
    if (before < branch.start && (!through_ || branch.start < *through_))
      inside.push_back(std::move(branch));
  }
  Expect(std::move(inside));
}

void KeyRange::Expect(std::vector<KeyBranch> branches) {
  branches_ = std::move(branches);
  pages_ = random_pages_ = smaller_part_ = 0;
  for (const KeyBranch& branch : branches_) {
    pages_ += branch.pages;
    if (branch.is_random) random_pages_ += branch.pages;
  }
  double before = 0;
  for (size_t i = 0; i < branches_.size(); before += branches_[i++].pages) {
    const double smaller = std::min(before, pages_ - before);
    if (smaller <= smaller_part_) continue;
    smaller_part_ = smaller;
    middle_ = i;
  }
}

KeyRange KeyRange::Split() {
  const auto middle = branches_.begin() + static_cast<ptrdiff_t>(middle_);
  KeyRange rest(middle->start, through_);
  through_ = rest.after_;
  rest.seen_ = seen_;
  rest.is_guess_ = true;
  rest.Expect({std::make_move_iterator(middle), std::make_move_iterator(branches_.end())});
  branches_.erase(middle, branches_.end());
  Expect(std::move(branches_));
  return rest;
}

}  // namespace lowtide
