#include "hudi/write/input/json_values.h"

#include <arrow/api.h>
#include <simdjson.h>

#include "base/text.h"
#include "codec/arrow_result.h"
#include "codec/spark_type.h"
#include "hudi/write/columns.h"
#include "hudi/write/input/formats.h"
#include "hudi/write/input/spellings.h"
#include "hudi/write/input/text_values.h"

namespace lowtide {
namespace {

namespace json = simdjson::ondemand;
using ShapeKind = JsonShape::Kind;

/// Python writes NaN and Infinity without quotes, so any bare word is taken for a number here and
/// judged by its digits.
json::json_type TypeOf(json::value& value) {
  const std::string_view token = value.raw_json_token();
  if (token.starts_with('N') || token.starts_with('I')) return json::json_type::number;
  return value.type();
}

std::string_view ScalarText(json::value& value) {
  if (TypeOf(value) == json::json_type::string) return value.get_string();
  return Trim(value.raw_json_token());
}

Result<> AppendJsonValue(json::value value, arrow::ArrayBuilder& builder);

Result<> AppendStruct(json::object object, arrow::StructBuilder& builder) {
  const auto type = std::static_pointer_cast<arrow::StructType>(builder.type());
  LT_TRY(FromArrow(builder.Append()));
  for (auto member : object) {
    const std::string name{member.unescaped_key().value()};
    const int index = type->GetFieldIndex(name);
    if (index < 0 || builder.child(index)->length() == builder.length()) {
      return Fail(ErrorKind::kInvalid, "the field '{}' is {}", name,
                  index < 0 ? "unknown" : "repeated");
    }
    LT_TRY(At(name, AppendJsonValue(member.value(), *builder.child(index))));
  }
  for (int i = 0; i < builder.num_children(); ++i) {
    if (builder.child(i)->length() < builder.length())
      LT_TRY(FromArrow(builder.child(i)->AppendNull()));
  }
  return {};
}

Result<> AppendMap(json::object object, arrow::MapBuilder& builder) {
  LT_TRY(FromArrow(builder.Append()));
  for (auto member : object) {
    LT_TRY(AppendText(member.unescaped_key(), *builder.key_builder()));
    LT_TRY(AppendJsonValue(member.value(), *builder.item_builder()));
  }
  return {};
}

Result<> AppendList(json::array array, arrow::ListBuilder& builder) {
  LT_TRY(FromArrow(builder.Append()));
  for (json::value element : array) LT_TRY(AppendJsonValue(element, *builder.value_builder()));
  return {};
}

Result<> AppendJsonValue(json::value value, arrow::ArrayBuilder& builder) {
  const json::json_type found = TypeOf(value);
  if (found == json::json_type::null && value.is_null()) return FromArrow(builder.AppendNull());
  const arrow::Type::type wanted = builder.type()->id();
  if (found == json::json_type::object && wanted == arrow::Type::STRUCT) {
    return AppendStruct(value, static_cast<arrow::StructBuilder&>(builder));
  }
  if (found == json::json_type::object && wanted == arrow::Type::MAP) {
    return AppendMap(value, static_cast<arrow::MapBuilder&>(builder));
  }
  if (found == json::json_type::array && wanted == arrow::Type::LIST) {
    return AppendList(value, static_cast<arrow::ListBuilder&>(builder));
  }
  const bool scalar = found == json::json_type::string || found == json::json_type::number ||
                      found == json::json_type::boolean;
  if (scalar && !arrow::is_nested(wanted)) return AppendText(ScalarText(value), builder);
  return Fail(ErrorKind::kInvalid, "{} is not a value of type {}",
              QuoteValue(Trim(value.raw_json())), SparkTypeName(*builder.type()));
}

ShapeKind KindOf(json::value& value) {
  switch (TypeOf(value)) {
    case json::json_type::object:
      return ShapeKind::kObject;
    case json::json_type::array:
      return ShapeKind::kList;
    case json::json_type::boolean:
      return ShapeKind::kBoolean;
    case json::json_type::number:
      return ShapeKind::kNumber;
    case json::json_type::null:
      return ShapeKind::kNull;
    default:
      return ShapeKind::kText;
  }
}

std::string_view PluralName(ShapeKind kind) {
  switch (kind) {
    case ShapeKind::kBoolean:
      return "booleans";
    case ShapeKind::kNumber:
      return "numbers";
    case ShapeKind::kText:
      return "strings";
    case ShapeKind::kList:
      return "arrays";
    case ShapeKind::kObject:
      return "objects";
    case ShapeKind::kNull:
    case ShapeKind::kSettled:
      break;
  }
  return "of any type";
}

Result<> Infer(json::value value, JsonShape& shape, RowPlace place, int depth) {
  if (depth > kMaxNesting) return Fail(ErrorKind::kInvalid, "it nests over {} deep", kMaxNesting);
  const ShapeKind kind = KindOf(value);
  if (shape.kind == ShapeKind::kSettled && CanWiden(*shape.settled) &&
      (kind == ShapeKind::kNumber || kind == ShapeKind::kText)) {
    shape.settled = TypeToHold(shape.settled, ScalarText(value), kind == ShapeKind::kNumber);
  }
  if (kind == ShapeKind::kNull || shape.kind == ShapeKind::kSettled) return {};
  if (shape.kind != ShapeKind::kNull && shape.kind != kind) {
    return Fail(ErrorKind::kInvalid, "{} does not match the column's other values, which are {}",
                QuoteValue(Trim(value.raw_json())), PluralName(shape.kind));
  }
  shape.kind = kind;
  if (kind == ShapeKind::kNumber || kind == ShapeKind::kText) {
    const std::string_view text = ScalarText(value);
    if (kind == ShapeKind::kNumber && !ParseExactly<double>(text)) {
      return Fail(ErrorKind::kInvalid, "{} is not a number that can be stored", QuoteValue(text));
    }
    shape.guess.Add(text, place);
  }
  if (kind == ShapeKind::kList) {
    shape.children.resize(1);
    for (json::value element : value.get_array())
      LT_TRY(Infer(element, shape.children[0], place, depth + 1));
  } else if (kind == ShapeKind::kObject) {
    for (auto member : value.get_object()) {
      JsonShape& field = shape.Field(member.unescaped_key());
      if (shape.names.size() > kMaxColumns) {
        return Fail(ErrorKind::kInvalid, "it has more than {} fields", kMaxColumns);
      }
      LT_TRY(Infer(member.value(), field, place, depth + 1));
    }
  }
  return {};
}

}  // namespace

JsonShape JsonShape::Of(const std::shared_ptr<arrow::DataType>& type) {
  JsonShape shape{.kind = ShapeKind::kSettled, .settled = type};
  if (type->id() == arrow::Type::LIST) {
    shape.kind = ShapeKind::kList;
    shape.children.push_back(Of(type->field(0)->type()));
  } else if (type->id() == arrow::Type::STRUCT) {
    shape.kind = ShapeKind::kObject;
    for (const auto& field : type->fields()) shape.Field(field->name()) = Of(field->type());
  }
  return shape;
}

JsonShape& JsonShape::Field(std::string_view name) {
  if (const auto found = positions.find(name); found != positions.end())
    return children[found->second];
  positions.emplace(name, children.size());
  names.emplace_back(name);
  return children.emplace_back();
}

Result<TypePtr> JsonShape::Type(const std::string& path, const ColumnHints& hints) const {
  const auto among = [&](const std::vector<std::string>& columns, std::string_view name) {
    return ColumnMatcher(columns).Find(name).has_value();
  };
  const std::string_view column = Split(path, '.').front();
  const bool as_text = among(hints.text, path) || among(hints.text, column);
  const bool orders = among(hints.ordering, path);
  switch (kind) {
    case ShapeKind::kNull:
      return as_text ? arrow::utf8() : arrow::null();
    case ShapeKind::kBoolean:
      return as_text ? arrow::utf8() : arrow::boolean();
    case ShapeKind::kNumber:
      if (as_text) return arrow::utf8();
      return guess.Type(path, orders);
    case ShapeKind::kText:
      if (as_text || among(hints.key, column) || !(orders || guess.IsTemporal()))
        return arrow::utf8();
      return guess.Type(path, orders);
    case ShapeKind::kList:
      return arrow::list(LT_TRY(children[0].Type(path, hints)));
    case ShapeKind::kSettled:
      return settled;
    case ShapeKind::kObject:
      break;
  }
  arrow::FieldVector fields;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string inner = path.empty() ? names[i] : path + '.' + names[i];
    fields.push_back(arrow::field(names[i], LT_TRY(children[i].Type(inner, hints))));
  }
  return arrow::struct_(fields);
}

struct JsonValues::Parser {
  /// simdjson reports bad syntax by throwing, as `visit` reaches it.
  Result<> Parse(std::string_view text, const std::function<Result<>(json::document&)>& visit) {
    padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    try {
      json::document document = parser.iterate(padded.data(), text.size(), padded.size());
      LT_TRY(visit(document));
      if (document.at_end()) return {};
      return Fail(ErrorKind::kInvalid, "text follows the JSON value: give one object a line");
    } catch (const simdjson::simdjson_error&) {
      return Fail(ErrorKind::kInvalid, "{} is not valid JSON: give one whole object a line",
                  QuoteValue(Trim(text)));
    }
  }

  Result<> ForEachMember(std::string_view row, std::string& name,
                         const std::function<Result<>(json::value)>& visit) {
    name.clear();
    if (!Trim(row).starts_with('{')) {
      return Fail(ErrorKind::kInvalid, "{} is not a JSON object: give one object a line",
                  QuoteValue(Trim(row)));
    }
    return Parse(row, [&](json::document& document) -> Result<> {
      for (auto member : document.get_object()) {
        name = member.unescaped_key().value();
        LT_TRY(visit(member.value()));
        name.clear();
      }
      return {};
    });
  }

  json::parser parser;
  std::string padded;
};

JsonValues::JsonValues() : parser_(std::make_unique<Parser>()) {}
JsonValues::~JsonValues() = default;

Result<> JsonValues::Append(std::string_view text, arrow::ArrayBuilder& builder) {
  return parser_->Parse(
      text, [&](json::document& document) { return AppendJsonValue(document, builder); });
}

Result<> JsonValues::AppendRow(
    std::string_view row,
    const std::function<Result<arrow::ArrayBuilder*>(std::string_view)>& builder_of) {
  return parser_->ForEachMember(row, column_, [&](json::value value) -> Result<> {
    arrow::ArrayBuilder* builder = LT_TRY(builder_of(column_));
    return builder != nullptr ? AppendJsonValue(value, *builder) : Result<>();
  });
}

Result<JsonValues::Members> JsonValues::MembersOf(std::string_view object) {
  Members members;
  LT_TRY(parser_->ForEachMember(object, column_, [&](json::value value) -> Result<> {
    const std::string_view text = Trim(value.raw_json());
    members.emplace_back(column_, object.substr(text.data() - parser_->padded.data(), text.size()));
    return {};
  }));
  return members;
}

Result<> JsonValues::InferRow(std::string_view row, RowPlace place,
                              const std::function<Result<JsonShape*>(std::string_view)>& shape_of) {
  return parser_->ForEachMember(row, column_, [&](json::value value) -> Result<> {
    JsonShape* shape = LT_TRY(shape_of(column_));
    return shape != nullptr ? Infer(value, *shape, place, 1) : Result<>();
  });
}

}  // namespace lowtide
