#include "hudi/table/spill/row_store.h"

#include <algorithm>
#include <ranges>

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/compression.h>

namespace lowtide {

Result<BatchPtr> RowChunk::Load(const std::vector<int>& columns) const {
  BatchPtr rows = held_;
  if (!rows) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.included_fields = columns;
    const arrow::ipc::DictionaryMemo no_dictionaries;
    arrow::io::BufferReader reader(LT_ARROW(file_->ReadAt(offset_, size_)));
    rows = LT_ARROW(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &reader));
  } else if (!columns.empty()) {
    rows = LT_ARROW(rows->SelectColumns(columns));
  }
  return rows_ == rows->num_rows() ? rows : rows->Slice(first_, rows_);
}

RowChunk RowChunk::Slice(int64_t first, int64_t count) const {
  RowChunk slice = *this;
  slice.first_ += first;
  slice.rows_ = count;
  slice.bytes_ = bytes_ * count / rows_;
  return slice;
}

int64_t RowsIn(std::span<const RowChunk> run) {
  return std::ranges::fold_left(run | std::views::transform(&RowChunk::rows), int64_t{0},
                                std::plus());
}

int64_t BytesIn(std::span<const RowChunk> run) {
  return std::ranges::fold_left(run | std::views::transform(&RowChunk::bytes), int64_t{0},
                                std::plus());
}

RowRun SliceOf(std::span<const RowChunk> run, int64_t first, int64_t count) {
  RowRun slice;
  for (const RowChunk& chunk : run) {
    if (count == 0) break;
    const int64_t taken = std::min(chunk.rows() - first, count);
    if (taken > 0) {
      slice.push_back(chunk.Slice(first, taken));
      count -= taken;
    }
    first = std::max<int64_t>(first - chunk.rows(), 0);
  }
  return slice;
}

bool RowStore::Reserve(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  memory_left_ -= bytes;
  return memory_left_ >= 0;
}

Result<RowChunk> RowStore::Spill(const arrow::RecordBatch& rows) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.codec = LT_ARROW(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  options.use_threads = false;
  const auto packed = LT_ARROW(arrow::ipc::SerializeRecordBatch(rows, options));
  RowChunk chunk;
  chunk.schema_ = rows.schema();
  chunk.size_ = packed->size();
  const std::scoped_lock lock(mutex_);
  if (!reader_) {
    file_ = LT_TRY(ScratchFile::Create());
    reader_ = LT_TRY(file_->Reader());
  }
  chunk.file_ = reader_;
  chunk.offset_ = LT_TRY(file_->Append(std::string_view(*packed)));
  return chunk;
}

Result<> RowStore::Keep(const BatchPtr& rows, RowRun& run) {
  constexpr int64_t kLeastChunkBytes = 2 * kKiB;
  const int64_t count = rows->num_rows();
  if (count == 0) return {};
  const int64_t bytes = LT_TRY(DecodedBytes(*rows));
  const bool holds = Reserve(bytes);
  const int64_t chunks = holds ? 1 : bytes / std::max(chunk_bytes_, kLeastChunkBytes) + 1;
  const int64_t length = (count + chunks - 1) / chunks;
  for (int64_t first = 0; first < count; first += length) {
    RowChunk chunk;
    if (holds) {
      chunk.held_ = rows;
    } else {
      chunk = LT_TRY(Spill(*rows->Slice(first, length)));
    }
    chunk.rows_ = std::min(length, count - first);
    chunk.bytes_ = bytes * chunk.rows_ / count;
    run.push_back(std::move(chunk));
  }
  return {};
}

Result<> RowStore::Keep(std::span<const BatchPtr> batches, std::span<const RowRef> refs,
                        RowRun& run) {
  constexpr int64_t kBytesAtOnce = 8 * kMiB;
  if (refs.empty()) return {};
  const arrow::RecordBatch& sample = *batches[refs[0].batch];
  const int64_t fitting = kBytesAtOnce * sample.num_rows() / (LT_TRY(DecodedBytes(sample)) + 1);
  for (const auto some : refs | std::views::chunk(std::clamp<int64_t>(fitting, 1, kRowsAtOnce))) {
    LT_TRY(Keep(LT_TRY(Gather(batches, some)), run));
  }
  return {};
}

Result<> DealRows(std::span<const RowChunk> run, std::vector<RowShare> shares, int64_t bytes,
                  RowStore& store) {
  for (uint32_t first = 0, end = 0; first < run.size(); first = end) {
    for (int64_t taken = 0; end < run.size() && taken <= bytes;) taken += run[end++].bytes();
    const std::span<const RowChunk> window = run.subspan(first, end - first);
    const int64_t rows_in_window = RowsIn(window);
    std::vector<BatchPtr> loaded(end);
    for (RowShare& share : shares) {
      const auto refs = share.rows.first(std::ranges::lower_bound(share.rows, RowRef{end, 0}) -
                                         share.rows.begin());
      share.rows = share.rows.subspan(refs.size());
      if (std::ssize(refs) == rows_in_window) {
        share.into->append_range(window);
        continue;
      }
      for (const RowRef ref : refs) {
        if (!loaded[ref.batch]) loaded[ref.batch] = LT_TRY(run[ref.batch].Load());
      }
      LT_TRY(store.Keep(loaded, refs, *share.into));
    }
  }
  return {};
}

}  // namespace lowtide
