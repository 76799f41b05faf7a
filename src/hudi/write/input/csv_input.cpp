#include <algorithm>

#include <arrow/api.h>

#include "base/setting.h"
#include "base/text.h"
#include "codec/arrow_result.h"
#include "codec/spark_type.h"
#include "hudi/write/columns.h"
#include "hudi/write/input/csv_layout.h"
#include "hudi/write/input/formats.h"
#include "hudi/write/input/input_bytes.h"
#include "hudi/write/input/json_values.h"
#include "hudi/write/input/text_values.h"
#include "hudi/write/input/type_guess.h"

namespace lowtide {
namespace {

bool LooksLikeTotals(const std::vector<CsvField>& fields) {
  const std::string label = Lower(fields[0].text);
  return (label == "total" || label == "totals" || label == "grand total") &&
         std::ranges::any_of(fields, [](const CsvField& field) { return field.text.empty(); });
}

Result<> AppendField(const CsvField& field, arrow::ArrayBuilder& builder, JsonValues& json) {
  if (field.text.empty() && !field.quoted) return FromArrow(builder.AppendNull());
  if (!arrow::is_nested(builder.type()->id())) return AppendText(field.text, builder);
  return field.text.empty() ? FromArrow(builder.AppendNull()) : json.Append(field.text, builder);
}

/// A title, which a spreadsheet pads with separators.
bool LooksLikeTitle(const std::vector<CsvField>& fields) {
  return fields.size() > 2 && fields[0].text.contains(' ') &&
         std::ranges::all_of(fields.begin() + 1, fields.end(),
                             [](const CsvField& field) { return field.text.empty(); });
}

/// NA can be Namibia, so a column that has nothing else is text. So is one of "", unless the
/// program that wrote `row` quotes every value.
bool IsSurelyNull(const CsvField& field, const std::vector<CsvField>& row) {
  if (field.quoted) return field.text.empty() && std::ranges::all_of(row, &CsvField::quoted);
  return field.text.empty() || field.text == "\\N" || field.text == "NULL" || field.text == "null";
}

class Csv final : public Input {
 public:
  Csv(InputFile file, std::string name, CsvOrigin origin, std::shared_ptr<bool> backslashes)
      : Input(std::move(name)),
        file_(std::move(file)),
        origin_(origin),
        backslashes_(std::move(backslashes)) {}

  Omission omission() const override {
    if (!from_dms()) return Omission::kNone;
    return layout_.header_line == 0 ? Omission::kUndeclared : Omission::kDeclared;
  }

  Result<SchemaPtr> Columns(const ColumnHints& hints) override {
    layout_ = LT_TRY(FindCsvLayout(file_, hints, origin_));
    *backslashes_ |= layout_.dialect.backslashes;
    notes_ = hints.notes;
    const ColumnMatcher known(hints.table->field_names());
    const ColumnMatcher key(hints.key);
    const ColumnMatcher text(hints.text);
    arrow::FieldVector fields;
    std::vector<size_t> unknown;
    std::vector<size_t> numbers;
    for (size_t i = 0; i < layout_.names.size(); ++i) {
      const std::string& name = layout_.names[i];
      if (name.empty()) continue;
      const auto match = known.Find(name);
      const TypePtr type = match ? hints.table->field(*match)->type() : arrow::utf8();
      if (!match && !key.Find(name) && !text.Find(name)) unknown.push_back(fields.size());
      if (CanWiden(*type)) numbers.push_back(fields.size());
      if (from_dms() && type->id() == arrow::Type::BINARY) {
        return Fail(ErrorKind::kInvalid,
                    "column '{}' holds bytes, and DMS does not say how it spells them in CSV: have "
                    "it write Parquet",
                    name);
      }
      fields.push_back(arrow::field(name, type));
      named_.push_back(i);
    }
    // Without its key the header is a guess, and rows that do not fit it would hide the cause.
    const bool is_header = layout_.has_key || hints.key.empty();
    if (is_header && unknown.size() + numbers.size() > 0 && !hints.known_columns_only)
      LT_TRY(Infer(unknown, numbers, ColumnMatcher(hints.ordering), fields));
    return arrow::schema(fields);
  }

  Result<> Read(const arrow::FieldVector& targets, const Consumer& consume) override {
    // A part file with no quote in its values does not show how its job escapes.
    if (*backslashes_ && !layout_.dialect.backslashes && LT_TRY(HoldsText(file_, "\\\\")))
      layout_.dialect.backslashes = FitsCsvLayout(file_, layout_, true);
    BatchBuilder batch = LT_TRY(BatchBuilder::Make(targets, consume));
    JsonValues json;
    LT_TRY(ForEachRow([&](const CsvRecords& row, RowPlace place) -> Result<> {
      for (size_t i = 0; i < targets.size(); ++i) {
        if (!targets[i]) continue;
        if (IsTextNotNull(Cell(row, i)) && targets[i]->type()->id() != arrow::Type::STRING) {
          return Fail(ErrorKind::kInvalid,
                      "{}: {} is text, but the column is {}: if it stands for null, have DMS write "
                      "NULL, and otherwise create the column as a string with {}",
                      DescribeCell(place, targets[i]->name()), QuoteValue(Cell(row, i).text),
                      SparkTypeName(*targets[i]->type()), Setting::kSchema);
        }
        const Result<> added = AppendField(Cell(row, i), *batch.column(i), json);
        if (!added) return At(DescribeCell(place, targets[i]->name()), added);
      }
      return batch.EndRow(place, row.bytes());
    }));
    return batch.Flush();
  }

 private:
  bool from_dms() const { return origin_ != CsvOrigin::kAnyone; }

  /// People write these for a null. DMS writes them only if the database holds that text.
  bool IsTextNotNull(const CsvField& field) const {
    if (!from_dms() || field.text.size() > 3) return false;
    const std::string word = Lower(field.text);
    return word == "na" || word == "n/a";
  }

  const CsvField& Cell(const CsvRecords& row, size_t column) const {
    static const CsvField kAbsent;
    return named_[column] < row.fields().size() ? row.fields()[named_[column]] : kAbsent;
  }

  Result<> Infer(const std::vector<size_t>& unknown, const std::vector<size_t>& numbers,
                 const ColumnMatcher& ordering, arrow::FieldVector& fields) {
    std::vector<TypeGuess> guesses(fields.size());
    std::vector<bool> has_value(fields.size());
    std::vector<bool> is_text(fields.size());
    LT_TRY(ForEachRow([&](const CsvRecords& row, RowPlace place) -> Result<> {
      for (const size_t i : unknown) {
        guesses[i].Add(Cell(row, i).text, place);
        if (IsTextNotNull(Cell(row, i))) is_text[i] = true;
        if (!has_value[i] && !IsSurelyNull(Cell(row, i), row.fields())) has_value[i] = true;
      }
      for (const size_t i : numbers) {
        const TypePtr type = TypeToHold(fields[i]->type(), Cell(row, i).text);
        if (type != fields[i]->type()) fields[i] = fields[i]->WithType(type);
      }
      return {};
    }));
    for (const size_t i : unknown) {
      const std::string name = fields[i]->name();
      if (is_text[i] && !ordering.Find(name)) continue;
      const TypePtr type = LT_TRY(guesses[i].Type(name, ordering.Find(name).has_value()));
      fields[i] = fields[i]->WithType(has_value[i] ? WithoutNullType(type) : type);
    }
    return {};
  }

  Result<> CheckWidth(const std::vector<CsvField>& fields, RowPlace place) {
    const std::vector<std::string>& names = layout_.names;
    const bool is_delete = from_dms() && FindDmsOp(names) == 0 && Upper(fields[0].text) == "D";
    const bool is_short = fields.size() <= named_.back() && !is_delete;
    const bool is_long =
        fields.size() > names.size() && (from_dms() || !fields.back().text.empty());
    if (layout_.header_line == 0 && (is_short || is_long)) {
      return Fail(ErrorKind::kInvalid,
                  "{} has {}, not {}. The file has no header, so {} must name all its columns in "
                  "their order{}",
                  DescribeCell(place, ""), Counted(std::ssize(fields), "value"), names.size(),
                  Setting::kSchema, from_dms() ? ", with the timestamp if DMS adds one" : "");
    }
    if (is_short) {
      return Fail(ErrorKind::kInvalid, "{}: the row ends before this column",
                  DescribeCell(place, names[*std::ranges::lower_bound(named_, fields.size())]));
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].text.empty() || (i < names.size() && !names[i].empty())) continue;
      if (i == 0 && std::ranges::all_of(fields[0].text, IsDigit)) {
        if (!std::exchange(numbered_, true)) notes_->emplace(kRowNumbersNote);
        continue;
      }
      return Fail(ErrorKind::kInvalid,
                  "{}: {} is in column {}, which has no name in the header. Name it, or quote "
                  "values that hold the separator",
                  DescribeCell(place, ""), QuoteValue(fields[i].text), i + 1);
    }
    return {};
  }

  Result<> ForEachRow(const std::function<Result<>(const CsvRecords&, RowPlace)>& visit) {
    CsvRecords records(file_, layout_.dialect);
    std::optional<RowPlace> totals;
    for (int64_t row = 0; LT_TRY(records.Next());) {
      if (records.line() <= layout_.header_line) continue;
      const RowPlace place{++row, records.line()};
      LT_TRY(CheckWidth(records.fields(), place));
      if (row == 1 && layout_.header_line == 0 && !from_dms() && LooksLikeTitle(records.fields())) {
        return Fail(ErrorKind::kInvalid,
                    "{} looks like a title: remove it or, if it is data, move it down",
                    DescribeCell(place, ""));
      }
      LT_TRY(visit(records, place));
      if (from_dms()) continue;
      totals = LooksLikeTotals(records.fields()) ? std::optional(place) : std::nullopt;
    }
    if (!totals) return {};
    return Fail(ErrorKind::kInvalid,
                "{}: the last row looks like a spreadsheet's totals: remove it or, if it is data, "
                "move it up",
                DescribeCell(*totals, ""));
  }

  InputFile file_;
  CsvOrigin origin_;
  std::shared_ptr<bool> backslashes_;
  std::shared_ptr<InputNotes> notes_;
  CsvLayout layout_;
  bool numbered_ = false;
  std::vector<size_t> named_;  // For each of Columns, its position in a record.
};

}  // namespace

std::shared_ptr<Input> CsvInput(InputFile file, std::string name, CsvOrigin origin,
                                std::shared_ptr<bool> backslashes) {
  return std::make_shared<Csv>(std::move(file), std::move(name), origin, std::move(backslashes));
}

}  // namespace lowtide
