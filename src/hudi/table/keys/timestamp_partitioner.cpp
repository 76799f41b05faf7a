#include "hudi/table/keys/timestamp_partitioner.h"

#include <algorithm>
#include <map>
#include <set>

#include <arrow/type.h>

#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;
using arrow::Type;

/// No zone is further from UTC, and each is a whole number of steps from it.
constexpr Duration kMaxOffset = 14h;
constexpr Duration kOffsetStep = 15min;
constexpr int64_t kMicro = 1000;
constexpr int64_t kMilli = 1000 * kMicro;
constexpr int64_t kSecond = 1000 * kMilli;
constexpr int64_t kDay = 86'400 * kSecond;
/// The year 10000.
constexpr int64_t kMaxMillis = 253'402'300'800'000;

std::string KeygenOption(const TableConfig& config, std::string_view name) {
  const std::string old = config.Get(fmt::format("hoodie.deltastreamer.keygen.timebased.{}", name));
  return std::string(Trim(config.Get(fmt::format("hoodie.keygen.timebased.{}", name), old)));
}

std::vector<int64_t> UnitsOf(const TableConfig& config) {
  static const std::map<std::string, int64_t> kUnits = {
      {"UNIX_TIMESTAMP", kSecond},   {"EPOCHMILLISECONDS", kMilli},
      {"EPOCHMICROSECONDS", kMicro}, {"NANOSECONDS", 1},
      {"MICROSECONDS", kMicro},      {"MILLISECONDS", kMilli},
      {"SECONDS", kSecond},          {"MINUTES", 60 * kSecond},
      {"HOURS", 3600 * kSecond},     {"DAYS", kDay}};
  const std::string type = Upper(KeygenOption(config, "timestamp.type"));
  const auto scalar = kUnits.find(Upper(KeygenOption(config, "timestamp.scalar.time.unit")));
  if (type == "SCALAR") return {scalar == kUnits.end() ? kSecond : scalar->second};
  if (kUnits.contains(type)) return {kUnits.at(type)};
  if (!type.empty()) return {};
  std::set<int64_t> units = {kSecond, kMilli, kMicro};
  if (scalar != kUnits.end()) units.insert(scalar->second);
  return {units.begin(), units.end()};
}

std::vector<DatePattern> InputFormatsOf(const TableConfig& config) {
  const std::string type = Upper(KeygenOption(config, "timestamp.type"));
  const std::string delimiter = KeygenOption(config, "input.dateformat.list.delimiter.regex");
  if (!type.empty() && type != "DATE_STRING" && type != "MIXED") return {};
  if (!delimiter.empty() && delimiter != ",") return {};
  std::vector<DatePattern> formats;
  for (const std::string& text : SplitList(KeygenOption(config, "input.dateformat"))) {
    const std::optional<DatePattern> format = DatePattern::Parse(text);
    if (!format) return {};
    formats.push_back(*format);
  }
  return formats;
}

int64_t NanosPerTick(const arrow::DataType& timestamp) {
  constexpr std::array<int64_t, 4> kNanos = {kSecond, kMilli, kMicro, 1};
  return kNanos[static_cast<const arrow::TimestampType&>(timestamp).unit()];
}

}  // namespace

TimestampPartitioner::Zone TimestampPartitioner::Zone::Named(std::string name) {
  Zone zone{std::move(name)};
  static const DatePattern kFixed = *DatePattern::Parse("'GMT'Z");
  if (zone.name == "GMT" || zone.name == "UTC") {
    zone.fixed = 0ms;
  } else if (const auto fixed = kFixed.Read(zone.name); fixed && *fixed->offset <= kMaxOffset) {
    zone.fixed = fixed->offset;
  } else if (!zone.name.empty()) {
    try {
      zone.rules = std::chrono::locate_zone(zone.name);
    } catch (const std::runtime_error&) {
      zone.rules = nullptr;
    }
  }
  return zone;
}

std::optional<Duration> TimestampPartitioner::Zone::OffsetAt(TimePoint time) const {
  if (rules != nullptr) return rules->get_info(time).offset;
  return fixed;
}

bool TimestampPartitioner::IsConfigured(const TableConfig& config) {
  return !KeygenOption(config, "output.dateformat").empty();
}

Result<TimestampPartitioner> TimestampPartitioner::Of(const TableConfig& config, TypePtr type,
                                                      const std::string& job_zone) {
  const std::string format = KeygenOption(config, "output.dateformat");
  const std::optional<DatePattern> output = DatePattern::Parse(format);
  if (!output || output->has_offset()) {
    return Fail(ErrorKind::kUnsupported,
                "hoodie.keygen.timebased.output.dateformat is '{}', not a numeric date format",
                format);
  }
  const Type::type id = type->id();
  TimestampPartitioner partitioner(*output, std::move(type));
  if (id == Type::STRING) partitioner.inputs_ = InputFormatsOf(config);
  if (id == Type::INT64 || id == Type::TIMESTAMP) partitioner.unit_nanos_ = UnitsOf(config);
  // A small number or a date counts in any unit, such as days, so none is guessed for them.
  if ((id == Type::INT32 || id == Type::DATE32) &&
      !KeygenOption(config, "timestamp.type").empty()) {
    partitioner.unit_nanos_ = UnitsOf(config);
  }
  if (id == Type::TIMESTAMP && config.Get(kTimestampsAsText) == "true" &&
      !static_cast<const arrow::TimestampType&>(*partitioner.type_).timezone().empty()) {
    partitioner.unit_nanos_ = {NanosPerTick(*partitioner.type_)};
  }
  const std::string both = KeygenOption(config, "timezone");
  partitioner.input_zone_ =
      Zone::Named(both.empty() ? KeygenOption(config, "input.timezone") : both);
  partitioner.output_zone_ =
      Zone::Named(both.empty() ? KeygenOption(config, "output.timezone") : both);
  // A number is formatted in the machine's zone. Text is read in it, if it has to be converted.
  Zone& machines = id == Type::STRING ? partitioner.input_zone_ : partitioner.output_zone_;
  if (machines.name.empty() && (id != Type::STRING || !partitioner.output_zone_.name.empty())) {
    const bool is_offset = job_zone.starts_with('+') || job_zone.starts_with('-');
    machines = Zone::Named(is_offset ? "GMT" + job_zone : job_zone);
  }
  return partitioner;
}

TimestampPartitioner::WallTime TimestampPartitioner::InOutputZone(TimePoint utc) const {
  const std::optional<Duration> offset = output_zone_.OffsetAt(utc);
  return {utc + offset.value_or(0ms), offset.has_value()};
}

std::optional<TimestampPartitioner::WallTime> TimestampPartitioner::WallTimeOfText(
    std::string_view text) const {
  for (const DatePattern& input : inputs_) {
    const std::optional<DatePattern::Reading> read = input.Read(text);
    if (!read) continue;
    // Without an output zone, Hudi keeps the input zone, or else that of the text.
    const Zone& target = output_zone_.name.empty() ? input_zone_ : output_zone_;
    if (target.name.empty() || (!read->offset && target.name == input_zone_.name)) {
      return WallTime{read->time};
    }
    std::optional<Duration> from = read->offset;
    if (!from)
      from = input_zone_.OffsetAt(read->time - input_zone_.OffsetAt(read->time).value_or(0ms));
    const TimePoint utc = read->time - from.value_or(0ms);
    const std::optional<Duration> to = target.OffsetAt(utc);
    if (!to) return {};
    return WallTime{utc + *to, from.has_value()};
  }
  return {};
}

std::vector<TimestampPartitioner::WallTime> TimestampPartitioner::WallTimesOf(
    const std::optional<ColumnValue>& value) const {
  if (!value) return {InOutputZone(TimePoint(1ms))};
  if (const auto* text = std::get_if<std::string>(&*value)) {
    const std::optional<WallTime> time = WallTimeOfText(*text);
    return time ? std::vector{*time} : std::vector<WallTime>();
  }
  std::vector<WallTime> times;
  for (const int64_t unit : unit_nanos_) {
    const Int128 millis = std::get<Int128>(*value) * unit / kMilli;
    if (millis > -kMaxMillis / 8 && millis < kMaxMillis) {
      times.push_back(InOutputZone(TimePoint(Duration(static_cast<int64_t>(millis)))));
    }
  }
  return times;
}

Result<std::string> TimestampPartitioner::FolderOf(const std::optional<ColumnValue>& value) const {
  const std::vector<WallTime> times = WallTimesOf(value);
  const bool zone_known = output_zone_.name.empty() || output_zone_.OffsetAt({});
  if (times.size() != 1 || unit_nanos_.size() > 1 || !zone_known) {
    const auto* text = value ? std::get_if<std::string>(&*value) : nullptr;
    return Fail(ErrorKind::kUnsupported, "hoodie.keygen.timebased.* does not say how to read {}",
                text ? fmt::format("'{}'", *text) : "a value of type " + SparkTypeName(*type_));
  }
  return output_.Format(times.front().time);
}

std::optional<std::vector<std::string>> TimestampPartitioner::FoldersOf(
    const std::optional<ColumnValue>& value) const {
  const std::vector<WallTime> times = WallTimesOf(value);
  // Spark's two write paths hand a timestamp to the generator in different units.
  if (!value || times.empty() || type_->id() == Type::TIMESTAMP || type_->id() == Type::DATE32)
    return {};
  std::set<std::string> folders;
  for (const auto& [time, certain] : times) {
    const Duration doubt = certain ? 0ms : kMaxOffset;
    for (Duration shift = -doubt; shift <= doubt; shift += kOffsetStep) {
      folders.insert(output_.Format(time + shift));
    }
  }
  return std::vector(folders.begin(), folders.end());
}

ValueRange TimestampPartitioner::RangeOfText(TimePoint from, TimePoint until) const {
  ValueRange range{.may_be_null = false, .may_be_value = false};
  for (const DatePattern& input : inputs_) {
    const std::optional<DatePattern> sorted = input.SortedStart();
    if (!sorted) return {};
    const bool same_zone = output_zone_.name.empty() || output_zone_.name == input_zone_.name;
    const bool same_clock = same_zone && (input_zone_.name.empty() || !input.has_offset());
    const Duration doubt = same_clock ? 0ms : 2 * kMaxOffset;
    range.Widen(
        {sorted->Format(from - doubt), sorted->Format(until + doubt - 1ms) + '\xff', false});
  }
  return inputs_.empty() ? ValueRange() : range;
}

ValueRange TimestampPartitioner::RangeOfNumbers(TimePoint from, TimePoint until,
                                                int64_t unit_nanos) const {
  if (type_->id() == Type::DATE32) {
    // A date can be read in one zone and formatted in another.
    from -= 2 * kMaxOffset;
    until += 2 * kMaxOffset;
  } else {
    // Around a change of offset, either can apply.
    const auto offset = [&](TimePoint time, Duration unknown) {
      return output_zone_.OffsetAt(time).value_or(unknown);
    };
    from -= std::max(offset(from - kMaxOffset, kMaxOffset), offset(from + kMaxOffset, kMaxOffset));
    until -=
        std::min(offset(until - kMaxOffset, -kMaxOffset), offset(until + kMaxOffset, -kMaxOffset));
  }
  const auto nanos = [](TimePoint time) {
    return Int128{time.time_since_epoch().count()} * kMilli;
  };
  return {nanos(from) / unit_nanos, (nanos(until) - 1) / unit_nanos, false};
}

std::vector<ValueRange> TimestampPartitioner::RangesOf(std::string_view folder, bool whole) const {
  const std::optional<DatePattern::Reading> read = output_.Read(folder, whole);
  if (!read) return {};
  // Nulls go to the start of 1970, and so do numbers that a job took in too small a unit.
  if (!read->from || *read->from < TimePoint(std::chrono::days(365))) return {ValueRange()};
  if (type_->id() == Type::STRING) return {RangeOfText(*read->from, *read->until)};
  std::vector<int64_t> units = unit_nanos_;
  if (type_->id() == Type::TIMESTAMP) units = {NanosPerTick(*type_)};
  if (type_->id() == Type::DATE32) units = {kDay};
  if (units.empty()) return {ValueRange()};
  std::vector<ValueRange> ranges;
  ranges.reserve(units.size());
  for (const int64_t unit : units)
    ranges.push_back(RangeOfNumbers(*read->from, *read->until, unit));
  return ranges;
}

}  // namespace lowtide
