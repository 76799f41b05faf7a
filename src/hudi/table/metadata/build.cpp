#include "hudi/table/metadata/build.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include <arrow/type.h>
#include <fmt/ranges.h>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/setting.h"
#include "base/text.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/index_records.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/metadata/record_sorter.h"
#include "hudi/table/metadata/records.h"
#include "hudi/table/metadata/stored_keys.h"
#include "hudi/table/read/slice_reader.h"

namespace lowtide {
namespace {

// A look-up costs requests for each group, and a compaction rewrites each that has changed.
constexpr size_t kFiltersPerGroup = 1000;
constexpr size_t kStatsPerGroup = 2'000'000;
constexpr int64_t kFooterMemoryBytes = 128 * kMiB;

// The files to index: every committed one, as a restore can bring an old one back into use.
struct BuildInput {
  TableSchema schema;
  std::vector<DataFile> files;
  std::set<std::string> partitions;
  std::unique_ptr<KeyPlaces> keys = std::make_unique<KeyPlaces>();  // For a record index.
};

Result<BuildInput> ListSource(const Table& table, std::span<const std::string> indexes,
                              const Progress& progress) {
  BuildInput source;
  const bool needs_keys = std::ranges::contains(indexes, kRecordIndex);
  if (needs_keys || std::ranges::contains(indexes, kColumnStatsIndex))
    source.schema = LT_TRY(ReadTableSchema(table));
  const std::vector<ObjectInfo> listed = LT_TRY(ListDataFiles(table));
  for (const ObjectInfo& file : listed) source.partitions.emplace(ParentPath(file.key));
  const FileView view = LT_TRY(FileView::Load(table));
  std::vector<FileGroup> groups = LT_TRY(view.Group(listed));
  if (needs_keys) LT_TRY(ReadUniqueKeys(table, source.schema, groups, *source.keys, progress));
  for (FileGroup& group : groups) {
    for (FileSlice& slice : group.slices) {
      slice.twins.clear();
      source.files.append_range(slice.Files());
    }
  }
  // Hudi takes a size of zero for damage to the index.
  std::erase_if(source.files, [](const DataFile& file) { return file.size == 0; });
  return source;
}

/// Readers look statistics up by a column's present name. One that is newer than the file is null.
void UsePresentNames(const arrow::Schema& schema, const ParquetFile& file, IndexedFile& indexed) {
  const std::vector<ColumnSummary> stored = std::exchange(indexed.columns, FlatColumns(schema));
  for (ColumnSummary& column : indexed.columns) {
    const std::string name = column.column;
    const auto found = std::ranges::find(stored, file.names().OfPath(name), &ColumnSummary::column);
    column.values = column.nulls = file.rows();
    if (found != stored.end()) column = *found;
    column.column = name;
  }
}

size_t GroupsFor(size_t count, size_t per_group) {
  return std::max<size_t>(1, (count + per_group - 1) / per_group);
}

class IndexBuilder {
 public:
  IndexBuilder(Guard& guard, MetadataTable& metadata, BuildInput source, const Progress& progress)
      : guard_(guard),
        metadata_(metadata),
        source_(std::move(source)),
        progress_(progress),
        table_(guard.table()),
        is_new_(!table_.config().has_metadata_table()) {}

  Result<> Build(std::span<const std::string> indexes) {
    const bool wants_stats = std::ranges::contains(indexes, kColumnStatsIndex);
    if (wants_stats) {
      definition_ = StatsDefinition::Default(config(), *source_.schema.arrow);
      const size_t columns = definition_->Choose(FlatColumns(*source_.schema.arrow)).size();
      stats_ = RecordSorter(GroupsFor(columns * source_.files.size(), kStatsPerGroup));
    }
    LT_TRY(ClearTheWay(indexes));
    if (std::ranges::contains(indexes, kFilesIndex)) LT_TRY(BuildFiles());
    if (std::ranges::contains(indexes, kBloomFiltersIndex)) LT_TRY(BuildBloomFilters());
    if (wants_stats) LT_TRY(BuildColumnStats());
    if (std::ranges::contains(indexes, kRecordIndex)) LT_TRY(BuildRecordIndex());
    return Publish(indexes);
  }

 private:
  const TableConfig& config() const { return table_.config(); }

  Result<> ClearTheWay(std::span<const std::string> indexes) {
    std::vector<ObjectInfo> leftovers;
    for (const ObjectInfo& object : metadata_.objects()) {
      if (is_new_ || std::ranges::contains(indexes, ParentPath(object.key))) {
        leftovers.push_back(object);
      }
    }
    if (is_new_) leftovers.append_range(metadata_.table().timeline().Files());
    LT_TRY(DeleteGroupFiles(guard_, metadata_, std::move(leftovers)));
    if (!is_new_) return RemoveAbandonedDeltaCommits(guard_, metadata_);
    return WriteSmallFile(std::string(kPropertiesPath),
                          FormatTableConfig(MetadataTableProperties(config())));
  }

  Result<> WriteSmallFile(const std::string& path, std::string text) {
    LT_TRY(guard_.WriteFile(JoinPath(kMetadataTableFolder, path), text));
    metadata_.Remember(path, std::move(text), guard_.clock().Now());
    return {};
  }

  Result<std::string> NextTime() {
    const bool has_completion_times = config().has_completion_times();
    // Hudi would use an initial time here too, which moves the start of the timeline backwards.
    if (has_completion_times && !is_new_) {
      return guard_.NewInstantTime(metadata_.table().timeline());
    }
    std::string stem = "00000000000000";
    for (const Instant& instant : table_.timeline().instants()) {
      if (!has_completion_times && instant.is_completed()) stem = instant.time;
    }
    for (int suffix = has_completion_times ? 0 : 10;; ++suffix) {
      std::string time = fmt::format("{}{:03}", stem, suffix);
      if (metadata_.table().timeline().FindWrite(time) == nullptr) return time;
    }
  }

  Result<> StartIndex(std::string_view index) {
    time_ = LT_TRY(NextTime());
    LT_TRY(StartDeltaCommit(guard_, metadata_, time_));
    return WriteSmallFile(JoinPath(index, kPartitionMetadataName),
                          FormatProperties({{"commitTime", time_}, {"partitionDepth", "1"}}));
  }

  Result<> StoreGroup(std::string_view index, std::string_view id_prefix, size_t number,
                      GroupBaseWriter writer) {
    const IndexGroup group{.index = std::string(index),
                           .file_id = fmt::format("{}-{:04}-0", id_prefix, number)};
    std::vector<GroupFile> files;
    files.push_back(LT_TRY(GroupLogWriter(group, time_, config().version).Finish()));
    if (writer.records() > 0) files.push_back(LT_TRY(std::move(writer).Finish(group, time_)));
    return StoreGroupFiles(guard_, metadata_, std::move(files), writes_);
  }

  Result<> CompleteIndex() {
    std::erase_if(writes_, [](const WriteStat& stat) { return stat.log_version > 0; });
    return CompleteInstant(guard_, metadata_, time_, Action::kDeltaCommit,
                           config().version >= 9 ? "BULK_INSERT_PREPPED" : "BULK_INSERT",
                           std::exchange(writes_, {}));
  }

  Result<> FinishIndex(std::string_view index, std::string_view id_prefix, RecordSorter records) {
    LT_TRY(records.Advance());
    for (size_t number = 0; number < records.groups(); ++number) {
      GroupBaseWriter writer(config().version);
      while (records.IsIn(number)) {
        LT_TRY(writer.AddEncoded(records.key(), records.value()));
        LT_TRY(records.Advance());
      }
      LT_TRY(StoreGroup(index, id_prefix, number, std::move(writer)));
    }
    return CompleteIndex();
  }

  Result<> BuildRecordIndex() {
    LT_TRY(StartIndex(kRecordIndex));
    const Instant* last = table_.timeline().LastCommit();
    PlaceEncoder encoder(config().version, last != nullptr ? last->time : time_, guard_.zone());
    const auto store = [&](size_t number, KeyPlaces::Cursor& keys) -> Result<> {
      GroupBaseWriter writer(config().version);
      while (!keys.done()) {
        LT_TRY(writer.AddEncoded(keys.key(), LT_TRY(encoder.Encode(*keys.places().front()))));
        LT_TRY(keys.Advance());
      }
      return StoreGroup(kRecordIndex, "record-index", number, std::move(writer));
    };
    LT_TRY(source_.keys->Visit(RecordIndexGroupsFor(source_.keys->size()), store));
    return CompleteIndex();
  }

  Result<> BuildFiles() {
    std::map<std::string, NameList> lists;
    NameList& partitions = lists[std::string(kAllPartitionsKey)];
    for (const std::string& partition : source_.partitions) partitions[PartitionKey(partition)] = 0;
    for (const DataFile& file : source_.files) {
      lists[PartitionKey(ParentPath(file.path))][std::string(BaseName(file.path))] = file.size;
    }
    LT_TRY(StartIndex(kFilesIndex));
    GroupBaseWriter writer(config().version);
    for (const auto& [key, names] : lists) {
      const auto type =
          key == kAllPartitionsKey ? RecordType::kPartitionList : RecordType::kFileList;
      LT_TRY(writer.Add(key, ListRecord(type, names)));
    }
    LT_TRY(StoreGroup(kFilesIndex, "files", 0, std::move(writer)));
    return CompleteIndex();
  }

  // Reads a file once for both indexes: its statistics wait in `stats_`. Thread-safe.
  Result<> Describe(const DataFile& file, RecordSorter* filters) {
    const IndexedFile indexed = LT_TRY(DescribeDataFile(table_, source_.schema, file));
    const Records stats = definition_ ? ColumnStatsRecords(indexed, *definition_) : Records();
    const auto add = [&](RecordSorter& sorter, const std::string& key,
                         const AvroValue& record) -> Result<> {
      const std::string encoded = LT_TRY(EncodeRecord(record, config().version));
      const std::scoped_lock lock(mutex_);
      return sorter.Add(key, encoded);
    };
    for (const auto& [key, record] : stats) LT_TRY(add(stats_, key, record));
    if (filters != nullptr && !indexed.bloom_filter.empty()) {
      const AvroValue record =
          BloomRecord(indexed.bloom_filter_type, time_, LT_TRY(indexed.bloom_filter.Read()));
      LT_TRY(add(*filters, FileKey(file.path), record));
    }
    const std::scoped_lock lock(mutex_);
    progress_(fmt::format("read {} of {}", FormatCount(++described_),
                          Counted(std::ssize(source_.files), "file")));
    return {};
  }

  Result<> DescribeAll(FileKind kind, RecordSorter* filters = nullptr) {
    std::vector<const DataFile*> files;
    for (const DataFile& file : source_.files) {
      if (file.name.kind == kind) files.push_back(&file);
    }
    // A log file is read whole. Of a base file, the footer with its filter can be a tenth.
    const size_t threads = kind == FileKind::kBase ? kRequestThreads : 2 * CpuThreads();
    MemoryBudget memory(kFooterMemoryBytes);
    return ParallelFor(files.size(), threads, [&](size_t i) {
      const MemoryBudget::Claim claim(memory, std::min(files[i]->size / 4, kFooterMemoryBytes / 8));
      return Describe(*files[i], filters);
    });
  }

  Result<> BuildBloomFilters() {
    const auto count = std::ranges::count(source_.files, FileKind::kBase,
                                          [](const DataFile& file) { return file.name.kind; });
    RecordSorter filters(GroupsFor(count, kFiltersPerGroup));
    LT_TRY(StartIndex(kBloomFiltersIndex));
    LT_TRY(DescribeAll(FileKind::kBase, &filters));
    return FinishIndex(kBloomFiltersIndex, "bloom-filters", std::move(filters));
  }

  Result<> BuildColumnStats() {
    if (described_ == 0) LT_TRY(DescribeAll(FileKind::kBase));
    LT_TRY(DescribeAll(FileKind::kLog));
    LT_TRY(StartIndex(kColumnStatsIndex));
    return FinishIndex(kColumnStatsIndex, "col-stats", std::move(stats_));
  }

  Result<> Publish(std::span<const std::string> indexes) {
    Properties properties = config().properties;
    if (definition_) LT_TRY(WriteStatsDefinition(guard_, metadata_, *definition_, properties));
    if (std::ranges::contains(indexes, kRecordIndex)) {
      LT_TRY(WriteRecordIndexDefinition(guard_, metadata_, properties));
    }
    for (const char* key : {kIndexesProperty, kBuiltIndexesProperty}) {
      std::set<std::string> names(indexes.begin(), indexes.end());
      names.insert_range(SplitList(config().Get(key)));
      properties[key] = fmt::format("{}", fmt::join(names, ","));
    }
    properties.try_emplace(kInflightIndexesProperty, "");
    if (!source_.files.empty()) {
      LT_TRY(guard_.Recheck());
      if (guard_.table().timeline().instants().size() != table_.timeline().instants().size()) {
        return guard_.Stop("a write began while its indexes were being built");
      }
    }
    LT_TRY(guard_.WriteProperties(properties));
    metadata_.SetData(guard_.table());
    return {};
  }

  Guard& guard_;
  MetadataTable& metadata_;
  const BuildInput source_;
  const Progress& progress_;
  const Table table_;
  const bool is_new_;
  std::optional<StatsDefinition> definition_;  // Set if column_stats is wanted.
  std::string time_;                           // Of the index being written.
  std::vector<WriteStat> writes_;              // The same.
  std::mutex mutex_;
  RecordSorter stats_{1};
  int64_t described_ = 0;
};

Result<MetadataTable> Build(Guard& guard, std::span<const std::string> indexes, BuildInput source,
                            const Progress& progress) {
  MetadataTable metadata(guard.table(), {});
  LT_TRY(metadata.Reload(guard.table()));
  LT_TRY(IndexBuilder(guard, metadata, std::move(source), progress).Build(indexes));
  return metadata;
}

}  // namespace

Result<IndexedFile> DescribeDataFile(const Table& table, const TableSchema& schema,
                                     const DataFile& file) {
  if (file.name.kind == FileKind::kBase) {
    const ParquetFile parquet =
        LT_TRY(OpenBaseFile(table, schema, file, {.whole_file_bytes = FetchOptions().tail_bytes}));
    IndexedFile indexed = LT_TRY(DescribeBaseFile(file.path, file.size, parquet));
    if (!schema.history.empty()) UsePresentNames(*schema.arrow, parquet, indexed);
    return indexed;
  }
  if (file.name.kind != FileKind::kLog) return IndexedFile{file.path, file.size};
  const FileSlice alone{.base_instant = file.name.instant, .logs = {file}};
  auto stream = ReadSlice(table, schema, alone);
  // Readers scan a file that has no statistics.
  if (FailedWith(stream, ErrorKind::kUnsupported)) return IndexedFile{file.path, file.size};
  const std::vector<BatchPtr> rows = LT_TRY(ReadAll(*LT_TRY(std::move(stream))));
  return DescribeLogFile(file.path, file.size, *schema.arrow, rows);
}

Result<MetadataTable> CreateMetadataTable(Guard& guard, const arrow::Schema& schema,
                                          bool with_record_index) {
  std::vector<std::string> indexes = {std::string(kFilesIndex), std::string(kColumnStatsIndex),
                                      std::string(kBloomFiltersIndex)};
  if (with_record_index) indexes.emplace_back(kRecordIndex);
  if (guard.table().config().has_metadata_table() ||
      guard.table().timeline().LastCommit() != nullptr) {
    return guard.Stop(
        fmt::format("it is not a new table; index it with 'lowtide index {}'", Setting::kBuild));
  }
  return Build(guard, indexes, {.schema = {.arrow = WithMetaColumns(schema)}}, NoProgress);
}

Result<MetadataTable> BuildIndexes(Guard& guard, std::span<const std::string> indexes,
                                   const Progress& progress) {
  if (const auto pending = guard.table().timeline().Pending(); !pending.empty()) {
    return guard.Stop(
        fmt::format("its {} {} is pending", Name(pending.front()->action), pending.front()->time));
  }
  progress("listing files");
  BuildInput source = LT_TRY(ListSource(guard.table(), indexes, progress));
  return Build(guard, indexes, std::move(source), progress);
}

}  // namespace lowtide
