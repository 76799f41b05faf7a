#include "audit/audit.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "base/units.h"
#include "bucket/lifecycle/plan.h"
#include "hudi/audit/table_state.h"
#include "hudi/audit/verify.h"
#include "hudi/format/log_file.h"
#include "support/base/folders.h"
#include "support/base/results.h"
#include "support/bucket/formats.h"
#include "support/storage/stores.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

Json Facts(const std::string& name) {
  return Must(ParseJson(Must(ReadUserFile(SparkTable(name) / "expected/facts.json"))));
}

std::vector<std::string> Ids(const std::vector<Finding>& findings) {
  std::vector<std::string> ids;
  ids.reserve(findings.size());
  for (const Finding& finding : findings) ids.emplace_back(Name(finding.id));
  return ids;
}

class AuditTest : public testing::Test {
 protected:
  Location Load(const std::string& name) { return LoadSparkTable(store_, name); }

  AuditReport Run(const std::string& prefix = "") {
    const Location location(store_, prefix);
    return Must(
        Audit(location, Must(TakeCensus(location, TestFormats(table_), clock_.Now())), audit_));
  }

  Finding Only(const std::string& id) {
    std::vector<Finding> findings = Run().findings;
    std::erase_if(findings, [&](const Finding& finding) { return Name(finding.id) != id; });
    if (findings.size() != 1) throw std::runtime_error(fmt::format("{} {}", findings.size(), id));
    return findings.front();
  }

  static FileSlice LiveSlice(const Location& root, size_t group = 0) {
    const TableState state = Must(ReadTableState(root));
    return *SnapshotSlice(Must(state.view.Assemble(state.data_files.groups()[group])));
  }

  // Completed commits that write nothing, after all others.
  void AddEmptyCommits(const Location& root, int count) {
    for (int i = 0; i < count; ++i) {
      store_->Seed(root.Key(fmt::format(".hoodie/202612260000{:05}.commit", i)), "{}");
    }
  }

  FakeClock clock_{*ParseTime("2026-12-26T12:00")};
  std::shared_ptr<MemoryStore> store_ = std::make_shared<MemoryStore>(clock_);
  AuditOptions audit_{.prices = BuiltInPrices("us-east-1")};
  HudiSettings table_;
};

TEST_F(AuditTest, ClassesAddUpToTheByteAndCleanableIsWhatHudiDeleted) {
  const std::map<std::string, Keep> policies = {{"keep_commits_3", {CleanPolicy::kCommits, 3}},
                                                {"keep_versions_2", {CleanPolicy::kVersions, 2}}};
  for (const std::string& name : SparkTableNames()) {
    SCOPED_TRACE(name);
    const Location root = Load(name);
    const auto files = store_->Contents(root.prefix());
    const auto bytes_of = [&](const auto& paths) {
      int64_t bytes = 0;
      for (const std::string path : paths) bytes += std::ssize(files.at(path));  // NOLINT
      return bytes;
    };
    const Json facts = Facts(name);
    for (const auto& [policy, keep] : policies) {
      table_.retention.keep = keep;
      const Storage storage = Run(root.prefix()).tables.at(0).storage;
      EXPECT_EQ(storage.Sum().bytes(), bytes_of(std::views::keys(files)));
      EXPECT_EQ(storage.Sum().objects(), files.size());
      EXPECT_EQ(storage[ByteClass::kOther].objects() + storage[ByteClass::kOrphaned].objects(), 0);
      EXPECT_EQ(storage[ByteClass::kPending].bytes(),
                bytes_of(facts.value("uncommitted_files", Json::array())));
      if (!facts.contains("clean_deletes")) break;

      std::vector<std::string> deleted = facts["clean_deletes"][policy];
      // Hudi takes a savepointed file, and with it the metadata file, of the dropped partition.
      std::erase_if(deleted, [&](const std::string& path) {
        return facts.contains("savepoint") && path.starts_with("2026-01-04/") &&
               (path.ends_with("_metadata") || ParseDataFileName(BaseName(path))->instant <=
                                                   facts["savepoint"].get<std::string>());
      });
      EXPECT_EQ(storage[ByteClass::kCleanable].bytes(), bytes_of(deleted)) << policy;
      EXPECT_EQ(storage[ByteClass::kCleanable].objects(), deleted.size()) << policy;
    }
  }
  EXPECT_EQ(CountWrites(*store_), 0);
}

TEST_F(AuditTest, HealthyTablesHaveNoFindings) {
  for (const std::string& name : SparkTableNames()) {
    if (name.ends_with("_tended") || name.ends_with("_flat")) Load(name);
  }
  const AuditReport report = Run();
  EXPECT_THAT(Ids(report.findings), IsEmpty());
  EXPECT_EQ(report.avoidable_usd, 0);
  EXPECT_EQ(report.tables.at(1).retention["source"], "last-clean");
  EXPECT_EQ(report.tables.at(1).retention["keep"], 3);
}

TEST_F(AuditTest, PricesEachClassAndCountsEachDollarOnce) {
  store_->SetVersioning(Versioning::kEnabled);
  const Location root = Load("v6_cow_untended");
  store_->Seed(root.Key("export.csv"), "", {.listed_size = 100 * kGiB});
  store_->Remove(root.Key("export.csv"));
  store_->Seed("logs/a", "", {.storage_class = "STANDARD_IA", .listed_size = 10 * kGiB});
  store_->SeedUpload("logs/b", {kGiB, kGiB}, clock_.Now() - 72h);

  const AuditReport report = Run();
  const auto usd = [&](ByteClass of) { return report.pricing.Usd(report.storage[of]); };
  EXPECT_NEAR(usd(ByteClass::kNoncurrent), 2.3, 1e-9);
  EXPECT_NEAR(usd(ByteClass::kOther), 0.125, 1e-9);
  EXPECT_NEAR(usd(ByteClass::kIncompleteUploads), 0.046, 1e-9);
  EXPECT_THAT(Ids(report.findings), ElementsAre("noncurrent-versions", "incomplete-uploads",
                                                "uncleaned-files", "delete-markers"));
  EXPECT_NEAR(report.avoidable_usd,
              2.346 + usd(ByteClass::kCleanable) + usd(ByteClass::kDeleteMarkers), 1e-12);
  EXPECT_EQ(report.findings[2].evidence["assumed"], true);
  EXPECT_THAT(report.findings[2].summary, testing::HasSubstr("until their old versions expire"));
}

TEST_F(AuditTest, WhatRulesWillRemoveIsDueAndNoLongerWaste) {
  store_->SetVersioning(Versioning::kEnabled);
  store_->Seed("a", "", {.listed_size = kGiB});
  store_->Remove("a");
  store_->SeedUpload("b", {kGiB});
  Must(store_->PutLifecycle(ToDocument({.rules = {NoncurrentRule("", 1), TidyRule("", 1)}})));
  const AuditReport report = Run();
  EXPECT_THAT(Ids(report.findings), IsEmpty());
  EXPECT_EQ(report.Due(), report.storage.Sum());
  EXPECT_EQ(FormatDate(report.removals.begin()->first), "2026-12-28");

  Must(store_->PutLifecycle(ToDocument({.rules = {NoncurrentRule("", 365), TidyRule("", 1)}})));
  EXPECT_EQ(Only("noncurrent-versions").severity, Severity::kAdvice);
}

TEST_F(AuditTest, ADamagedOrDeniedTableIsAGapAndTheRestIsAudited) {
  Must(Load("v6_cow_flat").Write(kPropertiesPath, std::string(100, '\0')));
  store_->Remove(Load("v8_cow_flat").Key(kPropertiesPath));
  Load("v9_cow_flat");
  Load("v9_cow_untended");
  store_->Seed("stray/.hoodie/._x", "not a table");
  store_->BeforeEachCall(FailCalls(Operation::kGet, "v9_cow_flat", ErrorKind::kDenied));

  const AuditReport report = Run();
  std::vector<TableStatus> statuses;
  statuses.reserve(report.tables.size());
  for (const TableAudit& table : report.tables) statuses.push_back(table.status);
  EXPECT_THAT(statuses, ElementsAre(TableStatus::kDamaged, TableStatus::kDamaged,
                                    TableStatus::kUnreadable, TableStatus::kAudited));
  EXPECT_EQ(report.gaps.size(), 3);
  EXPECT_THAT(Ids(report.findings),
              ElementsAre("damaged-table", "missing-files", "uncleaned-files"));
  EXPECT_EQ(report.storage.Sum(), report.pricing.whole);
}

TEST_F(AuditTest, OldTablesAreClassedAndUnknownOnesOnlyCounted) {
  const auto set_version = [&](const Location& root, const char* version) {
    Properties properties = Must(ReadTableConfig(root)).properties;
    properties["hoodie.table.version"] = version;
    Must(root.Write(kPropertiesPath, FormatTableConfig(properties)));
  };
  set_version(Load("v6_cow_untended"), "5");
  set_version(Load("v9_cow_untended"), "10");
  const AuditReport report = Run();
  EXPECT_TRUE(report.complete());
  EXPECT_THAT(Ids(report.findings),
              ElementsAre("uncleaned-files", "outdated-hudi", "unsupported-table"));
  EXPECT_EQ(report.tables[0].storage[ByteClass::kLive].objects(), 6);
  EXPECT_EQ(report.tables[1].storage[ByteClass::kLive].objects(), 0);
  EXPECT_GT(report.tables[1].storage[ByteClass::kOther].objects(), 6);
}

TEST_F(AuditTest, AnUnknownKindOfInstantIsNamed) {
  store_->Seed(Load("v6_cow_flat").Key(".hoodie/20261226000000000.reshard"), "");
  EXPECT_THAT(Only("unsupported-table").summary, testing::HasSubstr("20261226000000000.reshard"));
}

TEST_F(AuditTest, TablesLeftOutAreNotInTheTotal) {
  Load("v6_cow_untended");
  Load("v8_cow_untended");
  audit_.selection = {.include = {"warehouse/*"}, .exclude = {"v6_*"}};
  const AuditReport report = Run();
  ASSERT_EQ(report.tables.size(), 1);
  EXPECT_EQ(report.tables[0].version, 8);
  EXPECT_EQ(report.storage.Sum(), report.tables[0].storage.Sum());
  EXPECT_EQ(report.storage.Sum().bytes() + report.left_out.bytes(), report.pricing.whole.bytes());
}

TEST_F(AuditTest, AWriteIsDeadOnlyAfterItsTime) {
  Load("v9_cow_troubled");
  table_.retention.keep = Keep{.count = 100};
  EXPECT_THAT(Ids(Run().findings), IsEmpty());
  clock_.Sleep(49h);
  EXPECT_EQ(Only("dead-write").evidence["files"], 2);
}

TEST_F(AuditTest, ALongTimelineStandsBeneathWhatBlocksIt) {
  const Location root = Load("v6_cow_untended");
  table_.retention.keep = Keep{.count = 10};
  AddEmptyCommits(root, 21);
  EXPECT_THAT(Ids(Run().findings), ElementsAre("uncleaned-files")) << "33 is within Hudi's slack";
  AddEmptyCommits(root, 22);
  EXPECT_EQ(Only("long-timeline").evidence["active_commits"], 34);

  const std::string second = Facts("v6_cow_untended")["completed_instants"][1][0];
  store_->Seed(root.Key(".hoodie/" + second + "1.inflight"), "", {.modified = clock_.Now() - 72h});
  EXPECT_THAT(Ids(Only("dead-write").effects), ElementsAre("long-timeline"));
  EXPECT_THAT(Ids(Run().findings), testing::Not(testing::Contains("long-timeline")));
}

TEST_F(AuditTest, AnOldSavepointIsPricedByWhatItAlonePins) {
  Load("v6_cow_troubled");
  table_.retention.keep = Keep{.count = 3};
  EXPECT_THAT(Ids(Run().findings), ElementsAre("uncleaned-files"));
  clock_.Sleep(24h * 7);
  const Finding finding = Only("old-savepoint");
  EXPECT_EQ(finding.evidence["pinned_files"], 6);
  EXPECT_GT(*finding.usd_per_month, 0);
}

TEST_F(AuditTest, FilesOfNoCommitAreOrphaned) {
  const Location root = Load("v9_cow_untended");
  table_.retention.keep = Keep{.count = 100};
  store_->Seed(root.Key("2026-01-01/late-0_0-1-1_20261226000000000.parquet"), "12345");
  EXPECT_EQ(Run().storage[ByteClass::kOrphaned].bytes(), 5);
  EXPECT_THAT(Ids(Run().findings), IsEmpty()) << "its write may have only just begun";
  clock_.Sleep(73h);
  EXPECT_EQ(Only("orphaned-files").severity, Severity::kWaste);

  const std::string committed = LiveSlice(root).base_instant;
  store_->Seed(root.Key("2026-01-01/retry-0_0-1-1_" + committed + ".parquet"), "123");
  const Finding finding = Only("orphaned-files");
  EXPECT_EQ(finding.severity, Severity::kDanger);
  EXPECT_EQ(finding.evidence["visible_files"], 1);
  EXPECT_EQ(finding.evidence["removable_bytes"], 5);
}

TEST_F(AuditTest, OldFilesAreJudgedAgainstTheArchiveUnlessItHasLostFiles) {
  for (const char* name : {"v6_cow_tended", "v9_cow_tended"}) {
    SCOPED_TRACE(name);
    store_ = std::make_shared<MemoryStore>(clock_);
    const Location root = Load(name);
    const Table table = Must(Table::Open(root));
    const std::string first = LiveSlice(root, 3).base_instant;
    ASSERT_TRUE(table.timeline().BeforeStart(first));
    store_->Seed(root.Key("day=2026-01-04/x-0_0-1-1_" + first + "1.parquet"), "123");
    EXPECT_EQ(Run().storage[ByteClass::kOrphaned].bytes(), 3);

    for (const ObjectInfo& file : Must(ListArchive(table))) {
      store_->Remove(root.Key(file.key));
      EXPECT_EQ(Run().storage[ByteClass::kOrphaned].bytes(), 0) << "without " << file.key;
      EXPECT_EQ(Only("orphaned-files").severity, Severity::kAdvice);
    }
  }
}

TEST_F(AuditTest, AStrayFileDoesNotMakeTheCommittedOneCleanable) {
  const Location root = Load("v9_cow_tended");
  const DataFileName live = LiveSlice(root, 3).base->name;
  store_->Seed(
      root.Key("day=2026-01-04/" + BaseFileName(live.file_id, "0-1-1", live.instant + "1")), "123");
  const Storage storage = Run().storage;
  EXPECT_EQ(storage[ByteClass::kOrphaned].bytes(), 3);
  EXPECT_EQ(storage[ByteClass::kLive].objects(), 6);
  EXPECT_EQ(storage[ByteClass::kCleanable].objects(), 0);
}

TEST_F(AuditTest, ATwinIsNamedBesideTheFileThatTheCommitNames) {
  const Location root = Load("v6_cow_untended");
  const DataFile base = *LiveSlice(root).base;
  const std::string twin =
      "2026-01-01/" + BaseFileName(base.name.file_id, "9-99-999", base.name.instant);
  store_->Seed(root.Key(twin), "", {.listed_size = kGiB});
  const Json files = Only("twin-files").evidence["files"];
  EXPECT_EQ(files, Json::array({{{"committed", base.path}, {"twins", {twin}}}}));
  EXPECT_EQ(Run().storage[ByteClass::kOrphaned].bytes(), kGiB);
}

TEST_F(AuditTest, AMissingFileSaysWhetherAVersionCanBringItBack) {
  for (const char* name : {"v6_cow_untended", "v8_cow_tended", "v6_mor_tended", "v9_mor_tended"}) {
    for (const bool versioned : {false, true}) {
      SCOPED_TRACE(name);
      store_ = std::make_shared<MemoryStore>(clock_,
                                             versioned ? Versioning::kEnabled : Versioning::kOff);
      const Location root = Load(name);
      const std::string path = LiveSlice(root, 3).Files().back().path;
      store_->Remove(root.Key(path));
      const Json files = Only("missing-files").evidence["files"];
      ASSERT_EQ(files.size(), 1);
      EXPECT_EQ(files[0]["path"], path);
      EXPECT_EQ(files[0]["recoverable"], versioned);
    }
  }
}

TEST_F(AuditTest, ALostPartitionMetadataFileIsWhatIsMissing) {
  store_->Remove(Load("v6_cow_untended").Key("2026-01-03/.hoodie_partition_metadata"));
  EXPECT_EQ(Only("missing-files").evidence["files"][0]["path"],
            "2026-01-03/.hoodie_partition_metadata");
}

TEST_F(AuditTest, ACommitThatLandsDuringTheListingRaisesNoAlarm) {
  const Location root = Load("v6_cow_untended");
  const std::string key = root.Key(LiveSlice(root).base->path);
  const std::string bytes = store_->Contents().at(key);
  store_->Remove(key);
  const Location bucket(store_, "");
  const Census census = Must(TakeCensus(bucket, TestFormats(table_), clock_.Now()));
  store_->Seed(key, bytes);
  EXPECT_THAT(Ids(Must(Audit(bucket, census, audit_)).findings), ElementsAre("uncleaned-files"));
}

TEST_F(AuditTest, ATableArchivedSinceTheListingIsStillClassed) {
  const Location root = Load("v6_cow_untended");
  const Location bucket(store_, "");
  const Census census = Must(TakeCensus(bucket, TestFormats(table_), clock_.Now()));
  for (const ObjectInfo& file : Must(Table::Open(root)).timeline().instants().front().Files()) {
    store_->Remove(root.Key(file.key));
  }
  const AuditReport report = Must(Audit(bucket, census, audit_));
  EXPECT_TRUE(report.complete());
  EXPECT_EQ(report.storage[ByteClass::kLive].objects(), 6);
}

TEST_F(AuditTest, AnIndexThatListsADeletedOldFileIsAMismatch) {
  const Location root = Load("v9_mor_untended");
  const std::string path = Facts("v9_mor_untended")["clean_deletes"]["keep_commits_3"].back();
  store_->Remove(root.Key(path));
  EXPECT_EQ(Only("metadata-mismatch").evidence["only_in_index"], Json::array({path}));
}

TEST_F(AuditTest, EmptyAndDamagedCompletedInstantsAreCorrupt) {
  const Location root = Load("v9_cow_tended");
  const Table table = Must(Table::Open(root));
  Must(root.Write(table.timeline().Last(Action::kClean)->completed->key, ""));
  Must(root.Write(table.timeline().LastCommit()->completed->key, "Obj\x01garbage"));
  EXPECT_THAT(Ids(Run().findings), ElementsAre("corrupt-instant"));
  EXPECT_EQ(Only("corrupt-instant").evidence["corrupt"], 2);
}

TEST_F(AuditTest, AReplaceCommitArchivedBeforeItsCleanRevivesFiles) {
  const Location root = Load("v6_cow_tended");
  const DataFile base = *LiveSlice(root, 3).base;
  const std::string archive = Must(root.Read(".hoodie/archived/.commits_.archive.1_1-0-1"));
  LogBlock block = Must(ReadLogBlocks(archive)).front();
  const AvroSchema schema = Must(AvroSchema::Parse(std::string(block.Header(LogHeader::kSchema))));
  const AvroValue replaced =
      AvroValue::Map({{"day=2026-01-04", AvroValue::Array({base.name.file_id})}});
  const std::vector<std::string> records = {Must(EncodeAvro(
      schema.root(),
      AvroValue::Record({{"commitTime", base.name.instant + "1"},
                         {"actionType", "replacecommit"},
                         {"actionState", "COMPLETED"},
                         {"hoodieReplaceCommitMetadata",
                          AvroValue::Record({{"partitionToReplaceFileIds", replaced}})}})))};
  const std::string content = WriteAvroBlock(records);
  block.content = content;
  std::string file;
  AppendLogBlock(block, file);
  Must(root.Write(".hoodie/archived/.commits_.archive.4_1-0-1", file));
  EXPECT_EQ(Only("replaced-files-revived").evidence["groups"][0]["file_id"], base.name.file_id);
}

TEST_F(AuditTest, LogsThatPileUpAreNamed) {
  const Location root = Load("v6_mor_tended");
  const DataFileName base = LiveSlice(root, 3).base->name;
  const IndexGroup files = Must(MetadataTable::Open(Must(Table::Open(root)))).Groups("files").at(0);
  const Location metadata = root.Child(kMetadataTableFolder);
  const std::string log = Must(metadata.Read(files.slice.logs.back().path));
  for (int version = 100; version < 131; ++version) {
    store_->Seed(
        root.Key("2026-01-04/" + LogFileName(base.file_id, base.instant, version, "0-0-0")), "x");
    store_->Seed(metadata.Key("files/" + LogFileName(files.file_id, files.slice.base_instant,
                                                     version, "0-0-0")),
                 log);
  }
  EXPECT_THAT(Ids(Run().findings), ElementsAre("metadata-uncompacted", "uncompacted-logs"));
}

TEST_F(AuditTest, ACompactionThatNobodyRunsIsNamed) {
  Load("v9_mor_tended");
  clock_.Sleep(49h);
  EXPECT_EQ(Only("uncompacted-logs").evidence["pending_compaction"]["age_hours"], 49);
}

TEST_F(AuditTest, ArchiveFilesBesideTheTimelineAreBloat) {
  const Location root = Load("v6_cow_flat");
  for (int n = 1; n <= 101; ++n)
    store_->Seed(root.Key(fmt::format(".hoodie/.commits_.archive.{}_1-0-1", n)), "");
  EXPECT_EQ(Only("archive-bloat").evidence["files_in_hoodie"], 101);
}

TEST_F(AuditTest, ManySmallFilesInAPartitionAreNamedAndLargeOnesAreNot) {
  const Location root = Load("v6_cow_untended");
  AddEmptyCommits(root, 1);
  table_.retention.keep = Keep{.count = 100};
  const auto add_files = [&](int64_t size) {
    for (int n = 0; n < 200; ++n) {
      store_->Seed(root.Key(fmt::format("2026-01-01/{}_0-0-0_20261226000000000.parquet", n)), "",
                   {.listed_size = size});
    }
  };
  add_files(100 * kMiB);
  EXPECT_THAT(Ids(Run().findings), IsEmpty());
  add_files(100 * kKiB);
  EXPECT_EQ(Only("small-files").evidence["extra_gets_per_full_scan"], 600);
}

TEST_F(AuditTest, VerifyPassesEverySparkTableAndFailsADamagedReplaceCommit) {
  for (const std::string& name : SparkTableNames()) {
    const Verification verified = Must(Verify(Load(name), {.now = clock_.Now() + 72h}));
    EXPECT_THAT(Ids(verified.findings), IsEmpty()) << name;
    EXPECT_EQ(verified.index_checked, !name.ends_with("cow_untended")) << name;
    EXPECT_EQ(verified.dead_writes, name.ends_with("troubled") ? 1 : 0) << name;
  }
  const Location root(store_, "warehouse/v6_cow_troubled");
  Must(root.Write(Must(Table::Open(root)).timeline().Last(Action::kReplaceCommit)->completed->key,
                  ""));
  EXPECT_THAT(Ids(Must(Verify(root, {})).findings), ElementsAre("corrupt-instant"));
}

}  // namespace
}  // namespace lowtide
