#include "hudi/report/rows.h"

#include <ostream>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "base/setting.h"
#include "base/spreadsheet.h"
#include "base/text_table.h"
#include "hudi/scan/output/row_formats.h"

namespace lowtide {
namespace {

constexpr int64_t kRowsPerHeading = 1000;
constexpr int64_t kMaxJsonBytes = 64 * kMiB;

TextTable Headed(const arrow::Schema& schema) {
  std::vector<std::string> headings;
  for (const auto& field : schema.fields()) {
    const arrow::Type::type type = field->type()->id();
    headings.push_back((arrow::is_numeric(type) || arrow::is_decimal(type) ? ">" : "") +
                       field->name());
  }
  return TextTable(std::move(headings));
}

std::vector<std::string> CellsOf(const arrow::RecordBatch& batch, int64_t row) {
  std::vector<std::string> cells;
  for (const ArrayPtr& column : batch.columns()) {
    std::string& cell = cells.emplace_back(column->IsNull(row) ? "NULL" : "");
    if (cell.empty()) AppendCellText(*column, row, cell);
  }
  return cells;
}

void AppendSpreadsheetCell(std::string_view cell, bool is_text, std::string& out) {
  out += is_text && SpreadsheetMayConvert(cell) ? "\"'" : "\"";
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

}  // namespace

Result<> WriteRowsForSpreadsheet(const arrow::Schema& schema, BatchStream& rows,
                                 std::ostream& out) {
  // Without a byte order mark, Excel reads a file in the machine's own code page.
  std::string text = "\xEF\xBB\xBF";
  for (const auto& field : schema.fields()) {
    AppendSpreadsheetCell(field->name(), /*is_text=*/true, text);
    text += &field == &schema.fields().back() ? "\r\n" : ",";
  }
  while (const BatchPtr batch = LT_TRY(rows.Next())) {
    const arrow::ArrayVector& columns = batch->columns();
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      for (const ArrayPtr& column : columns) {
        const arrow::Type::type type = column->type_id();
        const bool is_text =
            !arrow::is_primitive(type) && !arrow::is_decimal(type) && !arrow::is_nested(type);
        std::string cell;
        if (column->IsValid(row)) AppendCellText(*column, row, cell);
        AppendSpreadsheetCell(cell, is_text, text);
        text += &column == &columns.back() ? "\r\n" : ",";
      }
    }
    if (!(out << text)) break;
    text.clear();
  }
  if (!(out << text)) return Fail(ErrorKind::kIo, "cannot write the output; is the disk full?");
  return {};
}

Result<> PrintRows(const arrow::Schema& schema, BatchStream& rows, std::ostream& out) {
  TextTable page = Headed(schema);
  int64_t count = 0;
  while (const BatchPtr batch = LT_TRY(rows.Next())) {
    for (int64_t row = 0; row < batch->num_rows(); ++row, ++count) {
      if (count > 0 && count % kRowsPerHeading == 0) {
        out << page.Render() << '\n';
        page = Headed(schema);
      }
      page.Add(CellsOf(*batch, row));
    }
  }
  out << page.Render() << std::flush;
  return {};
}

Result<Json> RowsJson(BatchStream& rows) {
  std::string text = "[";
  while (const BatchPtr batch = LT_TRY(rows.Next())) {
    LT_TRY(AppendJsonRows(*batch, JsonDecimals::kStrings, ',', text));
    if (std::ssize(text) > kMaxJsonBytes) {
      return Fail(ErrorKind::kInvalid,
                  "{} holds at most {} of rows; add {}, or stream them with {} rows.jsonl",
                  Setting::kJson, FormatBytes(kMaxJsonBytes), Setting::kLimit, Setting::kOutput);
    }
  }
  if (text.ends_with(',')) text.pop_back();
  return ParseJson(text + ']', ErrorKind::kUnsupported);
}

}  // namespace lowtide
