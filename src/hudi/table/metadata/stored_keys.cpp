#include "hudi/table/metadata/stored_keys.h"

#include <atomic>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/write/new_files.h"

namespace lowtide {
namespace {

// A write costs requests for each group, and a compaction rewrites each that it touched.
constexpr int64_t kKeysPerGroup = 500'000;
// For a new table, whose size nothing tells. It is Hudi's default.
constexpr size_t kGroupsOfEmptyIndex = 10;

Result<> CheckKeysUnique(const Table& table, KeyPlaces::Cursor& keys) {
  while (!keys.done() && keys.places().size() < 2) LT_TRY(keys.Advance());
  if (keys.done()) return {};
  const auto place = [&](size_t i) {
    const FileGroupId& group = *keys.places()[i];
    return fmt::format("{} of the partition '{}'", group.file_id, group.partition);
  };
  return Fail(ErrorKind::kRefused,
              "{}: a record index holds one place for each key, but '{}' is in the file groups {} "
              "and {}; delete one of the rows, or do without that index",
              table.uri(), keys.key(), place(0), place(1));
}

}  // namespace

Result<> ReadUniqueKeys(const Table& table, const TableSchema& schema,
                        std::span<const FileGroup> groups, KeyPlaces& keys,
                        const Progress& progress) {
  const SchemaPtr column =
      arrow::schema({arrow::field(std::string(kRecordKeyColumn), arrow::utf8())});
  MemoryBudget memory(kFileMemoryBytes);
  std::atomic<int64_t> done = 0;
  LT_TRY(ParallelFor(groups.size(), kRequestThreads, [&](size_t i) -> Result<> {
    const std::optional<FileSlice> slice = SnapshotSlice(groups[i]);
    if (!slice) return {};
    const MemoryBudget::Claim claim(
        memory, MemoryToRewrite({.logs = slice->logs}) + 2 * FetchOptions().whole_file_bytes);
    const FileGroupId id{groups[i].partition, groups[i].file_id};
    const auto rows = LT_TRY(ReadSlice(table, schema, *slice, {.columns = column}));
    while (const BatchPtr batch = LT_TRY(rows->Next())) LT_TRY(keys.Add(id, *batch->column(0)));
    progress(fmt::format("read the keys of {}", Counted(++done, "file group")));
    return {};
  }));
  return keys.Visit(RecordIndexGroupsFor(keys.size()),
                    [&](size_t, KeyPlaces::Cursor& some) { return CheckKeysUnique(table, some); });
}

size_t RecordIndexGroupsFor(int64_t keys) {
  return keys == 0 ? kGroupsOfEmptyIndex : static_cast<size_t>((keys - 1) / kKeysPerGroup + 1);
}

}  // namespace lowtide
