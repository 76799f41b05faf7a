#include "hudi/table/metadata/indexed_file.h"

#include <cmath>

#include <arrow/api.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "hudi/format/bloom_filter.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/read/parquet_statistics.h"

namespace lowtide {
namespace {

// Types that Avro lacks count as the one that holds them.
TypePtr AsIndexed(const TypePtr& type) {
  if (type->id() == arrow::Type::FIXED_SIZE_BINARY) return arrow::binary();
  if (arrow::is_integer(type->id()) && type->bit_width() < 32) return arrow::int32();
  return type;
}

struct Leaf {
  ColumnSummary summary;
  arrow::FieldPath path;
  bool converted = false;
};

void FindLeaves(const arrow::FieldVector& fields, const std::string& prefix, std::vector<int> path,
                std::vector<Leaf>& leaves) {
  path.push_back(0);
  for (const auto& field : fields) {
    const TypePtr type = AsIndexed(field->type());
    if (type->id() == arrow::Type::STRUCT) {
      FindLeaves(type->fields(), prefix + field->name() + ".", path, leaves);
    } else if (IsFlat(*type)) {
      leaves.push_back({.summary = {.column = prefix + field->name(), .type = type},
                        .path = path,
                        .converted = type != field->type()});
    }
    ++path.back();
  }
}

std::vector<Leaf> LeavesOf(const arrow::Schema& schema) {
  std::vector<Leaf> leaves;
  FindLeaves(schema.fields(), "", {}, leaves);
  return leaves;
}

// As in Spark, NaN is above every number.
bool Below(const ColumnValue& left, const ColumnValue& right) {
  const auto* real = std::get_if<double>(&right);
  if (real != nullptr && std::isnan(*real)) return !std::isnan(std::get<double>(left));
  return left < right;
}

void Include(ColumnSummary& summary, const ColumnValue& value) {
  if (!summary.min || Below(value, *summary.min)) summary.min = value;
  if (!summary.max || Below(*summary.max, value)) summary.max = value;
}

Result<> CountRows(const arrow::RecordBatch& rows, const arrow::FieldPath& path,
                   ColumnSummary& summary) {
  const ArrayPtr stored = LT_ARROW(path.GetFlattened(rows));
  const ArrayPtr array = LT_TRY(Conform(stored, summary.type));
  summary.values += array->length();
  summary.nulls += array->null_count();
  for (int64_t row = 0; row < array->length(); ++row) {
    if (const std::optional<ColumnValue> value = ValueAt(*array, row)) Include(summary, *value);
  }
  return {};
}

// False if some row group lacks its bounds or its count of nulls.
bool CountFooter(const parquet::FileMetaData& footer, int column, Leaf& leaf) {
  ColumnSummary& summary = leaf.summary;
  bool complete = !leaf.converted;
  for (int i = 0; i < footer.num_row_groups(); ++i) {
    const auto group = footer.RowGroup(i);
    const auto chunk = group->ColumnChunk(column);
    summary.bytes += chunk->total_compressed_size();
    summary.uncompressed_bytes += chunk->total_uncompressed_size();
    if (!complete || chunk->num_values() == 0) continue;
    const auto statistics = chunk->statistics();
    const ValueRange range = RangeOfChunk(*chunk, *summary.type, *summary.type);
    complete = statistics && statistics->HasNullCount() &&
               (!range.may_be_value || (range.min && range.max));
    if (!complete) continue;
    summary.values += chunk->num_values();
    summary.nulls += statistics->null_count();
    if (range.min) Include(summary, *range.min);
    if (range.max) Include(summary, *range.max);
  }
  return complete;
}

// Spark skips a file whose stored bounds are missing, so they are never left out.
Result<> CountFromRows(const ParquetFile& file, Leaf& leaf) {
  leaf.summary.values = leaf.summary.nulls = 0;
  std::vector<int> path = leaf.path.indices();
  const auto stream = LT_TRY(file.Read(arrow::schema({file.schema()->field(path[0])})));
  path[0] = 0;
  while (const BatchPtr rows = LT_TRY(stream->Next())) LT_TRY(CountRows(*rows, path, leaf.summary));
  return {};
}

}  // namespace

std::vector<ColumnSummary> FlatColumns(const arrow::Schema& schema) {
  std::vector<ColumnSummary> columns;
  for (Leaf& leaf : LeavesOf(schema)) columns.push_back(std::move(leaf.summary));
  return columns;
}

Result<IndexedFile> DescribeBaseFile(std::string path, int64_t size, const ParquetFile& file) {
  ParkedBytes filter =
      LT_TRY(ParkedBytes::Of(std::string(file.FooterValue(kBloomFilterKey).value_or(""))));
  IndexedFile indexed{
      .path = std::move(path),
      .size = size,
      .bloom_filter = std::move(filter),
      .bloom_filter_type = std::string(file.FooterValue(kBloomFilterTypeKey).value_or("SIMPLE"))};
  for (Leaf& leaf : LeavesOf(*file.schema())) {
    bool complete = false;
    try {
      const int column = file.metadata().schema()->ColumnIndex(leaf.summary.column);
      complete = column >= 0 && CountFooter(file.metadata(), column, leaf) &&
                 !file.HasLegacyDates(leaf.path[0]);
    } catch (const parquet::ParquetException& error) {
      return Fail(ErrorKind::kCorrupt, "{}: {}", indexed.path, error.what());
    }
    if (!complete) LT_TRY(CountFromRows(file, leaf));
    indexed.columns.push_back(std::move(leaf.summary));
  }
  return indexed;
}

Result<IndexedFile> DescribeLogFile(std::string path, int64_t size, const arrow::Schema& schema,
                                    std::span<const BatchPtr> rows) {
  IndexedFile indexed{.path = std::move(path), .size = size};
  for (Leaf& leaf : LeavesOf(schema)) {
    for (const BatchPtr& batch : rows) LT_TRY(CountRows(*batch, leaf.path, leaf.summary));
    indexed.columns.push_back(std::move(leaf.summary));
  }
  return indexed;
}

}  // namespace lowtide
