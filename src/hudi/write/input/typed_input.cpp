// Inputs whose columns have types: Arrow and Parquet.

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include "base/units.h"
#include "codec/arrow_result.h"
#include "codec/parquet_depth.h"
#include "codec/spark_type.h"
#include "hudi/table/read/legacy_calendar.h"
#include "hudi/write/columns.h"
#include "hudi/write/input/formats.h"
#include "hudi/write/input/text_values.h"

namespace lowtide {
namespace {

/// Whether a cast keeps the meaning of a value. Arrow also casts between kinds, such as from
/// numbers to times, which would hide a wrong column.
bool IsSameKind(const arrow::DataType& from, const arrow::DataType& to) {
  const arrow::Type::type source = from.id();
  const arrow::Type::type target = to.id();
  if (source == arrow::Type::NA) return true;
  if (arrow::is_integer(source)) {
    return arrow::is_numeric(target) || arrow::is_decimal(target) || target == arrow::Type::STRING;
  }
  if (arrow::is_floating(source)) return arrow::is_floating(target);
  if (arrow::is_binary_like(source)) {
    return arrow::is_binary_like(target) || target == arrow::Type::FIXED_SIZE_BINARY;
  }
  if (source != target) return false;
  if (target == arrow::Type::STRUCT) {
    return std::ranges::all_of(from.fields(), [&](const auto& field) {
      const auto match = static_cast<const arrow::StructType&>(to).GetFieldByName(field->name());
      return match && IsSameKind(*field->type(), *match->type());
    });
  }
  if (target == arrow::Type::MAP) {
    return IsSameKind(*static_cast<const arrow::MapType&>(from).item_type(),
                      *static_cast<const arrow::MapType&>(to).item_type());
  }
  return target != arrow::Type::LIST || IsSameKind(*from.field(0)->type(), *to.field(0)->type());
}

arrow::Result<std::shared_ptr<arrow::Array>> CastTo(const arrow::Array& values,
                                                    const std::shared_ptr<arrow::DataType>& type) {
  if (arrow::is_integer(values.type_id()) && arrow::is_decimal(type->id())) {
    // Arrow wants room for any integer, whatever the values are.
    ARROW_ASSIGN_OR_RAISE(const auto wide, arrow::compute::Cast(values, arrow::decimal128(38, 0)));
    return arrow::compute::Cast(*wide, type);
  }
  return arrow::compute::Cast(values, type);
}

/// The first row that fails to cast, given that one does.
int64_t FirstUncastable(const arrow::Array& values, const std::shared_ptr<arrow::DataType>& type) {
  int64_t begin = 0;
  for (int64_t end = values.length(); end - begin > 1;) {
    const int64_t middle = begin + (end - begin) / 2;
    // A copy, as a slice of a nested array is cast with all of its parent's children.
    const auto half = arrow::Concatenate({values.Slice(begin, middle - begin)});
    (half.ok() && CastTo(**half, type).ok() ? begin : end) = middle;
  }
  return begin;
}

/// The row that best shows that the column is of another kind: one that is wrong even as text.
int64_t TellingRow(const arrow::Array& values, const std::shared_ptr<arrow::DataType>& type) {
  const int64_t row = CastTo(values, type).ok() ? 0 : FirstUncastable(values, type);
  for (int64_t i = row; i < values.length(); ++i) {
    if (values.IsValid(i)) return i;
  }
  return row;
}

/// `data` with its timestamps in nanoseconds, at any depth, rounded down to whole microseconds.
Result<std::shared_ptr<arrow::ArrayData>> WithoutNanoseconds(const arrow::ArrayData& data) {
  std::shared_ptr<arrow::ArrayData> cut = data.Copy();
  for (auto& child : cut->child_data) child = LT_TRY(WithoutNanoseconds(*child));
  if (data.type->id() != arrow::Type::TIMESTAMP ||
      static_cast<const arrow::TimestampType&>(*data.type).unit() != arrow::TimeUnit::NANO) {
    return cut;
  }
  std::vector<int64_t> values(data.offset);
  for (const int64_t value : std::span(data.GetValues<int64_t>(1), data.length)) {
    // The least values have no whole microsecond below them.
    values.push_back(value < INT64_MIN + 1000 ? value : value - ((value % 1000) + 1000) % 1000);
  }
  cut->buffers[1] = arrow::Buffer::FromVector(std::move(values));
  return cut;
}

/// Converts by way of text, so with the checks of a CSV file's values.
Result<ArrayPtr> ConvertAsText(const arrow::Array& values, const arrow::Field& target,
                               const InputBatch& batch) {
  const ArrayPtr texts = LT_ARROW(arrow::compute::Cast(values, arrow::utf8()), ErrorKind::kInvalid);
  const auto builder = LT_ARROW(arrow::MakeBuilder(target.type()));
  for (const auto text : static_cast<const arrow::StringArray&>(*texts)) {
    const RowPlace place = batch.Place(builder->length());
    const Result<> added = text ? AppendText(*text, *builder) : FromArrow(builder->AppendNull());
    if (!added) return At(DescribeCell(place, target.name()), added.error());
  }
  return FromArrow(builder->Finish());
}

/// What may be done to values beyond a cast that keeps them.
struct Leeway {
  ColumnMatcher declared;  ///< These may change their kind.
  ColumnMatcher key;       ///< These must keep their nanoseconds.
  std::shared_ptr<InputNotes> notes;
};

void NoteCutTimes(const arrow::Field& target, const Leeway& leeway) {
  leeway.notes->insert(
      fmt::format("The times in column '{}' were cut to microseconds, the finest that Spark reads.",
                  target.name()));
}

/// Throws what Parquet's library does.
bool HasInt96Nanoseconds(parquet::ParquetFileReader& file, int leaf) {
  std::vector<parquet::Int96> values(kRowsPerInputBatch);
  std::vector<int16_t> definitions(values.size());
  std::vector<int16_t> repetitions(values.size());
  for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
    const auto rows = file.RowGroup(group);
    const auto column = std::static_pointer_cast<parquet::Int96Reader>(rows->Column(leaf));
    int64_t count = 0;
    while (column->ReadBatch(std::ssize(values), definitions.data(), repetitions.data(),
                             values.data(), &count) > 0) {
      for (const parquet::Int96& time : std::span(values.data(), count)) {
        if (((uint64_t{time.value[1]} << 32U) | time.value[0]) % 1000 != 0) return true;
      }
    }
  }
  return false;
}

/// INT96 is read as microseconds, which reach all years, so Convert never sees what was cut.
Result<> CheckInt96(parquet::ParquetFileReader& file, const arrow::FieldVector& targets,
                    const Leeway& leeway) {
  const parquet::SchemaDescriptor& schema = *file.metadata()->schema();
  try {
    for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
      if (schema.Column(leaf)->physical_type() != parquet::Type::INT96) continue;
      const auto& target = targets.at(schema.group_node()->FieldIndex(*schema.GetColumnRoot(leaf)));
      if (!target || !HasInt96Nanoseconds(file, leaf)) continue;
      if (leeway.key.Find(target->name())) {
        return Fail(ErrorKind::kInvalid,
                    "the key column '{}' has a time in nanoseconds, which does not fit the table's "
                    "microseconds: write that column as text",
                    target->name());
      }
      NoteCutTimes(*target, leeway);
    }
  } catch (const parquet::ParquetException& error) {
    return Fail(ErrorKind::kInvalid, "{}", error.what());
  }
  return {};
}

Result<ArrayPtr> Convert(ArrayPtr values, const arrow::Field& target, const InputBatch& batch,
                         const Leeway& leeway) {
  if (values->type()->Equals(target.type())) return values;
  if (values->null_count() == values->length()) {
    return FromArrow(arrow::MakeArrayOfNull(target.type(), values->length()));
  }
  if (values->type_id() == arrow::Type::EXTENSION) {
    return Convert(static_cast<const arrow::ExtensionArray&>(*values).storage(), target, batch,
                   leeway);
  }
  const auto stored = StorableType(values->type());
  const bool same_kind = IsSameKind(stored ? **stored : *values->type(), *target.type());
  if (same_kind) {
    if (auto cast = CastTo(*values, target.type()); cast.ok()) return *std::move(cast);
    const ArrayPtr cut = arrow::MakeArray(LT_TRY(WithoutNanoseconds(*values->data())));
    if (auto cast = CastTo(*cut, target.type()); cast.ok() && !leeway.key.Find(target.name())) {
      NoteCutTimes(target, leeway);
      return *std::move(cast);
    }
  } else if (leeway.declared.Find(target.name()) && !arrow::is_nested(values->type_id()) &&
             !arrow::is_nested(target.type()->id())) {
    return ConvertAsText(*values, target, batch);
  }
  const int64_t row = TellingRow(*values, target.type());
  const auto value = values->GetScalar(row);
  return Fail(ErrorKind::kInvalid, "{}: {} is {} and {} the table's {}",
              DescribeCell(batch.Place(row), target.name()),
              QuoteValue(value.ok() ? (*value)->ToString() : ""), SparkTypeName(*values->type()),
              same_kind ? "does not fit" : "cannot be stored in", SparkTypeName(*target.type()));
}

struct TypedRows {
  std::shared_ptr<void> owner;  ///< What `stream` reads from.
  std::shared_ptr<arrow::RecordBatchReader> stream;
  LegacyCalendar calendar;
  parquet::ParquetFileReader* file = nullptr;  ///< In `owner`, if the rows are Parquet's.
};

class StreamInput final : public Input {
 public:
  /// A file is opened anew for each use, so that a folder's files are not all open at once.
  StreamInput(std::function<Result<TypedRows>()> open, std::string name)
      : Input(std::move(name)), open_(std::move(open)) {}

  Result<SchemaPtr> Columns(const ColumnHints& hints) override {
    leeway_ = {ColumnMatcher(hints.declared), ColumnMatcher(hints.key), hints.notes};
    return LT_TRY(open_()).stream->schema();
  }

  Result<> Read(const arrow::FieldVector& targets, const Consumer& consume) override {
    const TypedRows source = LT_TRY(open_());
    if (source.file != nullptr) LT_TRY(CheckInt96(*source.file, targets, leeway_));
    rows_read_ = 0;
    while (auto rows = LT_TRY(FromArrow(source.stream->Next(), ErrorKind::kInvalid))) {
      LT_TRY(FromArrow(rows->ValidateFull(), ErrorKind::kInvalid));
      rows = LT_TRY(source.calendar.Rebase(std::move(rows)));
      for (int64_t start = 0; start < rows->num_rows(); start += kRowsPerInputBatch) {
        LT_TRY(consume(LT_TRY(ConvertAll(*rows->Slice(start, kRowsPerInputBatch), targets))));
      }
    }
    return {};
  }

 private:
  Result<InputBatch> ConvertAll(const arrow::RecordBatch& rows, const arrow::FieldVector& targets) {
    InputBatch batch{.rows_before = std::exchange(rows_read_, rows_read_ + rows.num_rows())};
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    for (int i = 0; i < rows.num_columns(); ++i) {
      if (!targets[i]) continue;
      fields.push_back(targets[i]);
      columns.push_back(LT_TRY(Convert(rows.column(i), *targets[i], batch, leeway_)));
    }
    batch.rows = arrow::RecordBatch::Make(arrow::schema(fields), rows.num_rows(), columns);
    return batch;
  }

  std::function<Result<TypedRows>()> open_;
  Leeway leeway_;
  int64_t rows_read_ = 0;
};

Result<TypedRows> OpenParquetRows(const InputFile& file) {
  LT_TRY(CheckParquetDepth(*file, ErrorKind::kInvalid));
  // Unbuffered and read ahead, a whole file would be held in memory.
  parquet::ReaderProperties reading;
  reading.enable_buffered_stream();
  reading.set_buffer_size(256 * kKiB);
  parquet::ArrowReaderProperties converting;
  converting.set_pre_buffer(false);
  converting.set_batch_size(kRowsPerInputBatch);
  converting.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

  parquet::arrow::FileReaderBuilder builder;
  LT_TRY(FromArrow(builder.Open(file, reading), ErrorKind::kInvalid));
  std::shared_ptr<parquet::arrow::FileReader> reader =
      LT_TRY(FromArrow(builder.properties(converting)->Build(), ErrorKind::kInvalid));
  auto stream = LT_TRY(FromArrow(reader->GetRecordBatchReader(), ErrorKind::kInvalid));
  LegacyCalendar calendar(*reader->parquet_reader()->metadata());
  parquet::ParquetFileReader* const plain = reader->parquet_reader();
  return TypedRows{std::move(reader), std::move(stream), std::move(calendar), plain};
}

}  // namespace

std::shared_ptr<Input> ArrowInput(std::shared_ptr<arrow::RecordBatchReader> stream,
                                  std::string name) {
  return std::make_shared<StreamInput>(
      [rows = TypedRows{.stream = std::move(stream)}]() -> Result<TypedRows> { return rows; },
      std::move(name));
}

std::shared_ptr<Input> ParquetInput(InputFile file, std::string name) {
  return std::make_shared<StreamInput>([file = std::move(file)] { return OpenParquetRows(file); },
                                       std::move(name));
}

}  // namespace lowtide
