#pragma once

#include <functional>

#include "hudi/table/read/parquet_file.h"

namespace lowtide {

using BatchSink = std::function<Result<>(const BatchPtr&)>;

/// Gives `take` each batch that `next` makes before a null one, while a second thread makes the
/// next few.
Result<> Pump(const std::function<Result<BatchPtr>()>& next, const BatchSink& take);

inline Result<> Pump(BatchStream& rows, const BatchSink& take) {
  return Pump([&] { return rows.Next(); }, take);
}

}  // namespace lowtide
