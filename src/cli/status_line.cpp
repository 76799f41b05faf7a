#include "cli/status_line.h"

#include "base/text.h"

namespace lowtide {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::string_view kStopWrapping = "\x1b[?7l";
constexpr std::string_view kResumeWrapping = "\x1b[?7h";

}  // namespace

StatusLine::~StatusLine() {
  if (shown_) terminal_ << kEraseLine << std::flush;
}

void StatusLine::Say(std::string_view sentence) {
  const std::scoped_lock lock(mutex_);
  if (shown_) terminal_ << kEraseLine;
  shown_ = false;
  terminal_ << Printable(sentence) << '\n' << std::flush;
}

void StatusLine::Show(std::string_view status) {
  const std::scoped_lock lock(mutex_);
  if (Steady::now() < next_) return;
  next_ = Steady::now() + std::chrono::milliseconds(100);
  shown_ = true;
  terminal_ << kEraseLine << kStopWrapping << Printable(status) << kResumeWrapping << std::flush;
}

}  // namespace lowtide
