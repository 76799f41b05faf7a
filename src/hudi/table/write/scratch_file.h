#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <arrow/io/type_fwd.h>

#include "base/result.h"
#include "codec/arrow_result.h"

namespace lowtide {

/// A nameless file in $TMPDIR, so that nothing is left however the process ends.
class ScratchFile {
 public:
  static Result<ScratchFile> Create();

  /// Returns the offset of `bytes`.
  Result<int64_t> Append(std::string_view bytes);
  /// Reads what has been appended. Keeps the file alive.
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Reader() const;
  /// What has been appended, which is not nothing. Only the pages that were read of late take
  /// memory. Keeps the file alive.
  Result<std::shared_ptr<arrow::Buffer>> Map() const;
  int descriptor() const;

 private:
  std::shared_ptr<arrow::io::FileOutputStream> out_;
  int64_t size_ = 0;
};

}  // namespace lowtide
