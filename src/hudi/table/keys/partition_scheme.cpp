#include "hudi/table/keys/partition_scheme.h"

#include <algorithm>

#include <arrow/api.h>

#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/keys/timestamp_partitioner.h"
#include "hudi/table/read/merge_rule.h"

namespace lowtide {
namespace {

/// What stood for a null or empty value before Hudi 0.12.
constexpr std::string_view kOldDefaultPartition = "default";
/// A path that can be read in more ways than this says nothing.
constexpr size_t kMaxReadings = 1024;
constexpr std::ptrdiff_t kMaxDepth = 16;

/// "SIMPLE" or "TIMESTAMP", or empty where a version 6 table with the custom generator omits it.
std::string RuleOf(const TableConfig& config, size_t field) {
  const KeyGenerator generator = KeyGeneratorOf(config);
  if (generator == KeyGenerator::kTimestamp) return "TIMESTAMP";
  if (generator == KeyGenerator::kUnknown || generator == KeyGenerator::kNonPartitioned) return {};
  if (generator != KeyGenerator::kCustom) {
    const bool named = config.properties.contains("hoodie.table.keygenerator.type") ||
                       config.properties.contains("hoodie.table.keygenerator.class");
    return named || !TimestampPartitioner::IsConfigured(config) ? "SIMPLE" : "";
  }
  const std::vector<std::string> fields = SplitList(config.Get("hoodie.table.partition.fields"));
  const size_t colon = field < fields.size() ? fields[field].find(':') : std::string::npos;
  return colon == std::string::npos ? "" : Upper(fields[field].substr(colon + 1));
}

TypePtr TypeOfColumn(const arrow::Schema& schema, const std::string& name) {
  const auto no_rows = arrow::RecordBatch::MakeEmpty(arrow::schema(schema.fields()));
  if (!no_rows.ok()) return nullptr;
  const Result<ArrayPtr> column = ColumnByPath(**no_rows, name);
  return column ? (*column)->type() : nullptr;
}

}  // namespace

std::string EscapePartitionValue(std::string_view value) {
  std::string escaped;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F || std::string_view("\"#%'*/:=?\\{[]^").contains(c)) {
      escaped += fmt::format("%{:02X}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

PartitionScheme::PartitionScheme(const TableConfig& config, const arrow::Schema& schema,
                                 const std::string& job_zone)
    : names_(config.partition_fields),
      hive_style_(config.hive_style_partitioning),
      style_recorded_(hive_style_ || config.properties.contains(
                                         "hoodie.datasource.write.hive_style_partitioning")),
      url_encoded_(config.url_encode_partitions) {
  if (config.Get(kTimestampsAsText) == "true") {
    text_zone_ = TimelineZone::Parse(job_zone).value_or(TimelineZone());
  }
  const bool slashed_dates =
      config.Get("hoodie.datasource.write.slash.separated.date.partitioning") == "true";
  for (const std::string& name : names_) {
    const std::string rule = RuleOf(config, fields_.size());
    Field& field = fields_.emplace_back(name, TypeOfColumn(schema, name));
    if (!field.type) {
      field.unknown = "there is no such column";
    } else if (rule == "TIMESTAMP") {
      Result<TimestampPartitioner> timestamp =
          TimestampPartitioner::Of(config, field.type, job_zone);
      if (timestamp) field.timestamp = std::make_shared<TimestampPartitioner>(*timestamp);
      if (!timestamp) field.unknown = timestamp.error().message;
    } else if (rule != "SIMPLE" || slashed_dates) {
      field.unknown = "the table does not record how its key generator spells it";
    } else if (!HasKeyText(*field.type)) {
      field.unknown =
          fmt::format("how Hudi spells a {} depends on the job", SparkTypeName(*field.type));
      field.job_spells_it = field.type->id() == arrow::Type::TIMESTAMP;
    }
  }
}

Result<std::string> PartitionScheme::TextOf(const Field& field,
                                            const std::optional<ColumnValue>& value) const {
  if (field.timestamp) return field.timestamp->FolderOf(value);
  if (!value) return "";
  if (!field.job_spells_it) return KeyText(*value, *field.type);
  return TimestampKeyText(static_cast<int64_t>(std::get<Int128>(*value)), *field.type, text_zone_);
}

std::string PartitionScheme::Folder(const Field& field, std::string_view text) const {
  if (text.empty()) text = kDefaultPartition;
  return (hive_style_ ? field.name + "=" : "") +
         (url_encoded_ ? EscapePartitionValue(text) : std::string(text));
}

Result<std::vector<std::string>> PartitionScheme::PathsOf(const arrow::RecordBatch& batch) const {
  std::vector<std::string> paths(batch.num_rows());
  for (const Field& field : fields_) {
    const std::string place = "the partition column " + field.name;
    if (!field.unknown.empty() && !field.job_spells_it)
      return Fail(ErrorKind::kUnsupported, "{}: {}", place, field.unknown);
    const ArrayPtr column = LT_TRY(ColumnByPath(batch, field.name));
    std::optional<ColumnValue> last;
    std::string folder;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      std::optional<ColumnValue> value = ValueAt(*column, row);
      if (row == 0 || value != last) {
        folder = Folder(field, LT_TRY(At(place, TextOf(field, value))));
        last = std::move(value);
      }
      if (!paths[row].empty()) paths[row] += '/';
      paths[row] += folder;
    }
  }
  return paths;
}

std::optional<std::vector<std::string>> PartitionScheme::FoldersOf(
    size_t index, const std::optional<ColumnValue>& value) const {
  const Field& field = fields_[index];
  if (!field.unknown.empty() || !style_recorded_) return {};
  std::optional<std::vector<std::string>> folders;
  if (field.timestamp) {
    folders = field.timestamp->FoldersOf(value);
  } else {
    folders = {{value ? KeyText(*value, *field.type) : ""}};
    if (folders->front().empty()) folders->emplace_back(kOldDefaultPartition);
  }
  if (!folders) return {};
  for (std::string& folder : *folders) {
    folder = Folder(field, folder);
    // A file system would have tidied such a path into another.
    for (const std::string_view part : Split(folder, '/')) {
      if (part.empty() || part == "." || part == "..") return {};
    }
  }
  return folders;
}

std::vector<ValueRange> PartitionScheme::ReadFolder(const Field& field, std::string_view folder,
                                                    bool whole) const {
  if (!field.unknown.empty()) return {ValueRange()};
  std::vector<ValueRange> ranges;
  if (!hive_style_) ranges = ReadValue(field, folder, whole);
  // A job can write in Hive style to a table that does not record it.
  if (folder.starts_with(field.name + "=")) {
    ranges.append_range(ReadValue(field, folder.substr(field.name.size() + 1), whole));
  }
  return ranges;
}

std::vector<ValueRange> PartitionScheme::ReadValue(const Field& field, std::string_view folder,
                                                   bool whole) const {
  if (url_encoded_ && (!whole || folder.contains('/'))) return {};
  const std::string text = url_encoded_ ? UrlDecode(folder, false) : std::string(folder);
  if (field.timestamp) return field.timestamp->RangesOf(text, whole);

  const bool is_text = field.type->id() == arrow::Type::STRING;
  if (!whole)
    return is_text ? std::vector{ValueRange{text + '/', text + '0', false}}
                   : std::vector<ValueRange>();
  std::vector<ValueRange> ranges;
  if (text == kDefaultPartition) ranges.push_back(ValueRange::OnlyNull());
  if (const auto value = ParseKeyText(text, *field.type))
    ranges.push_back(ValueRange::Only(*value));
  if (text == kOldDefaultPartition) ranges.push_back(ValueRange::OnlyNull());
  if (is_text && ranges.size() > 1) ranges.push_back(ValueRange::Only(std::string()));
  return ranges;
}

void PartitionScheme::ReadFrom(std::string_view path, bool whole, Reading& so_far,
                               std::vector<Reading>& readings) const {
  const size_t index = so_far.size();
  const auto finish = [&](const std::vector<ValueRange>& ranges) {
    for (const ValueRange& range : ranges) {
      Reading& reading = readings.emplace_back(so_far);
      reading.push_back(range);
      reading.resize(fields_.size());
    }
  };
  const Field& field = fields_[index];
  const bool last = index + 1 == fields_.size();
  for (size_t end = path.find('/'); !last && end != std::string_view::npos;
       end = path.find('/', end + 1)) {
    const std::string_view rest = path.substr(end + 1);
    for (const ValueRange& range : ReadFolder(field, path.substr(0, end), true)) {
      if (readings.size() > kMaxReadings) return;
      so_far.push_back(range);
      ReadFrom(rest, whole, so_far, readings);
      so_far.pop_back();
    }
    // In Hive style, the next column's name ends this one's value.
    if (hive_style_ && rest.starts_with(fields_[index + 1].name + "=")) return;
  }
  if (last || !whole) finish(ReadFolder(field, path, true));
  if (!whole) finish(ReadFolder(field, path, false));
}

std::vector<PartitionScheme::Reading> PartitionScheme::Readings(std::string_view path,
                                                                bool whole) const {
  std::vector<Reading> readings;
  if (fields_.empty() || path.empty() || std::ranges::count(path, '/') > kMaxDepth) return readings;
  Reading so_far;
  ReadFrom(path, whole, so_far, readings);
  if (readings.size() > kMaxReadings) readings.clear();
  return readings;
}

}  // namespace lowtide
