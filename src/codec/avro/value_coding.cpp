#include <algorithm>
#include <utility>

#include "codec/avro/value.h"

namespace lowtide {
namespace {

AvroValue Decode(const AvroType& declared, AvroDecoder& decoder, SkippedFields skipped, int depth);

AvroValue DecodeRecord(const AvroType& type, bool in_union, AvroDecoder& decoder,
                       SkippedFields skipped, int depth) {
  AvroValue::Entries fields;
  fields.reserve(type.fields.size());
  for (const AvroField& field : type.fields) {
    if (std::ranges::contains(skipped, field.name)) {
      decoder.Skip(*field.type);
    } else {
      fields.emplace_back(field.name, Decode(*field.type, decoder, skipped, depth + 1));
    }
  }
  return AvroValue::Record(std::move(fields), in_union ? type.name : std::string());
}

AvroValue DecodeCollection(const AvroType& type, AvroDecoder& decoder, SkippedFields skipped,
                           int depth) {
  const bool is_map = type.kind == AvroKind::kMap;
  AvroValue value = is_map ? AvroValue::Map() : AvroValue::Array();
  while (int64_t count = decoder.BlockCount()) {
    for (; count > 0 && decoder.ok(); --count) {
      if (is_map) {
        std::string key(decoder.Bytes());
        value.Add(std::move(key), Decode(*type.items, decoder, skipped, depth + 1));
      } else {
        value.Append(Decode(*type.items, decoder, skipped, depth + 1));
      }
    }
  }
  return value;
}

AvroValue Decode(const AvroType& declared, AvroDecoder& decoder, SkippedFields skipped, int depth) {
  if (depth > kMaxAvroDepth) decoder.Reject("values are nested too deeply");
  if (!decoder.ok()) return {};
  const AvroType& type = decoder.Branch(declared);
  switch (type.kind) {
    case AvroKind::kBoolean:
      return decoder.Boolean();
    case AvroKind::kInt:
    case AvroKind::kLong:
      return decoder.Long();
    case AvroKind::kFloat:
      return static_cast<double>(decoder.Float());
    case AvroKind::kDouble:
      return decoder.Double();
    case AvroKind::kBytes:
    case AvroKind::kString:
      return decoder.Bytes();
    case AvroKind::kFixed:
      return decoder.Fixed(type.size);
    case AvroKind::kEnum:
      return type.symbols[decoder.Index(type.symbols.size())];
    case AvroKind::kRecord:
      return DecodeRecord(type, &type != &declared, decoder, skipped, depth);
    case AvroKind::kArray:
    case AvroKind::kMap:
      return DecodeCollection(type, decoder, skipped, depth);
    case AvroKind::kNull:
    case AvroKind::kUnion:
      break;
  }
  return {};
}

bool Fits(const AvroType& type, const AvroValue& value) {
  switch (type.kind) {
    case AvroKind::kNull:
      return value.IsNull();
    case AvroKind::kBoolean:
      return value.IsBool();
    case AvroKind::kInt:
      return value.IsLong() && std::in_range<int32_t>(value.AsLong());
    case AvroKind::kLong:
      return value.IsLong();
    case AvroKind::kFloat:
    case AvroKind::kDouble:
      return value.IsDouble() || value.IsLong();
    case AvroKind::kBytes:
    case AvroKind::kString:
      return value.IsString();
    case AvroKind::kFixed:
      return value.IsString() && std::cmp_equal(value.AsString().size(), type.size);
    case AvroKind::kEnum:
      return value.IsString() && std::ranges::contains(type.symbols, value.AsString());
    case AvroKind::kArray:
      return value.IsArray();
    case AvroKind::kMap:
    case AvroKind::kRecord:
      return value.IsMapOrRecord();
    case AvroKind::kUnion:
      break;
  }
  return false;
}

Result<size_t> ChooseBranch(const AvroType& type, const AvroValue& value) {
  const std::string& name = value.type_name();
  for (size_t i = 0; i < type.branches.size(); ++i) {
    const AvroType& branch = *type.branches[i];
    if (Fits(branch, value) && (name.empty() || name == branch.name)) return i;
  }
  return Fail(ErrorKind::kInvalid, "the value fits no branch of its Avro union");
}

Result<> Encode(const AvroType& type, const AvroValue& value, AvroEncoder& encoder, int depth);

Result<AvroValue> DefaultOf(const AvroField& field) {
  if (!field.default_json || *field.default_json == "null") return AvroValue();
  return AvroValue::FromJson(LT_TRY(ParseSortedJson(*field.default_json)));
}

Result<> EncodeRecord(const AvroType& type, const AvroValue& value, AvroEncoder& encoder,
                      int depth) {
  const AvroValue::Entries& given = value.entries();
  size_t next = 0;  // Fields mostly come in the schema's order.
  for (const AvroField& field : type.fields) {
    size_t at = next;
    if (at >= given.size() || given[at].first != field.name) {
      for (at = 0; at < given.size() && given[at].first != field.name;) ++at;
    }
    if (at < given.size()) {
      LT_TRY(At(field.name, Encode(*field.type, given[at].second, encoder, depth + 1)));
      next = at + 1;
    } else {
      const AvroValue fallback = LT_TRY(DefaultOf(field));
      LT_TRY(At(field.name, Encode(*field.type, fallback, encoder, depth + 1)));
    }
  }
  return {};
}

Result<> EncodeCollection(const AvroType& type, const AvroValue& value, AvroEncoder& encoder,
                          int depth) {
  const auto count = static_cast<int64_t>(value.items().size() + value.entries().size());
  if (count > 0) encoder.Long(count);
  for (const AvroValue& item : value.items()) LT_TRY(Encode(*type.items, item, encoder, depth + 1));
  for (const auto& [key, item] : value.entries()) {
    encoder.Bytes(key);
    LT_TRY(At(key, Encode(*type.items, item, encoder, depth + 1)));
  }
  encoder.Long(0);
  return {};
}

Result<> Encode(const AvroType& type, const AvroValue& value, AvroEncoder& encoder, int depth) {
  if (depth > kMaxAvroDepth) return Fail(ErrorKind::kInvalid, "values are nested too deeply");
  if (const std::string* bytes = value.encoded()) {
    encoder.Fixed(*bytes);
    return {};
  }
  if (type.kind != AvroKind::kUnion && !Fits(type, value)) {
    return Fail(ErrorKind::kInvalid, "the value is no Avro {}", Name(type.kind));
  }
  switch (type.kind) {
    case AvroKind::kNull:
      break;
    case AvroKind::kBoolean:
      encoder.Boolean(value.AsBool());
      break;
    case AvroKind::kInt:
    case AvroKind::kLong:
      encoder.Long(value.AsLong());
      break;
    case AvroKind::kFloat:
      encoder.Float(static_cast<float>(value.AsDouble()));
      break;
    case AvroKind::kDouble:
      encoder.Double(value.AsDouble());
      break;
    case AvroKind::kBytes:
    case AvroKind::kString:
      encoder.Bytes(value.AsString());
      break;
    case AvroKind::kFixed:
      encoder.Fixed(value.AsString());
      break;
    case AvroKind::kEnum:
      encoder.Long(std::ranges::find(type.symbols, value.AsString()) - type.symbols.begin());
      break;
    case AvroKind::kRecord:
      return EncodeRecord(type, value, encoder, depth);
    case AvroKind::kArray:
    case AvroKind::kMap:
      return EncodeCollection(type, value, encoder, depth);
    case AvroKind::kUnion: {
      const size_t index = LT_TRY(ChooseBranch(type, value));
      encoder.Long(static_cast<int64_t>(index));
      return Encode(*type.branches[index], value, encoder, depth);
    }
  }
  return {};
}

}  // namespace

AvroValue DecodeAvro(const AvroType& type, AvroDecoder& decoder, SkippedFields skipped) {
  return Decode(type, decoder, skipped, 0);
}

Result<AvroValue> DecodeAvro(const AvroType& type, std::string_view bytes) {
  AvroDecoder decoder(bytes);
  AvroValue value = DecodeAvro(type, decoder);
  LT_TRY(decoder.Check());
  return value;
}

Result<> EncodeAvro(const AvroType& type, const AvroValue& value, AvroEncoder& encoder) {
  return Encode(type, value, encoder, 0);
}

Result<std::string> EncodeAvro(const AvroType& type, const AvroValue& value) {
  std::string bytes;
  AvroEncoder encoder(bytes);
  LT_TRY(EncodeAvro(type, value, encoder));
  return bytes;
}

}  // namespace lowtide
