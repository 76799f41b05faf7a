#include "base/wire.h"

namespace lowtide {

Result<> Wire::Finish() const {
  if (!damaged_ && unread_.empty()) return {};
  return Fail(ErrorKind::kCorrupt, "a message between lowtide's processes is damaged");
}

// Seven bits a byte, the lowest first.
void Wire::Number(int64_t& number) {
  constexpr uint8_t kMore = 0x80;
  if (!reading_) {
    auto bits = static_cast<uint64_t>(number);
    for (; bits >= kMore; bits >>= 7) written_ += static_cast<char>(bits | kMore);
    written_ += static_cast<char>(bits);
    return;
  }
  uint64_t bits = 0;
  for (int shift = 0; shift < 64 && !unread_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(unread_.front());
    unread_.remove_prefix(1);
    bits |= uint64_t{byte & 0x7FU} << shift;
    number = static_cast<int64_t>(bits);
    if (byte < kMore) return;
  }
  damaged_ = true;
  number = 0;
}

size_t Wire::Count(size_t count) {
  Carry(count);
  if (!reading_ || count <= unread_.size()) return count;
  damaged_ = true;
  return 0;
}

void Wire::Carry(std::string& text) {
  const size_t size = Count(text.size());
  if (reading_) {
    text = unread_.substr(0, size);
    unread_.remove_prefix(size);
  } else {
    written_ += text;
  }
}

void Wire::Carry(Json& json) {
  std::string text = reading_ ? "" : DumpJson(json);
  Carry(text);
  if (!reading_) return;
  Result<Json> parsed = ParseJson(text);
  damaged_ |= !parsed;
  if (parsed) json = std::move(*parsed);
}

void Transfer(Wire& wire, Error& error) { wire(error.kind, error.message); }

}  // namespace lowtide
