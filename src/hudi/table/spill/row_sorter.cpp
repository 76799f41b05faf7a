#include "hudi/table/spill/row_sorter.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include <arrow/api.h>

#include "hudi/table/spill/pump.h"

namespace lowtide {
namespace {

constexpr KeyColumn kAddedKey{.from_end = 1, .hidden = true};

/// Most comparisons end at `start`, and so do not wait for a key's bytes to come from memory.
struct SortEntry {
  uint64_t start = 0;  ///< The first bytes of the key that are not the same in all keys.
  RowRef ref;
};

}  // namespace

Result<> UnsortedRows::Add(BatchPtr rows) {
  constexpr int64_t kBytesToSortRow = sizeof(SortEntry) + 2 * sizeof(RowRef);
  bytes_ += LT_TRY(DecodedBytes(*rows)) + kBytesToSortRow * rows->num_rows();
  keys_.push_back(&key_.In(*rows));
  batches_.push_back(std::move(rows));
  return {};
}

Result<RowRun> UnsortedRows::Sort(std::span<const RowRef> refs, RowStore& store) const {
  RowRun run;
  if (refs.empty()) return run;
  const auto key = [this](RowRef ref) { return keys_[ref.batch]->GetView(ref.row); };
  std::string_view shared = key(refs[0]);
  for (const RowRef ref : refs) {
    shared = {shared.begin(), std::ranges::mismatch(shared, key(ref)).in1};
  }
  std::vector<SortEntry> entries;
  entries.reserve(refs.size());
  for (const RowRef ref : refs) {
    uint64_t start = 0;
    key(ref).copy(reinterpret_cast<char*>(&start), sizeof(start), shared.size());
    entries.push_back({std::byteswap(start), ref});
  }
  std::ranges::sort(entries, [&](const SortEntry& left, const SortEntry& right) {
    if (left.start != right.start) return left.start < right.start;
    const int order = key(left.ref).compare(key(right.ref));
    return order != 0 ? order < 0 : left.ref < right.ref;
  });
  const auto sorted =
      std::ranges::to<std::vector>(entries | std::views::transform(&SortEntry::ref));
  LT_TRY(store.Keep(batches_, sorted, run));
  return run;
}

RowSorter::RowSorter(KeysOf keys_of, const SortLimits& limits)
    : keys_of_(std::move(keys_of)),
      limits_(limits),
      waiting_(kAddedKey),
      scratch_(0, limits.chunk_bytes) {}

Result<> RowSorter::Add(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return {};
  const ArrayPtr keys = LT_TRY(keys_of_(*rows));
  LT_TRY(waiting_.Add(LT_ARROW(rows->AddColumn(rows->num_columns(), "", keys))));
  return waiting_.bytes() < limits_.run_bytes ? Result<>() : EndRun(scratch_);
}

Result<> RowSorter::EndRun(RowStore& store) {
  const UnsortedRows rows = std::exchange(waiting_, UnsortedRows(kAddedKey));
  std::vector<RowRef> refs;
  for (uint32_t batch = 0; batch < rows.batches().size(); ++batch) {
    for (uint32_t row = 0; row < rows.batches()[batch]->num_rows(); ++row)
      refs.push_back({batch, row});
  }
  runs_.push_back(LT_TRY(rows.Sort(refs, store)));
  return {};
}

Result<std::unique_ptr<SortedRows>> RowSorter::Finish() {
  RowStore memory(INT64_MAX);
  LT_TRY(EndRun(runs_.empty() ? memory : scratch_));
  return SortedRows::Merge(std::exchange(runs_, {}), kAddedKey, limits_);
}

Result<std::unique_ptr<SortedRows>> SortRows(BatchStream& rows, RowSorter::KeysOf keys_of) {
  RowSorter sorter(std::move(keys_of));
  LT_TRY(Pump(rows, std::bind_front(&RowSorter::Add, &sorter)));
  return sorter.Finish();
}

}  // namespace lowtide
