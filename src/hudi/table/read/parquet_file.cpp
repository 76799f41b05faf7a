#include "hudi/table/read/parquet_file.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>

#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "base/parallel.h"
#include "codec/parquet_depth.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/read/fetched_ranges.h"
#include "hudi/table/read/legacy_calendar.h"
#include "hudi/table/read/parquet_statistics.h"

namespace lowtide {
namespace {

constexpr ErrorKind kCorrupt = ErrorKind::kCorrupt;
/// The footer's length, then "PAR1".
constexpr int64_t kTrailerBytes = 8;
constexpr int64_t kBatchBytes = 4 * kMiB;
constexpr int64_t kMaxBatchRows = 16'384;
constexpr size_t kFetchThreads = 4;

/// Parquet's library reports damage by throwing.
template <typename Work>
auto Guarded(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& exception) {
    const std::string_view what = exception.what();
    return Fail(kCorrupt, "damaged Parquet: {}", what.substr(0, what.find('\n')));
  }
}

parquet::ReaderProperties FileProperties() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return properties;
}

parquet::ArrowReaderProperties ArrowProperties(int64_t batch_rows = kMaxBatchRows) {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_batch_size(batch_rows);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

Result<int64_t> FooterLength(std::string_view tail, int64_t file_size) {
  if (tail.ends_with("PARE")) return Fail(ErrorKind::kUnsupported, "the file is encrypted");
  if (std::ssize(tail) < kTrailerBytes || !tail.ends_with("PAR1")) {
    return Fail(kCorrupt, "its {} bytes do not end as Parquet does: it is truncated or damaged",
                file_size);
  }
  uint32_t length = 0;
  std::memcpy(&length, tail.end() - kTrailerBytes, sizeof(length));
  if (length > file_size - kTrailerBytes) {
    return Fail(kCorrupt, "the footer claims {} bytes, in a file of {}", length, file_size);
  }
  if (length > kMaxFooterBytes) {
    return Fail(kCorrupt, "its footer is larger than the limit of {}",
                FormatBytes(kMaxFooterBytes));
  }
  return length;
}

}  // namespace

struct ParquetFile::Footer {
  std::string name;
  std::optional<Location> root;  // Null if `tail` is the whole file.
  std::string path;
  FetchOptions options;
  int64_t size = 0;
  std::shared_ptr<arrow::Buffer> tail;
  std::shared_ptr<parquet::FileMetaData> metadata;
  SchemaPtr schema;
  LegacyCalendar calendar;
  std::vector<std::vector<int>> leaves;  // Parquet's columns, for each field of `schema`.

  int64_t tail_offset() const { return size - tail->size(); }

  Result<> Parse() {
    auto length = static_cast<uint32_t>(LT_TRY(FooterLength(std::string_view(*tail), size)));
    parquet::ReaderProperties properties = FileProperties();
    properties.set_thrift_string_size_limit(static_cast<int32_t>(length));
    properties.set_thrift_container_size_limit(
        std::min(properties.thrift_container_size_limit(), static_cast<int32_t>(length)));
    const uint8_t* start = tail->data() + tail->size() - kTrailerBytes - length;
    LT_TRY(CheckParquetDepth({reinterpret_cast<const char*>(start), length}, kCorrupt));
    metadata = parquet::FileMetaData::Make(start, &length, properties);

    const parquet::SchemaDescriptor& columns = *metadata->schema();
    LT_ARROW(parquet::arrow::FromParquetSchema(&columns, ArrowProperties(), &schema), kCorrupt);
    calendar = LegacyCalendar(*metadata);
    leaves.resize(schema->num_fields());
    for (int i = 0; i < columns.num_columns(); ++i) {
      leaves.at(columns.group_node()->FieldIndex(*columns.GetColumnRoot(i))).push_back(i);
    }
    Int128 rows = 0;
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      rows += static_cast<uint64_t>(metadata->RowGroup(i)->num_rows());
    }
    if (rows != metadata->num_rows()) {
      return Fail(kCorrupt, "its row groups do not add up to its {} rows", metadata->num_rows());
    }
    return {};
  }

  Result<ByteRange> RangeOfColumn(const parquet::RowGroupMetaData& row_group, int leaf) const {
    const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = row_group.ColumnChunk(leaf);
    ByteRange range{chunk->data_page_offset(), chunk->total_compressed_size()};
    if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
      range.offset = std::min(range.offset, chunk->dictionary_page_offset());
    }
    if (range.offset < 0 || range.length <= 0 || range.length > size - range.offset) {
      return Fail(kCorrupt, "a column chunk claims {} bytes at byte {}, in a file of {}",
                  range.length, range.offset, size);
    }
    return range;
  }

  /// The store's errors name the file already.
  Result<std::shared_ptr<FetchedRanges>> Fetch(std::vector<ByteRange> ranges) const {
    std::erase_if(ranges, [&](const ByteRange& range) { return range.offset >= tail_offset(); });
    ranges = MergeRanges(std::move(ranges), options.gap_bytes, options.request_bytes);
    std::vector<Object> parts = LT_TRY(ParallelMap(
        ranges, kFetchThreads, [&](const ByteRange& range) { return root->Read(path, range); }));
    auto fetched = std::make_shared<FetchedRanges>(size);
    fetched->Add(tail_offset(), tail);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].size != size) return Fail(kCorrupt, "{}: it changed while being read", name);
      fetched->Add(ranges[i].offset, arrow::Buffer::FromString(std::move(parts[i].bytes)));
    }
    return fetched;
  }
};

/// Reads a run of row groups at a time: as many as fill one request.
class ParquetFile::Stream final : public BatchStream {
 public:
  Stream(std::shared_ptr<const Footer> footer, SchemaPtr schema, const StoredNames& names,
         std::vector<int> row_groups)
      : footer_(std::move(footer)),
        schema_(std::move(schema)),
        stored_(names.Of(schema_)),
        row_groups_(std::move(row_groups)) {
    for (const auto& field : stored_->fields()) {
      const int index = FindField(*footer_->schema, field->name());
      if (index >= 0) leaves_.append_range(footer_->leaves[index]);
    }
    std::ranges::sort(leaves_);
    leaves_.erase(std::ranges::unique(leaves_).begin(), leaves_.end());
    // Rows are counted by reading them, never by the footer's word alone.
    if (leaves_.empty() && !footer_->leaves.empty()) leaves_ = footer_->leaves[0];
  }

  Result<> StartRun() {
    batches_.reset();
    reader_.reset();
    Run run = LT_TRY(At(footer_->name, Guarded([&] { return PlanRun(); })));
    if (run.row_groups.empty()) return {};
    const auto fetched = LT_TRY(footer_->Fetch(std::move(run.ranges)));
    return At(footer_->name, Guarded([&] { return OpenRun(run, fetched); }));
  }

  Result<BatchPtr> Next() override {
    while (batches_) {
      BatchPtr batch = LT_TRY(At(footer_->name, Guarded([&] { return Decode(); })));
      if (!batch) LT_TRY(StartRun());
      if (batch && batch->num_rows() > 0) return batch;
    }
    return nullptr;
  }

 private:
  struct Run {
    std::vector<int> row_groups;
    std::vector<ByteRange> ranges;
    int64_t rows = 0;
    double decoded_bytes = 1;
  };

  Result<Run> PlanRun() {
    Run run;
    for (int64_t bytes = 0; next_ < row_groups_.size() && bytes < footer_->options.request_bytes;) {
      const int index = row_groups_[next_++];
      const auto row_group = footer_->metadata->RowGroup(index);
      if (row_group->num_rows() == 0) continue;
      run.row_groups.push_back(index);
      run.rows += row_group->num_rows();
      for (const int leaf : leaves_) {
        run.ranges.push_back(LT_TRY(footer_->RangeOfColumn(*row_group, leaf)));
        bytes += run.ranges.back().length;
        run.decoded_bytes +=
            std::abs(1.0 * row_group->ColumnChunk(leaf)->total_uncompressed_size());
      }
    }
    return run;
  }

  Result<> OpenRun(const Run& run, const std::shared_ptr<FetchedRanges>& fetched) {
    const double fitting = 1.0 * kBatchBytes * run.rows / run.decoded_bytes;
    const auto batch_rows = static_cast<int64_t>(std::clamp(fitting, 64.0, 1.0 * kMaxBatchRows));
    auto file = parquet::ParquetFileReader::Open(fetched, FileProperties(), footer_->metadata);
    reader_ =
        LT_ARROW(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(file),
                                                  ArrowProperties(batch_rows)),
                 kCorrupt);
    batches_ = LT_ARROW(reader_->GetRecordBatchReader(run.row_groups, leaves_), kCorrupt);
    rows_left_ = run.rows;
    return {};
  }

  Result<BatchPtr> Decode() {
    const BatchPtr batch = LT_TRY(At("damaged Parquet", FromArrow(batches_->Next(), kCorrupt)));
    if (!batch) {
      if (rows_left_ != 0) return Fail(kCorrupt, "its pages lack {} of its rows", rows_left_);
      return nullptr;
    }
    LT_ARROW(batch->Validate(), kCorrupt);
    rows_left_ -= batch->num_rows();
    const BatchPtr rebased = LT_TRY(footer_->calendar.Rebase(batch));
    return WithNamesOf(schema_, LT_TRY(Conform(*rebased, stored_)));
  }

  std::shared_ptr<const Footer> footer_;
  SchemaPtr schema_;
  SchemaPtr stored_;  // The same in the file's names.
  std::vector<int> row_groups_;
  std::vector<int> leaves_;
  size_t next_ = 0;
  int64_t rows_left_ = 0;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

Result<std::vector<BatchPtr>> ReadAll(BatchStream& stream) {
  std::vector<BatchPtr> batches;
  while (BatchPtr batch = LT_TRY(stream.Next())) batches.push_back(std::move(batch));
  return batches;
}

Result<ParquetFile> ParquetFile::Open(const Location& root, const std::string& path, int64_t size,
                                      const FetchOptions& options) {
  auto footer = std::make_shared<Footer>(root.Uri(path), root, path, options);
  if (size <= 0) return Fail(kCorrupt, "{}: the file is empty", footer->name);
  const int64_t first = size <= options.whole_file_bytes ? size : options.tail_bytes;
  Object tail = LT_TRY(root.Read(path, ByteRange::Last(std::max(first, kTrailerBytes))));
  const int64_t needed =
      LT_TRY(At(footer->name, FooterLength(tail.bytes, tail.size))) + kTrailerBytes;
  if (needed > std::ssize(tail.bytes)) {
    const ByteRange rest{tail.size - needed, needed - std::ssize(tail.bytes)};
    tail.bytes.insert(0, LT_TRY(root.Read(path, rest)).bytes);
    if (needed != std::ssize(tail.bytes)) {
      return Fail(kCorrupt, "{}: it changed while being read", footer->name);
    }
  }
  footer->size = tail.size;
  footer->tail = arrow::Buffer::FromString(std::move(tail.bytes));
  LT_TRY(At(footer->name, Guarded([&] { return footer->Parse(); })));
  return ParquetFile(footer);
}

Result<ParquetFile> ParquetFile::FromBytes(std::string name, std::string bytes) {
  return FromBytes(std::move(name), arrow::Buffer::FromString(std::move(bytes)));
}

Result<ParquetFile> ParquetFile::FromBytes(std::string name, std::shared_ptr<arrow::Buffer> bytes) {
  auto footer = std::make_shared<Footer>(std::move(name));
  footer->size = bytes->size();
  footer->tail = std::move(bytes);
  LT_TRY(At(footer->name, Guarded([&] { return footer->Parse(); })));
  return ParquetFile(footer);
}

ParquetFile ParquetFile::WithNames(StoredNames names) const {
  ParquetFile file = *this;
  file.names_ = std::move(names);
  return file;
}

const parquet::FileMetaData& ParquetFile::metadata() const { return *footer_->metadata; }
const SchemaPtr& ParquetFile::schema() const { return footer_->schema; }
int64_t ParquetFile::rows() const { return metadata().num_rows(); }
int ParquetFile::row_groups() const { return metadata().num_row_groups(); }

std::optional<std::string_view> ParquetFile::FooterValue(std::string_view key) const {
  const auto& pairs = metadata().key_value_metadata();
  const int index = pairs ? pairs->FindKey(key) : -1;
  if (index < 0) return {};
  return pairs->value(index);
}

ValueRange ParquetFile::RangeOf(int row_group, const arrow::Field& field) const {
  const int index = FindField(schema()->fields(), names_.OfPath(field.name()));
  if (index < 0) return ValueRange::OnlyNull();
  const arrow::DataType& stored = *schema()->field(index)->type();
  if (!IsFlat(stored)) return {};
  const ValueRange range = Guarded([&]() -> Result<ValueRange> {
                             const auto group = metadata().RowGroup(row_group);
                             return RangeOfChunk(*group->ColumnChunk(footer_->leaves[index].at(0)),
                                                 stored, *field.type());
                           }).value_or(ValueRange());
  return HasLegacyDates(index) ? InEitherCalendar(range, *field.type()) : range;
}

bool ParquetFile::HasLegacyDates(int column) const {
  return footer_->calendar.Shifts(schema()->field(column)->name());
}

Result<std::unique_ptr<BatchStream>> ParquetFile::Read(
    SchemaPtr schema, std::optional<std::vector<int>> row_groups) const {
  if (!row_groups) {
    row_groups = std::views::iota(0, this->row_groups()) | std::ranges::to<std::vector>();
  }
  auto stream =
      std::make_unique<Stream>(footer_, std::move(schema), names_, std::move(*row_groups));
  LT_TRY(stream->StartRun());
  return stream;
}

}  // namespace lowtide
