#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

namespace lowtide {

/// What went wrong. Callers branch on this, never on the message.
enum class ErrorKind {
  kInvalid,      ///< Bad usage or input: a flag, a user's file, a bucket that does not exist.
  kRefused,      ///< Unsafe, and nothing was changed.
  kUnsupported,  ///< A table version or feature that lowtide does not know.
  kCorrupt,      ///< Stored bytes are damaged.
  kNotFound,     ///< No such object.
  kDenied,       ///< The store refused access.
  kConflict,     ///< A condition failed, or another writer won.
  kThrottled,    ///< The store asks us to slow down. The request had no effect.
  kTransient,    ///< Worth repeating. A write may or may not have taken effect.
  kIo,           ///< Any other failure.
};

struct Error {
  ErrorKind kind;
  std::string message;  ///< One line: the place, the cause and, where there is one, the remedy.
};

template <typename T = void>
using Result = std::expected<T, Error>;

/// Builds the failed Result of any type.
template <typename... Args>
[[nodiscard]] std::unexpected<Error> Fail(ErrorKind kind, fmt::format_string<Args...> format,
                                          Args&&... args) {
  return std::unexpected(Error{kind, fmt::vformat(format.get(), fmt::make_format_args(args...))});
}

/// Passes an error on with `place`, usually a file's name, before its message.
[[nodiscard]] std::unexpected<Error> At(std::string_view place, const Error& error);

template <typename T>
[[nodiscard]] Result<T> At(std::string_view place, Result<T> result) {
  if (!result) return At(place, result.error());
  return result;
}

template <typename T>
[[nodiscard]] bool FailedWith(const Result<T>& result, ErrorKind kind) {
  return !result && result.error().kind == kind;
}

namespace detail {
template <typename T>
T Take(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}
}  // namespace detail

}  // namespace lowtide

/// The value of a Result, or a return of its error from the enclosing function.
/// Not for use inside a braced initializer, where an early return leaks the members built so far.
#define LT_TRY(...)                                                       \
  ({                                                                      \
    auto lt_result = (__VA_ARGS__);                                       \
    if (!lt_result) return std::unexpected(std::move(lt_result).error()); \
    ::lowtide::detail::Take(lt_result);                                   \
  })
