#include "codec/spark_type.h"

#include <vector>

#include <arrow/type.h>
#include <fmt/ranges.h>

namespace lowtide {

std::string SparkTypeName(const arrow::DataType& type) {
  using arrow::Type;
  switch (type.id()) {
    case Type::NA:
      return "void";
    case Type::BOOL:
      return "boolean";
    case Type::INT8:
      return "tinyint";
    case Type::INT16:
      return "smallint";
    case Type::INT32:
      return "int";
    case Type::INT64:
      return "bigint";
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return "string";
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return "binary";
    case Type::DATE32:
    case Type::DATE64:
      return "date";
    case Type::TIMESTAMP: {
      // Spark's have microseconds. A message about precision must show another.
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      std::string name = timestamp.timezone().empty() ? "timestamp_ntz" : "timestamp";
      if (timestamp.unit() == arrow::TimeUnit::MICRO) return name;
      return fmt::format("{}({})", name, 3 * static_cast<int>(timestamp.unit()));
    }
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128:
    case Type::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal({},{})", decimal.precision(), decimal.scale());
    }
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST:
      return fmt::format("array<{}>", SparkTypeName(*type.field(0)->type()));
    case Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return fmt::format("map<{},{}>", SparkTypeName(*map.key_type()),
                         SparkTypeName(*map.item_type()));
    }
    case Type::STRUCT: {
      std::vector<std::string> fields;
      fields.reserve(type.fields().size());
      for (const auto& field : type.fields()) {
        fields.push_back(fmt::format("{}:{}", field->name(), SparkTypeName(*field->type())));
      }
      return fmt::format("struct<{}>", fmt::join(fields, ","));
    }
    case Type::DICTIONARY:
      return SparkTypeName(*static_cast<const arrow::DictionaryType&>(type).value_type());
    default:
      return type.ToString();
  }
}

}  // namespace lowtide
