#include "hudi/table/write/avro_encoding.h"

#include <algorithm>

#include <arrow/api.h>

#include "codec/avro/binary.h"
#include "codec/spark_type.h"

namespace lowtide {
namespace {

template <typename Value>
Value RawValue(const arrow::Array& column, int64_t row) {
  return column.data()->GetValues<Value>(1)[row];
}

/// Big-endian two's complement in `size` bytes.
std::string DecimalBytes(const arrow::Array& column, int64_t row, int size) {
  const std::string_view little =
      static_cast<const arrow::FixedSizeBinaryArray&>(column).GetView(row);
  return {little.rend() - size, little.rend()};
}

Result<> Encode(const AvroType& nullable, const arrow::Array& column, int64_t row,
                AvroEncoder& out);

Result<> EncodeItems(const AvroType& type, const arrow::ListArray& list, int64_t row,
                     AvroEncoder& out) {
  if (list.value_length(row) > 0) out.Long(list.value_length(row));
  for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
    if (type.kind == AvroKind::kArray) {
      LT_TRY(Encode(*type.items, *list.values(), i, out));
      continue;
    }
    const auto& map = static_cast<const arrow::MapArray&>(list);
    out.Bytes(static_cast<const arrow::BinaryArray&>(*map.keys()).GetView(i));
    LT_TRY(Encode(*type.items, *map.items(), i, out));
  }
  out.Long(0);
  return {};
}

Result<> EncodeValue(const AvroType& type, const arrow::Array& column, int64_t row,
                     AvroEncoder& out) {
  switch (column.type_id()) {
    case arrow::Type::BOOL:
      out.Boolean(static_cast<const arrow::BooleanArray&>(column).Value(row));
      return {};
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
    case arrow::Type::TIME32:
      out.Long(RawValue<int32_t>(column, row));
      return {};
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
    case arrow::Type::TIME64:
      out.Long(RawValue<int64_t>(column, row));
      return {};
    case arrow::Type::FLOAT:
      out.Float(RawValue<float>(column, row));
      return {};
    case arrow::Type::DOUBLE:
      out.Double(RawValue<double>(column, row));
      return {};
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      const std::string_view bytes = static_cast<const arrow::BinaryArray&>(column).GetView(row);
      type.kind == AvroKind::kFixed ? out.Fixed(bytes) : out.Bytes(bytes);
      return {};
    }
    case arrow::Type::DECIMAL128:
      out.Fixed(DecimalBytes(column, row, type.size));
      return {};
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return EncodeItems(type, static_cast<const arrow::ListArray&>(column), row, out);
    case arrow::Type::STRUCT:
      for (int i = 0; i < column.num_fields(); ++i) {
        LT_TRY(Encode(*type.fields[i].type,
                      *static_cast<const arrow::StructArray&>(column).field(i), row, out));
      }
      return {};
    default:
      return Fail(ErrorKind::kUnsupported, "a log file cannot hold {}",
                  SparkTypeName(*column.type()));
  }
}

Result<> Encode(const AvroType& nullable, const arrow::Array& column, int64_t row,
                AvroEncoder& out) {
  const bool is_null = column.IsNull(row);
  if (is_null && !nullable.Nullable()) return Fail(ErrorKind::kInvalid, "a required value is null");
  if (nullable.kind == AvroKind::kUnion) {
    const auto branch = std::ranges::find(nullable.branches, is_null, [](const AvroType* type) {
      return type->kind == AvroKind::kNull;
    });
    out.Long(branch - nullable.branches.begin());
  }
  return is_null ? Result<>() : EncodeValue(nullable.WithoutNull(), column, row, out);
}

AvroValue Wrapped(AvroValue value, std::string wrapper) {
  return AvroValue::Record({{"value", std::move(value)}}, std::move(wrapper));
}

}  // namespace

Result<std::vector<std::string>> EncodeAvroRows(const AvroType& record,
                                                const arrow::RecordBatch& rows) {
  std::vector<std::string> records(rows.num_rows());
  const arrow::ArrayVector& columns = rows.columns();
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    AvroEncoder out(records[row]);
    for (size_t i = 0; i < columns.size(); ++i) {
      LT_TRY(At(record.fields[i].name, Encode(*record.fields[i].type, *columns[i], row, out)));
    }
  }
  return records;
}

AvroValue WrapOrderingValue(const arrow::Array& column, int64_t row) {
  switch (column.type_id()) {
    case arrow::Type::INT32:
      return Wrapped(RawValue<int32_t>(column, row), "IntWrapper");
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      return Wrapped(RawValue<int64_t>(column, row), "LongWrapper");
    case arrow::Type::FLOAT:
      return Wrapped(RawValue<float>(column, row), "FloatWrapper");
    case arrow::Type::DOUBLE:
      return Wrapped(RawValue<double>(column, row), "DoubleWrapper");
    case arrow::Type::STRING:
      return Wrapped(static_cast<const arrow::StringArray&>(column).GetView(row), "StringWrapper");
    default:
      return {};
  }
}

}  // namespace lowtide
