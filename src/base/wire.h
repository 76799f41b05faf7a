#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/json.h"
#include "base/result.h"

namespace lowtide {

/// Carries values between processes of one release of lowtide. It is never stored.
///
/// A type joins in with `void Transfer(Wire&, T&)`, which passes each field to the wire. That one
/// function both writes and reads. Numbers, text, times and standard containers need none.
class Wire {
 public:
  /// For writing.
  Wire() = default;
  /// For reading into values that are as default-constructed.
  explicit Wire(std::string_view bytes) : unread_(bytes), reading_(true) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (Carry(fields), ...);
  }

  bool reading() const { return reading_; }
  std::string bytes() && { return std::move(written_); }
  /// Fails unless the bytes were sound and all were read.
  Result<> Finish() const;

 private:
  void Number(int64_t& number);
  /// Never more than the bytes left, as every item takes one.
  size_t Count(size_t count);
  void Carry(std::string& text);
  void Carry(Json& json);

  template <typename T>
  void Carry(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto number = static_cast<int64_t>(value);
      Number(number);
      value = static_cast<T>(number);
    } else if constexpr (requires { value.time_since_epoch(); }) {
      auto since = value.time_since_epoch();
      Carry(since);
      value = T(since);
    } else if constexpr (requires { typename T::period; }) {
      auto count = value.count();
      Carry(count);
      value = T(count);
    } else if constexpr (requires { value.has_value(); }) {
      if (Count(value.has_value()) > 0) Carry(reading_ ? value.emplace() : *value);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { typename T::key_type; }) {
      CarrySorted(value);
    } else if constexpr (std::ranges::range<T>) {
      if constexpr (requires { value.resize(0); }) value.resize(Count(value.size()));
      for (auto& item : value) Carry(item);
    } else {
      Transfer(*this, value);
    }
  }

  template <typename T>
  void CarrySorted(T& items) {
    auto next = items.begin();
    for (size_t left = Count(items.size()); left > 0; --left) {
      typename T::key_type key{};
      if constexpr (requires { typename T::mapped_type; }) {
        if (!reading_) key = next++->first;
        Carry(key);
        Carry(items[key]);
      } else {
        if (!reading_) key = *next++;
        Carry(key);
        items.insert(std::move(key));
      }
    }
  }

  std::string written_;
  std::string_view unread_;
  bool reading_ = false;
  bool damaged_ = false;
};

void Transfer(Wire& wire, Error& error);

/// `values` are left as they were.
template <typename... Values>
std::string Pack(Values&... values) {
  Wire wire;
  wire(values...);
  return std::move(wire).bytes();
}

template <typename... Values>
Result<> Unpack(std::string_view bytes, Values&... values) {
  Wire wire(bytes);
  wire(values...);
  return wire.Finish();
}

}  // namespace lowtide
