#pragma once

#include <chrono>
#include <mutex>
#include <ostream>
#include <string_view>

namespace lowtide {

/// One line of a terminal that shows a long job's progress. A quick job shows nothing. Thread-safe.
class StatusLine {
 public:
  explicit StatusLine(std::ostream& terminal) : terminal_(terminal) {}
  /// Erases the line.
  ~StatusLine();

  void Show(std::string_view status);
  /// Prints a line that stays. It needs no terminal.
  void Say(std::string_view sentence);

 private:
  using Steady = std::chrono::steady_clock;

  std::ostream& terminal_;
  std::mutex mutex_;
  Steady::time_point next_ = Steady::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

}  // namespace lowtide
