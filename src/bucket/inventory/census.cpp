#include "bucket/inventory/census.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "bucket/inventory/row_summer.h"

namespace lowtide {
namespace {

// Bounds the data files held at once.
constexpr int64_t kFileBudget = 768 * kMiB;
constexpr size_t kMaxFilesAtOnce = 32;

// What one batch of a file held, and how many tables were known when it was summed.
struct BatchNote {
  int known = 0;
  std::string least;
  std::string greatest;  // Empty if it had no row in the location.
};

// Byte order of keys, which are never empty, without a call if their first bytes settle it.
bool Precedes(std::string_view a, std::string_view b) {
  return a.front() == b.front() ? a < b : std::char_traits<char>::lt(a.front(), b.front());
}

// Sums each row under the tables known so far. A table that turns up later may own rows that were
// summed already, so the files that can hold those are read again, as far as needed. That is seldom
// much: in a sorted report .hoodie comes before a table's partitions, and in a shuffled one every
// table shows early.
class InventoryReader {
 public:
  InventoryReader(const Inventory& inventory, const std::string& prefix, const RuleEvaluator* rules,
                  const Progress& progress, EphemeralFinder* ephemeral)
      : inventory_(inventory),
        files_(inventory.manifest.files),
        prefix_(prefix),
        progress_(progress),
        ephemeral_(ephemeral),
        empty_sums_(rules, inventory.manifest.created),
        sums_(empty_sums_),
        notes_(files_.size()),
        unverified_(files_.size()) {}

  Result<> Read(Census& census) {
    LT_TRY(ParallelFor(files_.size(), Threads(), [&](size_t i) { return SumFile(i); }));
    LT_TRY(ParallelFor(files_.size(), Threads(), [&](size_t i) { return CorrectFile(i); }));
    std::move(sums_).Finish(*tables_, census);
    return {};
  }

  int64_t rows() const { return rows_; }
  const InventoryColumns& columns() const { return columns_; }
  std::optional<std::string> ChecksumWarning() const {
    const auto first = std::ranges::find_if_not(unverified_, &std::string::empty);
    if (first == unverified_.end()) return std::nullopt;
    const int64_t more = std::ssize(unverified_) - std::ranges::count(unverified_, "") - 1;
    return *first + (more > 0 ? fmt::format(" So it is with {}.", Counted(more, "more file")) : "");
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
    InventoryColumns columns;
    LT_TRY(ParallelFor(2, 2, [&](size_t task) -> Result<> {
      if (task == 1) return Verify(file, i);
      columns = LT_TRY(file.Read([&](std::span<const InventoryRow> rows) {
        notes_[i].push_back(SumBatch(rows, sums));
        return true;
      }));
      return {};
    }));
    const std::scoped_lock lock(mutex_);
    sums_.Merge(std::move(sums));
    columns_ = {columns_.versions && columns.versions, columns_.modified && columns.modified,
                columns_.storage_class && columns.storage_class,
                columns_.rows_without_size + columns.rows_without_size};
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

  BatchNote SumBatch(std::span<const InventoryRow> rows, RowSummer& sums) {
    const std::shared_ptr<const TableIndex> tables = NoteTables(rows);
    std::string_view least;
    std::string_view greatest;
    int64_t count = 0;
    ListBatch recognised;
    for (const InventoryRow& row : rows) {
      if (!row.key.starts_with(prefix_)) continue;
      if (!sums.Add(row, *tables) && ephemeral_ != nullptr && RecogniseEphemeral(row.key)) {
        recognised.entries.push_back({std::string(row.key),
                                      row.size,
                                      row.modified,
                                      std::string(row.storage_class),
                                      {},
                                      row.is_latest,
                                      row.is_delete_marker});
      }
      if (count++ == 0) least = greatest = row.key;
      if (Precedes(row.key, least)) least = row.key;
      if (Precedes(greatest, row.key)) greatest = row.key;
    }
    if (!recognised.entries.empty()) ephemeral_->Add(recognised);
    progress_(fmt::format("read {} of the inventory", Counted(rows_ += count, "row")));
    return {tables->size(), std::string(least), std::string(greatest)};
  }

  // Threads sum under an index that never changes, so a new table makes a new index.
  std::shared_ptr<const TableIndex> NoteTables(std::span<const InventoryRow> rows) {
    std::vector<std::string_view> owners;
    for (const InventoryRow& row : rows) {
      if (!row.key.contains(".hoodie/")) continue;
      const std::optional<std::string_view> owner = HoodieOwner(row.key);
      if (owner && owner->starts_with(prefix_) && !IsFolderObject(row.key) &&
          (owners.empty() || owners.back() != *owner)) {
        owners.push_back(*owner);
      }
    }
    const std::scoped_lock lock(mutex_);
    std::erase_if(owners, [&](std::string_view owner) { return tables_->Has(owner); });
    if (!owners.empty()) {
      auto more = std::make_shared<TableIndex>(*tables_);
      for (const std::string_view owner : owners) more->Add(owner);
      tables_ = std::move(more);
    }
    return tables_;
  }

  bool IsStale(const BatchNote& batch) const {
    for (int table = batch.known; table < tables_->size() && !batch.greatest.empty(); ++table) {
      const std::string& prefix = tables_->prefix(table);
      if (prefix <= batch.greatest && batch.least.compare(0, prefix.size(), prefix) <= 0)
        return true;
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
    const std::scoped_lock lock(mutex_);
    sums_.Merge(std::move(sums));
    return {};
  }

  const Inventory& inventory_;
  const std::vector<InventoryManifest::File>& files_;
  const std::string& prefix_;
  const Progress& progress_;
  EphemeralFinder* ephemeral_;
  const RowSummer empty_sums_;
  std::atomic<int64_t> rows_ = 0;

  std::mutex mutex_;
  std::shared_ptr<const TableIndex> tables_ = std::make_shared<TableIndex>();
  RowSummer sums_;
  InventoryColumns columns_;
  // For each file, and touched only by its own threads.
  std::vector<std::vector<BatchNote>> notes_;
  std::vector<std::string> unverified_;
};

std::vector<std::string> Limits(const InventoryColumns& columns, const Census& census) {
  std::vector<std::string> limits = {"changes since it was made", "unfinished uploads",
                                     "missing files"};
  if (!columns.versions && census.versioning != Versioning::kOff) {
    limits.emplace_back("noncurrent versions and delete markers (it lists current versions only)");
  } else if (columns.versions) {
    limits.emplace_back("lone delete markers");
    limits.emplace_back(
        "since when a version is noncurrent (removal dates are the latest possible)");
  }
  if (!columns.storage_class) limits.emplace_back("storage classes (all is priced as STANDARD)");
  if (!columns.modified) limits.emplace_back("the age of files (all count as new)");
  return limits;
}

Result<> CheckSameBucket(const Location& location, const Inventory& inventory) {
  const std::string bucket = location.store().Uri("");
  const std::string& source = inventory.manifest.source_bucket;
  if (bucket.starts_with('/') || source.empty() || bucket == fmt::format("s3://{}/", source))
    return {};
  return Fail(ErrorKind::kInvalid,
              "{}: is an inventory of s3://{}, not of {}; name that bucket or another inventory",
              inventory.uri, source, location.Uri());
}

}  // namespace

Result<InventoryCensus> TakeCensus(const Location& location, const Inventory& inventory,
                                   TimePoint now, const Progress& progress,
                                   EphemeralFinder* ephemeral) {
  LT_TRY(CheckSameBucket(location, inventory));
  const InventoryManifest& manifest = inventory.manifest;
  Census census{.taken = manifest.created};
  const std::optional<RuleEvaluator> rules = LT_TRY(ReadBucketSettings(location.store(), census));
  if (ephemeral != nullptr) {
    ephemeral->Start(census);
    ephemeral->SeeNoOtherKeys();
  }
  InventoryReader reader(inventory, location.prefix(), rules ? &*rules : nullptr, progress,
                         ephemeral);
  LT_TRY(reader.Read(census));

  InventoryFacts facts{.manifest = inventory.uri,
                       .format = manifest.format,
                       .created = manifest.created,
                       .age = std::max(now - manifest.created, Duration(0)),
                       .files = std::ssize(manifest.files),
                       .rows = reader.rows(),
                       .warnings = inventory.warnings,
                       .cannot_show = Limits(reader.columns(), census)};
  if (std::optional<std::string> warning = reader.ChecksumWarning())
    facts.warnings.push_back(std::move(*warning));
  if (const int64_t rows = reader.columns().rows_without_size; rows > 0) {
    facts.warnings.push_back(fmt::format("No size is given in {}.", Counted(rows, "row")));
  }
  return InventoryCensus{std::move(census), std::move(facts)};
}

}  // namespace lowtide
