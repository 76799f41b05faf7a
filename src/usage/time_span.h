#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include <fmt/format.h>

#include "base/clock.h"
#include "cost/index_model.h"

namespace lowtide {

inline double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }
inline double Hours(Duration time) { return Seconds(time) / 3600; }

/// From `since` up to, but not including, `until`. By default, all time.
struct TimeSpan {
  TimePoint since = TimePoint::min();
  TimePoint until = TimePoint::max();

  /// Holds no time until Cover widens it.
  static TimeSpan None() { return {TimePoint::max(), TimePoint::min()}; }

  bool empty() const { return since >= until; }
  bool Contains(TimePoint time) const { return since <= time && time < until; }
  void Cover(TimePoint time) {
    since = std::min(since, time);
    until = std::max(until, time + Duration(1));
  }
  TimeSpan Within(const TimeSpan& other) const {
    return {std::max(since, other.since), std::min(until, other.until)};
  }
  /// Only for a span with both ends.
  Duration length() const { return empty() ? Duration(0) : until - since; }
  double hours() const { return Hours(length()); }
  void serialize(auto& archive) { archive(since, until); }
};

/// "1 hour", "167.5 hours"
inline std::string FormatHours(const TimeSpan& span) {
  return fmt::format("{:.5g} hour{}", span.hours(), span.hours() == 1 ? "" : "s");
}

}  // namespace lowtide
