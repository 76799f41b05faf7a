#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "codec/avro/binary.h"
#include "codec/avro/schema.h"

namespace lowtide {

/// Any Avro value, apart from its schema. A union is its branch's value; bytes, fixed values and
/// enum symbols are strings.
///
/// Reading never fails: an absent field is null, and a value of another kind reads as zero or
/// empty. So `plan["earliestInstantToRetain"]["timestamp"].AsString()` is always safe.
class AvroValue {
 public:
  using Items = std::vector<AvroValue>;
  using Entry = std::pair<std::string, AvroValue>;
  using Entries = std::vector<Entry>;

  AvroValue() = default;
  // NOLINTBEGIN(google-explicit-constructor): values are written as literals.
  AvroValue(std::nullptr_t) {}
  template <std::integral T>
  AvroValue(T value) {
    if constexpr (std::same_as<T, bool>) {
      data_ = value;
    } else {
      data_ = static_cast<int64_t>(value);
    }
  }
  AvroValue(double value) : data_(value) {}
  AvroValue(std::string value) : data_(std::move(value)) {}
  AvroValue(std::string_view value) : data_(std::string(value)) {}
  AvroValue(const char* value) : data_(std::string(value)) {}
  AvroValue(Items items) : data_(std::move(items)) {}
  template <typename T>
  AvroValue(const std::vector<T>& items) : data_(Items(items.begin(), items.end())) {}
  template <typename T, typename Less>
  AvroValue(const std::map<std::string, T, Less>& map)
      : AvroValue(Map(Entries(map.begin(), map.end()))) {}
  template <typename T>
  AvroValue(const std::optional<T>& value) : AvroValue(value ? AvroValue(*value) : AvroValue()) {}
  // NOLINTEND(google-explicit-constructor)

  static AvroValue Array(Items items = {}) { return items; }
  static AvroValue Map(Entries entries = {});
  /// `type_name` is needed only to choose among the records of a union, as "LongWrapper".
  static AvroValue Record(Entries fields = {}, std::string type_name = {});
  /// Objects become maps, which encode as records too.
  static AvroValue FromJson(const SortedJson& json);
  /// What EncodeAvro gave for the type in whose place this stands. It is written as it is and
  /// cannot be read, but is far smaller than the value.
  static AvroValue Encoded(std::string bytes);

  bool IsNull() const { return std::holds_alternative<std::monostate>(data_); }
  bool IsBool() const { return std::holds_alternative<bool>(data_); }
  bool IsLong() const { return std::holds_alternative<int64_t>(data_); }
  bool IsDouble() const { return std::holds_alternative<double>(data_); }
  bool IsString() const { return std::holds_alternative<std::string>(data_); }
  bool IsArray() const { return std::holds_alternative<Items>(data_); }
  bool IsMapOrRecord() const { return std::holds_alternative<Fields>(data_); }

  bool AsBool() const;
  int64_t AsLong() const;
  /// Also reads an integer.
  double AsDouble() const;
  const std::string& AsString() const;
  /// The items of an array of strings.
  std::vector<std::string> AsStrings() const;
  const Items& items() const;
  /// The fields of a record or the entries of a map, in stored order.
  const Entries& entries() const;
  /// The name, without namespace, of a record that was a branch of a union.
  const std::string& type_name() const;
  /// Null unless it was made by Encoded.
  const std::string* encoded() const;
  /// A field or map entry, by linear search: walk entries() of a large map.
  const AvroValue& operator[](std::string_view name) const;

  /// Appends to an array. A value of another kind first becomes an empty one.
  void Append(AvroValue item);
  /// Appends a field or entry, whose name must be new. Otherwise as Append.
  void Add(std::string name, AvroValue value);
  /// Replaces or appends a field or entry, by linear search.
  void Set(std::string_view name, AvroValue value);

  SortedJson ToJson() const;
  bool operator==(const AvroValue&) const;

 private:
  struct Fields {
    std::string type_name;
    Entries entries;
    bool operator==(const Fields&) const;
  };
  struct Bytes {
    std::string bytes;
    bool operator==(const Bytes&) const = default;
  };
  Entries& MutableEntries();

  std::variant<std::monostate, bool, int64_t, double, std::string, Items, Fields, Bytes> data_;
};

/// The names of fields, of a record at any depth, that are passed over and read as null.
using SkippedFields = std::span<const std::string_view>;

/// Reads one value. A fault is left in the decoder.
AvroValue DecodeAvro(const AvroType& type, AvroDecoder& decoder, SkippedFields skipped = {});
/// Reads one value from the start of `bytes`. Fails with kCorrupt.
Result<AvroValue> DecodeAvro(const AvroType& type, std::string_view bytes);

/// A union takes the first branch that fits the value. A field that the value lacks takes its
/// default, or else null. A field that `type` lacks is left out, so one value serves the schemas of
/// several releases. A value that does not fit is kInvalid, with the path to it.
Result<> EncodeAvro(const AvroType& type, const AvroValue& value, AvroEncoder& encoder);
Result<std::string> EncodeAvro(const AvroType& type, const AvroValue& value);

}  // namespace lowtide
