#include "bucket/purge/purge.h"

#include "support/bucket/versioned_lake.h"

namespace lowtide {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class PurgeTest : public VersionedLake {
 protected:
  void Overwrite(const std::string& key, int times = 1) {
    for (int i = 0; i <= times; ++i) store_->Seed(key, std::to_string(i));
  }
  void Deleted(const std::string& key) {
    store_->Seed(key, "old");
    store_->Remove(key);
  }
  // Newest first: "v" for a version and "m" for a marker.
  std::string Entries(const std::string& key) const {
    std::string letters;
    for (const ObjectInfo& entry : store_->Versions()) {
      if (entry.key == key) letters += entry.is_delete_marker ? 'm' : 'v';
    }
    return letters;
  }

  const PurgePlan& Plan(std::string_view folder = "") {
    survey_ = SurveyOf(At(folder));
    return plan_ = Must(PlanPurge(*survey_, wanted_));
  }
  Result<PurgeResult> Apply() {
    store_->ClearCalls();
    return ApplyPurge(*survey_, plan_, *journal_);
  }
  PurgeResult Purge(std::string_view folder = "") {
    Plan(folder);
    return Must(Apply());
  }
  void ExpectRefusal(std::string_view why, std::string_view folder = "") {
    Plan(folder);
    EXPECT_TRUE(IsError(Apply(), ErrorKind::kRefused, why));
    EXPECT_THAT(store_->calls(), IsEmpty());
  }

  PurgeOptions wanted_{.options = {.noncurrent_days = 0, .abort_days = 0, .all_objects = true}};
  std::optional<Survey> survey_;
  PurgePlan plan_;
};

TEST_F(PurgeTest, TakesOnlyTablesUnlessWidened) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  for (const std::string& folder : {table.prefix(), std::string("warehouse/v6_cow_untended2/")}) {
    Overwrite(folder + "a");
    Deleted(folder + "b");
    store_->SeedUpload(folder + "c", {7});
  }
  const auto contents = store_->Contents();
  wanted_.options.all_objects = false;
  EXPECT_EQ(Purge().purged.Sum().objects(), 4);
  EXPECT_EQ(plan_.out_of_scope.objects(), 4);
  EXPECT_EQ(Entries(table.Key("a")), "v");
  EXPECT_EQ(Entries(table.Key("b")), "");
  EXPECT_EQ(Entries("warehouse/v6_cow_untended2/b"), "mv");

  wanted_.options.all_objects = true;
  EXPECT_EQ(Purge("warehouse/v6_cow_untended").purged.Sum().objects(), 0);
  EXPECT_EQ(Purge().purged.Sum().objects(), 4);
  EXPECT_EQ(store_->Contents(), contents);
  EXPECT_EQ(Must(ReadJournal(folder_.path() / "journal")).size(), 8);
}

TEST_F(PurgeTest, CountsAVersionsAgeFromWhenItWasReplaced) {
  store_->Seed("a", "1");
  store_->SeedUpload("old", {1});
  Wait(10);
  store_->Seed("a", "2");
  Wait(4);
  store_->Remove("a");
  store_->SeedUpload("new", {1});
  Wait(1);
  wanted_.options.noncurrent_days = wanted_.options.abort_days = 5;
  EXPECT_EQ(Purge().purged.uploads.objects(), 1);
  EXPECT_EQ(Entries("a"), "mv");
  EXPECT_EQ(plan_.too_young.objects(), 3);
}

TEST_F(PurgeTest, MakesOneRequestForAThousandVersions) {
  for (int i = 0; i < 1250; ++i) Overwrite(fmt::format("f{}/k{}", i % 7, i), 2);
  EXPECT_EQ(Purge().purged.noncurrent.objects(), 2500);
  EXPECT_EQ(CountCalls(*store_, Operation::kDelete), 3);
  EXPECT_EQ(store_->Versions().size(), 1250);
}

TEST_F(PurgeTest, ALockedVersionKeepsItsMarkerAndTheRestGoesOn) {
  Deleted("locked");
  Deleted("other");
  const std::string locked = store_->Versions()[1].version_id;
  store_->BeforeEachDeletion([&](const ObjectId& id) -> Result<> {
    if (id.version_id == locked) return Fail(ErrorKind::kDenied, "locked: Object Lock");
    return {};
  });
  const PurgeResult result = Purge();
  EXPECT_THAT(result.failures, ElementsAre(HasSubstr("Object Lock")));
  EXPECT_EQ(result.purged.Sum().objects(), 2);
  EXPECT_EQ(Entries("locked"), "mv");
  EXPECT_EQ(Entries("other"), "");
}

TEST_F(PurgeTest, KilledAtAnyPointItRevivesNothingAndASecondRunFinishes) {
  for (int writes = 0; writes < 4; ++writes) {
    EmptyTheBucket();
    for (int i = 0; i < 1001; ++i) Deleted(std::to_string(i));
    Plan();
    store_->BeforeEachCall(CrashAfterWrites(writes));
    EXPECT_TRUE(Must(Apply()).stopped_by);
    EXPECT_THAT(store_->Contents(), IsEmpty());
    store_->BeforeEachCall(nullptr);
    Purge();
    EXPECT_THAT(store_->Versions(), IsEmpty());
  }
}

TEST_F(PurgeTest, LeavesAKeyThatChangedAfterThePlan) {
  Deleted("revived");
  Overwrite("rolled back");
  Overwrite("then deleted");
  Plan();
  for (const ObjectInfo& entry : store_->Versions()) {
    if (entry.is_latest) Must(store_->Delete(std::vector<ObjectId>{{entry.key, entry.version_id}}));
  }
  store_->Remove("then deleted");
  Deleted("new");
  EXPECT_EQ(Must(Apply()).changed_keys, 3);
  EXPECT_EQ(CountWrites(*store_), 0);
}

TEST_F(PurgeTest, KeepsTheLastCopyOfEachNeededFile) {
  const Location table = LoadSparkTable(store_, "v9_cow_untended");
  const std::string live = table.Key(LiveFile(table));
  const std::string properties = table.Key(".hoodie/hoodie.properties");
  store_->Seed(properties, Must(table.Read(".hoodie/hoodie.properties")));
  Deleted(table.Key("scratch"));
  Wait(1);
  store_->Remove(live);
  store_->Remove(live);
  store_->Remove(properties);
  Purge();
  EXPECT_EQ(Entries(live), "mmv");
  EXPECT_EQ(Entries(properties), "mv");
  EXPECT_EQ(Entries(table.Key("scratch")), "");
  EXPECT_THAT(plan_.notes, Contains(HasSubstr("lowtide undelete")));
}

TEST_F(PurgeTest, LeavesATableThatItCannotWhollyListOrRead) {
  const std::vector<std::function<void(const Location&)>> faults = {
      [&](auto& table) { store_->Seed(table.Key(".hoodie/hoodie.properties"), "garbage"); },
      [&](auto& table) { Overwrite(table.Key(".hoodie/20270101000000000.commit")); },
      [&](auto&) {
        store_->BeforeEachCall(FailCalls(Operation::kGet, ".commit", ErrorKind::kDenied));
      },
      [](auto&) {},  // A gap in the listing, below.
  };
  for (size_t i = 0; i < faults.size(); ++i) {
    EmptyTheBucket();
    const Location table = LoadSparkTable(store_, "v6_cow_untended");
    Overwrite(table.Key("a"));
    Overwrite("logs/a");
    faults[i](table);
    survey_ = SurveyOf(At(""));
    if (i == 3)
      survey_->census.gaps.push_back({table.Key("2026-01-03/"), {ErrorKind::kDenied, "no"}});
    plan_ = Must(PlanPurge(*survey_, wanted_));
    Must(Apply());
    EXPECT_EQ(plan_.skipped.size(), 1) << i;
    EXPECT_FALSE(plan_.complete);
    EXPECT_EQ(Entries(table.Key("a")), "vv") << i;
    EXPECT_EQ(Entries("logs/a"), "v") << i;
  }
}

TEST_F(PurgeTest, LeavesAnExcludedTableEvenWithAllObjects) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  Overwrite(table.Key("a"));
  store_->SeedUpload(table.Key("b"), {1});
  wanted_.selects = [](const std::string&) { return false; };
  EXPECT_EQ(Purge().purged.Sum().objects(), 0);
}

TEST_F(PurgeTest, RefusesAPartOfATableEvenIfItMayNotLookAbove) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  const std::string live = table.Key(LiveFile(table));
  store_->Remove(live);
  const std::string partition = live.substr(0, live.rfind('/'));
  ExpectRefusal("is part of the table", partition);
  ExpectRefusal("is part of the table", table.Key(".hoodie"));
  store_->BeforeEachCall(FailCalls(Operation::kList, ".hoodie/", ErrorKind::kDenied));
  ExpectRefusal("is part of the table", partition);
}

TEST_F(PurgeTest, RespectsTheWindowThatARuleSets) {
  Overwrite("a/b");
  StoreRules(
      {{{.id = "backup", .filter = {"a/"}, .noncurrent_expiration = RuleAction{.days = 1}}}});
  ExpectRefusal("Rule backup keeps");
  store_->BeforeEachCall(FailCalls(Operation::kGetLifecycle, "", ErrorKind::kDenied));
  ExpectRefusal("is unknown");
  store_->BeforeEachCall(nullptr);

  StoreRules({{NoncurrentRule("a/", 1), TidyRule("", 7)}});
  EXPECT_THAT(Plan().refusals, IsEmpty());
  store_->SeedUpload("a/c", {1});
  ExpectRefusal("lets uploads stay open");
  wanted_.options.shorten_recovery = true;
  EXPECT_EQ(Purge().purged.Sum().objects(), 2);
}

TEST_F(PurgeTest, NeedsConsentForOurOwnRuleOnlyPastTheDefault) {
  Overwrite("a/b");
  StoreRules({{NoncurrentRule("a/", 7)}});
  EXPECT_THAT(Plan().refusals, IsEmpty());
  StoreRules({{NoncurrentRule("a/", 8)}});
  ExpectRefusal("keeps noncurrent versions for 8 days");
}

TEST_F(PurgeTest, LeavesATableThatARuleKeepsLongerAndPurgesTheOthers) {
  const Location kept = LoadSparkTable(store_, "v6_cow_flat");
  const Location other = LoadSparkTable(store_, "v8_cow_flat");
  for (const Location& table : {kept, other}) Overwrite(table.Key("a"));
  StoreRules({{NoncurrentRule(kept.prefix(), 35)}});
  wanted_.options.all_objects = false;
  Purge();
  EXPECT_EQ(Entries(kept.Key("a")), "vv");
  EXPECT_EQ(Entries(other.Key("a")), "v");
  EXPECT_THAT(plan_.notes, Contains(HasSubstr(kept.Uri() + " is left")));
}

TEST_F(PurgeTest, TakesOnlyATablesOwnFilesFromAFolderThatItShares) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  const std::string own = table.Key(".hoodie/.temp/old");
  Deleted(own);
  Deleted(table.Key("exports/a.csv"));
  store_->SeedUpload(table.Key("exports/b.csv"), {1});
  wanted_.options.all_objects = false;
  EXPECT_EQ(Purge().purged.Sum().objects(), 2);
  EXPECT_EQ(plan_.out_of_scope.objects(), 3);
  EXPECT_EQ(Entries(own), "");
  EXPECT_EQ(Entries(table.Key("exports/a.csv")), "mv");
}

TEST_F(PurgeTest, RefusesWholeAPlanOverTheLimit) {
  Overwrite("a", 3);
  wanted_.max_delete_bytes = 2;
  ExpectRefusal("--max-delete-bytes");
}

TEST_F(PurgeTest, DeletesNothingWithoutItsJournal) {
  Overwrite("a");
  journal_ = std::make_shared<Journal>(folder_.Write("file", "") + "/journal", clock_);
  Plan();
  EXPECT_FALSE(Apply());
  EXPECT_EQ(Entries("a"), "vv");
}

TEST_F(PurgeTest, NeverDeletesByAnIdThatTheNextWriteWouldTake) {
  store_->SetVersioning(Versioning::kOff);
  store_->Seed("a", "null");
  store_->SetVersioning(Versioning::kEnabled);
  Overwrite("a");
  store_->SetVersioning(Versioning::kSuspended);
  Purge();
  EXPECT_EQ(store_->Versions().back().version_id, "null");
  EXPECT_EQ(Entries("a"), "vv");
  store_->SetVersioning(Versioning::kEnabled);
  Purge();
  EXPECT_EQ(Entries("a"), "v");
}

TEST(VersionLog, GivesBackWholeKeysInOrderFromMemoryAndFromItsFile) {
  const auto entry = [](std::string key, std::string id, bool latest) {
    return ObjectInfo{std::move(key), 5, TimePoint(Duration(7)), "GLACIER", std::move(id), latest};
  };
  for (const int64_t memory : {0, 100, 10000}) {
    VersionLog log(memory);
    Must(log.Add({.entries = {entry("p2/", "1", true), entry("p2/", "0", false)}}));
    Must(log.Add(
        {.entries = {entry("p/a", "1", true), entry("p/b", "3", true)}, .continues = true}));
    Must(log.Add({.entries = {entry("p/b", "2", false)}, .continues = true}));
    Must(log.Add({.entries = {entry("p/b", "1", false), entry("p/c", "1", true)}}));
    log.Finish();
    std::vector<std::string> seen;
    const auto note = [&](std::span<const ObjectInfo> versions) {
      seen.push_back(versions[0].key + versions[0].storage_class);
      for (const ObjectInfo& version : versions) seen.back() += version.version_id;
    };
    Must(log.ForEachUnder("p/", note));
    Must(log.ForEachBetween("p/c", "p2/", note));
    EXPECT_THAT(seen, ElementsAre("p/bGLACIER321", "p2/GLACIER10"));
  }
}

TEST_F(PurgeTest, LeavesATableWithABaseFileThatWasOverwritten) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  const std::string key = table.Key(LiveFile(table));
  const std::string good = store_->Contents(key).at("");
  store_->Seed(key, "");
  EXPECT_EQ(Purge().purged.Sum().objects(), 0);
  EXPECT_THAT(plan_.skipped.at(0).reason, HasSubstr(key));
  store_->Seed(key, good);
  EXPECT_EQ(Purge().purged.Sum().objects(), 2);
}

TEST_F(PurgeTest, TakesAnUploadOfUnknownAgeForYoung) {
  store_->SeedUpload("a", {1}, TimePoint());
  wanted_.options.abort_days = 1;
  EXPECT_THAT(Plan().uploads, IsEmpty());
}

TEST_F(PurgeTest, CountsWhatARuleTookMeanwhile) {
  Overwrite("a");
  Plan();
  Must(store_->Delete(std::vector<ObjectId>{{"a", store_->Versions().back().version_id}}));
  EXPECT_EQ(Must(Apply()).already_gone, 1);
}

}  // namespace
}  // namespace lowtide
