#include "bucket/inventory/formats.h"

#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <arrow/adapters/orc/adapter.h>
#include <arrow/api.h>
#include <arrow/csv/reader.h>
#include <arrow/io/api.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include "base/text.h"
#include "base/units.h"
#include "codec/parquet_depth.h"

namespace lowtide {
namespace {

using Batches = std::shared_ptr<arrow::RecordBatchReader>;
using File = std::shared_ptr<arrow::io::RandomAccessFile>;

// Small enough to stay in the processor's cache between the steps that look at it.
constexpr int64_t kBatchRows = 4096;
constexpr int64_t kReadBytes = 4 * kMiB;

// CSV reports write "IsLatest" where the others write "is_latest".
std::string Plain(std::string_view name) {
  std::string plain = Lower(name);
  std::erase(plain, '_');
  return plain;
}

// Keeps alive what a reader of Arrow's only points to.
template <typename Owner>
Batches Keeping(Batches batches, std::unique_ptr<Owner> owner) {
  auto both = std::make_shared<std::pair<std::unique_ptr<Owner>, Batches>>(std::move(owner),
                                                                           std::move(batches));
  return {both, both->second.get()};
}

Result<Batches> OpenCsv(const std::vector<std::string>& columns, const File& file) {
  arrow::MemoryPool* pool = arrow::default_memory_pool();
  std::shared_ptr<arrow::io::InputStream> text =
      LT_ARROW(arrow::io::RandomAccessFile::GetStream(file, 0, LT_ARROW(file->GetSize())));
  text = LT_ARROW(arrow::io::BufferedInputStream::Create(kReadBytes, pool, text));
  if (LT_ARROW(text->Peek(2)) == "\x1f\x8b") {
    const auto gzip = LT_ARROW(arrow::util::Codec::Create(arrow::Compression::GZIP));
    text = LT_ARROW(arrow::io::CompressedInputStream::Make(gzip.get(), text));
    text = LT_ARROW(arrow::io::BufferedInputStream::Create(kKiB, pool, text));
  }
  if (Trim(LT_ARROW(text->Peek(kKiB))).empty()) return nullptr;

  arrow::csv::ReadOptions read;
  read.use_threads = false;
  read.column_names = columns;
  arrow::csv::ConvertOptions convert = arrow::csv::ConvertOptions::Defaults();
  for (const std::string& name : columns) {
    if (const int index = InventoryColumn(name); index >= 0) {
      convert.include_columns.push_back(name);
      convert.column_types[name] = InventorySchema()->field(index)->type();
    }
  }
  return LT_ARROW(arrow::csv::StreamingReader::Make(arrow::io::default_io_context(), text, read,
                                                    arrow::csv::ParseOptions::Defaults(), convert));
}

Result<Batches> OpenParquet(const File& file) {
  LT_TRY(CheckParquetDepth(*file, ErrorKind::kInvalid));
  parquet::ReaderProperties bytes;
  if (!file->supports_zero_copy()) bytes.enable_buffered_stream();
  bytes.set_buffer_size(kReadBytes);
  parquet::ArrowReaderProperties batches;
  batches.set_batch_size(kBatchRows);
  batches.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  LT_ARROW(builder.Open(file, bytes));
  std::unique_ptr<parquet::arrow::FileReader> reader =
      LT_ARROW(builder.properties(batches)->Build());

  const std::shared_ptr<parquet::FileMetaData> footer = reader->parquet_reader()->metadata();
  std::vector<int> columns;
  for (int i = 0; i < footer->num_columns(); ++i) {
    if (InventoryColumn(footer->schema()->Column(i)->path()->ToDotString()) >= 0)
      columns.push_back(i);
  }
  std::vector<int> row_groups(footer->num_row_groups());
  std::ranges::iota(row_groups, 0);
  Batches stream = LT_ARROW(reader->GetRecordBatchReader(row_groups, columns));
  return Keeping(std::move(stream), std::move(reader));
}

Result<Batches> OpenOrc(const File& file) {
  auto reader =
      LT_ARROW(arrow::adapters::orc::ORCFileReader::Open(file, arrow::default_memory_pool()));
  std::vector<std::string> names = LT_ARROW(reader->ReadSchema())->field_names();
  std::erase_if(names, [](const std::string& name) { return InventoryColumn(name) < 0; });
  Batches stream = LT_ARROW(reader->GetRecordBatchReader(kBatchRows, names));
  return Keeping(std::move(stream), std::move(reader));
}

}  // namespace

const SchemaPtr& InventorySchema() {
  static const SchemaPtr kSchema =
      arrow::schema({{"key", arrow::binary()},
                     {"size", arrow::int64()},
                     {"last_modified_date", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC")},
                     {"storage_class", arrow::binary()},
                     {"is_latest", arrow::boolean()},
                     {"is_delete_marker", arrow::boolean()},
                     {"intelligent_tiering_access_tier", arrow::binary()}});
  return kSchema;
}

int InventoryColumn(std::string_view name) {
  for (int i = 0; i < InventorySchema()->num_fields(); ++i) {
    if (Plain(InventorySchema()->field(i)->name()) == Plain(name)) return i;
  }
  return -1;
}

Result<Batches> OpenInventoryBatches(const InventoryManifest& manifest, const File& file) {
  if (manifest.format == InventoryFormat::kCsv) return OpenCsv(manifest.csv_columns, file);
  return manifest.format == InventoryFormat::kParquet ? OpenParquet(file) : OpenOrc(file);
}

}  // namespace lowtide
