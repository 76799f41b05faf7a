#include "hudi/scan/skipping.h"

#include <algorithm>

#include <arrow/type.h>

#include "hudi/format/bloom_filter.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/read/legacy_calendar.h"
#include "hudi/table/read/schema.h"

namespace lowtide {
namespace {

constexpr size_t kMaxKeys = 10'000;
/// A LIST costs 12.5 GETs, and opening the metadata table takes one or two.
constexpr int64_t kGetsToOpen = 13;

using KeyParts = std::vector<std::optional<std::string>>;

/// Every combination of the values that `filter` allows the key fields.
std::optional<std::vector<KeyParts>> PinnedKeyParts(const Filter& filter,
                                                    const std::vector<std::string>& fields) {
  const std::vector<ColumnRef> columns = ColumnsOf(filter);
  std::vector<KeyParts> keys(1);
  for (const std::string& field : fields) {
    const auto column = std::ranges::find(columns, field, &ColumnRef::name);
    const std::optional<ValueSet> values = PinnedValues(filter, field);
    if (column == columns.end() || !values || keys.size() * values->size() > kMaxKeys) return {};
    // Spark's write paths do not agree on the text of a date in a key.
    if (!HasKeyText(*column->type) || column->type->id() == arrow::Type::DATE32) return {};
    std::vector<KeyParts> longer;
    for (const KeyParts& key : keys) {
      for (const std::optional<ColumnValue>& value : *values) {
        longer.emplace_back(key).push_back(
            value.transform([&](const ColumnValue& v) { return KeyText(v, *column->type); }));
      }
    }
    keys = std::move(longer);
  }
  return keys;
}

bool MayHoldAny(const BloomFilter& bloom, const std::vector<std::string>& keys) {
  return std::ranges::any_of(keys, [&](const std::string& key) { return bloom.MayContain(key); });
}

/// Opens `name` if a look-up can save more than it costs. Otherwise says why not in `stage`.
const MetadataTable* OpenIfItPays(std::string_view name, LazyIndex& index,
                                  const ScanExtent& at_stake, ScanStage& stage) {
  // A request takes as long as about 2 MiB do, and the index's requests overlap.
  const int64_t saved = at_stake.files + at_stake.bytes / FetchOptions().gap_bytes;
  const auto pays = [&](int64_t cost) {
    return at_stake.files > 0 && (index.always() || (at_stake.files > 1 && 2 * saved > cost));
  };
  stage.how = "no such index";
  if (!index.Offers(name)) return nullptr;
  stage.how = "cheaper to open the files";
  if (!pays(index.is_open() ? 0 : 2 * kGetsToOpen)) return nullptr;
  const MetadataTable* metadata = index.Open();
  if (metadata == nullptr) stage.how = "not usable";
  if (metadata == nullptr || !pays(metadata->RequestsFor(name))) return nullptr;
  stage.how = "from the metadata table";
  return metadata;
}

void SetAside(LazyIndex& index, const Error& cause, ScanStage& stage) {
  index.SetAside(cause);
  stage.how = "not usable";
}

void KeepWhere(const std::vector<bool>& keep, std::vector<PlannedSlice>& slices) {
  std::vector<PlannedSlice> kept;
  for (size_t i = 0; i < slices.size(); ++i) {
    if (keep[i]) kept.push_back(std::move(slices[i]));
  }
  slices = std::move(kept);
}

/// A log can change any column of a row, or only some, so each column ranges over all the files.
Result<std::vector<bool>> MatchColumnStats(const Filter& filter, const SchemaHistory& history,
                                           const MetadataTable& metadata,
                                           const std::vector<PlannedSlice>& slices) {
  std::vector<std::string> paths;
  for (const PlannedSlice& planned : slices) {
    for (const DataFile* file : planned.Files()) paths.push_back(file->path);
  }
  std::vector<std::string> names;
  const auto columns = ColumnsOf(filter);
  names.reserve(columns.size());
  for (const ColumnRef& column : columns) names.push_back(column.name);
  std::vector stats(paths.size(), std::vector<ValueRange>(names.size()));
  LT_TRY(VisitColumnStats(metadata, paths, names,
                          [&](size_t file, size_t column, const StoredStats& stored) {
                            const arrow::DataType& type = *columns[column].type;
                            if (IsFlat(type)) stats[file][column] = stored.Range(type);
                          }));

  std::vector<bool> keep;
  std::span rest(stats);
  for (const PlannedSlice& planned : slices) {
    const auto files = rest.first(planned.Files().size());
    rest = rest.subspan(files.size());
    std::string_view oldest = planned.slice.base_instant;
    for (const DataFile* file : planned.Files()) {
      oldest = std::min<std::string_view>(oldest, file->name.instant);
    }
    keep.push_back(OutcomesOf(filter, [&](const ColumnRef& column) {
                     if (!history.NameHoldsSince(oldest, column.name)) return ValueRange();
                     const auto index = std::ranges::find(names, column.name) - names.begin();
                     ValueRange range{.may_be_null = false, .may_be_value = false};
                     for (const auto& file : files) range.Widen(file[index]);
                     // Hudi indexes a footer's bounds, whatever the file's calendar.
                     return InEitherCalendar(range, *column.type);
                   }).may_be_true);
  }
  return keep;
}

}  // namespace

std::optional<std::vector<std::string>> RecordKeysOf(const Filter& filter,
                                                     const TableConfig& config) {
  std::vector<std::string> fields = {std::string(kRecordKeyColumn)};
  KeyGenerator generator = KeyGenerator::kSimple;
  if (!PinnedValues(filter, kRecordKeyColumn)) {
    fields = config.record_key_fields;
    generator = KeyGeneratorOf(config);
  }
  if (fields.empty() || generator == KeyGenerator::kUnknown) return {};
  const std::optional<std::vector<KeyParts>> pinned = PinnedKeyParts(filter, fields);
  if (!pinned) return {};
  // Otherwise releases differ on whether a single field is spelled as several are.
  const bool recorded = !config.Get("hoodie.table.keygenerator.class").empty() ||
                        !config.Get("hoodie.table.keygenerator.type").empty();
  const bool always_bare = generator == KeyGenerator::kSimple ||
                           (generator == KeyGenerator::kNonPartitioned && recorded);
  std::vector<std::string> keys;
  for (const KeyParts& parts : *pinned) {
    if (fields.size() == 1 && parts[0].value_or("").empty()) return {};
    if (fields.size() == 1) keys.push_back(*parts[0]);
    if (fields.size() > 1 || !always_bare) {
      keys.push_back(ComplexKey(fields, parts));
    }
  }
  return keys;
}

ScanStage SkipByColumnStats(const Filter& filter, const SchemaHistory& history, LazyIndex& index,
                            std::vector<PlannedSlice>& slices) {
  ScanStage stage{std::string(kColumnStatsIndex)};
  if (const auto* metadata = OpenIfItPays(kColumnStatsIndex, index, ExtentOf(slices), stage)) {
    const Result<std::vector<bool>> keep = MatchColumnStats(filter, history, *metadata, slices);
    keep ? KeepWhere(*keep, slices) : SetAside(index, keep.error(), stage);
  }
  stage.left = ExtentOf(slices);
  return stage;
}

ScanStage SkipByBloomFilters(const std::vector<std::string>& keys, LazyIndex& index,
                             std::vector<PlannedSlice>& slices) {
  ScanStage stage{std::string(kBloomFiltersIndex)};
  std::vector<size_t> asked;
  std::vector<std::string> paths;
  for (size_t i = 0; i < slices.size(); ++i) {
    // A log can add a key that the base file's filter lacks.
    if (!slices[i].slice.logs.empty()) continue;
    asked.push_back(i);
    paths.push_back(slices[i].slice.base->path);
  }
  // A footer has the same filter, so no more than one request a file is at stake.
  const ScanExtent at_stake{.files = std::ssize(paths)};
  if (const auto* metadata = OpenIfItPays(kBloomFiltersIndex, index, at_stake, stage)) {
    std::vector<bool> keep(slices.size(), true);
    const Result<> read = LookUpBloomFilters(
        *metadata, paths,
        [&](size_t i, const BloomFilter& bloom) { keep[asked[i]] = MayHoldAny(bloom, keys); });
    read ? KeepWhere(keep, slices) : SetAside(index, read.error(), stage);
  }
  stage.left = ExtentOf(slices);
  return stage;
}

std::vector<int> ChooseRowGroups(const Filter& filter,
                                 const std::optional<std::vector<std::string>>& keys,
                                 const ParquetFile& file) {
  std::vector<int> chosen;
  for (int group = 0; group < file.row_groups(); ++group) {
    const auto range = [&](const ColumnRef& column) {
      if (column.name != column.root) return ValueRange();
      return file.RangeOf(group, arrow::Field(column.name, column.type));
    };
    if (OutcomesOf(filter, range).may_be_true) chosen.push_back(group);
  }
  const std::optional<std::string_view> text = file.FooterValue(kBloomFilterKey);
  if (keys && text && !chosen.empty()) {
    const Result<BloomFilter> bloom = BloomFilter::Parse(*text);
    if (bloom && !MayHoldAny(*bloom, *keys)) chosen.clear();
  }
  return chosen;
}

}  // namespace lowtide
