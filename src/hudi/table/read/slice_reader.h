#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hudi/table/files/file_group.h"
#include "hudi/table/read/parquet_file.h"
#include "hudi/table/read/schema.h"
#include "hudi/table/table.h"

namespace lowtide {

/// What merging a slice's logs came to.
struct MergeCounts {
  int64_t blocks = 0;
  int64_t records = 0;  ///< Rows and deletes in the logs.
  int64_t keys = 0;     ///< Distinct ones among them.
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;
};

struct SliceOptions {
  /// Some of the table's columns, in any order. Null: all, the meta columns too.
  SchemaPtr columns;
  /// Log blocks of later instants are left out. Empty: none are.
  std::string as_of;
  /// Chooses the row groups to read, ascending. Asked only where no log file is merged.
  std::function<Result<std::vector<int>>(const ParquetFile&)> row_groups;
  /// Is shown the base file, if there is one, before any row is read.
  std::function<void(const ParquetFile&)> on_base;
  FetchOptions fetch;
  MergeCounts* counts = nullptr;  ///< If set, it is filled when the stream ends.
};

/// A base file of the table, whose columns are then asked for by their names in `schema`.
Result<ParquetFile> OpenBaseFile(const Table& table, const TableSchema& schema,
                                 const DataFile& base, const FetchOptions& fetch = {});

/// The rows of `slice` with its logs merged by the table's rule, leaving out the blocks of writes
/// that are not committed or were rolled back. `schema` is the table's.
///
/// Meta columns are as stored: a row keeps the commit time and sequence number of the write that
/// last changed it, and whoever writes it to a new file must set the file name. Rows from logs do
/// not keep their place in the base file.
///
/// The log files are read now, and the base file streams. If the logs do not fit in memory, both go
/// through a scratch file, and rows come by ranges of keys. Errors name the file.
Result<std::unique_ptr<BatchStream>> ReadSlice(const Table& table, const TableSchema& schema,
                                               const FileSlice& slice,
                                               const SliceOptions& options = {});

}  // namespace lowtide
