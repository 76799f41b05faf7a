#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hudi/table/write/scratch_file.h"

namespace lowtide {

/// Collects bytes in memory or, once they pass `memory_bytes`, all of them in a scratch file.
class SpooledBytes {
 public:
  /// With `expected_bytes`, the memory is set aside at once, and the bytes are never moved.
  explicit SpooledBytes(int64_t memory_bytes, int64_t expected_bytes = 0);

  Result<> Append(std::string_view bytes);
  int64_t size() const { return size_; }
  /// All of them. Call it once.
  Result<std::shared_ptr<arrow::Buffer>> Finish();

 private:
  int64_t memory_bytes_;
  int64_t size_ = 0;
  std::string held_;
  std::optional<ScratchFile> file_;
};

}  // namespace lowtide
