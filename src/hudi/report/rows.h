#pragma once

#include <iosfwd>

#include "base/json.h"
#include "hudi/table/read/parquet_file.h"

namespace lowtide {

/// Prints all of `rows` in aligned columns, with a heading for each thousand.
Result<> PrintRows(const arrow::Schema& schema, BatchStream& rows, std::ostream& out);

/// CSV in which a spreadsheet keeps all text as text: what it would run or convert gets a ' first.
Result<> WriteRowsForSpreadsheet(const arrow::Schema& schema, BatchStream& rows, std::ostream& out);

/// An object for each row, with decimals as strings. More than 64 MiB of JSON is kInvalid.
Result<Json> RowsJson(BatchStream& rows);

}  // namespace lowtide
