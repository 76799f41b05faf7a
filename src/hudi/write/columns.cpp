#include "hudi/write/columns.h"

#include <algorithm>

#include <arrow/api.h>

#include "base/json.h"
#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/read/schema.h"
#include "hudi/write/input/formats.h"

namespace lowtide {
namespace {

using arrow::Type;

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool IsNameCharacter(char c) { return !IsAscii(c) || c == '_' || std::isalnum(c) != 0; }

const TypePtr& ItemType(const arrow::DataType& type) {
  if (type.id() != Type::MAP) return type.field(0)->type();
  return type.field(0)->type()->field(1)->type();
}

/// A list or map like `type`, of `item`.
TypePtr WithItemType(const arrow::DataType& type, const TypePtr& item) {
  if (type.id() != Type::MAP) return arrow::list(type.field(0)->WithType(item));
  return arrow::map(arrow::utf8(),
                    static_cast<const arrow::MapType&>(type).item_field()->WithType(item));
}

Result<TypePtr> Storable(const TypePtr& type, int depth);

Result<TypePtr> StorableStruct(const arrow::DataType& type, int depth) {
  if (type.num_fields() == 0)
    return Fail(ErrorKind::kInvalid, "Parquet cannot store a struct without fields");
  arrow::FieldVector fields;
  for (const auto& field : type.fields()) {
    fields.push_back(
        arrow::field(field->name(), LT_TRY(At(field->name(), Storable(field->type(), depth + 1)))));
  }
  return arrow::struct_(fields);
}

Result<TypePtr> Storable(const TypePtr& type, int depth) {
  if (depth > kMaxNesting) return Fail(ErrorKind::kInvalid, "it nests over {} deep", kMaxNesting);
  const Type::type id = type->id();
  if (id == Type::NA || id == Type::BOOL || id == Type::DOUBLE) return type;
  if (arrow::is_integer(id))
    return id == Type::INT32 || type->bit_width() < 32 ? arrow::int32() : arrow::int64();
  if (arrow::is_floating(id)) return arrow::float32();
  if (arrow::is_string(id) || id == Type::STRING_VIEW) return arrow::utf8();
  if (arrow::is_base_binary_like(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY) {
    return arrow::binary();
  }
  if (arrow::is_date(id)) return arrow::date32();
  if (id == Type::TIMESTAMP) return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
    if (decimal.precision() <= 38 && decimal.scale() >= 0 &&
        decimal.scale() <= decimal.precision()) {
      return arrow::decimal128(decimal.precision(), decimal.scale());
    }
  }
  if (id == Type::DICTIONARY)
    return Storable(static_cast<const arrow::DictionaryType&>(*type).value_type(), depth + 1);
  if (id == Type::EXTENSION)
    return Storable(static_cast<const arrow::ExtensionType&>(*type).storage_type(), depth + 1);
  if (id == Type::STRUCT) return StorableStruct(*type, depth);
  if (id == Type::MAP) {
    if (arrow::is_string(static_cast<const arrow::MapType&>(*type).key_type()->id())) {
      return arrow::map(arrow::utf8(), LT_TRY(Storable(ItemType(*type), depth + 1)));
    }
  } else if (arrow::is_list(id)) {
    return arrow::list(LT_TRY(Storable(ItemType(*type), depth + 1)));
  }
  return Fail(ErrorKind::kInvalid, "Hudi has no type for {}", SparkTypeName(*type));
}

Result<TypePtr> WidenStruct(const arrow::StructType& stored, const arrow::StructType& incoming) {
  arrow::FieldVector fields;
  for (const auto& field : stored.fields()) {
    const auto match = incoming.GetFieldByName(field->name());
    if (!match) return Fail(ErrorKind::kInvalid, "it lacks the field '{}'", field->name());
    fields.push_back(
        field->WithType(LT_TRY(At(field->name(), Widen(field->type(), match->type())))));
  }
  for (const auto& field : incoming.fields()) {
    if (!stored.GetFieldByName(field->name())) fields.push_back(field);
  }
  return arrow::struct_(fields);
}

/// Writes the Avro types of new and changed columns.
Result<Json> AvroTypeJson(const Json& before, const AvroType* parsed, const arrow::Field& field,
                          const std::string& space);

/// `before` and `parsed` are the same record, or both null.
Result<Json> AvroFields(const Json& before, const AvroType* parsed,
                        const arrow::FieldVector& fields, const std::string& space) {
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; parsed != nullptr && i < parsed->fields.size(); ++i)
    positions[parsed->fields[i].name] = i;
  Json list = Json::array();
  for (const auto& field : fields) {
    const std::string& name = field->name();
    if (const auto old = positions.find(name); old != positions.end()) {
      Json entry = before["fields"][old->second];
      entry["type"] = LT_TRY(
          At(name, AvroTypeJson(entry["type"], parsed->fields[old->second].type, *field, space)));
      list.push_back(std::move(entry));
      continue;
    }
    if (name.empty() || name != AvroName(name) || !std::ranges::all_of(name, IsAscii)) {
      return Fail(ErrorKind::kInvalid,
                  "Hudi cannot name a column '{}': use ASCII letters, digits and _", name);
    }
    Json type = LT_TRY(AvroTypeJson({}, nullptr, *field, space));
    list.push_back({{"name", name}, {"type", std::move(type)}, {"default", nullptr}});
  }
  return list;
}

Json FlatAvroType(const arrow::DataType& type, const std::string& space) {
  switch (type.id()) {
    case Type::BOOL:
      return "boolean";
    case Type::INT32:
      return "int";
    case Type::INT64:
      return "long";
    case Type::FLOAT:
      return "float";
    case Type::DOUBLE:
      return "double";
    case Type::BINARY:
      return "bytes";
    case Type::DATE32:
      return {{"type", "int"}, {"logicalType", "date"}};
    case Type::TIMESTAMP:
      return {{"type", "long"}, {"logicalType", "timestamp-micros"}};
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return {{"type", "fixed"},
              {"name", "fixed"},
              {"namespace", space},
              {"size", arrow::DecimalType::DecimalSize(decimal.precision())},
              {"logicalType", "decimal"},
              {"precision", decimal.precision()},
              {"scale", decimal.scale()}};
    }
    default:
      return "string";
  }
}

/// The type that is not null. `before` is null if it is new.
Result<Json> AvroValueJson(Json before, const AvroType* parsed, const arrow::Field& field,
                           const std::string& space) {
  const arrow::DataType& type = *field.type();
  const std::string inner = fmt::format("{}.{}", space, field.name());
  if (!arrow::is_nested(type.id())) return FlatAvroType(type, inner);
  if (before.is_string()) {
    return Fail(ErrorKind::kInvalid,
                "its type {} is shared with another column, so it cannot change", before.dump());
  }
  if (type.id() == Type::STRUCT) {
    Json fields = LT_TRY(AvroFields(before, parsed, type.fields(), inner));
    if (parsed == nullptr)
      before = {{"type", "record"}, {"name", field.name()}, {"namespace", space}};
    before["fields"] = std::move(fields);
    return before;
  }
  const bool is_map = type.id() == Type::MAP;
  const char* key = is_map ? "values" : "items";
  before["type"] = is_map ? "map" : "array";
  before[key] = LT_TRY(AvroTypeJson(before[key], parsed != nullptr ? parsed->items : nullptr,
                                    *field.WithType(ItemType(type)), space));
  return before;
}

Result<Json> AvroTypeJson(const Json& before, const AvroType* parsed, const arrow::Field& field,
                          const std::string& space) {
  if (parsed == nullptr) {
    Json value = LT_TRY(AvroValueJson({}, nullptr, field, space));
    return Json::array({"null", std::move(value)});
  }
  if (LT_TRY(ArrowTypeOf(*parsed))->Equals(field.type())) return before;
  if (!before.is_array()) return AvroValueJson(before, parsed, field, space);
  Json branches = before;
  for (Json& branch : branches) {
    if (branch != "null")
      branch = LT_TRY(AvroValueJson(branch, &parsed->WithoutNull(), field, space));
  }
  return branches;
}

}  // namespace

std::string AvroName(std::string_view name) {
  std::string made;
  bool gap = false;
  for (const char c : name) {
    if (IsNameCharacter(c)) {
      if (made.empty() ? c >= '0' && c <= '9' : gap) made += '_';
      made += c;
    }
    gap = !IsNameCharacter(c);
  }
  return made;
}

ColumnMatcher::ColumnMatcher(const std::vector<std::string>& names) {
  for (int i = 0; i < std::ssize(names); ++i) {
    exact_.emplace(names[i], i);
    loose_.emplace(Lower(AvroName(names[i])), i);
  }
}

std::optional<int> ColumnMatcher::Find(std::string_view name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = loose_.find(Lower(AvroName(name)));
  return found == loose_.end() ? std::nullopt : std::optional(found->second);
}

Result<TypePtr> StorableType(const TypePtr& type) { return Storable(type, 0); }

Result<TypePtr> Widen(const TypePtr& stored, const TypePtr& incoming) {
  const Type::type from = stored->id();
  const Type::type to = incoming->id();
  if (from == Type::NA || (from == Type::INT32 && to == Type::INT64)) return incoming;
  // Hudi would widen an integer to a float, which changes stored values above 2^24.
  if (arrow::is_numeric(from) && arrow::is_floating(to) && from != to) return arrow::float64();
  if (from != to || !arrow::is_nested(from)) return stored;
  if (from == Type::STRUCT) {
    return WidenStruct(static_cast<const arrow::StructType&>(*stored),
                       static_cast<const arrow::StructType&>(*incoming));
  }
  return WithItemType(*stored, LT_TRY(Widen(ItemType(*stored), ItemType(*incoming))));
}

TypePtr CommonType(const TypePtr& left, const TypePtr& right) {
  if (left->id() == Type::NA) return right;
  if (right->id() == Type::NA || left->Equals(right)) return left;
  const auto both = [&](const auto& is) { return is(left->id()) && is(right->id()); };
  if (both([](Type::type id) { return id == Type::STRUCT; })) {
    arrow::FieldVector fields = left->fields();
    for (const auto& field : right->fields()) {
      const int i = static_cast<const arrow::StructType&>(*left).GetFieldIndex(field->name());
      if (i < 0) {
        fields.push_back(field);
      } else {
        fields[i] = fields[i]->WithType(CommonType(fields[i]->type(), field->type()));
      }
    }
    return arrow::struct_(fields);
  }
  if (arrow::is_nested(left->id()) || arrow::is_nested(right->id())) {
    if (left->id() != right->id()) return left;
    return WithItemType(*left, CommonType(ItemType(*left), ItemType(*right)));
  }
  if (both([](Type::type id) { return arrow::is_integer(id); })) return arrow::int64();
  if (both([](Type::type id) { return arrow::is_numeric(id); })) return arrow::float64();
  if (both([](Type::type id) { return arrow::is_numeric(id) || arrow::is_decimal(id); })) {
    const auto scale = [](const arrow::DataType& type) {
      return arrow::is_decimal(type.id()) ? static_cast<const arrow::DecimalType&>(type).scale()
                                          : 0;
    };
    return arrow::decimal128(38, std::max(scale(*left), scale(*right)));
  }
  if (both([](Type::type id) { return id == Type::DATE32 || id == Type::TIMESTAMP; }))
    return left->id() == Type::TIMESTAMP ? left : right;
  return arrow::utf8();
}

TypePtr WithoutNullType(const TypePtr& type) {
  if (type->id() == Type::NA) return arrow::utf8();
  if (!arrow::is_nested(type->id())) return type;
  if (type->id() != Type::STRUCT) return WithItemType(*type, WithoutNullType(ItemType(*type)));
  arrow::FieldVector fields;
  for (const auto& field : type->fields())
    fields.push_back(field->WithType(WithoutNullType(field->type())));
  return arrow::struct_(fields);
}

Result<AvroSchema> EvolveAvroSchema(const AvroSchema& before, const arrow::Schema& columns,
                                    std::string_view table_name) {
  const bool is_new = before.root().kind != AvroKind::kRecord;
  const std::string name = AvroName(table_name);
  Json record = {{"type", "record"}, {"name", name + "_record"}, {"namespace", "hoodie." + name}};
  if (!is_new) record = LT_TRY(ParseJson(before.json(), ErrorKind::kCorrupt));
  const std::string space =
      is_new ? fmt::format("hoodie.{0}.{0}_record", name) : before.root().full_name;
  record["fields"] =
      LT_TRY(AvroFields(record, is_new ? nullptr : &before.root(), columns.fields(), space));
  return AvroSchema::Parse(DumpJson(record));
}

}  // namespace lowtide
