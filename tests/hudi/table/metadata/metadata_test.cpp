#include <set>

#include <arrow/api.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/build.h"
#include "hudi/table/metadata/compaction.h"
#include "hudi/table/metadata/extent_cache.h"
#include "hudi/table/metadata/group_reader.h"
#include "hudi/table/metadata/group_writer.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/metadata/records.h"
#include "hudi/table/metadata/stats_definition.h"
#include "hudi/table/metadata/update.h"
#include "hudi/table/read/schema.h"
#include "support/base/folders.h"
#include "support/base/results.h"
#include "support/storage/stores.h"

namespace lowtide {
namespace {

using Sizes = std::map<std::string, int64_t>;
using Names = std::vector<std::string>;

Sizes SizesOf(const std::vector<ObjectInfo>& files) {
  Sizes sizes;
  for (const ObjectInfo& file : files) {
    if (!IsPartitionMetadataName(BaseName(file.key))) sizes[file.key] = file.size;
  }
  return sizes;
}

// A copy of a Spark-written table.
struct Lake {
  explicit Lake(std::string_view name) : root(LoadSparkTable(store, name, TimePoint())) {}

  Table Open() const { return Must(Table::Open(root)); }
  MetadataTable Metadata() const { return Must(MetadataTable::Open(Open())); }
  std::unique_ptr<Guard> Lock() {
    clock.Sleep(std::chrono::hours(1));
    return Must(Guard::Open(Open(),
                            {.writers = Writers::kPaused,
                             .zone = TimelineZone(),
                             .journal = std::make_shared<Journal>(folder.path() / "j", clock)},
                            clock));
  }
  std::vector<DataFile> BaseFiles() const {
    std::vector<DataFile> files;
    const Table table = Open();
    for (const FileGroup& group :
         Must(Must(FileView::Load(table)).Group(Must(ListDataFiles(table))))) {
      const std::optional<FileSlice> slice = SnapshotSlice(group);
      if (slice && slice->base) files.push_back(*slice->base);
    }
    return files;
  }
  IndexedFile Describe(const DataFile& file) const {
    return Must(DescribeBaseFile(file.path, file.size,
                                 Must(ParquetFile::Open(root, file.path, file.size))));
  }

  FakeClock clock{*ParseTime("2030-01-01")};
  TempFolder folder;
  std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>(clock);
  Location root;
};

// Every live record of `index`, by key.
std::map<std::string, std::string> Dump(const MetadataTable& metadata, std::string_view index) {
  std::map<std::string, std::string> records;
  for (const IndexGroup& group : metadata.Groups(index)) {
    Must(ReadMergedRecords(metadata, group.slice, KeySet::All(),
                           [&](const std::string& key, const AvroValue& record) -> Result<> {
                             records[key] = LT_TRY(EncodeRecord(record, 9));
                             return {};
                           }));
  }
  return records;
}

TEST(MetadataKeys, MatchHudis) {
  EXPECT_EQ(ColumnKey("driver"), "AjpJ7N1gBZc=");
  EXPECT_EQ(PartitionStatsKey("driver", "city=san_francisco"), "AjpJ7N1gBZc=8L2cgj6DtVM=");
  EXPECT_TRUE(FileKey("a.parquet").starts_with("FXThHwelITM="));
}

TEST(MetadataLookUp, FilesEqualTheCommittedFilesOfEveryTable) {
  int tables = 0;
  for (const std::string& name : SparkTableNames()) {
    SCOPED_TRACE(name);
    const Lake lake(name);
    const Table table = lake.Open();
    if (!table.config().has_metadata_table()) continue;
    ++tables;
    Sizes listed = SizesOf(Must(ListDataFiles(table)));
    for (const Instant* dead : table.timeline().PendingWrites()) {
      if (dead->action != Action::kCommit) continue;
      std::erase_if(listed, [&](const auto& file) { return file.first.contains(dead->time); });
    }
    // A copy's times say nothing, so a look-up in it also reads the archive.
    EXPECT_EQ(SizesOf(Must(LookUpFiles(lake.Metadata()))), listed);
    for (const ObjectInfo& file : Must(lake.root.ListTree(""))) {
      const auto data = ParseDataFileName(BaseName(file.key));
      const auto instant = ParseInstantFileName(BaseName(file.key));
      if (!data && !instant) continue;
      lake.store->SetModified(
          lake.root.Key(file.key),
          ParseInstantTime(data ? data->instant : instant->time).value_or(TimePoint()));
    }
    lake.store->ClearCalls();
    const MetadataTable metadata = Must(MetadataTable::Open(table));
    Must(metadata.CheckCurrent());
    const int64_t expected_gets = metadata.RequestsFor(kFilesIndex);
    EXPECT_EQ(SizesOf(Must(LookUpFiles(metadata))), listed);
    EXPECT_EQ(SizesOf(Must(LookUpFiles(metadata, Must(LookUpPartitions(metadata))))), listed);
    EXPECT_EQ(CountCalls(*lake.store, Operation::kGet), expected_gets);
    EXPECT_EQ(std::ssize(lake.store->calls()), expected_gets + 1);
  }
  EXPECT_EQ(tables, 14);
}

TEST(MetadataLookUp, IgnoresWhatWasCommittedAfterTheTableWasOpenedAndSeesAGap) {
  for (const char* name : {"v6_cow_flat", "v9_cow_flat"}) {
    const Lake lake(name);
    const Table now = lake.Open();
    const std::string last = now.timeline().LastCommit()->time;
    std::vector<ObjectInfo> files = now.timeline().Files();
    std::erase_if(files, [&](const ObjectInfo& file) { return BaseName(file.key) >= last; });
    for (const ObjectInfo& file : Must(LookUpFiles(Must(MetadataTable::Open(now.With(files)))))) {
      EXPECT_FALSE(file.key.contains(last));
    }
    const MetadataTable metadata = lake.Metadata();
    for (const ObjectInfo& file : metadata.table().timeline().FindWrite(last)->Files()) {
      lake.store->Remove(metadata.table().root().Key(file.key));
    }
    EXPECT_TRUE(IsError(lake.Metadata().CheckCurrent(), ErrorKind::kCorrupt, last));
  }
}

TEST(MetadataLookUp, ReadsLargeFilesByRangeAndNamesDamage) {
  const Lake lake("v6_cow_tended");
  const MetadataTable whole = lake.Metadata();
  ExtentCache cache(whole.table().root(), 1024);
  const DataFile base = *whole.Groups(kColumnStatsIndex)[0].slice.base;
  const HFileReader reader = Must(HFileReader::Open(base.size, cache.Fetcher(base)));
  const KeySet all = KeySet::All();
  int64_t cells = 0;
  for (HFileCursor cursor = Must(reader.Find(all)); Must(cursor.Next());) ++cells;
  EXPECT_EQ(cells, reader.cells());

  std::string bytes = Must(whole.table().root().Read(base.path));
  bytes[100] ^= 1;
  lake.store->Seed(whole.table().root().Key(base.path), bytes);
  Names paths;
  for (const DataFile& file : lake.BaseFiles()) paths.push_back(file.path);
  EXPECT_TRUE(IsError(LookUpColumnStats(lake.Metadata(), paths, Names{"ts", "day", "note"}),
                      ErrorKind::kCorrupt, base.path));
}

TEST(MetadataLookUp, NamesATruncatedLog) {
  const Lake lake("v9_mor_untended");
  const Location root = lake.Metadata().table().root();
  const std::string path = lake.Metadata().Groups(kFilesIndex)[0].slice.logs.at(0).path;
  const std::string bytes = Must(root.Read(path));
  for (const size_t size : {size_t{0}, size_t{80}, bytes.size() / 2, bytes.size() - 100}) {
    lake.store->Seed(root.Key(path), bytes.substr(0, size));
    EXPECT_TRUE(IsError(LookUpFiles(lake.Metadata()), ErrorKind::kCorrupt, path)) << size;
  }
}

class EachVersion : public testing::TestWithParam<int> {
 protected:
  static std::string Named(std::string_view kind) {
    return fmt::format("v{}_{}", GetParam(), kind);
  }
};
INSTANTIATE_TEST_SUITE_P(Metadata, EachVersion, testing::Values(6, 8, 9));

TEST_P(EachVersion, FootersGiveTheRecordsThatSparkStored) {
  const Lake lake(Named("cow_tended"));
  MetadataTable metadata = lake.Metadata();
  const StatsDefinition definition = Must(ReadStatsDefinition(metadata));
  const TableSchema schema = Must(ReadTableSchema(metadata.data()));
  EXPECT_EQ(StatsDefinition::Default(metadata.data().config(), *schema.arrow).columns,
            definition.columns);
  const std::vector<DataFile> files = lake.BaseFiles();
  for (const DataFile& file : {files.front(), files.back()}) {
    const IndexedFile indexed = lake.Describe(file);
    const auto chosen = definition.Choose(indexed.columns);
    ASSERT_EQ(chosen.size(), GetParam() == 6 ? 14U : 12U);
    Names columns;
    for (const ColumnSummary* summary : chosen) columns.push_back(summary->column);
    const auto stored = Must(LookUpColumnStats(metadata, {&file.path, 1}, columns))[0];
    for (size_t i = 0; i < chosen.size(); ++i) {
      SCOPED_TRACE(columns[i]);
      const AvroValue ours = *EncodeStats(*chosen[i], BaseName(file.path), definition.encoding);
      for (const char* field : {"fileName", "valueCount", "nullCount", "totalSize"}) {
        EXPECT_EQ(ours[field], stored.at(i).value().record[field]) << field;
      }
      for (const char* bound : {"minValue", "maxValue"}) {
        const AvroValue& theirs = stored[i]->record[bound];
        EXPECT_EQ(ours[bound]["value"], theirs["value"]);
        if (GetParam() == 6 && columns[i] == "amount") continue;  // It uses either wrapper.
        EXPECT_EQ(ours[bound].type_name(), theirs.type_name());
      }
      EXPECT_EQ(ours["valueType"]["typeOrdinal"], stored[i]->record["valueType"]["typeOrdinal"]);
      EXPECT_EQ(ours["valueType"]["additionalInfo"],
                stored[i]->record["valueType"]["additionalInfo"]);
      const ValueRange range = stored[i]->Range(*chosen[i]->type);
      EXPECT_TRUE(range.min && range.min <= chosen[i]->min && range.max >= chosen[i]->max);
    }
    std::string filter;
    Must(LookUpBloomFilters(metadata, {&file.path, 1},
                            [&](size_t, const BloomFilter& found) { filter = found.Serialize(); }));
    EXPECT_EQ(filter, Must(indexed.bloom_filter.Read()));
  }
}

TEST_P(EachVersion, CompactionKeepsEveryRecord) {
  Lake lake(Named("mor_untended"));
  MetadataTable metadata = lake.Metadata();
  const MetadataTable before = metadata;
  const auto guard = lake.Lock();
  EXPECT_TRUE(Must(CompactMetadataTable(*guard, metadata)));
  const MetadataTable after = lake.Metadata();
  for (const std::string& index : after.data().config().metadata_partitions) {
    EXPECT_TRUE(Dump(after, index) == Dump(before, index)) << index;
    EXPECT_EQ(after.RequestsFor(index), 0);
    for (const IndexGroup& group : after.Groups(index)) EXPECT_TRUE(group.slice.logs.empty());
  }
  EXPECT_EQ(DeltaCommitsSinceCompaction(after), 0);
  EXPECT_FALSE(Must(CompactMetadataTable(*guard, metadata)));
}

TEST_P(EachVersion, ADeadWriteBlocksCompactionUntilItIsUndone) {
  Lake lake(Named("cow_troubled"));
  MetadataTable metadata = lake.Metadata();
  const Sizes files = SizesOf(Must(LookUpFiles(metadata)));
  const std::string dead = metadata.data().timeline().PendingWrites().at(0)->time;
  EXPECT_EQ(NextCompactionTime(metadata, metadata.data()), std::nullopt);
  Must(UndoChanges(*lake.Lock(), metadata, dead));
  EXPECT_NE(NextCompactionTime(metadata, metadata.data()), std::nullopt);
  for (const auto& [path, bytes] : lake.store->Contents(metadata.table().root().prefix())) {
    EXPECT_FALSE(path.contains(dead) || (path.contains(".log.") && bytes.contains(dead))) << path;
  }
  EXPECT_EQ(SizesOf(Must(LookUpFiles(lake.Metadata()))), files);
}

TEST_P(EachVersion, ALaterWriteBlocksCompactionOnceItsDeltaCommitBegins) {
  Lake lake(Named("mor_untended"));
  MetadataTable metadata = lake.Metadata();
  const auto guard = lake.Lock();
  const std::string time = Must(guard->NewInstantTime());
  Must(guard->WriteInstant(time, Action::kDeltaCommit, State::kInflight, ""));
  EXPECT_NE(NextCompactionTime(metadata, guard->table()), std::nullopt);
  Must(StartDeltaCommit(*guard, metadata, time));
  EXPECT_EQ(NextCompactionTime(metadata, guard->table()), std::nullopt);
}

TEST(MetadataLookUp, ReadsAServiceThatOutlastedACompactionAndWhoseDeltaCommitIsArchived) {
  for (const Action action : {Action::kClean, Action::kRollback}) {
    Lake lake("v9_cow_tended");
    MetadataTable metadata = lake.Metadata();
    Sizes files = SizesOf(Must(LookUpFiles(metadata)));
    const std::string gone = files.begin()->first;
    const auto guard = lake.Lock();
    const std::string time = Must(guard->NewInstantTime());
    Must(guard->WriteInstant(time, action, State::kInflight, ""));
    ASSERT_TRUE(Must(CompactMetadataTable(*guard, metadata)));
    Must(RecordChanges(*guard, metadata, {.time = time, .deleted = {gone}}));
    Must(guard->WriteInstant(time, action, State::kCompleted, ""));
    files.erase(gone);

    for (const Instant& instant : metadata.table().timeline().instants()) {
      if (instant.time > time) break;
      for (const ObjectInfo& file : instant.Files()) {
        lake.store->Remove(metadata.table().root().Key(file.key));
      }
    }
    EXPECT_EQ(SizesOf(Must(LookUpFiles(lake.Metadata()))), files) << Name(action);
  }
}

// Commits a file that is described as `like` but for its `ts`, and deletes `gone`.
std::string Commit(Guard& guard, MetadataTable& metadata, IndexedFile like, const Names& gone) {
  const std::string time = Must(guard.NewInstantTime());
  like.path = JoinPath(ParentPath(like.path), BaseFileName("new-0", "0-0-1", time));
  std::ranges::find(like.columns, "ts", &ColumnSummary::column)->max = Int128{1} << 50;
  Must(guard.WriteInstant(time, Action::kCommit, State::kInflight, ""));
  Must(RecordChanges(guard, metadata, {.time = time, .added = {like}, .deleted = gone}));
  Must(guard.WriteInstant(time, Action::kCommit, State::kCompleted, ""));
  metadata.SetData(guard.table());
  return like.path;
}

TEST_P(EachVersion, ACommitReachesEveryIndex) {
  Lake lake(Named("cow_tended"));
  MetadataTable metadata = lake.Metadata();
  const DataFile old = lake.BaseFiles().front();
  const Names partition = {std::string(ParentPath(old.path))};
  const Names ts = {"ts"};
  const auto before = Must(LookUpPartitionStats(metadata, partition, ts))[0][0];
  Sizes files = SizesOf(Must(LookUpFiles(metadata)));
  const Names paths = {old.path, Commit(*lake.Lock(), metadata, lake.Describe(old), {old.path})};
  files.erase(old.path);
  files[paths[1]] = old.size;

  for (const MetadataTable& view : {metadata, lake.Metadata()}) {
    Must(view.CheckCurrent());
    EXPECT_EQ(SizesOf(Must(LookUpFiles(view))), files);
    const StatsGrid stats = Must(LookUpColumnStats(view, paths, ts));
    EXPECT_FALSE(stats[0][0]);
    EXPECT_TRUE(stats[1][0].value().Range(*arrow::int64()).max == ColumnValue(Int128{1} << 50));
    std::vector<size_t> with_filter;
    Must(LookUpBloomFilters(view, paths,
                            [&](size_t i, const BloomFilter&) { with_filter.push_back(i); }));
    EXPECT_THAT(with_filter, testing::ElementsAre(1));
    if (GetParam() == 6) continue;
    const AvroValue after = Must(LookUpPartitionStats(view, partition, ts))[0][0].value().record;
    EXPECT_EQ(after["minValue"], before.value().record["minValue"]);
    EXPECT_EQ(after["maxValue"]["value"].AsLong(), int64_t{1} << 50);
  }
}

TEST_P(EachVersion, ABuildEqualsSparksIndexesAndIsCheapToKeep) {
  Lake lake(Named("cow_tended"));
  const MetadataTable spark = lake.Metadata();
  const Sizes files = SizesOf(Must(LookUpFiles(spark)));
  const Names partitions = Must(LookUpPartitions(spark));
  Names paths;
  for (const auto& [path, size] : files) paths.push_back(path);
  const Names columns = {"amount", "placed_at"};
  const StatsGrid theirs = Must(LookUpColumnStats(spark, paths, columns));

  const auto guard = lake.Lock();
  Properties properties = guard->table().config().properties;
  properties.erase(kIndexesProperty);
  Must(guard->WriteProperties(properties));
  lake.store->ClearCalls();
  MetadataTable built = Must(BuildIndexes(*guard, Names{"files", "column_stats", "bloom_filters"}));
  EXPECT_EQ(CountCalls(*lake.store, Operation::kGet, ".parquet"), std::ssize(paths));

  const MetadataTable ours = lake.Metadata();
  Must(ours.CheckCurrent());
  EXPECT_EQ(SizesOf(Must(LookUpFiles(ours))), files);
  EXPECT_EQ(Must(LookUpPartitions(ours)), partitions);
  EXPECT_EQ(Dump(ours, kBloomFiltersIndex).size(), paths.size());
  const StatsGrid stats = Must(LookUpColumnStats(ours, paths, columns));
  for (size_t i = 0; i < paths.size(); ++i) {
    for (size_t c = 0; c < columns.size(); ++c) {
      EXPECT_EQ(stats[i][c].value().record["maxValue"]["value"],
                theirs[i][c].value().record["maxValue"]["value"]);
    }
  }

  const IndexedFile like = lake.Describe(lake.BaseFiles().front());
  lake.store->ClearCalls();
  Commit(*guard, built, like, {});
  EXPECT_EQ(CountCalls(*lake.store, Operation::kPut, "/metadata/"), 6);
  EXPECT_EQ(lake.store->calls().size(), 8U);
}

TEST(MetadataUpdate, ForeignIndexesStopOnlyWhatWouldMakeThemWrong) {
  const auto allowed = [](const char* index) {
    std::vector<bool> answers;
    for (const ChangeKind kind :
         {ChangeKind::kWrite, ChangeKind::kCompaction, ChangeKind::kClean, ChangeKind::kRollback}) {
      answers.push_back(
          CheckIndexesAllow({.metadata_partitions = {"files", index}}, kind).has_value());
    }
    return answers;
  };
  EXPECT_THAT(allowed("partition_stats"), testing::ElementsAre(true, true, true, true));
  EXPECT_THAT(allowed("record_index"), testing::ElementsAre(true, true, true, true));
  EXPECT_THAT(allowed("secondary_index_a"), testing::ElementsAre(false, true, true, true));
  EXPECT_THAT(allowed("expr_index_a"), testing::ElementsAre(false, false, true, true));
  EXPECT_THAT(allowed("vector_index_a"), testing::ElementsAre(false, false, false, false));
}

ValueRange RangeAfter(ColumnSummary summary, StatsEncoding encoding, const TypePtr& now) {
  summary.values = 2;
  return StoredStats{EncodeStats(summary, "f", encoding).value()}.Range(*now);
}

TEST(ColumnStats, BoundsHoldOrAreUnknown) {
  constexpr StatsEncoding kV1 = StatsEncoding::kV1;
  constexpr StatsEncoding kV2 = StatsEncoding::kV2;
  const TypePtr fine = arrow::decimal128(38, 18);
  ValueRange range = RangeAfter({"c", fine, Int128{-1001}, Int128{1001}}, kV1, fine);
  EXPECT_TRUE(range.min == ColumnValue(Int128{-2000}) && range.max == ColumnValue(Int128{2000}));
  range = RangeAfter({"c", arrow::decimal128(9, 2), Int128{-129}, Int128{128}}, kV2,
                     arrow::decimal128(12, 3));
  EXPECT_TRUE(range.min == ColumnValue(Int128{-1290}) && range.max == ColumnValue(Int128{1280}));
  const Int128 sixteen_digits = 1'000'000'000'000'000;
  EXPECT_FALSE(EncodeStats({"c", arrow::decimal128(20, 0), Int128{0}, sixteen_digits}, "f", kV1));
  EXPECT_TRUE(EncodeStats({"c", arrow::decimal128(20, 0), 1 - sixteen_digits, sixteen_digits - 1},
                          "f", kV1));

  // As Java ordered them.
  range = RangeAfter({"c", arrow::utf8(), "a🧾", "a～"}, kV1, arrow::utf8());
  EXPECT_TRUE(range.min <= ColumnValue("a～") && range.max >= ColumnValue("a🧾") &&
              range.max < ColumnValue("b"));

  const TypePtr millis = arrow::timestamp(arrow::TimeUnit::MILLI, "UTC");
  EXPECT_FALSE(RangeAfter({"c", millis, Int128{1}, Int128{2}}, kV1, millis).max);
  EXPECT_TRUE(RangeAfter({"c", millis, Int128{1}, Int128{2}}, kV2, millis).max ==
              ColumnValue(Int128{2}));
  EXPECT_FALSE(RangeAfter({"c", arrow::int32(), Int128{9}, Int128{10}}, kV1, arrow::utf8()).max);
  EXPECT_FALSE(RangeAfter({"c", arrow::float64(), 1.0, std::nan("")}, kV1, arrow::float64()).min);
  EXPECT_TRUE(RangeAfter({"c", arrow::float32(), 1.0, double{1.3F}}, kV1, arrow::float64()).max >=
              ColumnValue(1.3));
  range = RangeAfter({.column = "c", .type = arrow::utf8(), .nulls = 2}, kV1, arrow::utf8());
  EXPECT_TRUE(range.may_be_value && range.may_be_null);
}

TEST(MetadataReload, ForgetsAFileThatWasWrittenAgainWithTheSameSize) {
  Lake lake("v6_cow_flat");
  MetadataTable metadata = lake.Metadata();
  Must(LookUpFiles(metadata));
  Must(metadata.Reload(lake.Open()));
  EXPECT_EQ(metadata.RequestsFor(kFilesIndex), 0);
  const DataFile log = metadata.Groups(kFilesIndex).at(0).slice.logs.back();
  lake.store->SetModified(metadata.table().root().Key(log.path), lake.clock.Now());
  Must(metadata.Reload(lake.Open()));
  EXPECT_EQ(metadata.RequestsFor(kFilesIndex), 1);
}

}  // namespace
}  // namespace lowtide
