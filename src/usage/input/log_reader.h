#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "usage/input/byte_stream.h"
#include "usage/input/input_report.h"

namespace lowtide {

struct Line {
  std::string_view text;  ///< Trimmed, and never empty.
  int64_t number = 0;
};

/// Reused from call to call, so that its memory is too.
struct LineBlock {
  std::string bytes;
  std::vector<Line> lines;  ///< They point into `bytes`.
};

/// Reads one log, compressed or not, in blocks of whole lines, and keeps count of what is wrong
/// with it. Memory does not grow with the file. Several threads may take blocks at once.
class LogReader {
 public:
  /// `expected` names the right kind of file, such as "an S3 access log". A line longer than
  /// `max_line_bytes` counts as damaged.
  LogReader(const LogFile& file, std::string_view expected, int64_t max_line_bytes);

  /// The first few KiB, unpacked.
  std::string_view head() const { return head_; }

  /// False at the end, after a failure, and once the file has proved to be of another kind.
  bool Next(LineBlock& block);
  /// Says that a line which Next gave is damaged.
  void Reject(const Line& line, std::string_view reason);

  /// Call it once, last. A file with no sound line is of another kind.
  InputReport Finish();

 private:
  std::string_view NextPiece();
  void Fill(std::string& bytes);
  void SplitLines(LineBlock& block);
  void CountDamaged(const Line& line, std::string_view reason);

  const std::string uri_;
  const std::string_view expected_;
  const size_t max_line_bytes_;
  std::string head_;

  std::mutex mutex_;
  std::unique_ptr<ByteStream> stream_;  // Null once it has ended.
  std::string_view unread_;             // Of the stream's last piece.
  std::optional<Error> failure_;
  bool skipping_ = false;  // Inside a line that is too long.
  int64_t line_number_ = 0;
  InputReport report_;
};

}  // namespace lowtide
