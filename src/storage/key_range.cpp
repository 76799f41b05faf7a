#include "storage/key_range.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lowtide {
namespace {

constexpr int kFirstTrailByte = 0x80;
constexpr int kLastTrailByte = 0xBF;

int ByteAt(std::string_view key, size_t depth) { return static_cast<unsigned char>(key[depth]); }

size_t SharedLength(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

// The byte just past the class of key[depth]: digits, hex letters, other letters, or the trailing
// bytes of UTF-8. A byte in no class has none after it.
int PastClass(std::string_view key, size_t depth) {
  const int byte = ByteAt(key, depth);
  for (const unsigned char last : {'9', 'F', 'Z', 'f', 'z'}) {
    if (byte <= last) return last + 1;
  }
  if (byte < kFirstTrailByte || byte > kLastTrailByte || depth == 0) return byte;
  const int before = ByteAt(key, depth - 1);
  if (before == 0xED) return 0x9F;  // Surrogates follow.
  return before == 0xF4 ? 0x8F : kLastTrailByte;
}

// Adds what the last character lacks, as S3 takes only UTF-8 for a marker.
std::string Completed(std::string key) {
  size_t lead = key.size() - 1;
  while (lead > 0 && ByteAt(key, lead) >> 6 == 2) --lead;
  const size_t length = std::countl_one(static_cast<unsigned char>(key[lead]));
  key.resize(std::max(key.size(), lead + length), static_cast<char>(kFirstTrailByte));
  return key;
}

}  // namespace

void KeyRange::Advance(const std::string& first, const std::string& last) {
  Reach(first);
  Reach(last);
  has_page_ = true;
  const size_t depth = SharedLength(first, last);
  page_width_ = depth < std::min(first.size(), last.size())
                    ? ByteAt(last, depth) - std::max<int>('0', ByteAt(first, depth))
                    : 0;
}

void KeyRange::Reach(const std::string& key) {
  const size_t depth = SharedLength(seen_, key);
  if (!seen_.empty() && depth < key.size() && depth >= prefix_length_) {
    std::erase_if(forks_, [&](size_t fork) { return fork >= depth; });
    forks_.push_back(depth);
  }
  seen_ = key;
}

std::optional<KeyRange::Cut> KeyRange::BestCut() const {
  if (!has_page_) return std::nullopt;
  for (const size_t depth : forks_) {
    if (std::optional<Cut> cut = CutAt(depth)) return cut;
  }
  return std::nullopt;
}

std::optional<KeyRange::Cut> KeyRange::CutAt(size_t depth) const {
  if (depth >= seen_.size()) return std::nullopt;
  const auto key_at = [&](int byte) {
    return Completed(seen_.substr(0, depth) + static_cast<char>(byte));
  };
  const auto inside = [&](int byte) { return !through_ || key_at(byte) < *through_; };
  const int first = std::max<int>('0', ByteAt(seen_, depth) + 1);
  int last = PastClass(seen_, depth);
  if (first > last || !inside(first)) return std::nullopt;
  if (inside(last)) return Cut{key_at(last), depth, last - first + 1};
  while (!inside(last)) --last;
  const int branches = last - first + 1;
  // A part smaller than a page still costs a request.
  if (depth == forks_.back() && branches < 3 * std::max(1, page_width_)) return std::nullopt;
  return Cut{key_at(first + ((branches - 1) / 2)), depth, branches};
}

KeyRange KeyRange::Split(const Cut& cut) {
  KeyRange rest = *this;
  rest.after_ = cut.key;
  rest.has_page_ = false;
  through_ = cut.key;
  return rest;
}

}  // namespace lowtide
