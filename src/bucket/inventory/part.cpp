#include "bucket/inventory/part.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "bucket/inventory/folder_notes.h"
#include "bucket/inventory/row_summer.h"

namespace lowtide {
namespace {

// Bounds the data files held at once.
constexpr int64_t kFileBudget = 768 * kMiB;
constexpr size_t kMaxFilesAtOnce = 32;

// What one batch of a file held, and how many tables were known when it was summed. Tables are
// folders, so one key stands for all of its folder.
struct BatchNote {
  int known = 0;
  std::string least;
  std::string greatest;  // Empty if it had no row in the location.
};

// Byte order of keys, which are never empty, without a call if their first bytes settle it.
bool Precedes(std::string_view a, std::string_view b) {
  return a.front() == b.front() ? a < b : std::char_traits<char>::lt(a.front(), b.front());
}

bool MayHold(const std::string& least, const std::string& greatest, const std::string& prefix) {
  return !greatest.empty() && prefix <= greatest && least.compare(0, prefix.size(), prefix) <= 0;
}

void Widen(InventoryPart& part, const std::string& least, const std::string& greatest) {
  if (greatest.empty()) return;
  if (part.greatest.empty() || least < part.least) part.least = least;
  part.greatest = std::max(part.greatest, greatest);
}

InventoryColumns Both(const InventoryColumns& a, const InventoryColumns& b) {
  return {a.versions && b.versions, a.modified && b.modified, a.storage_class && b.storage_class,
          a.rows_without_size + b.rows_without_size, a.access_tier && b.access_tier};
}

// Sums each row under the tables known so far. A table that turns up later may own rows that were
// summed already, so the files that can hold those are read again, as far as needed. That is seldom
// much: in a sorted report only the files that hold the table's own rows, and in a shuffled one
// every table shows early.
class InventoryReader {
 public:
  InventoryReader(const Inventory& inventory, const InventoryPartOptions& options)
      : inventory_(inventory),
        files_(inventory.manifest.files),
        prefix_(options.prefix),
        formats_(options.formats),
        objects_(options.objects),
        progress_(options.progress),
        ephemeral_(options.ephemeral),
        empty_sums_(options.formats, options.rules, inventory.manifest.created),
        no_datasets_(options.formats.folders.get(), options.prefix, inventory.manifest.created),
        sums_(empty_sums_),
        datasets_(no_datasets_),
        notes_(files_.size()),
        unverified_(files_.size()) {
    auto known = std::make_shared<TableIndex>();
    for (const std::string& table : options.tables) known->Add(table);
    tables_ = std::move(known);
  }

  Result<InventoryPart> Read() {
    LT_TRY(ParallelFor(files_.size(), Threads(), [&](size_t i) { return SumFile(i); }));
    std::erase(unverified_, "");
    InventoryPart part{.rows = rows_, .columns = columns_, .unverified = std::move(unverified_)};
    for (const BatchNote& batch : std::views::join(notes_))
      Widen(part, batch.least, batch.greatest);
    LT_TRY(ParallelFor(files_.size(), Threads(), [&](size_t i) { return CorrectFile(i); }));
    std::move(sums_).Finish(*tables_, part.census);
    for (FoundTable& table : part.census.tables) table.seen = std::move(seen_[table.prefix]);
    part.census.datasets = std::move(datasets_);
    return part;
  }

 private:
  size_t Threads() const {
    int64_t largest = 1;
    for (const auto& file : files_) largest = std::clamp(file.size, largest, kMaxHeldInventoryFile);
    // One more than the cores, which can fetch while the others compute.
    return std::min(
        {static_cast<size_t>(kFileBudget / largest), CpuThreads() + 1, kMaxFilesAtOnce});
  }

  Result<> SumFile(size_t i) {
    const InventoryFile file = LT_TRY(InventoryFile::Open(inventory_, files_[i]));
    RowSummer sums = empty_sums_;
    DatasetSums datasets = no_datasets_;
    FolderNotes folders;
    InventoryColumns columns;
    LT_TRY(ParallelFor(2, 2, [&](size_t task) -> Result<> {
      if (task == 1) return Verify(file, i);
      columns = LT_TRY(file.Read([&](std::span<const InventoryRow> rows) {
        notes_[i].push_back(SumBatch(rows, sums, datasets, folders, notes_[i].size() + 1));
        return true;
      }));
      return {};
    }));
    LT_TRY(sums.HandOver(objects_));
    const std::scoped_lock lock(mutex_);
    sums_.Merge(sums);
    datasets_.Merge(datasets);
    columns_ = Both(columns_, columns);
    return {};
  }

  Result<> Verify(const InventoryFile& file, size_t i) {
    const std::string uri = inventory_.store->Uri(files_[i].key);
    if (files_[i].md5.empty()) {
      unverified_[i] = fmt::format("{} has no checksum in the manifest.", uri);
    } else if (LT_TRY(file.Md5Sum()) != files_[i].md5) {
      unverified_[i] = fmt::format("{} does not match its checksum in the manifest.", uri);
    }
    return {};
  }

  BatchNote SumBatch(std::span<const InventoryRow> rows, RowSummer& sums, DatasetSums& datasets,
                     FolderNotes& folders, size_t batch) {
    const std::shared_ptr<const TableIndex> tables = NoteTables(rows);
    std::string_view least;
    std::string_view greatest;
    int64_t count = 0;
    ListBatch recognised;
    for (const auto [row, note] : std::views::zip(rows, folders.Of(rows))) {
      if (!row.key.starts_with(prefix_)) continue;
      FolderNote& folder = *note;
      if (std::exchange(folder.known, tables->size()) != tables->size())
        folder.table = tables->Owner(row.key, tables->size());
      datasets.Add(row, sums.Add(row, folder.table), folder.dataset);
      if (folder.table == TableIndex::kNone && ephemeral_ != nullptr &&
          RecogniseEphemeral(row.key)) {
        recognised.entries.push_back({std::string(row.key),
                                      row.size,
                                      row.modified,
                                      std::string(row.storage_class),
                                      {},
                                      row.is_latest,
                                      row.is_delete_marker});
      }
      if (count++ == 0) least = greatest = row.key;
      if (std::exchange(folder.batch, batch) == batch) continue;
      if (Precedes(row.key, least)) least = row.key;
      if (Precedes(greatest, row.key)) greatest = row.key;
    }
    if (!recognised.entries.empty()) ephemeral_->Add(recognised);
    progress_(fmt::format("read {} of the inventory", Counted(rows_ += count, "row")));
    return {tables->size(), std::string(least), std::string(greatest)};
  }

  // Threads sum under an index that never changes, so a new table makes a new index.
  std::shared_ptr<const TableIndex> NoteTables(std::span<const InventoryRow> rows) {
    std::set<std::pair<std::string_view, size_t>> roots;
    for (const InventoryRow& row : rows) {
      const auto root = formats_.RootOf(row.key);
      if (root && root->prefix.starts_with(prefix_)) roots.emplace(root->prefix, root->format);
    }
    const std::scoped_lock lock(mutex_);
    std::vector<std::string_view> owners;
    for (const auto& [prefix, format] : roots) {
      seen_[std::string(prefix)].insert(format);
      if (!tables_->Has(prefix)) owners.push_back(prefix);
    }
    if (!owners.empty()) {
      auto more = std::make_shared<TableIndex>(*tables_);
      for (const std::string_view owner : owners) more->Add(owner);
      tables_ = std::move(more);
    }
    return tables_;
  }

  bool IsStale(const BatchNote& batch) const {
    for (int table = batch.known; table < tables_->size(); ++table) {
      if (MayHold(batch.least, batch.greatest, tables_->prefix(table))) return true;
    }
    return false;
  }

  Result<> CorrectFile(size_t i) {
    std::vector<BatchNote>& batches = notes_[i];
    while (!batches.empty() && !IsStale(batches.back())) batches.pop_back();
    if (batches.empty()) return {};
    RowSummer sums = empty_sums_;
    size_t next = 0;
    LT_TRY(LT_TRY(InventoryFile::Open(inventory_, files_[i]))
               .Read([&](std::span<const InventoryRow> rows) {
                 for (const InventoryRow& row : rows)
                   sums.Correct(row, *tables_, batches[next].known);
                 return ++next < batches.size();
               }));
    LT_TRY(sums.HandOver(objects_));
    const std::scoped_lock lock(mutex_);
    sums_.Merge(sums);
    return {};
  }

  const Inventory& inventory_;
  const std::vector<InventoryManifest::File>& files_;
  const std::string& prefix_;
  const lake::Formats& formats_;
  ObjectLog& objects_;
  const Progress& progress_;
  EphemeralFinder* ephemeral_;
  const RowSummer empty_sums_;
  const DatasetSums no_datasets_;
  std::atomic<int64_t> rows_ = 0;

  std::mutex mutex_;
  std::shared_ptr<const TableIndex> tables_;
  std::map<std::string, std::set<size_t>> seen_;
  RowSummer sums_;
  DatasetSums datasets_;
  InventoryColumns columns_;
  // For each file, and touched only by its own threads.
  std::vector<std::vector<BatchNote>> notes_;
  std::vector<std::string> unverified_;
};

}  // namespace

bool InventoryPart::MayMiss(std::span<const std::string> tables) const {
  return std::ranges::any_of(tables, [&](const std::string& prefix) {
    return MayHold(least, greatest, prefix) &&
           !std::ranges::binary_search(census.tables, prefix, {}, &FoundTable::prefix);
  });
}

void InventoryPart::Merge(InventoryPart later) {
  for (FoundTable& table : later.census.tables) {
    auto own = std::ranges::lower_bound(census.tables, table.prefix, {}, &FoundTable::prefix);
    if (own == census.tables.end() || own->prefix != table.prefix) {
      own = census.tables.insert(own, {.prefix = table.prefix});
    }
    own->tally += table.tally;
    own->seen.merge(table.seen);
  }
  census.datasets.Merge(later.census.datasets);
  census.outside += later.census.outside;
  for (const auto& [time, bytes] : later.census.removals) census.removals[time] += bytes;
  rows += later.rows;
  columns = Both(columns, later.columns);
  unverified.append_range(later.unverified);
  Widen(*this, later.least, later.greatest);
}

Result<InventoryPart> ReadInventoryPart(const Inventory& inventory,
                                        const InventoryPartOptions& options) {
  return InventoryReader(inventory, options).Read();
}

}  // namespace lowtide
