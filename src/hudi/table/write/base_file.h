#pragma once

#include <memory>
#include <string>

#include "hudi/table/config.h"
#include "hudi/table/read/parquet_file.h"
#include "hudi/table/write/file_schema.h"

namespace lowtide {

/// Builds one Parquet base file, in memory unless it is larger than Hudi's usual ones. Its footer
/// gets the keys that Hudi looks for: the Avro schema, the range of record keys, and a bloom filter
/// sized for the rows.
class BaseFileWriter {
 public:
  /// `expected_bytes` is a generous guess at its size, which saves copying.
  BaseFileWriter(const TableConfig& config, FileSchema schema, std::string file_name,
                 int64_t expected_bytes = 0);
  ~BaseFileWriter();

  /// The schema's columns without the file name, which is not worth reading.
  const SchemaPtr& columns() const;

  /// The footer tells Spark that dates are Gregorian. But if rows come from an `earlier` file that
  /// does not say, neither does this one, so that a reader's settings keep their effect.
  void TakesRowsOf(const ParquetFile& earlier);
  void LeaveCalendarUnstated();
  /// Says that its rows have just the keys of the earlier file, whose filter may then serve again.
  void KeepsKeys();
  /// `rows` have `columns()`, or all of the schema's. They get this file's name.
  Result<> Append(const BatchPtr& rows);
  int64_t rows() const;
  /// Encodes the rows that wait, and returns about the size that the file would have if it ended.
  Result<int64_t> EndRowGroup();
  /// The whole file. It may have no rows.
  Result<std::shared_ptr<arrow::Buffer>> Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A column of `length` copies of `text`.
Result<ArrayPtr> RepeatedText(std::string_view text, int64_t length);

}  // namespace lowtide
