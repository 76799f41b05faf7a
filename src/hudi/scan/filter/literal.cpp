#include "hudi/scan/filter/literal.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <arrow/type.h>

#include "base/clock.h"
#include "base/text.h"
#include "codec/spark_type.h"

namespace lowtide {
namespace {

using arrow::Type;
using Op = Filter::Op;

constexpr int kMaxDigits = 38;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

/// A literal in the units of an integer: `floor`, or between that and the next.
struct Placed {
  Int128 floor = 0;
  bool exact = true;
};

Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

/// `text` times 10^`scale`. What has too many digits for any column becomes 10^38.
std::optional<Placed> PlaceNumber(std::string_view text, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t exponent = 0;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto stated =
        ParseInteger(text.substr(e + (text.substr(e + 1).starts_with('+') ? 2 : 1)));
    if (!stated) return {};
    exponent = std::clamp<int64_t>(*stated, INT32_MIN, INT32_MAX);
    text = text.substr(0, e);
  }
  std::string digits(text);
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return {};
  const size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return Placed();
  digits.erase(0, zeros);

  const int64_t whole = std::max<int64_t>(0, int64_t(point) - int64_t(zeros) + exponent + scale);
  Placed placed{PowerOfTen(kMaxDigits)};
  if (whole <= kMaxDigits) {
    placed = {0, digits.find_first_not_of('0', whole) == std::string::npos};
    digits.resize(whole, '0');
    for (const char digit : digits) placed.floor = placed.floor * 10 + (digit - '0');
  }
  if (negative) placed.floor = -placed.floor - (placed.exact ? 0 : 1);
  return placed;
}

std::optional<Placed> PlaceTime(std::string text, int64_t unit_nanos) {
  std::string fraction;
  if (const size_t point = text.find('.'); point != std::string::npos && text.contains(':')) {
    const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
    fraction = text.substr(point + 1, end - point - 1);
    text.erase(point, end - point);
  }
  const std::optional<TimePoint> time = ParseTime(text);
  if (!time) return {};
  const Placed part = *PlaceNumber("0." + fraction, 9);
  const Int128 nanos = Int128{time->time_since_epoch().count()} * 1'000'000 + part.floor;
  const Int128 rest = (nanos % unit_nanos + unit_nanos) % unit_nanos;
  return Placed{(nanos - rest) / unit_nanos, rest == 0 && part.exact};
}

int64_t NanosOf(arrow::TimeUnit::type unit) {
  return static_cast<int64_t>(kNanosPerSecond / PowerOfTen(3 * static_cast<int>(unit)));
}

std::optional<Placed> Place(const Literal& literal, const arrow::DataType& type) {
  const std::string text(Trim(literal.text));
  switch (type.id()) {
    case Type::BOOL:
      if (Lower(text) != "true" && Lower(text) != "false") return {};
      return Placed{Lower(text) == "true"};
    case Type::DECIMAL128:
      return PlaceNumber(text, static_cast<const arrow::DecimalType&>(type).scale());
    case Type::INT32:
    case Type::INT64:
      return PlaceNumber(text, 0);
    default:
      break;
  }
  if (literal.kind != Literal::Kind::kText) return {};
  if (type.id() == Type::DATE32) return PlaceTime(text, 86'400 * kNanosPerSecond);
  if (type.id() == Type::TIMESTAMP) {
    return PlaceTime(text, NanosOf(static_cast<const arrow::TimestampType&>(type).unit()));
  }
  return PlaceTime("1970-01-01T" + text, NanosOf(static_cast<const arrow::TimeType&>(type).unit()));
}

/// The least and greatest integers that `type` stores.
std::pair<Int128, Int128> LimitsOf(const arrow::DataType& type) {
  if (type.id() == Type::BOOL) return {0, 1};
  if (type.id() == Type::DECIMAL128) {
    const Int128 most = PowerOfTen(static_cast<const arrow::DecimalType&>(type).precision()) - 1;
    return {-most, most};
  }
  const Int128 half = Int128{1} << (type.bit_width() - 1);
  return {-half, half - 1};
}

Filter CompareIntegers(const ColumnRef& column, Op op, Placed placed) {
  const auto [least, most] = LimitsOf(*column.type);
  const bool less = op == Op::kLess || op == Op::kLessEqual;
  Filter never = Filter::In(column, {});
  if (placed.floor < least || placed.floor > most) {
    const bool always = op != Op::kIn && less == (placed.floor > most);
    return always ? Filter::Not(std::move(never)) : never;
  }
  if (!placed.exact && op == Op::kIn) return never;
  if (!placed.exact) op = less ? Op::kLessEqual : Op::kGreater;
  return {.op = op, .column = column, .values = {placed.floor}};
}

std::string_view Example(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::STRING:
    case Type::BINARY:
      return "text in single quotes";
    case Type::BOOL:
      return "true or false";
    case Type::DATE32:
      return "a date such as '2026-01-05'";
    case Type::TIMESTAMP:
      return "a time such as '2026-01-05 10:30:00'";
    case Type::TIME32:
    case Type::TIME64:
      return "a time of day such as '10:30:00'";
    default:
      return IsFlat(type) ? "a number" : "is null, or a field of it";
  }
}

}  // namespace

Result<Filter> Compare(const ColumnRef& column, Op op, const Literal& literal) {
  if (literal.kind == Literal::Kind::kNull) return Filter{Op::kUnknown};
  const arrow::DataType& type = *column.type;
  const auto with = [&](ColumnValue value) {
    return Filter{.op = op, .column = column, .values = {std::move(value)}};
  };
  if (type.id() == Type::STRING || type.id() == Type::BINARY) {
    if (literal.kind == Literal::Kind::kText) return with(literal.text);
  } else if (arrow::is_floating(type.id())) {
    const std::string_view text = Trim(literal.text);
    if (const auto number = ParseNumber(text.substr(text.starts_with('+') ? 1 : 0))) {
      if (type.id() == Type::DOUBLE) return with(*number);
      if (std::abs(*number) <= std::numeric_limits<float>::max()) {
        return with(double{static_cast<float>(*number)});
      }
      return with(std::copysign(std::numeric_limits<double>::infinity(), *number));
    }
  } else if (IsFlat(type)) {
    if (const auto placed = Place(literal, type)) return CompareIntegers(column, op, *placed);
  }
  return Fail(ErrorKind::kInvalid, "{} is of type {}, so it needs {}", column.name,
              IsFlat(type) ? SparkTypeName(type) : type.name(), Example(type));
}

}  // namespace lowtide
