#include "catalog/table_input.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include "base/text.h"

namespace lowtide {
namespace {

Json ToJson(const GlueColumn& column) {
  return {{"Name", Lower(column.name)}, {"Type", column.type}};
}

Json PartitionKeys(const GlueTable& table) {
  Json keys = Json::array();
  for (const GlueColumn& column : table.partition_columns) keys.push_back(ToJson(column));
  return keys;
}

std::vector<std::string> Names(const Json& columns) {
  std::vector<std::string> names;
  for (const Json& column : columns) names.push_back(Lower(column.value("Name", "")));
  return names;
}

// Hive wants a partition column named once only.
Json DataColumns(const GlueTable& table) {
  const std::vector<std::string> partitioned = Names(PartitionKeys(table));
  Json columns = Json::array();
  for (const GlueColumn& column : table.columns) {
    if (!std::ranges::contains(partitioned, Lower(column.name))) columns.push_back(ToJson(column));
  }
  return columns;
}

std::string ComparableType(const Json& column) {
  std::string type = Lower(column.value("Type", ""));
  std::erase_if(type, [](char letter) { return letter == ' ' || letter == '`'; });
  return type;
}

// The wanted columns, each with the comment and parameters that it has now.
Json MergeColumns(const Json& existing, const Json& wanted) {
  std::map<std::string, Json> by_name;
  for (const Json& column : existing) by_name[Lower(column.value("Name", ""))] = column;
  Json merged = Json::array();
  for (const Json& column : wanted) {
    Json& kept = by_name.try_emplace(column["Name"], column).first->second;
    if (ComparableType(kept) != ComparableType(column)) kept["Type"] = column["Type"];
    merged.push_back(kept);
  }
  return merged;
}

}  // namespace

Json NewTableInput(const GlueTable& table) {
  const Json serde = {
      {"SerializationLibrary", "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
      {"Parameters",
       {{"path", table.location},
        {"hoodie.query.as.ro.table", "false"},
        {"serialization.format", "1"}}}};
  const Json descriptor = {
      {"Columns", DataColumns(table)},
      {"Location", table.location},
      {"InputFormat", table.merge_on_read
                          ? "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"
                          : "org.apache.hudi.hadoop.HoodieParquetInputFormat"},
      {"OutputFormat", "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat"},
      {"SerdeInfo", serde}};
  return {{"Name", table.name.table},
          {"TableType", "EXTERNAL_TABLE"},
          {"Parameters", {{"EXTERNAL", "TRUE"}, {"spark.sql.sources.provider", "hudi"}}},
          {"PartitionKeys", PartitionKeys(table)},
          {"StorageDescriptor", descriptor}};
}

Result<Json> ChangedTableInput(const Json& existing, const GlueTable& table) {
  const std::vector<std::string> keys = Names(existing.value("PartitionKeys", Json::array()));
  if (const std::vector<std::string> wanted = Names(PartitionKeys(table)); keys != wanted) {
    return Fail(ErrorKind::kRefused,
                "it is partitioned by ({}) and the Hudi table by ({}); name another Glue table",
                fmt::join(keys, ", "), fmt::join(wanted, ", "));
  }
  const Json before = existing.value("/StorageDescriptor/Columns"_json_pointer, Json::array());
  const Json after = MergeColumns(before, DataColumns(table));
  if (after == before) return Json();

  // A Table has fields that a TableInput must not.
  Json input = Json::object();
  for (const char* field : {"Name", "Description", "Owner", "Retention", "TableType", "Parameters",
                            "PartitionKeys", "StorageDescriptor"}) {
    if (existing.contains(field)) input[field] = existing[field];
  }
  input["StorageDescriptor"]["Columns"] = after;
  // Spark would go on reading its own copy of the old schema. Without one it asks Hudi.
  Json parameters = Json::object();
  for (const Json old = input.value("Parameters", Json::object()); const auto& item : old.items()) {
    if (!item.key().starts_with("spark.sql.sources.schema")) parameters[item.key()] = item.value();
  }
  input["Parameters"] = parameters;
  return input;
}

}  // namespace lowtide
