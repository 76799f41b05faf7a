#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <source_location>
#include <string_view>

#include <fmt/format.h>

namespace lowtide {

/// What each target defines. Any input must give a value or an error.
void Fuzz(std::string_view input);

inline void Require(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: the requirement fails\n", place.file_name(), place.line());
  std::abort();
}

}  // namespace lowtide

// Each program includes this file once.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lowtide::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
