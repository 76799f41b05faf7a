#include "storage/key_forks.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace lowtide {
namespace {

using ByteSet = std::bitset<256>;

constexpr size_t kMostForks = 100'000;
constexpr size_t kDeepestFork = 1000;  // A marker must fit S3's 1,024 bytes.
// A page is measured at the fork where it has crossed a branch for every so many entries.
constexpr size_t kEntriesPerBranch = 16;
constexpr size_t kEnoughBranches = 3;
constexpr size_t kMostPairsNoted = 128;
constexpr size_t kRandomBytes = 12;

// How much is expected of a branch that has not been seen, against one that has.
constexpr double kNextDigit = 0.8;
constexpr double kOtherLetter = 0.25;
constexpr double kUnseenFork = 1.5;  // For all its branches, and half that for the next one up.

int ByteAt(std::string_view key, size_t depth) { return static_cast<unsigned char>(key[depth]); }

size_t SharedLength(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

ByteSet Between(int first, int last) { return (~ByteSet() >> (255 - last + first)) << first; }

const ByteSet& Digits() {
  static const ByteSet kDigits = Between('0', '9');
  return kDigits;
}

const ByteSet& Letters() {
  static const ByteSet kLetters = Between('A', 'Z') | Between('a', 'z');
  return kLetters;
}

bool IsWithin(const ByteSet& bytes, const ByteSet& allowed) { return (bytes & ~allowed).none(); }

// A layout tells apart signs and the parts of UTF-8, but not letters and digits.
uint64_t LayoutAfter(uint64_t layout, int byte) {
  constexpr uint64_t kPrime = 0x100000001B3;
  int kind = Digits()[byte] || Letters()[byte] ? '0' : byte;
  if (byte >= 0x80) kind = 0x80 + std::countl_one(static_cast<unsigned char>(byte));
  return (layout + kind + 1) * kPrime;
}

// The bytes that can replace key[depth] in a marker, as S3 takes only UTF-8.
ByteSet MarkerBytes(std::string_view key, size_t depth) {
  if (ByteAt(key, depth) >> 6 != 2) return Between('0', '~') | Between(0xC3, 0xF4);
  const int before = depth > 0 ? ByteAt(key, depth - 1) : 0;
  if (before == 0xED) return Between(0x80, 0x9F);  // Surrogates follow.
  return Between(0x80, before == 0xF4 ? 0x8F : 0xBF);
}

// `start` and `byte`, with the least that completes the last character.
std::string Marker(std::string_view start, int byte) {
  std::string key = std::string(start) + static_cast<char>(byte);
  size_t lead = key.size() - 1;
  while (lead > 0 && ByteAt(key, lead) >> 6 == 2) --lead;
  const size_t length = std::countl_one(static_cast<unsigned char>(key[lead]));
  if (byte == 0xE0) key += '\xA0';
  if (byte == 0xF0) key += '\x90';
  key.resize(std::max(key.size(), lead + length), '\x80');
  return key;
}

// The highest byte worth trying at each depth. Lakes are full of dates, in which most digits are
// unused: nothing follows month 12, and nothing is known beyond the next year.
std::string Ceilings(std::string_view key) {
  constexpr size_t kYear = 4;
  std::string ceilings(key.size(), '\xFF');
  std::string latest;  // What is left of the date that is being read.
  for (size_t start = 0, length = 0; start < key.size(); start += length + 1) {
    length = std::ranges::find_if_not(key.substr(start), IsDigit) - (key.begin() + start);
    const std::string_view number = key.substr(start, length);
    const bool has_year = number.starts_with("20") && (length == kYear || length >= 2 * kYear);
    if (has_year) {
      latest = fmt::format("{}1231235959", ParseInteger(number.substr(0, kYear)).value_or(0) + 1);
    } else if (length != 0 && length != 2) {
      latest.clear();
    }
    for (size_t i = 0; i < std::min(length, latest.size()); ++i) {
      const size_t field = has_year && i < kYear ? 0 : i - (i % 2);
      if (latest.compare(field, i - field, number, field, i - field) == 0)
        ceilings[start + i] = latest[i];
    }
    latest.erase(0, length);
  }
  return ceilings;
}

// With the digits between those of a counter.
ByteSet Filled(ByteSet bytes) {
  if (!IsWithin(bytes, Digits())) return bytes;
  for (int digit = '1'; digit < '9'; ++digit) {
    if (bytes[digit - 1] && (bytes >> digit).any()) bytes.set(digit);
  }
  return bytes;
}

bool LookRandom(const ByteSet& bytes) {
  return bytes.count() >= kRandomBytes && (bytes & Digits()).any() &&
         IsWithin(bytes, Digits() | Letters());
}

// The letters, of any script, that may be where `bytes` are.
ByteSet LettersLike(const ByteSet& bytes) {
  const ByteSet hex = Digits() | Between('A', 'F') | Between('a', 'f');
  ByteSet letters;
  for (const ByteSet& kind : {Between('A', 'Z'), Between('a', 'z'), Between(0x80, 0xBF)}) {
    if ((bytes & kind).any()) letters |= kind;
  }
  return (bytes & Digits()).any() && IsWithin(bytes, hex) ? letters & hex : letters;
}

// Collects the branches after one key, from its deepest fork to the root.
class BranchFinder {
 public:
  explicit BranchFinder(std::string_view key) : key_(key), ceilings_(Ceilings(key)) {}

  double pages = 0;  // Under one branch of the next fork.
  std::vector<KeyBranch> branches;

  // `end` is where a search has found nothing. `name_forks`: the folder's name does, further up.
  void Climb(size_t depth, const ByteSet& seen, int end, bool name_forks) {
    const int own = ByteAt(key_, depth);
    // The first keys among random names start with zeros, at which no fork has shown yet.
    const bool random = random_[own] && (seen.any() || own == '0');
    const ByteSet known = random ? seen | random_ : Filled(seen);
    if (!random) random_ = LookRandom(seen) ? seen : ByteSet();
    if (known.any()) {
      AddFork(depth, known, end, random);
    } else if (own + 1 < end && (own == '/' ? !name_forks : MayCount(depth))) {
      Add(depth, own + 1, unseen_fork_, false);
      pages *= 1 + unseen_fork_;
      unseen_fork_ /= 2;
    }
    in_number_ = Digits()[own] && (in_number_ || known.any());
  }

 private:
  // A zero before a counter, or the last digit of a number.
  bool MayCount(size_t depth) const {
    if (!IsDigit(key_[depth]) ||
        ByteAt(key_, depth) >= std::min<int>('9', ByteAt(ceilings_, depth)))
      return false;
    const std::string_view next = key_.substr(depth + 1, 1);
    return (key_[depth] == '0' && in_number_) ||
           (depth > 0 && IsDigit(key_[depth - 1]) && (next == "/" || next == "-"));
  }

  void AddFork(size_t depth, const ByteSet& known, int end, bool random) {
    const int own = ByteAt(key_, depth);
    const ByteSet allowed = MarkerBytes(key_, depth);
    const ByteSet letters = LettersLike(known);
    auto total = static_cast<double>(known.count());
    double digit = 1;
    unsigned unseen = 0;  // In a row.
    for (int byte = own + 1; byte <= ByteAt(ceilings_, depth); ++byte) {
      if (!allowed[byte]) continue;
      if (known[byte]) {
        Add(depth, byte, 1, random);
        unseen = 0;
        continue;
      }
      const bool counts = Digits()[byte] && Digits()[own];
      if (random || (!counts && !letters[byte]) || (byte >= end && (known >> byte).none()))
        continue;
      if (counts) digit *= kNextDigit;
      const double share = counts ? digit : kOtherLetter;
      total += share;
      // All searches of an empty stretch return the same page, so they are ever further apart.
      if (std::has_single_bit(++unseen)) {
        Add(depth, byte, share, false);
      } else {
        branches.back().pages += share * pages;
      }
    }
    pages *= total;
    unseen_fork_ = kUnseenFork;
  }

  void Add(size_t depth, int byte, double share, bool random) {
    branches.push_back({Marker(key_.substr(0, depth), byte), share * pages, random});
  }

  std::string_view key_;
  std::string ceilings_;
  ByteSet random_;  // The bytes of the random name that goes on below, if one does.
  bool in_number_ = false;
  double unseen_fork_ = kUnseenFork;
};

}  // namespace

std::vector<KeyForks::Fork*> KeyForks::Along(std::string_view key, size_t depths) {
  std::vector<Fork*> forks(std::min(depths, key.size()));
  uint64_t layout = 0;
  for (size_t depth = 0; depth < forks.size(); ++depth) {
    forks[depth] = &forks_[layout];
    layout = LayoutAfter(layout, ByteAt(key, depth));
  }
  return forks;
}

void KeyForks::NoteKeys(std::string_view a, std::string_view b) {
  const size_t depth = SharedLength(a, b);
  if (depth == std::min(a.size(), b.size())) return;
  uint64_t layout = 0;
  for (size_t i = 0; i < depth; ++i) layout = LayoutAfter(layout, ByteAt(a, i));
  forks_[layout].bytes.set(ByteAt(a, depth)).set(ByteAt(b, depth));
}

void KeyForks::NoteGap(std::string_view start, std::string_view first) {
  const std::vector<Fork*> forks = Along(start, start.size());
  for (size_t depth = SharedLength(start, first) + 1; depth < start.size(); ++depth) {
    const int end = ByteAt(start, depth) + (depth + 1 < start.size() ? 1 : 0);
    forks[depth]->end = std::min(forks[depth]->end, end);
  }
}

std::vector<KeyBranch> KeyForks::NotePage(std::span<const ObjectInfo> page) {
  if (forks_.size() > kMostForks) forks_.clear();
  std::vector<std::pair<size_t, size_t>> pairs;  // Where neighbours fork, and the first's index.
  for (size_t i = 0; i + 1 < page.size(); ++i) {
    const size_t depth = SharedLength(page[i].key, page[i + 1].key);
    if (depth < std::min(page[i + 1].key.size(), kDeepestFork)) pairs.emplace_back(depth, i);
  }
  if (pairs.empty()) return {};
  const size_t rank =
      std::min(pairs.size() - 1, std::max(kEnoughBranches, pairs.size() / kEntriesPerBranch));
  std::ranges::nth_element(pairs, pairs.begin() + static_cast<ptrdiff_t>(rank));
  const size_t deepest = pairs[rank].first;
  std::erase_if(pairs, [&](const auto& pair) { return pair.first > deepest; });
  std::ranges::sort(pairs);

  for (const auto& [depth, i] : pairs | std::views::take(kMostPairsNoted)) {
    const std::string& key = page[i].key;
    NoteKeys(key, page[i + 1].key);
    if (depth == deepest) continue;
    // The key is the last of every fork below this one.
    const std::vector<Fork*> forks = Along(key, deepest + 1);
    for (size_t below = depth + 1; below < forks.size(); ++below) {
      forks[below]->end = std::min(forks[below]->end, ByteAt(key, below) + 1);
    }
  }
  return BranchesAfter(page.back().key, std::ranges::to<std::vector>(std::views::keys(pairs)));
}

// `fork_depths` are those of a page, rising.
std::vector<KeyBranch> KeyForks::BranchesAfter(std::string_view key,
                                               std::span<const size_t> fork_depths) {
  const std::vector<Fork*> forks = Along(key, fork_depths.back() + 1);
  BranchFinder finder(key);
  finder.pages = 1 / static_cast<double>(fork_depths.size());
  for (size_t depth = forks.size(); depth-- > prefix_length_;) {
    const auto crossed = std::ranges::upper_bound(fork_depths, depth) - fork_depths.begin();
    if (std::cmp_greater_equal(crossed, kEnoughBranches))
      finder.pages = 1 / static_cast<double>(crossed);
    Fork& fork = *forks[depth];
    if (IsDigit(key[depth]) && fork.bytes.any() && IsWithin(fork.bytes, Digits()))
      fork.bytes.set(ByteAt(key, depth));
    bool name_forks = false;
    for (size_t i = depth; key[depth] == '/' && i > 0 && key[i - 1] != '/'; --i) {
      name_forks = name_forks || forks[i - 1]->bytes.any();
    }
    finder.Climb(depth, fork.bytes, fork.end, name_forks);
  }
  return std::move(finder.branches);
}

}  // namespace lowtide
