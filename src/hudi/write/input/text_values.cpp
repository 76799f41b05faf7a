#include "hudi/write/input/text_values.h"

#include <optional>

#include <arrow/api.h>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/arrow_result.h"
#include "codec/hashes.h"
#include "codec/spark_type.h"
#include "hudi/write/input/formats.h"
#include "hudi/write/input/spellings.h"

namespace lowtide {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;

std::optional<int32_t> ParseDay(std::string_view text) {
  const auto seconds = ParseTimestamp(text, arrow::TimeUnit::SECOND);
  if (!seconds || *seconds % kSecondsPerDay != 0) return std::nullopt;
  return static_cast<int32_t>(*seconds / kSecondsPerDay);
}

template <typename Builder, typename Value>
Result<> AppendParsed(const std::optional<Value>& value, std::string_view text,
                      arrow::ArrayBuilder& builder) {
  if (value) return FromArrow(static_cast<Builder&>(builder).Append(*value));
  if (arrow::is_integer(builder.type()->id()) && MayBeThousands(text)) {
    return Fail(ErrorKind::kInvalid,
                "{} is ambiguous in a column of integers, as its point may mark thousands: take "
                "the point out, or declare the column a double with {}",
                QuoteValue(text), Setting::kSchema);
  }
  return Fail(ErrorKind::kInvalid, "{} is not a value of type {}{}", QuoteValue(text),
              SparkTypeName(*builder.type()), SpellingAdvice(text));
}

template <typename Builder>
Result<> AppendFloat(std::string_view text, arrow::ArrayBuilder& builder) {
  const auto value = ParseExactly<typename Builder::value_type>(text);
  if (value && !KeepsDigits(*value, text)) {
    return Fail(ErrorKind::kInvalid,
                "{} has more digits than a {} keeps, and would become {}: round it first",
                QuoteValue(text), SparkTypeName(*builder.type()), *value);
  }
  return AppendParsed<Builder>(value, text, builder);
}

Result<> AppendBytes(std::string_view text, arrow::ArrayBuilder& builder) {
  const Result<std::string> bytes = DecodeBase64(text);
  if (!bytes || EncodeBase64(*bytes) != text) {
    return Fail(ErrorKind::kInvalid, "{} is not base64, in which bytes are written",
                QuoteValue(text));
  }
  return FromArrow(static_cast<arrow::BinaryBuilder&>(builder).Append(*bytes));
}

}  // namespace

std::string QuoteValue(std::string_view text) {
  constexpr size_t kShown = 60;
  return fmt::format("'{}{}'", Printable(text.substr(0, kShown)),
                     text.size() > kShown ? "..." : "");
}

Result<> AppendText(std::string_view text, arrow::ArrayBuilder& builder) {
  const std::shared_ptr<arrow::DataType> type = builder.type();
  if (type->id() == arrow::Type::BINARY) return AppendBytes(text, builder);
  if (type->id() == arrow::Type::STRING) {
    return FromArrow(static_cast<arrow::BinaryBuilder&>(builder).Append(text));
  }
  text = Trim(text);
  if (IsNullWord(text)) return FromArrow(builder.AppendNull());
  if ((arrow::is_numeric(type->id()) || arrow::is_decimal(type->id())) && HasLeadingZero(text)) {
    return Fail(ErrorKind::kInvalid,
                "{} would lose its leading zeros in a column of type {}: remove them or, if it is "
                "a code, keep it in a column that was created with {}",
                QuoteValue(text), SparkTypeName(*type), Setting::kText);
  }
  switch (type->id()) {
    case arrow::Type::BOOL:
      return AppendParsed<arrow::BooleanBuilder>(ParseBoolean(text), text, builder);
    case arrow::Type::INT32:
      return AppendParsed<arrow::Int32Builder>(ParseWhole<int32_t>(text), text, builder);
    case arrow::Type::INT64:
      return AppendParsed<arrow::Int64Builder>(ParseWhole<int64_t>(text), text, builder);
    case arrow::Type::FLOAT:
      return AppendFloat<arrow::FloatBuilder>(text, builder);
    case arrow::Type::DOUBLE:
      return AppendFloat<arrow::DoubleBuilder>(text, builder);
    case arrow::Type::DATE32:
      return AppendParsed<arrow::Date32Builder>(ParseDay(text), text, builder);
    case arrow::Type::TIMESTAMP: {
      const auto unit = static_cast<const arrow::TimestampType&>(*type).unit();
      return AppendParsed<arrow::TimestampBuilder>(ParseTimestamp(text, unit), text, builder);
    }
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(*type);
      const auto value = ParseDecimal(text, decimal.precision(), decimal.scale());
      return AppendParsed<arrow::Decimal128Builder>(value, text, builder);
    }
    default: {
      const auto value = arrow::Scalar::Parse(type, text);
      if (value.ok()) return FromArrow(builder.AppendScalar(**value));
      return Fail(ErrorKind::kInvalid, "{} is not a value of type {}", QuoteValue(text),
                  SparkTypeName(*type));
    }
  }
}

Result<BatchBuilder> BatchBuilder::Make(const arrow::FieldVector& targets,
                                        Input::Consumer consume) {
  BatchBuilder made;
  made.consume_ = std::move(consume);
  arrow::FieldVector fields;
  for (const auto& target : targets) {
    made.builders_.emplace_back();
    if (!target) continue;
    made.builders_.back() = LT_TRY(FromArrow(arrow::MakeBuilder(target->type())));
    fields.push_back(target);
  }
  made.schema_ = arrow::schema(fields);
  return made;
}

Result<> BatchBuilder::EndRow(RowPlace place, size_t bytes) {
  batch_.lines.push_back(place.line);
  const int64_t rows = std::ssize(batch_.lines);
  for (const auto& builder : builders_) {
    if (builder && builder->length() < rows) LT_TRY(FromArrow(builder->AppendNull()));
  }
  bytes_ += static_cast<int64_t>(bytes);
  return rows < kRowsPerInputBatch && bytes_ < 64 * kMiB ? Result<>() : Flush();
}

Result<> BatchBuilder::Flush() {
  const int64_t rows = std::ssize(batch_.lines);
  if (rows == 0) return {};
  arrow::ArrayVector columns;
  for (const auto& builder : builders_) {
    if (builder) columns.push_back(LT_TRY(FromArrow(builder->Finish())));
  }
  batch_.rows = arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  bytes_ = 0;
  return consume_(std::exchange(batch_, {.rows_before = batch_.rows_before + rows}));
}

}  // namespace lowtide
