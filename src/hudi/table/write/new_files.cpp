#include "hudi/table/write/new_files.h"

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "hudi/format/file_names.h"
#include "hudi/table/write/avro_encoding.h"

namespace lowtide {
namespace {

Result<WrittenFile> Store(const Table& table, std::string_view bytes, int64_t rows,
                          WriteStat stat) {
  LT_TRY(table.root().Write(stat.path, bytes));
  stat.file_size = stat.bytes_written = std::ssize(bytes);
  stat.rows_written = rows;
  IndexedFile indexed{.path = stat.path, .size = stat.file_size};
  return WrittenFile{std::move(stat), std::move(indexed)};
}

}  // namespace

int64_t BytesOfSlice(const FileSlice& slice) {
  int64_t bytes = slice.base ? slice.base->size : 0;
  for (const DataFile& log : slice.logs) bytes += log.size;
  return bytes;
}

int64_t MemoryToRewrite(const FileSlice& slice, int64_t incoming_bytes) {
  constexpr int64_t kExpansion = 8;  // Of stored bytes, once decoded.
  // An incoming row is held as staged, with its meta columns, and encoded.
  constexpr int64_t kCopiesOfIncoming = 4;
  return std::min(kExpansion * BytesOfSlice(slice) + kCopiesOfIncoming * incoming_bytes,
                  kMostMemoryOfFile);
}

std::string WriteTokenOf(std::string_view instant) {
  constexpr size_t kDateDigits = 8;
  constexpr size_t kTimeDigits = 9;
  return fmt::format("0-{}-{}", ParseInteger(instant.substr(0, kDateDigits)).value_or(0),
                     ParseInteger(instant.substr(kDateDigits, kTimeDigits)).value_or(0));
}

Result<WrittenFile> StoreBaseFile(const Table& table, BaseFileWriter& file, WriteStat stat) {
  auto bytes = LT_TRY(At(table.root().Uri(stat.path), file.Finish()));
  WrittenFile written =
      LT_TRY(Store(table, std::string_view(*bytes), file.rows(), std::move(stat)));
  if (!table.config().has_metadata_table()) return written;
  const ParquetFile parquet = LT_TRY(ParquetFile::FromBytes(written.stat.path, std::move(bytes)));
  written.indexed = LT_TRY(DescribeBaseFile(written.stat.path, written.stat.file_size, parquet));
  return written;
}

Result<WrittenFile> StoreLogFile(const Table& table, const FileSchema& schema,
                                 const std::string& instant, std::span<const BatchPtr> rows,
                                 std::span<const DeleteRecord> deletes, WriteStat stat) {
  std::string bytes;
  const auto append = [&](LogBlockType type, std::string_view content) {
    AppendLogBlock(
        {.type = type,
         .headers = {{LogHeader::kInstantTime, instant}, {LogHeader::kSchema, schema.avro.json()}},
         .content = content},
        bytes);
  };
  int64_t count = 0;
  for (const BatchPtr& batch : rows) {
    append(LogBlockType::kAvro, WriteAvroBlock(LT_TRY(EncodeAvroRows(schema.avro.root(), *batch))));
    count += batch->num_rows();
  }
  // Readers take an empty file for damage.
  if (!deletes.empty() || rows.empty())
    append(LogBlockType::kDelete, LT_TRY(WriteDeleteBlock(deletes)));
  WrittenFile written = LT_TRY(Store(table, bytes, count, std::move(stat)));
  if (!table.config().has_metadata_table()) return written;
  written.indexed =
      LT_TRY(DescribeLogFile(written.stat.path, written.stat.file_size, *schema.arrow, rows));
  return written;
}

Result<> StorePartitionMetadata(const Table& table, std::string_view partition,
                                const std::string& instant) {
  const auto depth = partition.empty() ? 0 : std::ranges::count(partition, '/') + 1;
  const std::string text =
      FormatProperties({{"commitTime", instant}, {"partitionDepth", std::to_string(depth)}});
  const auto written =
      table.root().Write(JoinPath(partition, kPartitionMetadataName), text, {.if_absent = true});
  if (!written && !FailedWith(written, ErrorKind::kConflict))
    return std::unexpected(written.error());
  return {};
}

}  // namespace lowtide
