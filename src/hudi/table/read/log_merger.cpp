#include "hudi/table/read/log_merger.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include <arrow/api.h>

#include "hudi/table/spill/gather.h"

namespace lowtide {
namespace {

constexpr size_t kUnmatchedAtOnce = 8192;
constexpr size_t kBitsPerKey = 16;

std::string_view KeyAt(const arrow::Array& keys, int64_t row) {
  return static_cast<const arrow::StringArray&>(keys).GetView(row);
}

}  // namespace

LogMerger::LogMerger(const LogDecoder& decoder, MergeCounts& counts)
    : decoder_(decoder),
      rule_(decoder.rule()),
      counts_(counts),
      in_logs_(rule_, rule_.in_logs, decoder.schema()),
      with_base_(rule_, rule_.with_stored, decoder.schema()) {}

Result<> LogMerger::Add(const arrow::RecordBatch& records) {
  using Form = LogDecoder::Form;
  keys_.push_back(LT_TRY(LogDecoder::KeysOfRecords(records)));
  const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule_, records));
  std::map<const Form*, const RowSource*> source_of;
  for (int64_t row = 0; row < records.num_rows(); ++row) {
    const Form& form = decoder_.FormOf(records, row);
    Record record;
    if (form.kind == Form::Kind::kDelete) {
      record.ordering = LogDecoder::OrderingOf(records, row);
    } else if (form.ordered) {
      record.ordering = ordering.At(row);
    }
    if (form.kind == Form::Kind::kRow) {
      const RowSource*& source = source_of[&form];
      if (source == nullptr) source = &sources_.emplace_back(records.columns(), form.has);
      record.row = MergedRow{{source, row}};
    }
    Apply(KeyAt(*keys_.back(), row), std::move(record), form.outranks);
  }
  return {};
}

void LogMerger::Apply(std::string_view key, Record later, bool outranks) {
  Record*& record = by_key_[key];
  const bool deleted_for_good = record != nullptr && !record->row && record->ordering.empty();
  ++counts_.records;
  if (record == nullptr) {
    record = &records_.emplace_back();
    ++counts_.keys;
  }
  if (record->row && later.row) {
    const bool wins = LaterWins(rule_.in_logs.winner, record->ordering, later.ordering);
    in_logs_.Merge(*record->row, *std::move(later.row), wins);
    if (wins) record->ordering = std::move(later.ordering);
    return;
  }
  // A late delete must not take the place of one that no base row can outrank.
  if (deleted_for_good && !later.row) return;
  const Winner winner = rule_.ordered_deletes ? rule_.deletes : rule_.in_logs.winner;
  if (!outranks && !LaterWins(winner, record->ordering, later.ordering)) return;
  if (!later.row && !rule_.ordered_deletes) later.ordering = {};
  *record = std::move(later);
}

Result<std::vector<BatchPtr>> LogMerger::Merge(const BatchPtr& base) {
  const ArrayPtr keys = LT_TRY(decoder_.KeysOf(*base));
  const RowSource source{base->columns()};
  const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule_, *base));
  std::vector<bool> stays(base->num_rows(), true);
  std::vector<MergedRow> replacements;
  const auto bit_of = [this](std::string_view key) {
    return hashes_[std::hash<std::string_view>()(key) & (hashes_.size() - 1)];
  };
  if (hashes_.empty()) {
    hashes_.resize(std::bit_ceil(kBitsPerKey * records_.size()));
    for (const std::string_view key : by_key_ | std::views::keys) bit_of(key) = true;
  }
  for (int64_t row = 0; row < base->num_rows(); ++row) {
    if (!bit_of(KeyAt(*keys, row))) continue;
    const auto found = by_key_.find(KeyAt(*keys, row));
    if (found == by_key_.end()) continue;
    Record& record = *found->second;
    record.matched = true;
    const bool wins = rule_.IncomingReplaces(ordering.At(row), record.ordering, !record.row);
    if (!record.row) {
      stays[row] = !wins;
      counts_.deletes += wins ? 1 : 0;
      continue;
    }
    MergedRow merged{{&source, row}};
    if (!with_base_.Merge(merged, *record.row, wins) && !rule_.with_stored.late_rows_stamp)
      continue;
    stays[row] = false;
    ++counts_.updates;
    replacements.push_back(std::move(merged));
  }
  if (!std::ranges::contains(stays, false)) return std::vector{base};

  std::vector<RowRef> staying;
  staying.reserve(stays.size());
  for (uint32_t row = 0; row < stays.size(); ++row) {
    if (stays[row]) staying.push_back({0, row});
  }
  std::vector<BatchPtr> merged;
  merged.push_back(LT_TRY(Gather({&base, 1}, staying)));
  merged.push_back(LT_TRY(with_base_.Gather(replacements)));
  return merged;
}

Result<BatchPtr> LogMerger::Unmatched() {
  std::vector<MergedRow> rows;
  for (; next_unmatched_ < records_.size() && rows.size() < kUnmatchedAtOnce; ++next_unmatched_) {
    Record& record = records_[next_unmatched_];
    if (!record.matched && record.row) rows.push_back(*std::move(record.row));
  }
  if (rows.empty()) return nullptr;
  counts_.inserts += std::ssize(rows);
  return in_logs_.Gather(rows);
}

}  // namespace lowtide
