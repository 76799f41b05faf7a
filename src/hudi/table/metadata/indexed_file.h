#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hudi/table/metadata/column_stats.h"
#include "hudi/table/metadata/parked_bytes.h"
#include "hudi/table/read/parquet_file.h"

namespace lowtide {

/// All that the indexes need of a new file. With only a path and a size it goes into `files` alone,
/// which suits a log file without rows.
struct IndexedFile {
  std::string path;  ///< Relative to the table.
  int64_t size = 0;
  std::vector<ColumnSummary> columns;
  ParkedBytes bloom_filter;  ///< The footer's text. Empty if it has none.
  std::string bloom_filter_type;
};

/// The columns of `schema` that can have statistics, each with nothing counted yet.
std::vector<ColumnSummary> FlatColumns(const arrow::Schema& schema);

/// From the footer. Reads a column's rows only if the footer lacks its bounds. Thread-safe.
Result<IndexedFile> DescribeBaseFile(std::string path, int64_t size, const ParquetFile& file);

/// From the rows of a log file's data blocks, meta columns included. `rows` is empty if it only
/// deletes. Thread-safe.
Result<IndexedFile> DescribeLogFile(std::string path, int64_t size, const arrow::Schema& schema,
                                    std::span<const BatchPtr> rows);

}  // namespace lowtide
