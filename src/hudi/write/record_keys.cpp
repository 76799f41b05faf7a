#include "hudi/write/record_keys.h"

#include <algorithm>
#include <ranges>

#include <arrow/api.h>

#include "base/setting.h"
#include "base/text.h"
#include "codec/hashes.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/read/schema.h"
#include "hudi/write/sample.h"

namespace lowtide {
namespace {

constexpr size_t kBucketDigits = 8;

/// Not for a timestamp.
std::optional<std::string> FieldText(const arrow::Array& column, int64_t row) {
  if (column.IsNull(row)) return std::nullopt;
  if (column.type_id() == arrow::Type::DECIMAL128) {
    return static_cast<const arrow::Decimal128Array&>(column).FormatValue(row);
  }
  return KeyTextAt(column, row);
}

/// Whether the text of every key field is the same in every job.
Result<bool> HasPlainFields(const std::vector<std::string>& fields, const SchemaPtr& columns) {
  const BatchPtr empty = LT_ARROW(arrow::RecordBatch::MakeEmpty(columns));
  bool plain = true;
  for (const std::string& field : fields) {
    const TypePtr type = LT_TRY(ColumnByPath(*empty, field))->type();
    if (HasKeyText(*type)) continue;
    if (type->id() != arrow::Type::DECIMAL128 && type->id() != arrow::Type::TIMESTAMP) {
      return Fail(
          ErrorKind::kInvalid,
          "the key column '{}' is {}: a key is text, an integer, a decimal, a date or a timestamp",
          field, SparkTypeName(*type));
    }
    plain = false;
  }
  return plain;
}

}  // namespace

Result<RecordKeys> RecordKeys::Resolve(const Table& table, const WriteJob& job,
                                       const SchemaPtr& columns,
                                       const std::optional<TimelineZone>& zone) {
  const TableConfig& config = job.config;
  const KeyGenerator generator = KeyGeneratorOf(config);
  if (generator == KeyGenerator::kUnknown) {
    return Fail(ErrorKind::kUnsupported,
                "{} has a key generator that lowtide does not know: use its own job", table.uri());
  }
  RecordKeys keys;
  keys.fields_ = config.record_key_fields;
  if (keys.fields_.empty()) {
    keys.new_key_prefix_ = RandomUuid();
    return keys;
  }
  const bool lone_complex = generator == KeyGenerator::kComplex && keys.fields_.size() == 1;
  const bool varies = lone_complex && config.version < 9;
  keys.named_ = keys.fields_.size() > 1 || (lone_complex && !varies);
  const bool plain = LT_TRY(HasPlainFields(keys.fields_, columns));
  const bool has_timestamp = HasTimestamp(keys.fields_, columns);
  if (has_timestamp && config.Get(kTimestampsAsText) == "true") {
    keys.text_zone_ = zone.value_or(TimelineZone());
  }
  if (config.populate_meta_fields && (has_timestamp || (!job.ours_alone && (!plain || varies)))) {
    LT_TRY(keys.LearnSpelling(table, job, columns, varies, zone));
  }
  if (keys.text_zone_ && !zone) {
    return Fail(ErrorKind::kRefused,
                "{}: its record keys spell a timestamp in the time zone of the job's machine: give "
                "that with {}, such as UTC",
                table.uri(), Setting::kTimelineZone);
  }
  if (job.buckets && lone_complex && keys.named_)
    LT_TRY(keys.LearnHash(table, *job.buckets, columns));
  return keys;
}

Result<> RecordKeys::LearnSpelling(const Table& table, const WriteJob& job,
                                   const SchemaPtr& columns, bool varies,
                                   const std::optional<TimelineZone>& zone) {
  // Spark's bulk insert spells a timestamp as text whatever the option says.
  std::vector<std::optional<TimelineZone>> zones = {text_zone_};
  const bool has_timestamp = HasTimestamp(fields_, columns);
  if (has_timestamp)
    zones.push_back(text_zone_ ? std::nullopt : std::optional(zone.value_or(TimelineZone())));
  const Sampler learn = [&](const arrow::RecordBatch& rows, const std::string&) -> Result<bool> {
    const ArrayPtr stored = rows.columns().back();
    for (const bool named : {named_, named_ || varies}) {
      for (const std::optional<TimelineZone>& text_zone : zones) {
        RecordKeys tried = *this;
        tried.named_ = named;
        tried.text_zone_ = text_zone;
        const Result<ArrayPtr> spelled = tried.Of(rows);
        if (!spelled || !(*spelled)->Equals(stored)) continue;
        *this = std::move(tried);
        return true;
      }
    }
    return Fail(
        ErrorKind::kUnsupported,
        "{} spells its record keys in a way that lowtide cannot, such as '{}': {}use its own job",
        table.uri(), FieldText(*stored, 0).value_or(""),
        has_timestamp
            ? fmt::format("give the zone of the job's machine with {}, or ", Setting::kTimelineZone)
            : "");
  };
  std::vector<std::string> names = RootColumns(fields_);
  names.emplace_back(kRecordKeyColumn);
  const SchemaPtr wanted = LT_TRY(SelectColumns(*WithMetaColumns(*columns), names));
  if (LT_TRY(SampleTable(table, wanted, learn)) || !varies || job.ours_alone) return {};
  if (!job.bare_single_key) {
    return Fail(ErrorKind::kRefused,
                "{} has no base file to show whether its keys read 'field:value': set "
                "hoodie.write.complex.keygen.new.encoding in {} (true for the bare value)",
                table.uri(), Setting::kHudiConfig);
  }
  named_ = !*job.bare_single_key;
  return {};
}

Result<> RecordKeys::LearnHash(const Table& table, const Buckets& buckets,
                               const SchemaPtr& columns) {
  const Sampler learn = [&](const arrow::RecordBatch& rows,
                            const std::string& file_id) -> Result<bool> {
    const ArrayPtr keys = LT_TRY(Of(rows));
    const auto fits = [&](bool hashes_name) {
      hashes_name_ = hashes_name;
      return std::ranges::all_of(std::views::iota(int64_t{0}, keys->length()), [&](int64_t row) {
        const std::optional<int> bucket = BucketOf(FieldText(*keys, row).value_or(""), buckets);
        return !bucket || bucket == BucketOfFileId(file_id);
      });
    };
    const bool by_value = fits(false);
    hashes_name_ = fits(true);
    if (by_value || hashes_name_) return by_value != hashes_name_;
    return Fail(ErrorKind::kRefused,
                "{}: the rows of the file group {} are not in the bucket that the job's options "
                "give; check hoodie.bucket.index.num.buckets in {}",
                table.uri(), file_id, Setting::kHudiConfig);
  };
  const SchemaPtr wanted = LT_TRY(SelectColumns(*columns, RootColumns(fields_)));
  if (buckets.count == 1 || !LT_TRY(SampleTable(table, wanted, learn))) {
    hashes_name_ = table.config().version >= 8;
  }
  return {};
}

Result<ArrayPtr> RecordKeys::Of(const arrow::RecordBatch& rows, int64_t rows_before) const {
  arrow::ArrayVector columns;
  for (const std::string& field : fields_) columns.push_back(LT_TRY(ColumnByPath(rows, field)));
  arrow::StringBuilder keys;
  std::vector<std::optional<std::string>> values(columns.size());
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const arrow::Array& column = *columns[i];
      if (column.type_id() == arrow::Type::TIMESTAMP && column.IsValid(row)) {
        const int64_t time = static_cast<const arrow::TimestampArray&>(column).Value(row);
        values[i] = LT_TRY(TimestampKeyText(time, *column.type(), text_zone_));
      } else {
        values[i] = FieldText(column, row);
      }
    }
    if (fields_.empty()) {
      LT_ARROW(keys.Append(fmt::format("{}_{:010}", new_key_prefix_, rows_before + row)));
    } else if (std::ranges::all_of(values,
                                   [](const auto& value) { return !value || value->empty(); })) {
      LT_ARROW(keys.AppendNull());
    } else {
      LT_ARROW(named_ ? keys.Append(ComplexKey(fields_, values)) : keys.Append(*values[0]));
    }
  }
  return FromArrow(keys.Finish());
}

std::optional<int> RecordKeys::BucketOf(std::string_view key, const Buckets& buckets) const {
  uint32_t hash = 1;  // Java's List.hashCode
  const auto add = [&](std::string_view value) {
    hash = 31 * hash + static_cast<uint32_t>(JavaHashCode(value));
  };
  if (!named_) {
    if (key.contains(':')) return std::nullopt;
    add(key);
  } else {
    const std::vector<std::string_view> parts = Split(key, ',');
    if (parts.size() != fields_.size()) return std::nullopt;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!std::ranges::contains(buckets.fields, fields_[i])) continue;
      const std::string_view value = parts[i].substr(hashes_name_ ? 0 : fields_[i].size() + 1);
      add(value == "__null__" || value == "__empty__" ? "" : value);
    }
  }
  return static_cast<int>((hash & INT32_MAX) % buckets.count);
}

std::optional<int> BucketOfFileId(std::string_view file_id) {
  return file_id.size() < kBucketDigits ? std::nullopt
                                        : ParseInteger(file_id.substr(0, kBucketDigits));
}

std::string NewFileId(std::optional<int> bucket) {
  std::string id = RandomUuid() + "-0";
  if (bucket) id.replace(0, kBucketDigits, fmt::format("{:08}", *bucket));
  return id;
}

bool HasTimestamp(const std::vector<std::string>& fields, const SchemaPtr& columns) {
  const auto no_rows = arrow::RecordBatch::MakeEmpty(columns);
  return no_rows.ok() && std::ranges::any_of(fields, [&](const std::string& field) {
           const Result<ArrayPtr> column = ColumnByPath(**no_rows, field);
           return column && (*column)->type_id() == arrow::Type::TIMESTAMP;
         });
}

std::vector<std::string> RootColumns(const std::vector<std::string>& fields) {
  std::vector<std::string> roots;
  for (const std::string& field : fields) {
    std::string root = field.substr(0, field.find('.'));
    if (!std::ranges::contains(roots, root)) roots.push_back(std::move(root));
  }
  return roots;
}

}  // namespace lowtide
