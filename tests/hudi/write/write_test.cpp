// Hudi's meaning of a write, where its rows go, and what it costs.

#include <arrow/api.h>
#include <gmock/gmock.h>

#include "base/parallel.h"
#include "base/text.h"
#include "codec/hashes.h"
#include "hudi/format/bloom_filter.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/read/parquet_file.h"
#include "hudi/table/timeline/instant_content.h"
#include "support/base/results.h"
#include "support/hudi/write/write_lake.h"
#include "support/storage/stores.h"

namespace lowtide {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kOrders =
    "order_id,day,customer,amount,quantity,weight,placed_at,tags,note,ts\n";

/// Rows `first` to `last` of one partition, with a value that does not compress away.
std::string Numbered(int first, int last, int ts, std::string_view day = "d", int step = 1) {
  std::string text = "id,day,ts,v\n";
  for (int i = first; i <= last; i += step)
    text += fmt::format("k{:05},{},{},v{:x}\n", i, day, ts, HudiXxHash64(std::to_string(i)));
  return text;
}

/// The value of `column` in a line of Rows.
std::string Cell(const std::string& row, const std::string& column) {
  const std::string line = " " + row + " ";
  const size_t start = line.find(" " + column + "=") + column.size() + 2;
  return line.substr(start, line.find(' ', start) - start);
}

class WriteTest : public testing::Test, protected WriteLake {
 protected:
  int DataReads() const { return CountCalls(*store, Operation::kGet, ".parquet"); }
  CommitMetadata LastCommit() const {
    const Table now = table();
    return Must(ReadCommitMetadata(now, *now.timeline().LastCommit()));
  }
};

class EveryKindTest : public WriteTest,
                      public testing::WithParamInterface<std::tuple<int, TableType>> {
 protected:
  EveryKindTest() { std::tie(options.layout.version, options.layout.type) = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Tables, EveryKindTest,
                         testing::Combine(testing::Values(6, 8, 9),
                                          testing::Values(TableType::kCopyOnWrite,
                                                          TableType::kMergeOnRead)));

TEST_P(EveryKindTest, TheOrderingColumnSettlesDuplicatesLateRowsAndFlaggedDeletes) {
  Upsert(
      "id,day,ts,v\nlate,d,5,old\ntie,d,5,old\ngone,d,5,old\nstays,d,5,old\ntwice,d,2,first\ntwice,"
      "d,1,second\nlate,e,1,other\n");
  Upsert(
      "id,day,ts,v,_hoodie_is_deleted\nlate,d,4,new,\ntie,d,5,new,false\ngone,d,5,,true\nstays,d,4,"
      ",true\nnever,d,1,,true\n");
  EXPECT_THAT(rows(), ElementsAre("day=d id=late ts=5 v=old", "day=d id=stays ts=5 v=old",
                                  "day=d id=tie ts=5 v=new", "day=d id=twice ts=2 v=first",
                                  "day=e id=late ts=1 v=other"));
  EXPECT_EQ(Delete("day,id,ts\nd,late,0\nd,stays,0\nd,tie,0\nd,absent,0\nf,late,0\n").deletes, 3);
  Upsert("id,day,ts,v\nlate,d,1,back\n");
  EXPECT_THAT(rows(), ElementsAre("day=d id=late ts=1 v=back", "day=d id=twice ts=2 v=first",
                                  "day=e id=late ts=1 v=other"));
}

TEST_P(EveryKindTest, FillsMetaColumnsAndStatisticsAsSparkDoes) {
  const std::string first = Upsert("id,day,ts\na,d,1\nb,d,1\n").instant;
  const std::string file_id = slices().at(0).base->name.file_id;
  EXPECT_EQ(LastCommit().writes.at(0).prev_commit, "null");
  const std::string second = Upsert("id,day,ts\nb,d,2\nc,d,2\n").instant;

  const DataFile base = *slices().at(0).base;
  const auto row = [&](const std::string& time, int number, std::string_view key, int ts) {
    return fmt::format(
        "_hoodie_commit_seqno={0}_0_{1} _hoodie_commit_time={0} _hoodie_file_name={2} "
        "_hoodie_partition_path=d "
        "_hoodie_record_key={3} day=d id={3} ts={4}",
        time, number, BaseName(base.path), key, ts);
  };
  EXPECT_THAT(Must(ReadRows(root)),
              ElementsAre(row(first, 0, "a", 1), row(second, 0, "b", 2), row(second, 1, "c", 2)));
  const WriteStat stat = LastCommit().writes.at(0);
  EXPECT_EQ(std::tie(stat.file_id, stat.path, stat.prev_commit, stat.file_size),
            std::tie(file_id, base.path, first, base.size));
  EXPECT_EQ(std::tuple(stat.rows_written, stat.inserts, stat.updates, stat.deletes),
            std::tuple(3, 1, 1, 0));
  EXPECT_EQ(CountCalls(*store, Operation::kPut, "d/.hoodie_partition_metadata"), 1);
  EXPECT_THAT(store->Contents(root.Key(".hoodie/.temp")), IsEmpty());
  EXPECT_THAT(store->Contents(root.Key(".hoodie/.heartbeat")), IsEmpty());
}

TEST_F(WriteTest, AMergeOnReadTableKeepsItselfSmall) {
  options.layout.type = TableType::kMergeOnRead;
  options.retention = {{.keep = Keep{CleanPolicy::kCommits, 2}}, 4, 6};
  Upsert(Numbered(0, 9, 0));
  options.retention = {};
  for (int ts = 1; ts <= 16; ++ts) Upsert(Numbered(0, 2, ts));
  EXPECT_LE(store->Contents(root.Key("d/")).size(), 12);
  EXPECT_LE(table().timeline().Commits().size(), 12);
  EXPECT_LT(slices().at(0).logs.size(), 5);
  EXPECT_EQ(rows().size(), 10);
}

TEST_F(WriteTest, WithoutAnOrderingColumnOrPartitionsTheLastRowWins) {
  options.layout = {.key = {"a", "b"}};
  Upsert("a,b,v\n1,x,old\n1,x,first\n1,,null\n1,\"\",empty\n");
  Upsert("a,b,v\n1,x,last\n");
  std::vector<std::string> found;
  for (const std::string& row : Must(ReadRows(root)))
    found.push_back(Cell(row, "_hoodie_record_key") + " " + Cell(row, "v"));
  EXPECT_THAT(found, testing::UnorderedElementsAre("a:1,b:x last", "a:1,b:__null__ null",
                                                   "a:1,b:__empty__ empty"));
  EXPECT_THAT(store->Contents(root.prefix())[".hoodie_partition_metadata"],
              HasSubstr("partitionDepth=0"));
}

TEST_F(WriteTest, SpellsALoneComplexKeyAsEachVersionDoes) {
  for (const auto& [version, key] : {std::pair(6, "a"), std::pair(9, "id:a")}) {
    root = Location(store, std::to_string(version));
    options.layout = {
        .key = {"id"}, .partition_by = {"y", "m"}, .version = version, .hive_style = true};
    Upsert("id,y,m\na,2026,01\n");
    EXPECT_THAT(
        Must(ReadRows(root)),
        ElementsAre(HasSubstr(fmt::format("path=y=2026/m=01 _hoodie_record_key={} ", key))));
  }
}

TEST_F(WriteTest, LearnsFromAStoredRowHowAnotherJobSpellsALoneComplexKey) {
  // Version 9 writes "id:a", as Hudi 0.14.0 does in version 6.
  options.layout = {.key = {"id"}, .partition_by = {"y", "m"}, .version = 9};
  options.index = false;
  Upsert("id,y,m,v\na,2026,1,old\n");
  Properties properties = table().config().properties;
  properties["hoodie.table.version"] = "8";
  store->Seed(root.Key(kPropertiesPath), FormatTableConfig(properties));
  CommitMetadata commit = LastCommit();
  commit.extra = {{"schema", commit.extra["schema"]},
                  {"deltastreamer.checkpoint.key", "topic,0:42"}};
  store->Seed(root.Key(table().timeline().LastCommit()->completed->key),
              Must(FormatCommitMetadata(commit, 8)));

  options.layout = {};
  options.change.writers = Writers::kPaused;
  SetJob("hoodie.index.type=BLOOM");
  Upsert("id,y,m,v\na,2026,1,new\n");
  EXPECT_THAT(rows(), ElementsAre("id=a m=1 v=new y=2026"));
  EXPECT_EQ(LastCommit().extra["deltastreamer.checkpoint.key"], "topic,0:42");
}

TEST_F(WriteTest, FootersHaveJavasKeyRangeAndAFilterSizedForTheRows) {
  Upsert("id,day,ts\n～,d,1\n🧾,d,1\n");
  const DataFile base = *slices().at(0).base;
  const ParquetFile file = Must(ParquetFile::Open(root, base.path, base.size));
  EXPECT_EQ(file.FooterValue(kMinRecordKey), "🧾");
  EXPECT_EQ(file.FooterValue(kMaxRecordKey), "～");
  EXPECT_LT(file.FooterValue(kBloomFilterKey)->size(), 300);
  EXPECT_TRUE(Must(BloomFilter::Parse(*file.FooterValue(kBloomFilterKey))).MayContain("🧾"));
  EXPECT_THAT(*file.FooterValue("parquet.avro.schema"), HasSubstr("_hoodie_commit_time"));
}

TEST_F(WriteTest, InsertsFillSmallFilesAndThenRollOver) {
  options.max_file_bytes = 32 * kKiB;
  Upsert(Numbered(0, 99, 1));
  options.max_file_bytes.reset();
  const WriteReport report = Upsert(Numbered(100, 4999, 1));
  EXPECT_EQ(report.rewritten.size(), 1);
  EXPECT_GE(report.new_files, 2);
  std::vector<int64_t> sizes;
  for (const FileSlice& slice : slices()) sizes.push_back(slice.base->size);
  std::ranges::sort(sizes);
  sizes.erase(sizes.begin());
  EXPECT_THAT(sizes, Each(testing::AllOf(testing::Gt(26 * kKiB), testing::Lt(40 * kKiB))));
  EXPECT_EQ(rows().size(), 5000);
}

TEST_F(WriteTest, ReadsOnlyTheFileThatTheIndexNames) {
  options.upkeep = false;
  SetJob("hoodie.parquet.small.file.limit=0");
  // The key ranges of the first three files overlap, so only their filters tell them apart.
  for (int i = 0; i < 3; ++i) Upsert(Numbered(i, 90, 1, "d", 3));
  Upsert(Numbered(100, 120, 1));
  Upsert(Numbered(0, 9, 1, "e"));
  store->ClearCalls();
  EXPECT_EQ(Upsert(Numbered(40, 40, 2)).updates, 1);
  EXPECT_EQ(DataReads(), 1);
  EXPECT_EQ(CountCalls(*store, Operation::kList), CountCalls(*store, Operation::kList, ".hoodie"));

  store->ClearCalls();
  EXPECT_EQ(Upsert(Numbered(500, 509, 2)).inserts, 10);
  EXPECT_EQ(DataReads(), 0);
  EXPECT_EQ(CountCalls(*store, Operation::kGet, "bloom_filters"), 0);
}

TEST_F(WriteTest, WithoutAnIndexReadsFootersInTheTouchedPartitionOnly) {
  options.index = false;
  SetJob("hoodie.parquet.small.file.limit=0");
  for (int i = 0; i < 3; ++i) Upsert(Numbered(i, 90, 1, "d", 3));
  Upsert(Numbered(0, 9, 1, "e"));
  store->ClearCalls();
  EXPECT_EQ(Upsert(Numbered(40, 40, 2)).rewritten.size(), 1);
  EXPECT_EQ(CountCalls(*store, Operation::kGet, "orders/e/") +
                CountCalls(*store, Operation::kList, "orders/e/"),
            0);
  EXPECT_THAT(store->Contents(root.Key(kMetadataTableFolder)), IsEmpty());
}

TEST_F(WriteTest, CostsTheSameWithTenTimesThePartitions) {
  const auto cost_with = [&](int partitions) {
    root = Location(store, std::to_string(partitions));
    std::string load = "id,day,ts,v\n";
    for (int i = 0; i < partitions; ++i) load += fmt::format("k00000,p{},1,v\n", i);
    Upsert(load);
    store->ClearCalls();
    Upsert(Numbered(0, 5, 2, "p1"));
    return store->requests();
  };
  const RequestCounts few = cost_with(3);
  EXPECT_EQ(cost_with(30), few);
  EXPECT_LE(few.total(), 28);
}

TEST_F(WriteTest, ADryRunCountsRowsFilesAndRequestsAndChangesNothing) {
  options.upkeep = false;
  Upsert(Numbered(0, 9, 1));
  const std::string stored = slices().at(0).base->path;
  const std::string batch =
      "id,day,ts,v,_hoodie_is_deleted\nk00001,d,2,x,\nk00002,d,2,,true\nnew,d,2,x,\nnew,e,2,x,\n";
  store->ClearCalls();
  options.dry_run = true;
  const WriteReport plan = Upsert(batch);
  EXPECT_EQ(CountWrites(*store), 0);
  EXPECT_EQ(std::tuple(plan.inserts, plan.updates, plan.deletes, plan.new_files),
            std::tuple(2, 1, 1, 1));
  EXPECT_THAT(plan.rewritten, ElementsAre(stored));

  store->ClearCalls();
  options.dry_run = false;
  const WriteReport done = Upsert(batch);
  EXPECT_EQ(std::tie(done.inserts, done.updates, done.deletes),
            std::tie(plan.inserts, plan.updates, plan.deletes));
  EXPECT_NEAR(plan.estimate->total(), store->requests().total(), 3);
}

TEST_F(WriteTest, SendsKeysToTheirBucketsAndRemembersTheIndex) {
  options.layout.type = TableType::kMergeOnRead;
  SetJob("hoodie.index.type=BUCKET\nhoodie.bucket.index.num.buckets=4");
  Upsert("id,day,ts\na,d,1\nb,d,1\n");
  options.retention.job.reset();
  store->ClearCalls();
  Upsert("id,day,ts\na,d,2\ne,d,2\nc,d,2\n");
  EXPECT_EQ(DataReads(), 0);
  std::vector<std::string> found;
  for (const std::string& row : Must(ReadRows(root)))
    found.push_back(Cell(row, "id") + Cell(row, "_hoodie_file_name").substr(0, 8));
  // List.of("a").hashCode() is 128.
  EXPECT_THAT(found,
              testing::UnorderedElementsAre("a00000000", "b00000001", "c00000002", "e00000000"));
  EXPECT_TRUE(
      IsError(TryUpsert("id,day,ts\nx:y,d,1\n"), ErrorKind::kInvalid, "disagree on the bucket"));
}

TEST_F(WriteTest, RefusesAnotherJobsTableUntilItKnowsEnough) {
  Adopt("v6_cow_untended");
  const std::string row = fmt::format("{}new,2026-01-01,c,1,1,1,,,,1\n", kOrders);
  const auto expect_refused = [&](ErrorKind kind, std::string_view text) {
    EXPECT_TRUE(IsError(TryUpsert(row), kind, text));
    EXPECT_EQ(
        CountCalls(*store, Operation::kPut) - CountCalls(*store, Operation::kPut, "table_lock"), 0)
        << text;
  };
  SetJob("hoodie.index.type=RECORD_LEVEL_INDEX");
  expect_refused(ErrorKind::kUnsupported, "RECORD_LEVEL_INDEX");
  SetJob("hoodie.datasource.write.payload.class=com.example.Sum");
  expect_refused(ErrorKind::kUnsupported, "com.example.Sum");
  SetJob("hoodie.index.type=BUCKET\nhoodie.bucket.index.num.buckets=4");
  expect_refused(ErrorKind::kRefused, "not one of the job's buckets");
  SetJob("hoodie.index.type=SIMPLE");
  options.change.writers.reset();
  expect_refused(ErrorKind::kRefused, "--writers");
  options.retention.job.reset();
  expect_refused(ErrorKind::kRefused, "--hudi-config");
}

TEST_F(WriteTest, RefusesAFolderThatHoldsSomethingElseAndFlagsThatContradictTheTable) {
  Upsert("id,day,ts\na,d,1\n");
  options.layout.key = {"ts"};
  EXPECT_TRUE(
      IsError(TryUpsert("id,day,ts\na,d,1\n"), ErrorKind::kInvalid, "exists with --key 'id'"));
  root = Location(store, "warehouse");
  EXPECT_TRUE(IsError(TryUpsert("id,day,ts\na,d,1\n"), ErrorKind::kRefused, "is not empty"));
}

TEST_F(WriteTest, UpdatesEveryKindOfTableThatSparkWroteByItsOwnMergeRule) {
  for (const std::string& name : SparkTableNames()) {
    if (!name.contains("_tended") && name != "v6_cow_flat" && name != "v8_cow_troubled" &&
        name != "v8_mor_untended")
      continue;
    SCOPED_TRACE(name);
    Adopt(name, "hoodie.clean.automatic=false");
    options.upkeep = false;
    const Rows before = rows();
    const auto is_plain = [](const std::string& row) {
      return row.contains("order_id=ord-") && row.contains("day=2026-01-02");
    };
    const auto changed = std::ranges::find_if(before, is_plain);
    const std::string late = Cell(*std::find_if(changed + 1, before.end(), is_plain), "order_id");
    Upsert(
        fmt::format("{}{},2026-01-02,ours,1,1,1,,,,99999\nnew,2026-02-01,ours,1,1,1,,,,1\n{},2026-"
                    "01-02,ours,1,1,1,,,,-1\n",
                    kOrders, Cell(*changed, "order_id"), late));
    const Rows after = rows();
    EXPECT_EQ(after.size(), before.size() + 1);
    // Hudi 0.15 lets a late row replace a base row.
    EXPECT_EQ(std::ranges::count_if(
                  after, [](const std::string& row) { return row.contains("customer=ours"); }),
              name.starts_with("v6") ? 3 : 2);
    EXPECT_FALSE(Must(IsOursAlone(table())));
  }
}

TEST_F(WriteTest, SkipsUpkeepIfAnotherJobsRetentionIsUnknown) {
  Adopt("v6_cow_untended", "hoodie.clean.automatic=false");
  const WriteReport report = Upsert(fmt::format("{}new,2026-01-01,c,1,1,1,,,,1\n", kOrders));
  EXPECT_THAT(report.upkeep.services.skipped, HasSubstr("retention is unknown"));
  EXPECT_THAT(table().timeline().Completed(Action::kClean), IsEmpty());
}

TEST_F(WriteTest, AFailureOfUpkeepIsReportedAndLeavesTheCommit) {
  options.retention.keep = Keep{CleanPolicy::kVersions, 1};
  Upsert("id,day,ts\na,d,1\n");
  store->BeforeEachCall(FailCalls(Operation::kPut, ".clean.requested", ErrorKind::kDenied));
  EXPECT_EQ(Must(TryUpsert("id,day,ts\na,d,2\n")).upkeep.failures.size(), 1);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2"));
}

TEST_F(WriteTest, AFullDiskLeavesTheSnapshotAndNoFileOfTheWrite) {
  Upsert("id,day,ts\na,d,1\na,e,1\n");
  const auto before = store->Contents(root.Key("d/"));
  store->BeforeEachCall(FailCalls(Operation::kPut, "orders/e/", ErrorKind::kIo));
  EXPECT_TRUE(
      IsError(TryUpsert("id,day,ts\na,d,2\na,e,2\n"), ErrorKind::kIo, "nothing was committed"));
  EXPECT_EQ(store->Contents(root.Key("d/")), before);
  EXPECT_TRUE(table().timeline().PendingWrites().empty());
}

TEST_F(WriteTest, FindsOutWhetherACommitWithNoAnswerLanded) {
  Upsert("id,day,ts\na,d,1\n");
  const auto completes = [](const Call& call) {
    return call.key.ends_with(".commit") && !call.key.contains("metadata");
  };
  const auto fail = [&](Operation operation) {
    return [=](const Call& call) -> Result<> {
      if (call.operation == operation && completes(call) && call.key.contains("000002"))
        return Fail(ErrorKind::kTransient, "no answer");
      return {};
    };
  };
  // Not even the first attempt to read it back gets through.
  store->AfterEachCall(fail(Operation::kPut));
  store->BeforeEachCall(fail(Operation::kGet));
  EXPECT_FALSE(Must(TryUpsert("id,day,ts\na,d,2\n")).instant.empty());
  store->BeforeEachCall(nullptr);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2"));
}

/// A writer stalls at a request for longer than its lease and heartbeat last, and a rival runs.
class StalledTest : public WriteTest {
 protected:
  StalledTest() { Upsert("id,day,ts\na,d,1\n"); }

  void ShareTheLock() {
    store->Seed(root.Key(kLockPath), R"({"expired": true, "validUntil": 0, "owner": "a-job"})");
    options.change.writers = Writers::kStorageLock;
  }

  /// Stalls before the first PUT of a key with `text`, which then arrives late.
  void StallAt(const std::string& text) {
    const SerialScope serial;
    store->BeforeEachCall([&](const Call& call) -> Result<> {
      if (call.operation != Operation::kPut || !call.key.contains(text)) return {};
      store->BeforeEachCall(nullptr);
      clock.Sleep(std::chrono::minutes(3));
      Upsert("id,day,ts\na,d,3\n");
      return {};
    });
    EXPECT_TRUE(IsError(TryUpsert("id,day,ts\nb,e,2\nb,f,2\n"), ErrorKind::kConflict,
                        "nothing was committed"));
  }
};

TEST_F(StalledTest, StoresNoFileOnceItsLeaseHasRunOut) {
  StallAt("orders/e/.hoodie_partition_metadata");
  EXPECT_EQ(store->Contents(root.Key("e/")).size(), 1);
  EXPECT_THAT(store->Contents(root.Key("f/")), IsEmpty());
}

TEST_F(StalledTest, StoresNoFileOnceItsHeartbeatHasLapsed) {
  ShareTheLock();
  StallAt("orders/e/.hoodie_partition_metadata");
  EXPECT_EQ(store->Contents(root.Key("e/")).size(), 1);
  EXPECT_THAT(store->Contents(root.Key("f/")), IsEmpty());
}

TEST_F(StalledTest, ALateLogOfTheIndexDoesNotReplaceTheRivals) {
  options.upkeep = false;
  const SerialScope serial;
  std::string late;
  store->BeforeEachCall([&](const Call& call) -> Result<> {
    if (call.operation != Operation::kPut || !call.key.contains("/metadata/files/")) return {};
    store->BeforeEachCall(nullptr);
    late = call.key;
    store->Seed(late, "the rival's");
    return {};
  });
  EXPECT_FALSE(TryUpsert("id,day,ts\na,d,2\n"));
  EXPECT_EQ(store->Contents().at(late), "the rival's");
}

TEST_F(StalledTest, UpkeepDoesNotArchivePastAFileThatArrivedAfterItsRollback) {
  options.retention = {{.keep = Keep{CleanPolicy::kVersions, 1}}, 1, 2};
  StallAt(".parquet");
  EXPECT_EQ(store->Contents(root.Key("e/")).size(), 2);
  for (int i = 0; i < 3; ++i) Upsert("id,day,ts\na,d,4\n");
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=4"));
}

TEST_F(StalledTest, ARetryKeepsTheRowsOfTheRivalThatRolledItBack) {
  ShareTheLock();
  const SerialScope serial;
  store->AfterEachCall([&](const Call& call) -> Result<> {
    if (call.operation != Operation::kPut || !call.key.ends_with(".parquet")) return {};
    store->AfterEachCall(nullptr);
    clock.Sleep(std::chrono::minutes(3));
    EXPECT_EQ(Upsert("id,day,ts\nb,d,3\n").rolled_back.size(), 1);
    return {};
  });
  EXPECT_EQ(Upsert("id,day,ts\na,d,2\n").attempts, 2);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2", "day=d id=b ts=3"));
}

TEST_F(StalledTest, ARunWithoutFlagsLeavesALiveWriteThatSharesTheLock) {
  ShareTheLock();
  const SerialScope serial;
  store->BeforeEachCall([&](const Call& call) -> Result<> {
    if (call.operation != Operation::kPut || call.key.contains("/.hoodie/")) return {};
    store->BeforeEachCall(nullptr);
    WriteOptions plain = options;
    plain.change.writers.reset();
    const Inputs inputs = TextInput("id,day,ts\na,e,2\n");
    EXPECT_THAT(Must(lowtide::Upsert(root, inputs, plain, clock)).rolled_back, IsEmpty());
    return {};
  });
  EXPECT_EQ(Upsert("id,day,ts\na,d,2\n").attempts, 1);
}

TEST_F(StalledTest, SaysToRunAgainIfARivalWinsEveryTime) {
  ShareTheLock();
  const SerialScope serial;
  bool is_rival = false;
  store->BeforeEachCall([&](const Call& call) -> Result<> {
    if (is_rival || call.operation != Operation::kPut || !call.key.ends_with(".parquet")) return {};
    is_rival = true;
    Upsert("id,day,ts\nb,d,3\n");
    is_rival = false;
    return {};
  });
  const Result<WriteReport> lost = TryUpsert("id,day,ts\na,d,2\n");
  store->BeforeEachCall(nullptr);
  EXPECT_TRUE(IsError(lost, ErrorKind::kConflict, "other writers won 3 times"));
  EXPECT_TRUE(IsError(lost, ErrorKind::kConflict, "; run the command again"));
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=1", "day=d id=b ts=3"));
}

TEST_F(WriteTest, DoesNotCallItARefusalOnceItHasCreatedTheTable) {
  options.change.writers = Writers::kStorageLock;
  EXPECT_TRUE(
      IsError(TryUpsert("id,day,ts\na,d,1\n"), ErrorKind::kConflict, "the table was created"));
}

/// Two writers that share the storage-based lock with a Hudi job. The rival commits while the first
/// is writing its files.
class RivalTest : public EveryKindTest {
 protected:
  WriteReport Race(const std::string& ours, const std::string& theirs) {
    Upsert("id,day,ts,v\na,d,1,old\nb,d,1,old\na,e,1,old\n");
    store->Seed(root.Key(kLockPath),
                R"({"expired": true, "validUntil": 0, "owner": "a-hudi-job"})");
    options.change.writers = Writers::kStorageLock;
    const SerialScope serial;
    store->BeforeEachCall([&](const Call& call) -> Result<> {
      if (call.operation != Operation::kPut || call.key.contains("/.hoodie/")) return {};
      store->BeforeEachCall(nullptr);
      Upsert("id,day,ts,v\n" + theirs);
      return {};
    });
    return Upsert("id,day,ts,v\n" + ours);
  }
};

INSTANTIATE_TEST_SUITE_P(Tables, RivalTest,
                         testing::Values(std::tuple(6, TableType::kCopyOnWrite),
                                         std::tuple(6, TableType::kMergeOnRead),
                                         std::tuple(9, TableType::kMergeOnRead)));

TEST_P(RivalTest, OfTwoWritersOnOneFileGroupOneRetries) {
  EXPECT_EQ(Race("a,d,2,ours\n", "b,d,2,theirs\n").attempts, 2);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2 v=ours", "day=d id=b ts=2 v=theirs",
                                  "day=e id=a ts=1 v=old"));
  EXPECT_TRUE(table().timeline().Pending().empty());
}

TEST_P(RivalTest, WritersOnDifferentFileGroupsBothCommit) {
  EXPECT_EQ(Race("a,d,2,ours\n", "a,e,2,theirs\n").attempts, 1);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2 v=ours", "day=d id=b ts=1 v=old",
                                  "day=e id=a ts=2 v=theirs"));
}

TEST_P(RivalTest, TwoInsertsOfOneKeyDoNotDoubleIt) {
  EXPECT_EQ(Race("a,f,3,ours\n", "a,f,2,theirs\n").attempts, 2);
  EXPECT_THAT(rows(), testing::AllOf(testing::SizeIs(4), Contains("day=f id=a ts=3 v=ours")));
}

TEST_P(RivalTest, UnderAGlobalIndexInsertsIntoTwoPartitionsDoNotDoubleAKey) {
  SetJob("hoodie.index.type=GLOBAL_BLOOM");
  EXPECT_EQ(Race("c,f,3,ours\n", "c,g,2,theirs\n").attempts, 2);
  EXPECT_THAT(rows(), ElementsAre("day=d id=b ts=1 v=old", "day=e id=a ts=1 v=old",
                                  "day=f id=c ts=3 v=ours"));
}

TEST_P(RivalTest, AnUpdateFollowsARowThatARivalMoves) {
  SetJob(
      "hoodie.index.type=RECORD_INDEX\nhoodie.metadata.record.index.enable=true\n"
      "hoodie.record.index.update.partition.path=true");
  EXPECT_EQ(Race("b,d,3,ours\n", "b,g,2,theirs\n").attempts, 2);
  EXPECT_THAT(rows(), ElementsAre("day=d id=b ts=3 v=ours", "day=e id=a ts=1 v=old"));
}

TEST_F(WriteTest, PlansAgainIfARivalCleansWhatItWasAboutToList) {
  options.index = false;
  options.retention.keep = Keep{CleanPolicy::kVersions, 1};
  Upsert("id,day,ts\na,d,1\nb,d,1\nc,d,1\n");
  store->Seed(root.Key(kLockPath), R"({"expired": true, "validUntil": 0, "owner": "a-job"})");
  options.change.writers = Writers::kStorageLock;
  const SerialScope serial;
  const auto race = [&] {
    store->BeforeEachCall([&](const Call& call) -> Result<> {
      if (call.operation != Operation::kList || call.key != root.Key("d/")) return {};
      store->BeforeEachCall(nullptr);
      Upsert("id,day,ts\nc,d,2\n");
      return {};
    });
  };
  race();
  EXPECT_EQ(Upsert("id,day,ts\na,d,2\n").attempts, 2);
  race();
  EXPECT_EQ(Delete("id,day\nb,d\n").attempts, 2);
  EXPECT_THAT(rows(), ElementsAre("day=d id=a ts=2", "day=d id=c ts=2"));
}

TEST_F(WriteTest, HashesALoneComplexKeyAsTheTablesRowsWere) {
  options.layout.version = 9;
  options.layout.partition_by = {"day", "site"};
  SetJob("hoodie.index.type=BUCKET\nhoodie.bucket.index.num.buckets=100");
  options.index = false;
  const auto bucket_of_only_row = [&] {
    const Rows all = Must(ReadRows(root));
    EXPECT_EQ(all.size(), 1);
    return Cell(*all.begin(), "_hoodie_file_name").substr(0, 8);
  };
  Upsert("id,day,site,ts\na,d,s,1\n");
  // List.of("id:a").hashCode() is 3226081, which Hudi 1.x takes. That of List.of("a") is 128.
  EXPECT_EQ(bucket_of_only_row(), "00000081");
  const std::string path = slices().at(0).base->path;
  std::string moved = path;
  moved.replace(moved.find("00000081"), 8, "00000028");
  store->Seed(root.Key(moved), Must(root.Read(path)));
  store->Remove(root.Key(path));
  Upsert("id,day,site,ts\na,d,s,2\n");
  EXPECT_EQ(bucket_of_only_row(), "00000028");
}

TEST_F(WriteTest, GivesANewColumnPartitionStats) {
  Adopt("v9_cow_tended");
  ASSERT_TRUE(table().config().HasIndex(kPartitionStatsIndex));
  std::string text(kOrders);
  text.insert(0, "extra,");
  Upsert(text + "7,new,2026-01-01,c,1,1,1,,,,1\n");
  const std::vector<std::string> partitions =
      Must(LookUpPartitions(Must(MetadataTable::Open(table()))));
  const std::vector<std::string> names = {"extra"};
  const StatsGrid stats =
      Must(LookUpPartitionStats(Must(MetadataTable::Open(table())), partitions, names));
  EXPECT_EQ(std::ranges::count_if(stats, [](const auto& of) { return of[0].has_value(); }), 1);
}

}  // namespace
}  // namespace lowtide
