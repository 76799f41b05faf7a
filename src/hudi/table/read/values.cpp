#include "hudi/table/read/values.h"

#include <algorithm>
#include <cstring>

#include <arrow/api.h>

#include "codec/spark_type.h"

namespace lowtide {
namespace {

using arrow::Type;

template <typename Builder, typename Value>
Result<> AppendAs(arrow::ArrayBuilder& builder, Value value) {
  return FromArrow(static_cast<Builder&>(builder).Append(value));
}

}  // namespace

bool IsFlat(const arrow::DataType& type) {
  constexpr std::array kFlat = {Type::BOOL,   Type::INT32,  Type::INT64,      Type::FLOAT,
                                Type::DOUBLE, Type::DATE32, Type::TIME32,     Type::TIME64,
                                Type::STRING, Type::BINARY, Type::DECIMAL128, Type::TIMESTAMP};
  return std::ranges::contains(kFlat, type.id());
}

std::optional<ColumnValue> ValueAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return {};
  const arrow::ArrayData& data = *array.data();
  switch (array.type_id()) {
    case Type::BOOL:
      return Int128{static_cast<const arrow::BooleanArray&>(array).Value(row)};
    case Type::INT32:
    case Type::DATE32:
    case Type::TIME32:
      return Int128{data.GetValues<int32_t>(1)[row]};
    case Type::INT64:
    case Type::TIME64:
    case Type::TIMESTAMP:
      return Int128{data.GetValues<int64_t>(1)[row]};
    case Type::FLOAT:
      return double{data.GetValues<float>(1)[row]};
    case Type::DOUBLE:
      return data.GetValues<double>(1)[row];
    case Type::STRING:
    case Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    case Type::DECIMAL128:
      return ToInt128(
          arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).Value(row)));
    default:
      return {};
  }
}

Result<> AppendValue(const ColumnValue& value, arrow::ArrayBuilder& builder) {
  const auto integer = [&] { return static_cast<int64_t>(std::get<Int128>(value)); };
  switch (builder.type()->id()) {
    case Type::BOOL:
      return AppendAs<arrow::BooleanBuilder>(builder, integer() != 0);
    case Type::INT32:
      return AppendAs<arrow::Int32Builder>(builder, integer());
    case Type::DATE32:
      return AppendAs<arrow::Date32Builder>(builder, integer());
    case Type::TIME32:
      return AppendAs<arrow::Time32Builder>(builder, integer());
    case Type::INT64:
      return AppendAs<arrow::Int64Builder>(builder, integer());
    case Type::TIME64:
      return AppendAs<arrow::Time64Builder>(builder, integer());
    case Type::TIMESTAMP:
      return AppendAs<arrow::TimestampBuilder>(builder, integer());
    case Type::FLOAT:
      return AppendAs<arrow::FloatBuilder>(builder, static_cast<float>(std::get<double>(value)));
    case Type::DOUBLE:
      return AppendAs<arrow::DoubleBuilder>(builder, std::get<double>(value));
    case Type::STRING:
    case Type::BINARY:
      return AppendAs<arrow::BinaryBuilder>(builder,
                                            std::string_view(std::get<std::string>(value)));
    case Type::DECIMAL128:
      return AppendAs<arrow::Decimal128Builder>(
          builder, arrow::Decimal128(static_cast<int64_t>(std::get<Int128>(value) >> 64),
                                     static_cast<uint64_t>(integer())));
    default:
      return Fail(ErrorKind::kUnsupported, "{} is not a flat type", SparkTypeName(*builder.type()));
  }
}

Int128 ToInt128(const arrow::Decimal128& decimal) {
  return (Int128{decimal.high_bits()} << 64) | decimal.low_bits();
}

std::optional<Int128> DecimalFromBytes(std::string_view bytes, int from_scale, int to_scale) {
  auto decimal = arrow::Decimal128::FromBigEndian(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                  static_cast<int32_t>(bytes.size()));
  if (!decimal.ok() || std::abs(to_scale - from_scale) > arrow::Decimal128::kMaxScale) return {};
  if (from_scale != to_scale) decimal = decimal->Rescale(from_scale, to_scale);
  if (!decimal.ok()) return {};
  return ToInt128(*decimal);
}

void ValueRange::Widen(const ValueRange& other) {
  may_be_null |= other.may_be_null;
  if (!other.may_be_value) return;
  if (!may_be_value) {
    min = other.min;
    max = other.max;
    may_be_value = true;
    return;
  }
  min = min && other.min ? std::min(min, other.min) : std::nullopt;
  max = max && other.max ? std::max(max, other.max) : std::nullopt;
}

}  // namespace lowtide
