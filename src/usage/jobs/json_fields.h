#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <simdjson.h>

#include "base/text.h"

// Fields of parsed JSON that may be absent or of another type.

namespace lowtide {

using JsonField = simdjson::simdjson_result<simdjson::dom::element>;

/// A file that went through another tool may spell 4 as 4.0 or "4".
inline std::optional<int64_t> IntegerOf(JsonField field) {
  if (int64_t value = 0; field.get(value) == simdjson::SUCCESS) return value;
  if (std::string_view text; field.get(text) == simdjson::SUCCESS) return ParseInteger(text);
  double value = 0;
  if (field.get(value) != simdjson::SUCCESS || std::abs(value) > 1e18) return std::nullopt;
  return std::llround(value);
}

/// For counts, sizes and times, whose sums must not overflow.
inline std::optional<int64_t> AmountOf(JsonField field) {
  constexpr int64_t kMax = int64_t{1} << 53;
  const std::optional<int64_t> value = IntegerOf(field);
  return value && *value >= 0 && *value < kMax ? value : std::nullopt;
}

/// Empty if it is not a string.
inline std::string_view TextOf(JsonField field) {
  std::string_view text;
  return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

inline std::optional<std::string> TextOrNull(JsonField field) {
  const std::string_view text = TextOf(field);
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

/// Calls `visit` for each item, if `field` is an array.
template <typename Visit>
void ForEachItem(JsonField field, const Visit& visit) {
  simdjson::dom::array items;
  if (field.get(items) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element item : items) visit(item);
}

}  // namespace lowtide
