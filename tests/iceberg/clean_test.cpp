// What a clean keeps and refuses. The tables are made up.

#include "base/text.h"
#include "iceberg/bucket.h"

namespace lowtide::iceberg {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CleanRules : public testing::Test, protected TestBucket {
 protected:
  // Snapshots 1 to `count`, a day apart, each of which replaces all rows. The last is 2 days old.
  MadeTable& Daily(Kind kind, int count) {
    MadeTable& table = Make(kind);
    for (int i = 0; i < count; ++i, Wait(1)) table.Overwrite();
    Wait(1);
    return table;
  }
  void ExpectRefused(const Step& step, const char* cause) const {
    EXPECT_EQ(step.status, StepStatus::kSkipped);
    EXPECT_THAT(step.reason, HasSubstr(cause));
    EXPECT_EQ(CountWrites(*store), 0);
  }
};

TEST_F(CleanRules, NeedsARetentionAndFollowsTheTablesOwn) {
  MadeTable& table = Daily(Kind::kGlue, 5);
  ExpectRefused(Clean()[0], "history.expire");
  table.SetProperty("history.expire.max-snapshot-age-ms", std::to_string(84 * 3'600'000));
  EXPECT_EQ(Plan()->steps[0].work["snapshots"], Json({1, 2, 3}));
  table.SetProperty("history.expire.min-snapshots-to-keep", "3");
  EXPECT_EQ(Clean()[0].status, StepStatus::kApplied);
  EXPECT_THAT(table.Snapshots(), ElementsAre(3, 4, 5));
  EXPECT_EQ(table.Current()["snapshot-log"].size(), 3U);
}

TEST_F(CleanRules, AValueForTheLocationNeverUndercutsTheTablesOwn) {
  Daily(Kind::kGlue, 5)
      .SetProperty("history.expire.max-snapshot-age-ms", std::to_string(84 * 3'600'000));
  const auto dropped = [&] { return Plan()->steps[0].work["snapshots"]; };
  options.retention.for_location = true;
  KeepCommits(1);
  EXPECT_EQ(dropped(), Json({1, 2, 3}));
  KeepCommits(3);
  EXPECT_EQ(dropped(), Json({1, 2}));
  options.retention.keep = Keep{CleanPolicy::kVersions, 1};
  EXPECT_EQ(dropped(), Json({1, 2, 3}));
  options.retention.keep = Keep{CleanPolicy::kHours, 1};
  EXPECT_EQ(dropped(), Json({1, 2, 3}));
  options.retention.may_shorten = true;
  EXPECT_EQ(dropped(), Json({1, 2, 3, 4}));
  options.retention = {.keep = Keep{CleanPolicy::kHours, 1},
                       .for_location = true,
                       .table_keep = Keep{CleanPolicy::kCommits, 3}};
  EXPECT_EQ(dropped(), Json({1, 2}));
}

TEST_F(CleanRules, KeepsWhatWasLiveInTheLastDayUnlessPaused) {
  MadeTable& table = Daily(Kind::kRest, 3);
  table.SetRef("main", 1);
  table.Overwrite();
  KeepCommits(1);
  EXPECT_THAT(Clean()[0].reason, HasSubstr("kept 2 snapshots in use within the last day"));
  EXPECT_THAT(table.Snapshots(), ElementsAre(1, 3, 4));
  options.writers = Writers::kPaused;
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(4));
}

TEST_F(CleanRules, AStagedSnapshotStaysUntilTheTablesAgeLimit) {
  MadeTable& table = Daily(Kind::kHadoop, 2);
  table.Add({.summary = {{"wap.id", "a"}}, .branch = ""});
  table.Overwrite();
  KeepCommits(1);
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(3, 4));
  Wait(6);
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(4));
}

TEST_F(CleanRules, ADeletedEntryDoesNotFreeAFileThatATagOrALaterSnapshotHas) {
  MadeTable& table = Daily(Kind::kHadoop, 3);
  table.SetRef("first", 1);
  table.Add({.overwrite = true, .adopt = {store->Uri(table.KeysOf(2)[0])}});
  KeepCommits(1);
  EXPECT_EQ(KeysIn(Clean()[0]).size(), 5U);
  EXPECT_THAT(table.Snapshots(), ElementsAre(1, 4));
  EXPECT_THAT(table.Missing(), IsEmpty());
}

TEST_F(CleanRules, KeepsWhatFlinkNeedsToRestart) {
  MadeTable& table = Make(Kind::kHadoop);
  for (const char* id : {"1", "2"})
    table.Add({.summary = {{"flink.max-committed-checkpoint-id", id}}});
  table.Overwrite();
  table.Overwrite();
  const std::string pending = table.WriteDataFile();
  const std::string manifest =
      root().Key(fmt::format("metadata/{0}-{0}-00000-0-3-00001.avro", std::string(32, 'a')));
  store->Seed(manifest, MakeManifest({{store->Uri(pending), 1}}));
  const std::string orphan = table.WriteDataFile();
  Wait(30);
  KeepCommits(1);
  EXPECT_EQ(Audit()[ByteClass::kPending], (Keys{pending, manifest}));
  EXPECT_THAT(KeysIn(Clean(true)[1]), ElementsAre(orphan));
  EXPECT_THAT(table.Snapshots(), ElementsAre(2, 3, 4));
}

TEST_F(CleanRules, KeepsFlinksLastCheckpointBehindAnotherEnginesStream) {
  MadeTable& table = Daily(Kind::kHadoop, 1);
  table.Add({.summary = {{"flink.max-committed-checkpoint-id", "1"}}});
  Wait(30);
  table.Add({.summary = {{"spark.sql.streaming.epochId", "1"}}});
  KeepCommits(1);
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(2, 3));
}

TEST_F(CleanRules, AShortRetentionKeepsTheCheckpointOfEachPausedJob) {
  MadeTable& table = Daily(Kind::kHadoop, 1);
  for (const char* job : {"a", "b"}) {
    table.Add({.summary = {{"flink.max-committed-checkpoint-id", "1"}, {"flink.job-id", job}}});
  }
  Wait(2);
  options.retention.keep = Keep{CleanPolicy::kHours, 1};
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(2, 3));
  Wait(4);
  Clean();
  EXPECT_THAT(table.Snapshots(), ElementsAre(3));
}

TEST_F(CleanRules, TakesNoOrphanIfFlinksManifestsLieElsewhere) {
  MadeTable& table = Daily(Kind::kGlue, 1);
  const std::string uncommitted = table.WriteDataFile();
  table.SetProperty("flink.manifests.location", "s3://lake/flink");
  Wait(9);
  ExpectRefused(Clean(true)[1], "flink.manifests.location");
  table.SetProperty("flink.manifests.location", "s3a://lake/warehouse/t/metadata/");
  EXPECT_THAT(KeysIn(Clean(true)[1]), ElementsAre(uncommitted));
}

TEST_F(CleanRules, KeepsForADayWhatOneCommitReplacedAndExpired) {
  // The commit has its snapshot's time, or a later one.
  for (const int later : {0, 1}) {
    prefix += "x";
    MadeTable& table = Daily(Kind::kRest, 1);
    Wait(9);
    const std::string base = table.CurrentUri();
    table.Overwrite();
    const Json written = table.Current();
    table.PointAt(base);
    table.Commit([&](Json& metadata) {
      Json snapshot = written["snapshots"][1];
      snapshot["timestamp-ms"] = clock.Now().time_since_epoch().count() - later;
      metadata["snapshots"] = Json::array({snapshot});
      metadata["snapshot-log"] = Json::array();
      metadata["refs"] = written["refs"];
      metadata["current-snapshot-id"] = 2;
    });
    KeepCommits(1);
    const std::string replaced = table.KeysOf(1)[0];
    Clean(true);
    EXPECT_TRUE(Stored().contains(replaced)) << later;
    Wait(2);
    Clean(true);
    EXPECT_FALSE(Stored().contains(replaced)) << later;
  }
}

TEST_F(CleanRules, KeepsForADayWhatWasLiveEvenOnceItsMetadataFilesAreDeleted) {
  MadeTable& table = Daily(Kind::kRest, 2);
  Wait(9);
  table.Overwrite();
  table.DropSnapshots({1, 2});
  const Json current = table.Current();
  for (const Json& entry : current["metadata-log"]) {
    store->Remove(entry["metadata-file"].get<std::string>().substr(store->Uri("").size()));
  }
  EXPECT_EQ(KeysIn(Clean(true)[1]), std::ranges::to<Keys>(table.KeysOf(1)));
  Wait(2);
  EXPECT_EQ(KeysIn(Clean(true)[1]), std::ranges::to<Keys>(table.KeysOf(2)));
}

TEST_F(CleanRules, TakesNoOrphanWhileASnapshotOfTheLastDayCannotBeRead) {
  MadeTable& table = Daily(Kind::kRest, 1);
  Wait(9);
  table.Overwrite();
  table.DropSnapshots({1});
  store->Seed(table.KeysOf(1)[1], "damaged");
  ExpectRefused(Clean(true)[1], "no file counts as an orphan");
}

TEST_F(CleanRules, AnOldSnapshotsFileSpelledAnotherWayIsNoOrphan) {
  MadeTable& table = Make(Kind::kHadoop);
  const std::string key = table.WriteDataFile();
  table.Add({.adopt = {"s3://lake-alias-s3alias/" + key}});
  table.Overwrite();
  Wait(9);
  ExpectRefused(Clean(true)[1], "under another path");
}

// A task plans again before it applies, and has only this to notice a writer by.
TEST_F(CleanRules, APlanForPausedWritersNamesTheNewestWrite) {
  MadeTable& table = Daily(Kind::kHadoop, 2);
  KeepCommits(1);
  const std::string planned = Plan()->newest_write;
  Clean();
  EXPECT_EQ(Plan()->newest_write, planned);
  table.Append();
  EXPECT_GT(Plan()->newest_write, planned);
  options.writers.reset();
  EXPECT_EQ(Plan()->newest_write, "");
}

TEST_F(CleanRules, RefusesATableThatSharesOrBorrowsItsFiles) {
  KeepCommits(1);
  Daily(Kind::kHadoop, 2).SetProperty("gc.enabled", "FALSE");
  for (const Step& step : Clean(true)) ExpectRefused(step, "gc.enabled=false");
  EXPECT_THAT(Audit()[ByteClass::kCleanable], IsEmpty());
  prefix = "warehouse/derived";
  Daily(Kind::kHadoop, 2).SetProperty("XTABLE_METADATA", "{}");
  for (const Step& step : Clean(true)) ExpectRefused(step, "XTable");
}

TEST_F(CleanRules, AHadoopTableNeedsItsWritersPaused) {
  MadeTable& table = Daily(Kind::kHadoop, 2);
  KeepCommits(1);
  const auto plan = Plan();
  table.Append();
  plan->Apply(clock);
  ExpectRefused(plan->steps[0], "not paused");
  options.writers.reset();
  EXPECT_THAT(Plan()->steps[0].needs, ElementsAre(Prerequisite::kWriters));
  ExpectRefused(Clean()[0], "must be paused");
}

TEST_F(CleanRules, TheLimitIsCheckedBeforeTheCommit) {
  Daily(Kind::kGlue, 2);
  KeepCommits(1);
  options.max_delete_bytes = 10;
  ExpectRefused(Clean()[0], "warehouse/t");
}

TEST_F(CleanRules, SparesWhatAnotherTableNeedsAndWhatLiesOutside) {
  MadeTable& table = Daily(Kind::kHadoop, 1);
  store->Seed("warehouse/t2/adopted.parquet", "rows");
  table.Add({.adopt = {"s3://lake/warehouse/t2/adopted.parquet"}});
  table.Overwrite();
  KeepCommits(1);
  const std::string referenced = table.KeysOf(1)[0];
  const auto plan = Plan(false, [&](std::string_view path) {
    return root().Key(path) == referenced ? std::optional<std::string>("s3://lake/clone")
                                          : std::nullopt;
  });
  plan->Apply(clock);
  EXPECT_THAT(plan->steps[0].reason,
              HasSubstr("kept 1 file for s3://lake/clone; left 1 file outside"));
  EXPECT_TRUE(Stored().contains(referenced) && Stored().contains("warehouse/t2/adopted.parquet"));
  EXPECT_THAT(table.Snapshots(), ElementsAre(3));
}

TEST_F(CleanRules, DropsMetadataFilesBelowTheLogButNotACommitInFlight) {
  MadeTable& table = Make(Kind::kGlue);
  table.SetProperty("write.metadata.previous-versions-max", "2");
  for (int i = 0; i < 4; ++i) table.Append();
  Wait(2);
  const std::string current = table.CurrentUri();
  table.Append();
  const std::string in_flight = table.CurrentUri();
  table.PointAt(current);
  KeepCommits(10);
  const Keys dropped = KeysIn(Clean(true)[0]);
  ASSERT_EQ(dropped.size(), 3U);
  EXPECT_THAT(*dropped.rbegin(), HasSubstr("/00003-"));
  table.PointAt(in_flight);
  EXPECT_THAT(table.Missing(), IsEmpty());
}

TEST_F(CleanRules, FinishesAnExpiryThatOnlyCommitted) {
  MadeTable& table = Daily(Kind::kRest, 2);
  table.Overwrite();
  table.DropSnapshots({1, 2});
  table.Append();
  KeepCommits(10);
  EXPECT_EQ(KeysIn(Clean()[0]), std::ranges::to<Keys>(table.KeysOf(1)));
  Wait(2);
  EXPECT_EQ(KeysIn(Clean()[0]), std::ranges::to<Keys>(table.KeysOf(2)));
}

TEST_F(CleanRules, AnOrphanLooksLikeIcebergsAndOutlastsTheRetentionUnlessPaused) {
  MadeTable& table = Daily(Kind::kGlue, 1);
  const std::string orphan = table.WriteDataFile();
  for (const std::string& path :
       std::vector<std::string>{"exports/report.csv", "data/notes.parquet",
                                fmt::format("data/part-00000-{}-c000.parquet", RandomUuid()),
                                fmt::format("data/_temporary/{}.parquet", RandomUuid()),
                                fmt::format("exports/{}.parquet", RandomUuid())}) {
    store->Seed(root().Key(path), "another job's");
  }
  EXPECT_THAT(Audit()[ByteClass::kPending], ElementsAre(orphan));
  Wait(4);
  EXPECT_EQ(Audit()[ByteClass::kOther].size(), 5U);
  EXPECT_THAT(KeysIn(Plan(true)->steps[1]), IsEmpty());
  options.writers = Writers::kPaused;
  EXPECT_THAT(KeysIn(Plan(true)->steps[1]), ElementsAre(orphan));
  options.writers.reset();
  Wait(2);
  EXPECT_THAT(KeysIn(Clean(true)[1]), ElementsAre(orphan));
}

TEST_F(CleanRules, ALiveFileSpelledAnotherWayIsNoOrphan) {
  for (const char* spelling :
       {"s3://lake-alias-s3alias/{}/data/{}", "s3://lake/{}//data/{}", "oss://lake/{}/data/{}"}) {
    prefix += "x";
    MadeTable& table = Make(Kind::kHadoop);
    const std::string key = table.KeysOf(table.Append())[0];
    const std::string never_spelled_right = table.WriteDataFile();
    table.Add(
        {.overwrite = true,
         .adopt = {fmt::format(fmt::runtime(spelling), prefix, BaseName(key)),
                   fmt::format(fmt::runtime(spelling), prefix, BaseName(never_spelled_right))}});
    Wait(9);
    KeepCommits(1);
    EXPECT_EQ(Clean(true)[1].status, StepStatus::kSkipped) << spelling;
    EXPECT_TRUE(Stored().contains(key) && Stored().contains(never_spelled_right)) << spelling;
  }
}

TEST_F(CleanRules, DeletesNothingWhileALiveFileIsMissing) {
  MadeTable& table = Daily(Kind::kHadoop, 2);
  table.WriteDataFile();
  Wait(9);
  KeepCommits(1);
  store->Remove(table.KeysOf(2)[0]);
  for (const Step& step : Clean(true)) ExpectRefused(step, "which is missing");
  EXPECT_NE(Audit().Find("missing-files"), nullptr);
}

TEST_F(CleanRules, TakesNoOrphanFromAFolderThatAnotherTableShares) {
  Daily(Kind::kGlue, 1).WriteDataFile();
  Wait(9);
  is_shared = true;
  ExpectRefused(Clean(true)[1], "another table shares its folder");
  is_shared = false;
  MadeTable(store, clock, Kind::kGlue).Append();
  ExpectRefused(Clean(true)[1], "belongs to another table");
}

TEST_F(CleanRules, RefusesACatalogThatTheTableHasLeft) {
  MadeTable& table = Daily(Kind::kGlue, 2);
  const std::string left_at = table.CurrentUri();
  table.Append();
  const std::string newest = table.KeysOf(table.Overwrite())[0];
  table.PointAt(left_at);
  Wait(9);
  KeepCommits(1);
  for (const Step& step : Clean(true)) ExpectRefused(step, "another catalog");
  EXPECT_THAT(Audit()[ByteClass::kLive], Contains(newest));
}

TEST_F(CleanRules, RefusesACatalogThatLagsBehindAHadoopTable) {
  MadeTable& table = Daily(Kind::kHadoop, 2);
  catalog = std::make_shared<PointingCatalog>(table.CurrentUri());
  table.Append();
  Wait(9);
  KeepCommits(1);
  for (const Step& step : Clean(true)) ExpectRefused(step, "another catalog");
}

}  // namespace
}  // namespace lowtide::iceberg
