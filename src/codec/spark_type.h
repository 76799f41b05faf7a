#pragma once

#include <string>

#include <arrow/type_fwd.h>

namespace lowtide {

/// The type as Spark SQL names it, for messages: "bigint", "decimal(10,2)", "array<string>". One
/// that Spark lacks keeps Arrow's name.
std::string SparkTypeName(const arrow::DataType& type);

}  // namespace lowtide
