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
  int descriptor() const;

 private:
  std::shared_ptr<arrow::io::FileOutputStream> out_;
  int64_t size_ = 0;
};

/// Rows as compressed bytes without their schema, for a scratch file, and back.
Result<std::shared_ptr<arrow::Buffer>> PackRows(const arrow::RecordBatch& rows);
Result<BatchPtr> UnpackRows(const SchemaPtr& schema, std::shared_ptr<arrow::Buffer> bytes);

}  // namespace lowtide
