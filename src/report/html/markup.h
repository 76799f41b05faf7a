#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <fmt/format.h>

namespace lowtide {

/// HTML that is safe to send. Text gets in only through Markup, which escapes it.
class Html {
 public:
  Html() = default;
  /// For our own fixed markup.
  static Html Trusted(std::string markup) {
    Html html;
    html.markup_ = std::move(markup);
    return html;
  }

  Html& operator+=(const Html& other) {
    markup_ += other.markup_;
    return *this;
  }
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

/// Safe in an element and in a quoted attribute.
std::string EscapeHtml(std::string_view text);

template <typename T>
auto AsMarkup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return std::string_view(value.markup());
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return EscapeHtml(value);
  }
}

/// As fmt::format, escaping every argument that is not Html or a number.
template <typename... Args>
Html Markup(fmt::format_string<decltype(AsMarkup(std::declval<const Args&>()))...> format,
            const Args&... args) {
  return Html::Trusted(fmt::format(format, AsMarkup(args)...));
}

}  // namespace lowtide
