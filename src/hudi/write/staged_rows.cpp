#include "hudi/write/staged_rows.h"

#include <algorithm>
#include <utility>

#include <arrow/api.h>

#include "hudi/table/spill/pump.h"

namespace lowtide {
namespace {

/// Gives what the rows of each key come to, of staged rows that are in order of keys.
class WinningRows final : public BatchStream {
 public:
  WinningRows(BatchStream& sorted, const MergeRule& rule) : sorted_(sorted), rule_(rule) {}

  // All rows of a key are merged in one go, as a winner with its gaps filled may rank otherwise.
  Result<BatchPtr> Next() override {
    while (const BatchPtr next = LT_TRY(sorted_.Next())) {
      if (next->num_rows() == 0) continue;
      if (held_.empty()) {
        held_.push_back(next);
        continue;
      }
      const std::string_view last =
          kStagedKey.In(*held_.back()).GetView(held_.back()->num_rows() - 1);
      int64_t same = 0;
      while (same < next->num_rows() && kStagedKey.In(*next).GetView(same) == last) ++same;
      if (same > 0) held_.push_back(next->Slice(0, same));
      if (same < next->num_rows()) return Settle(std::exchange(held_, {next->Slice(same)}));
    }
    if (held_.empty()) return nullptr;
    return Settle(std::exchange(held_, {}));
  }

 private:
  Result<BatchPtr> Settle(std::vector<BatchPtr> rivals) const {
    const PartitionRows rows = LT_TRY(PartitionRows::Of(std::move(rivals), rule_));
    return Gather(rows.batches(), rows.Winners());
  }

  BatchStream& sorted_;
  const MergeRule& rule_;
  std::vector<BatchPtr> held_;  // Its last key may have more rows.
};

}  // namespace

Result<ArrayPtr> StagedKeysOf(const arrow::RecordBatch& rows) {
  return rows.column(rows.num_columns() - kStagedKey.from_end);
}

Result<PartitionRows> PartitionRows::Of(std::vector<BatchPtr> batches, const MergeRule& rule) {
  PartitionRows rows;
  rows.rule_ = rule;
  for (BatchPtr& batch : batches) LT_TRY(rows.Add(std::move(batch)));
  if (rule.in_batch.gaps != Gaps::kNone && !rows.batches_.empty()) LT_TRY(rows.FillWinners());
  return rows;
}

Result<> PartitionRows::Add(BatchPtr batch) {
  const int last = batch->num_columns() - 1;
  keys_.push_back(std::static_pointer_cast<arrow::StringArray>(batch->column(last - 1)));
  deletes_.push_back(std::static_pointer_cast<arrow::BooleanArray>(batch->column(last)));
  orderings_.push_back(LT_TRY(OrderingColumns::Of(rule_, *batch)));
  if (rule_.in_batch.gaps != Gaps::kNone) sources_.push_back({batch->columns()});
  batches_.push_back(std::move(batch));
  return {};
}

std::string_view PartitionRows::Key(RowRef ref) const { return keys_[ref.batch]->GetView(ref.row); }

bool PartitionRows::IsDelete(RowRef ref) const { return deletes_[ref.batch]->Value(ref.row); }

OrderingValue PartitionRows::Ordering(RowRef ref) const {
  OrderingValue value = orderings_[ref.batch].At(ref.row);
  for (OrderingValue::Values* part : {&value.fields, &value.position}) {
    if (std::ranges::any_of(*part, [](const auto& one) { return !one; })) part->clear();
  }
  return value;
}

bool PartitionRows::HasGaps(RowRef ref) const {
  return merger_ && merger_->HasGaps({{&sources_[ref.batch], ref.row}});
}

void PartitionRows::ForEachKey(const std::function<void(std::span<const RowRef>)>& visit) const {
  std::vector<RowRef> rows;
  for (uint32_t batch = 0; batch < batches_.size(); ++batch) {
    for (uint32_t row = 0; row < batches_[batch]->num_rows(); ++row) rows.push_back({batch, row});
  }
  const auto key = [this](RowRef ref) { return Key(ref); };
  if (!std::ranges::is_sorted(rows, {}, key)) std::ranges::stable_sort(rows, {}, key);
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    for (++end; end < rows.size() && Key(rows[end]) == Key(rows[first]);) ++end;
    visit(std::span(rows).subspan(first, end - first));
  }
}

std::vector<RowRef> PartitionRows::Winners() const {
  if (merger_) return winners_;
  std::vector<RowRef> winners;
  ForEachKey([&](std::span<const RowRef> rows) {
    RowRef& winner = winners.emplace_back(rows.front());
    for (const RowRef row : rows.subspan(1)) {
      if (LaterWins(rule_.in_batch.winner, Ordering(winner), Ordering(row))) winner = row;
    }
  });
  return winners;
}

Result<> PartitionRows::FillWinners() {
  merger_.emplace(rule_, rule_.in_batch, batches_.front()->schema());
  const auto whole = [&](RowRef ref) { return MergedRow{{&sources_[ref.batch], ref.row}}; };
  std::vector<MergedRow> filled;
  ForEachKey([&](std::span<const RowRef> rows) {
    RowRef& winner = winners_.emplace_back(rows.front());
    MergedRow merged = whole(winner);
    for (const RowRef row : rows.subspan(1)) {
      const bool wins = LaterWins(rule_.in_batch.winner, Ordering(winner), Ordering(row));
      // A delete neither gives values nor takes them.
      if (!IsDelete(winner) && !IsDelete(row)) {
        merger_->Merge(merged, whole(row), wins);
      } else if (wins) {
        merged = whole(row);
      }
      if (wins) winner = row;
    }
    if (merged.cells.empty()) return;
    winner = {static_cast<uint32_t>(batches_.size()), static_cast<uint32_t>(filled.size())};
    filled.push_back(std::move(merged));
  });
  return filled.empty() ? Result<>() : Add(LT_TRY(merger_->Gather(filled)));
}

std::optional<size_t> KeyFinder::Find(std::string_view key) {
  const auto key_of = [this](RowRef ref) { return rows_.Key(ref); };
  if ((next_ > 0 && key <= key_of(refs_[next_ - 1])) ||
      (next_ < refs_.size() && key > key_of(refs_[next_]))) {
    next_ = std::ranges::lower_bound(refs_, key, {}, key_of) - refs_.begin();
  }
  if (next_ == refs_.size() || key_of(refs_[next_]) != key) return std::nullopt;
  return next_++;
}

Result<> StagedRows::Add(BatchPtr rows, std::span<const std::string> paths) {
  const auto batch = static_cast<uint32_t>(waiting_.batches().size());
  std::vector<RowRef>* refs = nullptr;
  for (uint32_t row = 0; row < paths.size(); ++row) {
    if (row == 0 || paths[row] != paths[row - 1]) refs = &waiting_refs_[paths[row]];
    refs->push_back({batch, row});
  }
  rows_ += rows->num_rows();
  LT_TRY(waiting_.Add(std::move(rows)));
  if (waiting_.bytes() <= memory_bytes_) return {};
  if (!scratch_) scratch_ = std::make_unique<RowStore>(0, SortLimits().chunk_bytes);
  return EndRuns(*scratch_);
}

Result<> StagedRows::EndRuns(RowStore& store) {
  const UnsortedRows rows = std::exchange(waiting_, UnsortedRows(kStagedKey));
  for (const auto& [path, refs] : std::exchange(waiting_refs_, {}))
    runs_[path].push_back(LT_TRY(rows.Sort(refs, store)));
  return {};
}

Result<> StagedRows::Finish(const MergeRule& rule) {
  RowStore store(scratch_ ? 0 : INT64_MAX);
  LT_TRY(EndRuns(scratch_ ? *scratch_ : store));
  scratch_.reset();
  for (auto& [path, runs] : std::exchange(runs_, {})) {
    const auto sorted = LT_TRY(SortedRows::Merge(std::move(runs), kStagedKey));
    WinningRows winners(*sorted, rule);
    RowRun& run = partitions_[path];
    LT_TRY(Pump(winners, [&](const BatchPtr& rows) { return store.Keep(rows, run); }));
  }
  return {};
}

}  // namespace lowtide
