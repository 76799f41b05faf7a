#include "codec/avro/value.h"

#include <algorithm>

namespace lowtide {
namespace {

template <typename T>
const T& OrEmpty(const T* value) {
  static const T kEmpty{};
  return value != nullptr ? *value : kEmpty;
}

}  // namespace

AvroValue AvroValue::Map(Entries entries) { return Record(std::move(entries)); }

AvroValue AvroValue::Record(Entries fields, std::string type_name) {
  AvroValue value;
  value.data_ = Fields{.type_name = std::move(type_name), .entries = std::move(fields)};
  return value;
}

AvroValue AvroValue::FromJson(const SortedJson& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_null()) return {};
  AvroValue value = json.is_array() ? Array() : Map();
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_array()) {
      value.Append(FromJson(*item));
    } else {
      value.Add(item.key(), FromJson(*item));
    }
  }
  return value;
}

AvroValue AvroValue::Encoded(std::string bytes) {
  bytes.shrink_to_fit();
  AvroValue value;
  value.data_ = Bytes{std::move(bytes)};
  return value;
}

const std::string* AvroValue::encoded() const {
  const Bytes* held = std::get_if<Bytes>(&data_);
  return held != nullptr ? &held->bytes : nullptr;
}

bool AvroValue::AsBool() const { return OrEmpty(std::get_if<bool>(&data_)); }

int64_t AvroValue::AsLong() const { return OrEmpty(std::get_if<int64_t>(&data_)); }

double AvroValue::AsDouble() const {
  return IsDouble() ? std::get<double>(data_) : static_cast<double>(AsLong());
}

const std::string& AvroValue::AsString() const { return OrEmpty(std::get_if<std::string>(&data_)); }

std::vector<std::string> AvroValue::AsStrings() const {
  std::vector<std::string> strings;
  strings.reserve(items().size());
  for (const AvroValue& item : items()) strings.push_back(item.AsString());
  return strings;
}

const AvroValue::Items& AvroValue::items() const { return OrEmpty(std::get_if<Items>(&data_)); }

const AvroValue::Entries& AvroValue::entries() const {
  return OrEmpty(std::get_if<Fields>(&data_)).entries;
}

const std::string& AvroValue::type_name() const {
  return OrEmpty(std::get_if<Fields>(&data_)).type_name;
}

const AvroValue& AvroValue::operator[](std::string_view name) const {
  for (const Entry& entry : entries()) {
    if (entry.first == name) return entry.second;
  }
  return OrEmpty<AvroValue>(nullptr);
}

void AvroValue::Append(AvroValue item) {
  if (!IsArray()) data_ = Items();
  std::get<Items>(data_).push_back(std::move(item));
}

AvroValue::Entries& AvroValue::MutableEntries() {
  if (!IsMapOrRecord()) data_ = Fields();
  return std::get<Fields>(data_).entries;
}

void AvroValue::Add(std::string name, AvroValue value) {
  MutableEntries().emplace_back(std::move(name), std::move(value));
}

void AvroValue::Set(std::string_view name, AvroValue value) {
  for (Entry& entry : MutableEntries()) {
    if (entry.first == name) {
      entry.second = std::move(value);
      return;
    }
  }
  Add(std::string(name), std::move(value));
}

SortedJson AvroValue::ToJson() const {
  if (IsNull()) return nullptr;
  if (IsBool()) return AsBool();
  if (IsLong()) return AsLong();
  if (IsDouble()) return AsDouble();
  if (IsString()) return AsString();
  SortedJson json = IsArray() ? SortedJson::array() : SortedJson::object();
  for (const AvroValue& item : items()) json.push_back(item.ToJson());
  for (const auto& [name, value] : entries()) json[name] = value.ToJson();
  return json;
}

bool AvroValue::operator==(const AvroValue& other) const { return data_ == other.data_; }

bool AvroValue::Fields::operator==(const Fields& other) const {
  return type_name == other.type_name && entries == other.entries;
}

}  // namespace lowtide
