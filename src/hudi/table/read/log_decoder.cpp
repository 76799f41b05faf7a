#include "hudi/table/read/log_decoder.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include <arrow/api.h>

#include "base/text.h"
#include "codec/bytes.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/read/avro_rows.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/read/parquet_file.h"
#include "hudi/table/read/row_merger.h"

namespace lowtide {
namespace {

constexpr size_t kRecordsAtOnce = 8192;
/// Flink's record of the kind of change. "D" and "-U" take a row away.
constexpr std::string_view kOperationColumn = "_hoodie_operation";
constexpr int kDecimalWrapperScale = 15;

/// The ordering value of a delete. As in Hudi, one of another type than the column's is void.
std::optional<ColumnValue> Unwrap(const AvroValue& wrapper, const arrow::DataType& type) {
  const auto is = [&](std::string_view name) { return wrapper.type_name() == name; };
  const AvroValue& value = wrapper["value"];
  switch (type.id()) {
    case arrow::Type::BOOL:
      if (!is("BooleanWrapper")) return {};
      return Int128{value.AsBool()};
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      if (!is("DateWrapper") && !(is("IntWrapper") && value.AsLong() != 0)) return {};
      return Int128{value.AsLong()};
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      if (!is("LongWrapper") && !is("TimestampMicrosWrapper")) return {};
      return Int128{value.AsLong()};
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      if (!value.IsDouble()) return {};
      return value.AsDouble();
    case arrow::Type::STRING:
      if (!is("StringWrapper")) return {};
      return value.AsString();
    case arrow::Type::DECIMAL128:
      if (!is("DecimalWrapper")) return {};
      return DecimalFromBytes(value.AsString(), kDecimalWrapperScale,
                              static_cast<const arrow::DecimalType&>(type).scale());
    default:
      return {};
  }
}

OrderingValue OrderingOfDelete(const AvroValue& ordering, const std::vector<TypePtr>& types) {
  const bool several = ordering.type_name() == "ArrayWrapper";
  const auto wrappers =
      several ? std::span(ordering["wrappedValues"].items()) : std::span(&ordering, 1);
  if (wrappers.size() != types.size()) return {};
  OrderingValue values;
  for (size_t i = 0; i < types.size(); ++i) {
    values.fields.push_back(Unwrap(wrappers[i], *types[i]));
    if (!values.fields.back()) return {};
  }
  return values;
}

/// Hudi weighs a delete against an earlier log record only if their ordering values are of one Java
/// class. In version 6 a record holds its value as Avro stores it, or not at all if the field is
/// nested, and a delete as a String, BigDecimal, LocalDate or Instant. Hudi 1.0 still misses text.
bool CompetesInLogs(const AvroValue& ordering, int version, const MergeRule& rule) {
  const std::string_view wrapper = ordering.type_name();
  if (wrapper == "StringWrapper") return version >= 9;
  if (wrapper == "DecimalWrapper" || wrapper == "DateWrapper" ||
      wrapper == "TimestampMicrosWrapper") {
    return version >= 8;
  }
  return !rule.HiddenInLogs();
}

/// Tells the rows of a data block that stand for deletes.
class DeleteMarks {
 public:
  explicit DeleteMarks(const arrow::RecordBatch& rows)
      : flags_(rows.GetColumnByName(std::string(kIsDeletedColumn))),
        operations_(rows.GetColumnByName(std::string(kOperationColumn))) {}

  bool At(int64_t row) const {
    if (flags_ && flags_->type_id() == arrow::Type::BOOL &&
        ValueAt(*flags_, row) == ColumnValue(Int128{1})) {
      return true;
    }
    if (!operations_) return false;
    const std::optional<ColumnValue> operation = ValueAt(*operations_, row);
    return operation == ColumnValue("D") || operation == ColumnValue("-U");
  }

 private:
  ArrayPtr flags_;
  ArrayPtr operations_;
};

/// Which of `wanted` a block sets. Empty unless it is a partial update.
std::vector<bool> ColumnsSet(const LogBlock& block, const arrow::Schema& stored,
                             const arrow::Schema& wanted) {
  std::vector<bool> has;
  if (Lower(block.Header(LogHeader::kIsPartial)) != "true") return has;
  for (const auto& field : wanted.fields()) {
    has.push_back(FindField(stored.fields(), field->name()) >= 0);
  }
  return has;
}

/// In version 6 the partial update payload, too, weighs a log record against a base row only if
/// their ordering values are of one Java class.
Result<bool> CannotOutrankLogs(const MergeRule& rule, const SchemaPtr& schema) {
  if (rule.ordered_deletes || rule.payload != Payload::kPartialUpdate ||
      rule.ordering_fields.empty()) {
    return false;
  }
  const BatchPtr no_rows = LT_ARROW(arrow::RecordBatch::MakeEmpty(schema));
  const auto type = LT_TRY(ColumnByPath(*no_rows, rule.ordering_fields[0]))->type_id();
  return rule.HiddenInLogs() || type == arrow::Type::DATE32 || type == arrow::Type::DECIMAL128;
}

/// The last columns of a batch of records, counted from its end.
enum RecordColumn { kKeyOfRecord = 1, kOrderingOfRecord, kFormOfRecord };

const std::shared_ptr<arrow::ArrayData>& ColumnOfRecords(const arrow::RecordBatch& records,
                                                         RecordColumn column) {
  return records.column_data()[records.num_columns() - column];
}

constexpr char kPackedInteger = 0, kPackedReal = 1, kPackedText = 2;

/// `ordering` has no null, and no position.
std::string PackOrdering(const OrderingValue& ordering) {
  std::string bytes;
  for (const std::optional<ColumnValue>& value : ordering.fields) {
    if (const auto* integer = std::get_if<Int128>(&*value)) {
      bytes += kPackedInteger;
      AppendBigEndian<int64_t>(bytes, static_cast<int64_t>(*integer >> 64));
      AppendBigEndian<uint64_t>(bytes, static_cast<uint64_t>(*integer));
    } else if (const auto* real = std::get_if<double>(&*value)) {
      bytes += kPackedReal;
      AppendBigEndian<uint64_t>(bytes, std::bit_cast<uint64_t>(*real));
    } else {
      bytes += kPackedText;
      AppendSized(bytes, std::get<std::string>(*value));
    }
  }
  return bytes;
}

ColumnValue UnpackOrderingField(ByteReader& bytes) {
  const auto type = bytes.Read<uint8_t>();
  if (type == kPackedText) return std::string(bytes.TakeSized());
  if (type == kPackedReal) return std::bit_cast<double>(bytes.Read<uint64_t>());
  const Int128 high = bytes.Read<int64_t>();
  return (high << 64) | bytes.Read<uint64_t>();
}

}  // namespace

LogDecoder::LogDecoder(const TableConfig& config, SchemaHistory history, MergeRule rule,
                       SchemaPtr schema)
    : config_(config),
      history_(std::move(history)),
      rule_(std::move(rule)),
      schema_(std::move(schema)) {
  arrow::FieldVector fields = schema_->fields();
  for (const TypePtr& type : {arrow::int32(), arrow::binary(), arrow::utf8()})
    fields.push_back(arrow::field("", type));
  record_schema_ = arrow::schema(fields);
}

Result<std::unique_ptr<LogDecoder>> LogDecoder::Make(const TableConfig& config,
                                                     const TableSchema& table_schema,
                                                     const arrow::Schema& columns) {
  MergeRule rule = LT_TRY(MergeRuleOf(config));
  ReadDefaults(table_schema.avro, rule);
  arrow::FieldVector fields = columns.fields();
  const auto need = [&](std::string_view path) {
    const int index = FindField(table_schema.arrow->fields(), Split(path, '.').front());
    if (index < 0) return false;
    const auto& field = table_schema.arrow->field(index);
    if (FindField(fields, field->name()) < 0) fields.push_back(field);
    return true;
  };
  if (rule.ordered_deletes && rule.deletes == Winner::kLater) {
    rule.ordering_fields.clear();
  } else if (rule.ordered_deletes) {
    rule.deletes = Winner::kGreater;  // A logged delete has no position.
  }
  // Old releases record their default, "ts", even where there is no such column.
  std::erase_if(rule.ordering_fields, [&](const std::string& name) { return !need(name); });
  if (!rule.position_field.empty()) need(rule.position_field);
  if (rule.delete_marker) need(rule.delete_marker->field);
  need(kIsDeletedColumn);
  need(kOperationColumn);
  if (config.populate_meta_fields) {
    need(kRecordKeyColumn);
  } else {
    for (const std::string& name : config.record_key_fields) need(name);
  }
  SchemaPtr schema = arrow::schema(fields);
  if (LT_TRY(CannotOutrankLogs(rule, schema))) rule.with_stored.winner = Winner::kLater;
  return std::unique_ptr<LogDecoder>(
      new LogDecoder(config, table_schema.history, std::move(rule), std::move(schema)));
}

Result<> LogDecoder::Decode(const LogBlock& block, const BatchSink& take) {
  switch (block.type) {
    case LogBlockType::kAvro:
      return DecodeAvroBlock(block, take);
    case LogBlockType::kParquet:
      return DecodeParquetBlock(block, take);
    case LogBlockType::kDelete:
      return DecodeDeleteBlock(block, take);
    default:
      return Fail(ErrorKind::kUnsupported, "it is of type {}, not Avro, Parquet or delete",
                  static_cast<int>(block.type));
  }
}

Result<> LogDecoder::DecodeAvroBlock(const LogBlock& block, const BatchSink& take) {
  const AvroSchema avro = LT_TRY(AvroSchema::Parse(std::string(block.Header(LogHeader::kSchema))));
  const std::vector<std::string_view> records = LT_TRY(ReadAvroBlock(block.content));
  const SchemaPtr stored = LT_TRY(ArrowSchemaOf(avro.root()));
  const SchemaPtr wanted =
      history_.NamesAt(block.Header(LogHeader::kInstantTime), *stored).Of(schema_);
  for (const auto chunk : std::span(records) | std::views::chunk(kRecordsAtOnce)) {
    const BatchPtr decoded = LT_TRY(DecodeAvroRows(avro.root(), chunk, *wanted));
    const BatchPtr rows = WithNamesOf(schema_, LT_TRY(Conform(*decoded, wanted)));
    LT_TRY(take(LT_TRY(RecordsOfRows(*rows, ColumnsSet(block, *stored, *wanted)))));
  }
  return {};
}

Result<> LogDecoder::DecodeParquetBlock(const LogBlock& block, const BatchSink& take) {
  const ParquetFile file =
      LT_TRY(ParquetFile::FromBytes("its Parquet content", std::string(block.content)));
  const StoredNames names = history_.NamesAt(block.Header(LogHeader::kInstantTime), *file.schema());
  const std::unique_ptr<BatchStream> stream = LT_TRY(file.WithNames(names).Read(schema_));
  while (const BatchPtr rows = LT_TRY(stream->Next())) {
    LT_TRY(
        take(LT_TRY(RecordsOfRows(*rows, ColumnsSet(block, *file.schema(), *names.Of(schema_))))));
  }
  return {};
}

Result<> LogDecoder::DecodeDeleteBlock(const LogBlock& block, const BatchSink& take) {
  const BatchPtr no_rows = LT_ARROW(arrow::RecordBatch::MakeEmpty(schema_));
  std::vector<TypePtr> types;
  types.reserve(rule_.ordering_fields.size());
  for (const std::string& name : rule_.ordering_fields) {
    types.push_back(LT_TRY(ColumnByPath(*no_rows, name))->type());
  }
  const std::vector<DeleteRecord> deletes = LT_TRY(ReadDeleteBlock(block.content));
  for (const auto chunk : deletes | std::views::chunk(kRecordsAtOnce)) {
    arrow::Int32Builder forms;
    arrow::BinaryBuilder orderings;
    arrow::StringBuilder keys;
    for (const DeleteRecord& record : chunk) {
      const bool outranks = !CompetesInLogs(record.ordering, config_.version, rule_);
      LT_ARROW(forms.Append(NumberOf({.kind = Form::Kind::kDelete, .outranks = outranks})));
      LT_ARROW(orderings.Append(PackOrdering(OrderingOfDelete(record.ordering, types))));
      LT_ARROW(keys.Append(record.key));
    }
    const int64_t count = keys.length();
    arrow::ArrayVector columns;
    for (const auto& field : schema_->fields())
      columns.push_back(LT_ARROW(arrow::MakeArrayOfNull(field->type(), count)));
    columns.push_back(LT_ARROW(forms.Finish()));
    columns.push_back(LT_ARROW(orderings.Finish()));
    columns.push_back(LT_ARROW(keys.Finish()));
    LT_TRY(take(arrow::RecordBatch::Make(record_schema_, count, std::move(columns))));
  }
  return {};
}

Result<BatchPtr> LogDecoder::RecordsOfRows(const arrow::RecordBatch& rows,
                                           const std::vector<bool>& has) {
  const ArrayPtr keys = LT_TRY(KeysOf(rows));
  const bool ordered = std::ranges::all_of(rule_.ComparedFields(), [&](const std::string& name) {
    return has.empty() || has[FindField(schema_->fields(), Split(name, '.').front())];
  });
  const int32_t of_row = NumberOf({Form::Kind::kRow, has, ordered});
  const int32_t of_delete = NumberOf({Form::Kind::kDeletingRow, has, ordered});
  const DeleteMarks deleted(rows);
  std::vector<bool> marked(rows.num_rows());
  if (rule_.delete_marker) marked = LT_TRY(MarkedRows(*rule_.delete_marker, rows));
  arrow::Int32Builder forms;
  LT_ARROW(forms.Reserve(rows.num_rows()));
  for (int64_t row = 0; row < rows.num_rows(); ++row)
    forms.UnsafeAppend(marked[row] || deleted.At(row) ? of_delete : of_row);
  arrow::ArrayVector columns = rows.columns();
  columns.push_back(LT_ARROW(forms.Finish()));
  columns.push_back(LT_ARROW(arrow::MakeArrayOfNull(arrow::binary(), rows.num_rows())));
  columns.push_back(keys);
  return arrow::RecordBatch::Make(record_schema_, rows.num_rows(), std::move(columns));
}

int32_t LogDecoder::NumberOf(const Form& form) {
  const auto number = static_cast<int32_t>(std::ranges::find(forms_, form) - forms_.begin());
  if (number == std::ssize(forms_)) forms_.push_back(form);
  return number;
}

Result<ArrayPtr> LogDecoder::KeysOf(const arrow::RecordBatch& rows) const {
  if (config_.populate_meta_fields) {
    ArrayPtr keys = LT_TRY(ColumnByPath(rows, kRecordKeyColumn));
    if (keys->null_count() > 0) return Fail(ErrorKind::kCorrupt, "a row has no record key");
    return keys;
  }
  return KeysFromFields(config_, rows);
}

Result<ArrayPtr> LogDecoder::KeysOfRecords(const arrow::RecordBatch& records) {
  return arrow::MakeArray(ColumnOfRecords(records, kKeyOfRecord));
}

const LogDecoder::Form& LogDecoder::FormOf(const arrow::RecordBatch& records, int64_t row) const {
  return forms_[ColumnOfRecords(records, kFormOfRecord)->GetValues<int32_t>(1)[row]];
}

OrderingValue LogDecoder::OrderingOf(const arrow::RecordBatch& records, int64_t row) {
  OrderingValue ordering;
  ByteReader bytes(arrow::BinaryArray(ColumnOfRecords(records, kOrderingOfRecord)).GetView(row));
  while (!bytes.rest().empty()) ordering.fields.emplace_back(UnpackOrderingField(bytes));
  return ordering;
}

}  // namespace lowtide
