#include "base/units.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/text.h"

namespace lowtide {
namespace {

// A number that is not negative, and the lower-case unit after it.
std::optional<std::pair<double, std::string>> SplitUnit(std::string_view text) {
  text = Trim(text);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = ParseNumber(text.substr(0, end));
  if (!number) return std::nullopt;
  return std::pair(*number, Lower(Trim(text.substr(end))));
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  if (std::abs(bytes) < kKiB) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; std::abs(value) >= 1023.95 && unit + 1 < kUnits.size(); ++unit) value /= kKiB;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string FormatCount(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string Counted(int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (plural.empty()) return fmt::format("{} {}s", FormatCount(count), noun);
  return fmt::format("{} {}", FormatCount(count), plural);
}

std::string FormatUsd(double usd) {
  const int64_t cents = std::llround(std::abs(usd) * 100);
  if (cents == 0) return usd > 0 ? "<$0.01" : "$0.00";
  return fmt::format("{}${}.{:02}", usd < 0 ? "-" : "", FormatCount(cents / 100), cents % 100);
}

std::string FormatUnitPrice(double usd) {
  if (usd < 1e-7 || usd >= 0.01) return FormatUsd(usd);
  return fmt::format("${:.{}f}", usd, 1 - static_cast<int>(std::floor(std::log10(usd))));
}

std::string FormatDuration(Duration duration) {
  using namespace std::chrono_literals;
  if (duration < 1s) return fmt::format("{} ms", duration.count());
  if (duration < 2min) return fmt::format("{:.1f} s", duration / 1.0s);
  if (duration < 2h) return fmt::format("{} min", duration / 1min);
  if (duration < 48h) return fmt::format("{} h", duration / 1h);
  return Counted(duration / 24h, "day");
}

Result<int64_t> ParseSize(std::string_view text) {
  if (const auto parts = SplitUnit(text)) {
    auto [bytes, unit] = *parts;
    if (unit.empty() || unit == "b") unit = " ";
    const size_t power = std::string_view(" kmgtp").find(unit.front());
    const std::string suffix = unit.substr(1);
    if (power != std::string_view::npos && (suffix.empty() || suffix == "b" || suffix == "ib")) {
      bytes = std::ldexp(bytes, 10 * static_cast<int>(power));
      if (bytes < 9e18) return static_cast<int64_t>(bytes);
    }
  }
  return Fail(ErrorKind::kInvalid, "'{}' is not a size; write one like 500MB or 2GiB", text);
}

Result<Duration> ParseDuration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 4> kMillis = {
      {{"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
  if (const auto parts = SplitUnit(text)) {
    for (const auto& [unit, millis] : kMillis) {
      const double total = parts->first * millis;
      if (parts->second == unit && total < 1e15) return Duration(std::llround(total));
    }
  }
  return Fail(ErrorKind::kInvalid, "'{}' is not a duration; write one like 0s, 30m, 12h or 2d",
              text);
}

}  // namespace lowtide
