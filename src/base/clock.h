#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace lowtide {

using Duration = std::chrono::milliseconds;
using TimePoint = std::chrono::sys_time<Duration>;

/// Passed to whatever reads the time or waits, so that tests need not. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual TimePoint Now() const = 0;
  virtual void Sleep(Duration duration) = 0;
  /// Tells the user, if there is one, why a long wait has begun.
  virtual void SayWhyWaiting(std::string_view /*sentence*/) {}
};

Clock& SystemClock();

/// 2026-01-15T10:30:00Z
std::string FormatTime(TimePoint time);
/// 2026-01-15
std::string FormatDate(TimePoint time);
/// Reads ISO 8601: a date, or a date and time with optional fraction and offset. The default is
/// UTC.
std::optional<TimePoint> ParseTime(std::string_view text);

}  // namespace lowtide
