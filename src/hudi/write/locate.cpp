#include "hudi/write/locate.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include <arrow/api.h>

#include "base/parallel.h"
#include "codec/hashes.h"
#include "hudi/format/bloom_filter.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/read/slice_reader.h"
#include "hudi/table/write/new_files.h"
#include "hudi/write/record_keys.h"

namespace lowtide {
namespace {

using Positions = std::vector<uint32_t>;

/// Partitions are searched side by side as well.
constexpr size_t kFilesAtOnce = 8;
/// Of the footers that one search keeps. Others are fetched again if their keys must be read.
constexpr int64_t kMostFooterBytes = 256 * kMiB;

/// What is known so far of one slice's base file.
struct Candidate {
  std::optional<Positions> admitted;  ///< By its filter. Null if none has been seen.
  std::optional<ParquetFile> file;    ///< If its footer had to be read, and there was room for it.
};

/// About what it takes to read the keys of `slice`.
int64_t MemoryToSearch(const FileSlice& slice) {
  constexpr int64_t kMostOfBase = 96 * kMiB;  // Its footer, and a few requests.
  return std::min(slice.base ? 2 * slice.base->size : 0, kMostOfBase) +
         MemoryToRewrite({.logs = slice.logs});
}

std::vector<std::string> KeyColumns(const TableConfig& config) {
  if (config.populate_meta_fields) return {std::string(kRecordKeyColumn)};
  return RootColumns(config.record_key_fields);
}

}  // namespace

Result<SchemaPtr> MergeColumns(const TableConfig& config, const MergeRule& rule,
                               const arrow::Schema& schema) {
  std::vector<std::string> names = KeyColumns(config);
  names.append_range(rule.ComparedFields());
  return SelectColumns(schema, RootColumns(names));
}

Result<std::shared_ptr<arrow::StringArray>> StoredKeys(const TableConfig& config,
                                                       const arrow::RecordBatch& rows) {
  const ArrayPtr keys = LT_TRY(config.populate_meta_fields ? ColumnByPath(rows, kRecordKeyColumn)
                                                           : KeysFromFields(config, rows));
  if (keys->null_count() > 0) return Fail(ErrorKind::kCorrupt, "a stored row has no record key");
  return std::static_pointer_cast<arrow::StringArray>(keys);
}

class Locator::Search {
 public:
  Search(const Locator& locator, std::span<const FileSlice> slices, const PartitionRows& rows,
         std::span<const RowRef> keys)
      : locator_(locator),
        table_(locator.table_),
        slices_(slices),
        rows_(rows),
        keys_(keys),
        candidates_(slices.size()) {}

  Result<std::vector<Held>> Run(Certainty certainty) {
    columns_ = LT_TRY(MergeColumns(table_.config(), locator_.rule_, *locator_.schema_.arrow));
    LT_TRY(AskIndex());
    LT_TRY(ParallelFor(slices_.size(), kFilesAtOnce, [&](size_t i) { return AskFooter(i); }));
    const std::vector<bool> trusted =
        certainty == Certainty::kLikely ? Unrivalled() : std::vector<bool>(slices_.size());
    std::vector<Held> found(slices_.size());
    LT_TRY(ParallelFor(slices_.size(), kFilesAtOnce, [&](size_t i) -> Result<> {
      found[i] = trusted[i] ? Held{*candidates_[i].admitted} : LT_TRY(SearchBase(i));
      return {};
    }));
    LT_TRY(SearchLogs(found));
    return found;
  }

 private:
  std::string_view Key(uint32_t position) const { return rows_.Key(keys_[position]); }

  /// The positions of the keys within the range that the index has for `file`.
  std::pair<uint32_t, uint32_t> InRange(const DataFile& file) const {
    const auto known = locator_.ranges_.find(file.path);
    const ValueRange range = known == locator_.ranges_.end() ? ValueRange() : known->second;
    if (!range.may_be_value) return {0, 0};
    const auto key = [&](RowRef ref) { return rows_.Key(ref); };
    const auto text = [](const ColumnValue& bound) {
      return std::string_view(std::get<std::string>(bound));
    };
    const auto first =
        range.min ? std::ranges::lower_bound(keys_, text(*range.min), {}, key) : keys_.begin();
    const auto last =
        range.max ? std::ranges::upper_bound(keys_, text(*range.max), {}, key) : keys_.end();
    return {first - keys_.begin(), std::max(first, last) - keys_.begin()};
  }

  Positions Admitted(const DataFile& file,
                     const std::function<bool(std::string_view)>& admits) const {
    Positions positions;
    for (auto [position, end] = InRange(file); position < end; ++position) {
      if (admits(Key(position))) positions.push_back(position);
    }
    return positions;
  }

  Result<> AskIndex() {
    std::vector<std::string> paths;
    std::vector<size_t> asked;
    for (size_t i = 0; i < slices_.size(); ++i) {
      const auto [first, end] = slices_[i].base ? InRange(*slices_[i].base) : std::pair(0U, 0U);
      if (first == end) {
        candidates_[i].admitted.emplace();
      } else {
        paths.push_back(slices_[i].base->path);
        asked.push_back(i);
      }
    }
    const MetadataTable* metadata = locator_.metadata_;
    if (paths.empty() || metadata == nullptr || !metadata->Has(kBloomFiltersIndex)) return {};
    return LookUpBloomFilters(*metadata, paths, [&](size_t path, const BloomFilter& filter) {
      candidates_[asked[path]].admitted = Admitted(
          *slices_[asked[path]].base, [&](std::string_view key) { return filter.MayContain(key); });
    });
  }

  Result<> AskFooter(size_t index) {
    Candidate& candidate = candidates_[index];
    if (candidate.admitted) return {};
    const DataFile& base = *slices_[index].base;
    const MemoryBudget::Claim claim(*locator_.memory_, MemoryToSearch({.base = base}) / 2);
    const ParquetFile file = LT_TRY(ParquetFile::Open(table_.root(), base.path, base.size));
    if (const auto text = file.FooterValue(kBloomFilterKey)) {
      const BloomFilter filter =
          LT_TRY(At(table_.root().Uri(base.path), BloomFilter::Parse(*text)));
      const auto min = file.FooterValue(kMinRecordKey);
      const auto max = file.FooterValue(kMaxRecordKey);
      candidate.admitted = Admitted(base, [&](std::string_view key) {
        return !(min && JavaStringLess(key, *min)) && !(max && JavaStringLess(*max, key)) &&
               filter.MayContain(key);
      });
    }
    if (candidate.admitted && candidate.admitted->empty()) return {};
    // A footer is held as fetched and twice as parsed.
    footer_bytes_ +=
        std::min(base.size, FetchOptions().whole_file_bytes) + 3 * int64_t{file.metadata().size()};
    if (footer_bytes_ <= kMostFooterBytes) candidate.file = file;
    return {};
  }

  /// Which base files admit only keys that no other may hold.
  std::vector<bool> Unrivalled() const {
    std::vector<bool> trusted(slices_.size());
    std::vector<uint32_t> claims(keys_.size());
    for (size_t i = 0; i < slices_.size(); ++i) {
      if (!candidates_[i].admitted || !slices_[i].logs.empty()) return trusted;
      for (const uint32_t position : *candidates_[i].admitted) ++claims[position];
    }
    for (size_t i = 0; i < slices_.size(); ++i) {
      trusted[i] = std::ranges::all_of(*candidates_[i].admitted,
                                       [&](uint32_t position) { return claims[position] == 1; });
    }
    return trusted;
  }

  struct Matches {
    Positions keys;
    Positions outranked;  ///< The incoming rows that lose to their stored row.
    bool doubled = false;
  };

  /// From version 8 Hudi's logs may name rows by position, and so reach each copy of a key. One log
  /// without positions makes readers match them all by key, so any doubled key is at stake.
  bool AnyDoubledKeyMatters() const {
    return table_.config().type == TableType::kMergeOnRead && table_.config().version >= 8;
  }

  /// From version 8 a logged row can also lose to a logged delete, and the record index must be
  /// told for certain whether the key is back.
  bool MayLoseToDelete(RowRef ref) const {
    const MergeRule& rule = locator_.rule_;
    return rule.ordered_deletes && rule.deletes != Winner::kLater && !rows_.IsDelete(ref) &&
           table_.config().HasIndex(kRecordIndex);
  }

  Result<Matches> Match(BatchStream& stored) const {
    const MergeRule& rule = locator_.rule_;
    Matches found;
    std::vector<size_t> hashes;
    KeyFinder finder(rows_, keys_);
    while (const BatchPtr batch = LT_TRY(stored.Next())) {
      const auto keys = LT_TRY(StoredKeys(table_.config(), *batch));
      const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule, *batch));
      for (int64_t row = 0; row < keys->length(); ++row) {
        const std::string_view key = keys->GetView(row);
        if (AnyDoubledKeyMatters()) hashes.push_back(std::hash<std::string_view>()(key));
        const auto position = finder.Find(key);
        if (!position) continue;
        found.keys.push_back(*position);
        if (MayLoseToDelete(keys_[*position]) ||
            !rule.ReplacesStored(ordering.At(row), rows_.Ordering(keys_[*position]))) {
          found.outranked.push_back(*position);
        }
      }
    }
    std::ranges::sort(found.keys);
    std::ranges::sort(hashes);
    const auto repeats = std::ranges::unique(found.keys);
    found.doubled = !repeats.empty() || std::ranges::adjacent_find(hashes) != hashes.end();
    found.keys.erase(repeats.begin(), repeats.end());
    return found;
  }

  Result<Positions> MatchMerged(const FileSlice& slice) const {
    const auto rows = LT_TRY(ReadSlice(table_, locator_.schema_, slice, {.columns = columns_}));
    return LT_TRY(Match(*rows)).keys;
  }

  Result<Held> SearchBase(size_t index) {
    Candidate candidate = std::move(candidates_[index]);
    if (candidate.admitted && candidate.admitted->empty()) return Held();
    const FileSlice& slice = slices_[index];
    const MemoryBudget::Claim claim(*locator_.memory_, MemoryToSearch(slice));
    if (!candidate.file) {
      candidate.file = LT_TRY(ParquetFile::Open(table_.root(), slice.base->path, slice.base->size));
    }
    Matches found = LT_TRY(Match(*LT_TRY(candidate.file->Read(columns_))));
    Held held{.keys = std::move(found.keys), .doubled = found.doubled};
    if (slice.logs.empty() || found.outranked.empty()) return held;
    const Positions live = LT_TRY(MatchMerged(slice));
    held.would_revive = !std::ranges::all_of(
        found.outranked, [&](uint32_t key) { return std::ranges::binary_search(live, key); });
    return held;
  }

  /// Hudi looks in base files only, and so doubles a key that is only in a log, as after it was
  /// deleted and written again around a compaction.
  Result<> SearchLogs(std::vector<Held>& found) const {
    // How many of the keys before each position no base file holds.
    std::vector<uint32_t> missing_before(keys_.size() + 1, 1);
    for (const Held& held : found) {
      for (const uint32_t position : held.keys) missing_before[position + 1] = 0;
    }
    std::partial_sum(missing_before.begin(), missing_before.end(), missing_before.begin());
    return ParallelFor(slices_.size(), kFilesAtOnce, [&](size_t i) -> Result<> {
      FileSlice logs{.base_instant = slices_[i].base_instant, .logs = slices_[i].logs};
      const bool may_hold = std::ranges::any_of(logs.logs, [&](const DataFile& log) {
        const auto [first, end] = InRange(log);
        return missing_before[end] > missing_before[first];
      });
      if (!may_hold) return {};
      const MemoryBudget::Claim claim(*locator_.memory_, MemoryToSearch(logs));
      const Positions logged = LT_TRY(MatchMerged(logs));
      Positions all;
      std::ranges::set_union(found[i].keys, logged, std::back_inserter(all));
      found[i].keys = std::move(all);
      return {};
    });
  }

  const Locator& locator_;
  const Table& table_;
  std::span<const FileSlice> slices_;
  const PartitionRows& rows_;
  std::span<const RowRef> keys_;
  std::vector<Candidate> candidates_;
  std::atomic<int64_t> footer_bytes_ = 0;
  SchemaPtr columns_;
};

Result<Locator> Locator::Open(const Table& table, const MetadataTable* metadata, TableSchema schema,
                              MergeRule rule, std::span<const std::string> files) {
  Locator locator(table, metadata, std::move(schema), std::move(rule));
  locator.memory_ = std::make_shared<MemoryBudget>(kFileMemoryBytes);
  if (files.empty() || metadata == nullptr || !table.config().populate_meta_fields) return locator;
  LT_TRY(VisitColumnStats(*metadata, files, KeyColumns(table.config()),
                          [&](size_t file, size_t column, const StoredStats& stats) {
                            if (column == 0)
                              locator.ranges_[files[file]] = stats.Range(*arrow::utf8());
                          }));
  return locator;
}

Result<std::vector<Locator::Held>> Locator::Find(std::span<const FileSlice> slices,
                                                 const PartitionRows& rows,
                                                 std::span<const RowRef> keys,
                                                 Certainty certainty) const {
  if (slices.empty()) return {};
  return Search(*this, slices, rows, keys).Run(certainty);
}

}  // namespace lowtide
