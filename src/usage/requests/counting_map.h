#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lowtide {

/// A map from a text and a number to a small value, for millions of look-ups a second. Adding an
/// entry seldom allocates, and Clear keeps the memory. Adding invalidates references and views.
template <typename Value>
class CountingMap {
 public:
  struct Entry {
    uint64_t tag;
    uint32_t text_offset;
    uint32_t text_size;
    Value value;
  };

  Value& At(std::string_view text, uint64_t tag) {
    const uint32_t hash = Hash(text, tag);
    Slot& slot = slots_[Probe(text, tag, hash)];
    if (slot.entry != 0) return entries_[slot.entry - 1].value;
    entries_.push_back(
        {tag, static_cast<uint32_t>(texts_.size()), static_cast<uint32_t>(text.size()), {}});
    texts_ += text;
    slot = {hash, static_cast<uint32_t>(entries_.size())};
    if (entries_.size() * 2 > slots_.size()) Grow();
    return entries_.back().value;
  }

  const Value* Find(std::string_view text, uint64_t tag) const {
    const Slot& slot = slots_[Probe(text, tag, Hash(text, tag))];
    return slot.entry == 0 ? nullptr : &entries_[slot.entry - 1].value;
  }

  /// In the order added.
  const std::vector<Entry>& entries() const { return entries_; }
  std::string_view Text(const Entry& entry) const {
    return {texts_.data() + entry.text_offset, entry.text_size};
  }
  /// The owner keeps this far below 4 GiB.
  size_t bytes() const { return texts_.size() + entries_.size() * sizeof(Entry); }

  void Clear() {
    entries_.clear();
    texts_.clear();
    slots_.assign(slots_.size(), {});
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = 0;  // Counted from 1.
  };

  static uint32_t Hash(std::string_view text, uint64_t tag) {
    return static_cast<uint32_t>(XXH3_64bits_withSeed(text.data(), text.size(), tag));
  }

  size_t Probe(std::string_view text, uint64_t tag, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
      if (slots_[i].entry == 0) return i;
      if (slots_[i].hash != hash) continue;
      const Entry& entry = entries_[slots_[i].entry - 1];
      if (entry.tag == tag && Text(entry) == text) return i;
    }
  }

  void Grow() {
    std::vector<Slot> grown(slots_.size() * 2);
    const size_t mask = grown.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.entry == 0) continue;
      size_t i = slot.hash & mask;
      while (grown[i].entry != 0) i = (i + 1) & mask;
      grown[i] = slot;
    }
    slots_ = std::move(grown);
  }

  std::vector<Entry> entries_;
  std::string texts_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

}  // namespace lowtide
