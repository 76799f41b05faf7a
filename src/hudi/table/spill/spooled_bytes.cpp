#include "hudi/table/spill/spooled_bytes.h"

#include <algorithm>

#include <arrow/buffer.h>

namespace lowtide {

SpooledBytes::SpooledBytes(int64_t memory_bytes, int64_t expected_bytes)
    : memory_bytes_(memory_bytes) {
  held_.reserve(std::min(expected_bytes, memory_bytes));
}

Result<> SpooledBytes::Append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (size_ <= memory_bytes_) {
    held_ += bytes;
    return {};
  }
  if (!file_) {
    file_ = LT_TRY(ScratchFile::Create());
    LT_TRY(file_->Append(held_));
    std::string().swap(held_);
  }
  LT_TRY(file_->Append(bytes));
  return {};
}

Result<std::shared_ptr<arrow::Buffer>> SpooledBytes::Finish() {
  if (file_) return file_->Map();
  return arrow::Buffer::FromString(std::move(held_));
}

}  // namespace lowtide
