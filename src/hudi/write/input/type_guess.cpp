#include "hudi/write/input/type_guess.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/clock.h"
#include "base/setting.h"
#include "base/text.h"
#include "hudi/write/input/spellings.h"
#include "hudi/write/input/text_values.h"

namespace lowtide {
namespace {

enum ValueKind : unsigned {
  kBoolean = 1U << 0U,
  kInteger = 1U << 1U,
  kFraction = 1U << 2U,
  kRounded = 1U << 3U,    // With kInteger or kFraction: a double would lose a digit.
  kNoDecimal = 1U << 4U,  // With kFraction: NaN, or beyond any decimal.
  kDate = 1U << 5U,
  kTimestamp = 1U << 6U,
  kDoubtfulNumber = 1U << 7U,
  kDoubtfulDate = 1U << 8U,
  kUnfit = 1U << 9U,  // A number or a time that only text holds, such as 007 or nanoseconds.
  kText = 1U << 10U,
};

constexpr int kDecimalDigits = arrow::Decimal128::kMaxPrecision;

bool StartsAsTime(std::string_view text) {
  return ParseTime(text.substr(0, 10)) ||
         (text.find(':') == 2 && ParseTime(fmt::format("2000-01-01T{}", text)));
}

}  // namespace

bool CanWiden(const arrow::DataType& type) {
  return type.id() == arrow::Type::INT32 || type.id() == arrow::Type::INT64 ||
         type.id() == arrow::Type::FLOAT;
}

TypePtr TypeToHold(const TypePtr& type, std::string_view text, bool is_json_number) {
  if (!CanWiden(*type)) return type;
  text = Trim(text);
  if (type->id() == arrow::Type::FLOAT) {
    const auto narrow = ParseExactly<float>(text);
    if (narrow && KeepsDigits(*narrow, text)) return type;
  } else if (const auto whole = ParseWhole<int64_t>(text)) {
    return std::in_range<int32_t>(*whole) ? type : arrow::int64();
  } else if ((!is_json_number && MayBeThousands(text)) ||
             text.find_first_of(".-", 1) == std::string_view::npos) {
    return type;
  }
  const auto wide = ParseExactly<double>(text);
  return wide && KeepsDigits(*wide, text) ? arrow::float64() : type;
}

unsigned TypeGuess::KindOfNumber(std::string_view text, double value) {
  unsigned kind = KeepsDigits(value, text) ? 0U : kRounded;
  if (text.find_first_not_of("-0123456789") == std::string_view::npos) {
    whole_digits_ = std::max(whole_digits_, static_cast<int>(text.size()));
    return ParseExactly<int64_t>(text) ? kind | kInteger : kUnfit;
  }
  arrow::Decimal128 decimal;
  int32_t precision = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &decimal, &precision, &scale).ok()) kind |= kNoDecimal;
  whole_digits_ = std::max(whole_digits_, precision - scale);
  scale_ = std::max(scale_, scale);
  return kind | kFraction;
}

unsigned TypeGuess::KindOf(std::string_view text) {
  if (const auto number = ParseExactly<double>(text)) {
    return text.starts_with('+') || HasLeadingZero(text) ? kUnfit : KindOfNumber(text, *number);
  }
  if (text.size() >= 4 && ParseBoolean(text)) return kBoolean;
  if (ParseTimestamp(text, arrow::TimeUnit::MICRO)) return text.contains(':') ? kTimestamp : kDate;
  if (StartsAsTime(text)) return kUnfit;
  if (IsAmbiguousDate(text)) return kDoubtfulDate;
  return IsAmbiguousNumber(text) || IsFormattedNumber(text) ? kDoubtfulNumber : kText;
}

void TypeGuess::Add(std::string_view text, RowPlace place) {
  text = Trim(text);
  if (IsNullWord(text)) return;
  widths_differ_ |= seen_ != 0 && text.size() != width_;
  width_ = text.size();
  if ((seen_ & kText) != 0) {
    // The type is settled. What is left to learn is whether it would misplace rows.
    if (seen_ == kText && (ParseExactly<double>(text) || StartsAsTime(text))) seen_ |= kUnfit;
    return;
  }
  const unsigned kind = KindOf(text);
  const auto note = [&](Example& example, unsigned kinds) {
    if ((kind & kinds) != 0 && example.text.empty()) example = {std::string(text), place};
  };
  note(doubtful_, kDoubtfulDate | kDoubtfulNumber);
  note(first_text_, kText | kUnfit);
  seen_ |= kind;
}

bool TypeGuess::IsTemporal() const {
  return seen_ != 0 && (seen_ & ~(kDate | kTimestamp | kDoubtfulDate)) == 0;
}

Result<TypePtr> TypeGuess::Type(std::string_view column, bool orders) const {
  const auto only = [&](unsigned kinds) { return (seen_ & ~kinds) == 0; };
  if (seen_ == 0) return arrow::null();
  if (only(kBoolean)) return arrow::boolean();
  if (only(kInteger | kRounded)) return arrow::int64();
  if (only(kInteger | kFraction | kNoDecimal)) return arrow::float64();
  if (only(kInteger | kFraction | kRounded) && whole_digits_ <= kDecimalDigits - scale_) {
    return arrow::decimal128(kDecimalDigits, scale_);
  }
  if (only(kDate)) return arrow::date32();
  if (only(kDate | kTimestamp)) return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  if (!doubtful_.text.empty() &&
      (IsTemporal() || only(kInteger | kFraction | kRounded | kNoDecimal | kDoubtfulNumber))) {
    return Fail(ErrorKind::kInvalid, "{}: {} is ambiguous{}, or keep it as text with {} {}",
                DescribeCell(doubtful_.place, column), QuoteValue(doubtful_.text),
                SpellingAdvice(doubtful_.text), Setting::kText, ShellQuote(column));
  }
  if (orders && widths_differ_ && !only(kText | kBoolean)) {
    const std::string cause =
        first_text_.text.empty()
            ? fmt::format("column '{}' has values of several types", column)
            : fmt::format("{}: {} fits no number or time column",
                          DescribeCell(first_text_.place, column), QuoteValue(first_text_.text));
    return Fail(ErrorKind::kInvalid,
                "{}, so rows would be ordered as text, in which 9 comes after 10. Fix the values, "
                "or accept that with {} {}",
                cause, Setting::kText, ShellQuote(column));
  }
  return arrow::utf8();
}

}  // namespace lowtide
