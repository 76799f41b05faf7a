#include "hudi/table/read/slice_reader.h"

#include <arrow/api.h>

#include "base/text.h"
#include "hudi/table/keys/partition_scheme.h"
#include "hudi/table/read/log_blocks.h"
#include "hudi/table/read/log_merger.h"
#include "hudi/table/spill/row_sorter.h"

namespace lowtide {
namespace {

/// The values of columns that are in the partition's path and not in its files, by column index.
using PathColumns = std::vector<std::pair<int, std::shared_ptr<arrow::Scalar>>>;

Result<PathColumns> ColumnsFromPath(const Table& table, const TableSchema& schema,
                                    const FileSlice& slice, const arrow::Schema& columns) {
  PathColumns values;
  if (!table.config().drop_partition_columns || slice.Files().empty()) return values;
  const std::string partition(ParentPath(slice.Files().front().path));
  const PartitionScheme scheme(table.config(), *schema.arrow);
  const std::vector<PartitionScheme::Reading> readings = scheme.Readings(partition, true);
  for (size_t i = 0; i < scheme.fields().size(); ++i) {
    const int index = columns.GetFieldIndex(scheme.fields()[i]);
    if (index < 0) continue;
    const ValueRange range = readings.empty() ? ValueRange() : readings.front()[i];
    if (range.may_be_value && (!range.min || range.min != range.max)) {
      return Fail(ErrorKind::kUnsupported,
                  "{}: the column {} is kept only in the path, which does not give its value",
                  table.root().Uri(partition), scheme.fields()[i]);
    }
    const auto builder = LT_ARROW(arrow::MakeBuilder(columns.field(index)->type()));
    LT_TRY(range.min ? AppendValue(*range.min, *builder) : FromArrow(builder->AppendNull()));
    const ArrayPtr value = LT_ARROW(builder->Finish());
    values.emplace_back(index, LT_ARROW(value->GetScalar(0)));
  }
  return values;
}

/// Lays a slice's logs over its base rows. If the logs do not fit in memory, it sorts both by key,
/// and takes a range of keys at a time.
class MergedStream final : public BatchStream {
 public:
  explicit MergedStream(std::unique_ptr<LogDecoder> decoder) : decoder_(std::move(decoder)) {}

  const SchemaPtr& schema() const { return decoder_->schema(); }
  bool has_records() const { return !held_.empty() || sorter_; }
  const MergeCounts& counts() const { return counts_; }

  Result<> AddBlock(const LogBlock& block) {
    ++counts_.blocks;
    return decoder_->Decode(block, std::bind_front(&MergedStream::Hold, this));
  }

  void SetBase(std::string uri, std::unique_ptr<BatchStream> rows) {
    base_uri_ = std::move(uri);
    base_ = std::move(rows);
  }

  Result<BatchPtr> Next() override {
    if (!merger_) LT_TRY(Start());
    while (merged_.empty()) {
      if (const BatchPtr base = LT_TRY(NextOfBase())) {
        merged_ = LT_TRY(At(base_uri_, merger_->Merge(base)));
        std::erase_if(merged_, [](const BatchPtr& rows) { return rows->num_rows() == 0; });
        continue;
      }
      BatchPtr unmatched = LT_TRY(merger_->Unmatched());
      if (unmatched || IsLastRange()) return unmatched;
      LT_TRY(StartRange());
    }
    BatchPtr batch = std::move(merged_.front());
    merged_.erase(merged_.begin());
    return batch;
  }

 private:
  Result<> Hold(const BatchPtr& records) {
    if (sorter_) return sorter_->Add(records);
    held_.push_back(records);
    held_bytes_ +=
        LT_TRY(DecodedBytes(*records)) + LogMerger::kBytesPerRecord * records->num_rows();
    if (held_bytes_ <= SpillBytes()) return {};
    sorter_.emplace(LogDecoder::KeysOfRecords);
    for (BatchPtr& some : held_) LT_TRY(sorter_->Add(std::exchange(some, nullptr)));
    held_.clear();
    return {};
  }

  Result<> Start() {
    if (sorter_) sorted_logs_ = LT_TRY(sorter_->Finish());
    if (sorter_ && base_) {
      sorted_base_ = LT_TRY(SortRows(*base_, [&](const arrow::RecordBatch& rows) {
        return At(base_uri_, decoder_->KeysOf(rows));
      }));
      base_.reset();
    }
    return StartRange();
  }

  Result<> StartRange() {
    merger_.emplace(*decoder_, counts_);
    if (sorted_logs_)
      held_ = LT_TRY(sorted_logs_->NextPart(SpillBytes() / 2, LogMerger::kBytesPerRecord));
    for (const BatchPtr& records : std::exchange(held_, {})) LT_TRY(merger_->Add(*records));
    return {};
  }

  bool IsLastRange() const { return !sorted_logs_ || sorted_logs_->at_end(); }

  Result<BatchPtr> NextOfBase() {
    if (sorted_base_) {
      return IsLastRange() ? sorted_base_->Next()
                           : sorted_base_->NextUpTo(sorted_logs_->last_key());
    }
    BatchPtr rows = base_ ? LT_TRY(base_->Next()) : nullptr;
    if (!rows) base_.reset();
    return rows;
  }

  std::unique_ptr<LogDecoder> decoder_;
  MergeCounts counts_;
  std::vector<BatchPtr> held_;
  int64_t held_bytes_ = 0;
  std::string base_uri_;
  std::unique_ptr<BatchStream> base_;
  // These three are set only if the logs do not fit.
  std::optional<RowSorter> sorter_;
  std::unique_ptr<SortedRows> sorted_logs_;
  std::unique_ptr<SortedRows> sorted_base_;
  std::optional<LogMerger> merger_;
  std::vector<BatchPtr> merged_;
};

class SliceStream final : public BatchStream {
 public:
  SliceStream(Table table, SchemaPtr columns)
      : table_(std::move(table)), columns_(std::move(columns)) {}

  Result<> Open(const TableSchema& schema, const FileSlice& slice, const SliceOptions& options) {
    path_columns_ = LT_TRY(ColumnsFromPath(table_, schema, slice, *columns_));
    counts_ = options.counts;
    if (!slice.logs.empty()) LT_TRY(OpenLogs(schema, slice, options.as_of));
    if (!slice.base) return {};
    const ParquetFile file = LT_TRY(OpenBaseFile(table_, schema, *slice.base, options.fetch));
    if (options.on_base) options.on_base(file);
    // With logs, even a base row that the caller would not want can outrank a log record.
    if (logs_) {
      logs_->SetBase(table_.root().Uri(slice.base->path), LT_TRY(file.Read(logs_->schema())));
      return {};
    }
    std::optional<std::vector<int>> row_groups;
    if (options.row_groups) row_groups = LT_TRY(options.row_groups(file));
    base_ = LT_TRY(file.Read(columns_, std::move(row_groups)));
    return {};
  }

  Result<BatchPtr> Next() override {
    BatchStream* const rows = logs_ ? logs_.get() : base_.get();
    const BatchPtr batch = rows != nullptr ? LT_TRY(rows->Next()) : nullptr;
    if (!batch && logs_ && counts_ != nullptr) *counts_ = logs_->counts();
    if (!batch) return nullptr;
    arrow::ArrayVector columns = batch->columns();
    columns.resize(columns_->num_fields());
    for (const auto& [index, value] : path_columns_) {
      columns[index] = LT_ARROW(arrow::MakeArrayFromScalar(*value, batch->num_rows()));
    }
    return arrow::RecordBatch::Make(columns_, batch->num_rows(), std::move(columns));
  }

 private:
  Result<> OpenLogs(const TableSchema& schema, const FileSlice& slice, std::string_view as_of) {
    logs_ = std::make_unique<MergedStream>(
        LT_TRY(At(table_.uri(), LogDecoder::Make(table_.config(), schema, *columns_))));
    const SliceBlocks read = LT_TRY(ReadSliceBlocks(table_, slice, as_of));
    for (const auto& [file, block] : read.blocks) {
      if (const Result<> added = logs_->AddBlock(block); !added) {
        return At(fmt::format("{}: the log block at byte {}",
                              table_.root().Uri(slice.logs[file].path), block.offset),
                  added.error());
      }
    }
    if (!logs_->has_records()) logs_.reset();
    return {};
  }

  Table table_;
  SchemaPtr columns_;
  PathColumns path_columns_;
  std::unique_ptr<BatchStream> base_;  // Unless `logs_` has it.
  std::unique_ptr<MergedStream> logs_;
  MergeCounts* counts_ = nullptr;
};

}  // namespace

Result<ParquetFile> OpenBaseFile(const Table& table, const TableSchema& schema,
                                 const DataFile& base, const FetchOptions& fetch) {
  if (base.name.extension != "parquet") {
    return Fail(ErrorKind::kUnsupported, "{}: lowtide reads Parquet base files, not {} ones",
                table.root().Uri(base.path), base.name.extension);
  }
  if (base.name.instant == kMetadataBootstrapTime) {
    return Fail(ErrorKind::kUnsupported,
                "{}: a metadata-only bootstrap wrote it, so its rows lie in the bootstrap's "
                "source; use Hudi's own tools on this table",
                table.root().Uri(base.path));
  }
  const ParquetFile file = LT_TRY(ParquetFile::Open(table.root(), base.path, base.size, fetch));
  return file.WithNames(schema.history.NamesAt(base.name.instant, *file.schema()));
}

Result<std::unique_ptr<BatchStream>> ReadSlice(const Table& table, const TableSchema& schema,
                                               const FileSlice& slice,
                                               const SliceOptions& options) {
  if (schema.empty()) {
    return Fail(ErrorKind::kCorrupt, "{}: it has data files, but no commit states their schema",
                table.uri());
  }
  auto stream =
      std::make_unique<SliceStream>(table, options.columns ? options.columns : schema.arrow);
  LT_TRY(stream->Open(schema, slice, options));
  return stream;
}

}  // namespace lowtide
