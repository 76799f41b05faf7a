#pragma once

#include <cstdint>
#include <span>

#include "codec/arrow_result.h"

namespace lowtide {

/// How many rows are put together at a time.
inline constexpr size_t kRowsAtOnce = 16'384;

/// A row in one of several batches.
struct RowRef {
  uint32_t batch = 0;
  uint32_t row = 0;
  auto operator<=>(const RowRef&) const = default;
};

/// The rows `refs` of `batches`, which share a schema and are not none. Unlike Arrow's Take, it
/// never joins the batches first, and it copies neighbouring rows in one step. If all are
/// neighbours, the result is a slice. A batch that no ref names may be null.
Result<BatchPtr> Gather(std::span<const BatchPtr> batches, std::span<const RowRef> refs);

/// The bytes that `rows` take, or would if they were no slice.
Result<int64_t> DecodedBytes(const arrow::RecordBatch& rows);

}  // namespace lowtide
