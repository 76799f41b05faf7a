#include "hudi/table/write/schema_commit.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/json.h"
#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/write/file_schema.h"

namespace lowtide {
namespace {

Result<Json> HistoryTypeName(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return "boolean";
    case arrow::Type::INT32:
      return "int";
    case arrow::Type::INT64:
      return "long";
    case arrow::Type::FLOAT:
      return "float";
    case arrow::Type::DOUBLE:
      return "double";
    case arrow::Type::STRING:
      return "string";
    case arrow::Type::BINARY:
      return "binary";
    case arrow::Type::DATE32:
      return "date";
    case arrow::Type::TIMESTAMP:
      return "timestamp";
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal({}, {})", decimal.precision(), decimal.scale());
    }
    default:
      return Fail(ErrorKind::kUnsupported, "a schema history has no type for {}",
                  SparkTypeName(type));
  }
}

/// Brings a version of the history up to a wider schema. New columns get new numbers.
class VersionWidener {
 public:
  explicit VersionWidener(int64_t last_number) : last_number_(last_number) {}
  int64_t last_number() const { return last_number_; }

  /// `node` describes `before`. Both are null for a new column.
  Result<> Widen(Json& node, const arrow::DataType* before, const arrow::DataType& after) {
    if (before != nullptr && before->Equals(after)) return {};
    if (!arrow::is_nested(after.id())) {
      node = LT_TRY(HistoryTypeName(after));
      return {};
    }
    if (before != nullptr && (before->id() != after.id() || !node.is_object())) before = nullptr;
    if (after.id() == arrow::Type::STRUCT) return WidenRecord(node, before, after);
    const bool is_map = after.id() == arrow::Type::MAP;
    if (before == nullptr && is_map) {
      node = {
          {"type", "map"}, {"key_id", ++last_number_}, {"key", "string"}, {"value_optional", true}};
      node["value_id"] = ++last_number_;
    } else if (before == nullptr) {
      node = {{"type", "array"}, {"element_id", ++last_number_}, {"element_optional", true}};
    }
    const auto item = [&](const arrow::DataType& type) {
      return (is_map ? type.field(0)->type()->field(1) : type.field(0))->type().get();
    };
    return Widen(node[is_map ? "value" : "element"], before != nullptr ? item(*before) : nullptr,
                 *item(after));
  }

 private:
  Result<> WidenRecord(Json& node, const arrow::DataType* before, const arrow::DataType& after) {
    if (before == nullptr) node = {{"type", "record"}, {"fields", Json::array()}};
    Json& fields = node["fields"];
    for (const auto& field : after.fields()) {
      const auto found = std::find_if(fields.begin(), fields.end(), [&](const Json& entry) {
        return entry["name"] == field->name();
      });
      if (found == fields.end()) {
        fields.push_back({{"id", ++last_number_}, {"name", field->name()}, {"optional", true}});
        LT_TRY(Widen(fields.back()["type"], nullptr, *field->type()));
      } else if (const auto old =
                     static_cast<const arrow::StructType*>(before)->GetFieldByName(field->name())) {
        LT_TRY(Widen((*found)["type"], old->type().get(), *field->type()));
      }
    }
    return {};
  }

  int64_t last_number_;
};

/// The version in which `write` stored its files, if that is a new one.
Result<std::optional<Json>> NewVersion(const TableSchema& before, const FinishedWrite& write) {
  const auto stated = write.commit.extra.find("schema");
  const bool may_change_schema =
      write.action == Action::kCommit || write.action == Action::kDeltaCommit;
  if (!may_change_schema || stated == write.commit.extra.end()) return std::nullopt;
  const AvroSchema avro = LT_TRY(AvroSchema::Parse(stated->second));
  const SchemaPtr after = LT_TRY(ArrowSchemaOf(avro.root()));
  const Json latest = LT_TRY(ParseJson(before.history.latest(), ErrorKind::kCorrupt));
  if (!latest.contains("max_column_id") || !latest["max_column_id"].is_number_integer()) {
    return Fail(ErrorKind::kCorrupt, "its {} has no max_column_id", kLatestSchemaKey);
  }
  Json version = latest;
  VersionWidener widener(latest["max_column_id"].get<int64_t>());
  const arrow::StructType old_record(before.arrow->fields());
  LT_TRY(widener.Widen(version, &old_record, arrow::StructType(after->fields())));
  if (version == latest) return std::nullopt;
  version["max_column_id"] = widener.last_number();
  version["version_id"] = ParseInteger(write.time).value_or(0);
  return std::optional<Json>(std::in_place, std::move(version));
}

}  // namespace

Result<> CommitSchemaHistory(Guard& guard, FinishedWrite& write) {
  const Table table = guard.table();
  const TableSchema before = LT_TRY(ReadSchemaForWriting(table, write.time));
  if (before.history.empty()) return {};
  std::string latest = before.history.latest();
  std::string history = before.history.stored();
  if (const std::optional<Json> version = LT_TRY(At(table.uri(), NewVersion(before, write)))) {
    Json all = LT_TRY(ParseJson(history, ErrorKind::kCorrupt));
    all["schemas"].insert(all["schemas"].begin(), *version);
    latest = DumpJson(*version);
    history = DumpJson(all);
  }
  write.commit.extra[kLatestSchemaKey] = std::move(latest);
  if (!before.history.stale_files().empty()) {
    LT_TRY(guard.Delete(DeleteReason::kArchive, before.history.stale_files()));
  }
  return guard.WriteFile(
      fmt::format("{}/{}{}", kSchemaHistoryFolder, write.time, kSchemaHistorySuffix), history);
}

}  // namespace lowtide
