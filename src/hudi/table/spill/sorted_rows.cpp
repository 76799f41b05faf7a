#include "hudi/table/spill/sorted_rows.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/api.h>

namespace lowtide {

const arrow::BinaryArray& KeyColumn::In(const arrow::RecordBatch& rows) const {
  return static_cast<const arrow::BinaryArray&>(*rows.column(rows.num_columns() - from_end));
}

Result<std::unique_ptr<SortedRows>> SortedRows::Merge(std::vector<RowRun> runs, KeyColumn key,
                                                      const SortLimits& limits) {
  while (runs.size() > limits.runs_at_once) {
    RowStore store(0, limits.chunk_bytes);
    std::vector<RowRun> fewer;
    for (const auto some : runs | std::views::chunk(limits.runs_at_once)) {
      const auto merged = LT_TRY(
          Merge(std::ranges::to<std::vector>(std::views::as_rvalue(some)), {key.from_end}, limits));
      RowRun& run = fewer.emplace_back();
      while (const BatchPtr rows = LT_TRY(merged->Next())) LT_TRY(store.Keep(rows, run));
    }
    runs = std::move(fewer);
  }
  auto sorted = std::make_unique<SortedRows>();
  sorted->key_ = key;
  for (RowRun& run : runs) sorted->cursors_.push_back({.chunks = std::move(run)});
  for (size_t run = 0; run < runs.size(); ++run) LT_TRY(sorted->LoadChunk(run));
  return sorted;
}

Result<> SortedRows::LoadChunk(size_t run) {
  Cursor& cursor = cursors_[run];
  cursor.keys = nullptr;
  if (cursor.next_chunk == cursor.chunks.size()) return {};
  const RowChunk chunk = std::move(cursor.chunks[cursor.next_chunk++]);
  cursor.at = {static_cast<uint32_t>(sources_.size()), 0};
  sources_.push_back(LT_TRY(chunk.Load()));
  cursor.keys = &key_.In(*sources_.back());
  heads_.emplace(cursor.keys->GetView(0), run);
  return {};
}

Result<> SortedRows::LookAhead() {
  constexpr size_t kMostSpentChunks = 16;
  if (ahead_ || heads_.empty()) return {};
  std::vector<RowRef> refs;
  while (!heads_.empty() && refs.size() < kRowsAtOnce &&
         sources_.size() < cursors_.size() + kMostSpentChunks) {
    const size_t run = heads_.top().second;
    heads_.pop();
    Cursor& cursor = cursors_[run];
    // The last run goes a chunk at a time, which needs no copy.
    const bool is_alone = heads_.empty();
    do {
      refs.push_back(cursor.at);
    } while (++cursor.at.row < cursor.keys->length() && is_alone);
    if (cursor.at.row < cursor.keys->length()) {
      heads_.emplace(cursor.keys->GetView(cursor.at.row), run);
    } else {
      LT_TRY(LoadChunk(run));
    }
    if (is_alone) break;
  }
  ahead_ = LT_TRY(Gather(sources_, refs));
  const std::vector<BatchPtr> before = std::exchange(sources_, {});
  for (Cursor& cursor : cursors_) {
    if (cursor.keys == nullptr) continue;
    sources_.push_back(before[cursor.at.batch]);
    cursor.at.batch = static_cast<uint32_t>(sources_.size() - 1);
  }
  return {};
}

Result<BatchPtr> SortedRows::Take(int64_t count) {
  BatchPtr rows = std::exchange(ahead_, nullptr);
  if (count < rows->num_rows()) {
    ahead_ = rows->Slice(count);
    rows = rows->Slice(0, count);
  }
  if (!key_.hidden) return rows;
  return FromArrow(rows->RemoveColumn(rows->num_columns() - key_.from_end));
}

Result<BatchPtr> SortedRows::Next() {
  LT_TRY(LookAhead());
  return ahead_ ? Take(ahead_->num_rows()) : nullptr;
}

Result<BatchPtr> SortedRows::NextUpTo(std::string_view last) {
  LT_TRY(LookAhead());
  if (!ahead_) return nullptr;
  const arrow::BinaryArray& keys = key_.In(*ahead_);
  const auto rows = std::views::iota(0, static_cast<int>(keys.length()));
  const int64_t count =
      std::ranges::partition_point(rows, [&](int row) { return keys.GetView(row) <= last; }) -
      rows.begin();
  return count > 0 ? Take(count) : nullptr;
}

Result<std::vector<BatchPtr>> SortedRows::NextPart(int64_t bytes, int64_t overhead) {
  std::vector<BatchPtr> part;
  while (!at_end() && (part.empty() || bytes > 0)) {
    LT_TRY(LookAhead());
    const int64_t row_bytes = LT_TRY(DecodedBytes(*ahead_)) / ahead_->num_rows() + overhead + 1;
    const int64_t count = std::min(ahead_->num_rows(), bytes / row_bytes + 1);
    bytes -= count * row_bytes;
    last_key_ = key_.In(*ahead_).GetView(count - 1);
    part.push_back(LT_TRY(Take(count)));
  }
  while (BatchPtr rows = LT_TRY(NextUpTo(last_key_))) part.push_back(std::move(rows));
  return part;
}

}  // namespace lowtide
