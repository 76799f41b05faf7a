#pragma once

#include <functional>
#include <string>
#include <utility>

#include "codec/arrow_result.h"
#include "codec/positional_file.h"

namespace lowtide {

/// A stored file for Arrow's Parquet reader, on one thread. It keeps the store's own error, which
/// Parquet would hide.
class RangedFile final : public PositionalFile {
 public:
  using Fetch = std::function<Result<std::string>(int64_t offset, int64_t length)>;

  /// `tail` is the file's last bytes, which are not fetched again.
  RangedFile(int64_t size, Fetch read, BufferPtr tail)
      : PositionalFile(size), read_(std::move(read)), tail_(std::move(tail)) {}

  const Result<>& fetched() const { return fetched_; }

 private:
  arrow::Result<BufferPtr> ReadRange(int64_t offset, int64_t length) override {
    if (offset < 0 || length < 0 || length > size() - offset) {
      return arrow::Status::Invalid("it points past its own end");
    }
    const int64_t in_tail = offset - (size() - tail_->size());
    if (in_tail >= 0) return arrow::SliceBuffer(tail_, in_tail, length);
    if (length == 0) return arrow::Buffer::FromString("");
    Result<std::string> bytes = read_(offset, length);
    if (bytes) return arrow::Buffer::FromString(std::move(*bytes));
    fetched_ = std::unexpected(bytes.error());
    return ToArrow(bytes.error());
  }

  Fetch read_;
  BufferPtr tail_;
  Result<> fetched_;
};

}  // namespace lowtide
