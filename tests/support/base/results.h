#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>

#include "base/result.h"

namespace lowtide {

/// The value of `result`. An error ends the test and shows its message.
template <typename T>
T Must(Result<T> result, std::source_location at = std::source_location::current()) {
  if (!result) {
    throw std::runtime_error(
        fmt::format("{}:{}: {}", at.file_name(), at.line(), result.error().message));
  }
  return detail::Take(result);
}

/// Whether `result` is an error of `kind` whose message holds `text`. For EXPECT_TRUE.
template <typename T>
testing::AssertionResult IsError(const Result<T>& result, ErrorKind kind,
                                 std::string_view text = {}) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const Error& error = result.error();
  return testing::AssertionResult(error.kind == kind && error.message.contains(text))
         << "error of kind " << static_cast<int>(error.kind) << ": " << error.message;
}

}  // namespace lowtide
