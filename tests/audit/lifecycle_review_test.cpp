#include "audit/lifecycle_review.h"

#include "bucket/ephemeral.h"
#include "support/bucket/versioned_lake.h"

namespace lowtide {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LifecycleReviewTest : public VersionedLake {
 protected:
  ReviewOptions Options(int max_tag_reads = 0) const {
    return {.formats = TestFormats(),
            .now = clock_.Now(),
            .prices = [] { return BuiltInPrices(""); },
            .max_tag_reads = max_tag_reads};
  }
  LifecycleCheck Check(const std::vector<LifecycleRule>& rules, int max_tag_reads = 0) {
    StoreRules({rules});
    store_->ClearCalls();
    return CheckAt("", max_tag_reads);
  }
  LifecycleCheck CheckAt(std::string_view folder, int max_tag_reads = 0) {
    LifecycleChecker checker(At(folder), Options(max_tag_reads));
    return Must(
        checker.Finish(Must(TakeSurvey(At(folder), TestFormats(), clock_.Now(), checker.Hooks()))));
  }
  LifecycleProposal Propose(const LifecycleOptions& wanted = {}, std::string_view folder = "") {
    LifecycleProposer proposer(At(folder), Options(), wanted);
    return Must(proposer.Finish(
        Must(TakeSurvey(At(folder), TestFormats(), clock_.Now(), proposer.Hooks()))));
  }
  void Sized(const std::string& key, int64_t size, std::string storage_class = {}) {
    store_->Seed(key, "", {.storage_class = std::move(storage_class), .listed_size = size});
  }
  static LifecycleRule Expires(RuleFilter filter, int days) {
    return {.id = "age", .filter = std::move(filter), .expiration = RuleAction{.days = days}};
  }
};

TEST_F(LifecycleReviewTest, AnAgeRuleTakesTheOldestNeededFileFirst) {
  const Location table = LoadSparkTable(store_, "v9_cow_untended");
  Json evidence = Check({Expires({"ware"}, 30)}).dangers.findings.at(0).evidence;
  EXPECT_EQ(evidence["rule"], "age");
  EXPECT_EQ(evidence["first_file"], ".hoodie/hoodie.properties");
  EXPECT_EQ(evidence["date"], "2027-04-01");

  // An old version is the cleaner's to take, however old it is.
  const std::string live = LiveFile(table);
  for (const auto& [path, bytes] : store_->Contents(table.prefix())) {
    if (path.starts_with(live.substr(0, live.find('_')))) {
      store_->SetModified(table.Key(path), clock_.Now() - std::chrono::days(path == live ? 5 : 99));
    }
  }
  evidence = Check({Expires({"ware"}, 30)}).dangers.findings.at(0).evidence;
  EXPECT_EQ(evidence["first_file"], live);
  EXPECT_EQ(evidence["date"], "2027-03-27");
}

TEST_F(LifecycleReviewTest, HarmlessRulesCostNoReadOfATable) {
  LoadSparkTable(store_, "v9_cow_untended");
  LifecycleRule disabled = Expires({}, 1);
  disabled.id = "off";
  disabled.enabled = false;
  const LifecycleRule cooler{.id = "ir", .transitions = {{.storage_class = "GLACIER_IR"}}};
  EXPECT_THAT(Check({disabled, cooler, NoncurrentRule("", 1)}).dangers.findings, IsEmpty());
  EXPECT_EQ(CountCalls(*store_, Operation::kGet), 0);

  const LifecycleCheck check = Check({Expires({"warehouse/v9_cow_untended2"}, 1)});
  EXPECT_THAT(check.dangers.findings, IsEmpty());
  EXPECT_THAT(check.dangers.unknown, IsEmpty());
  EXPECT_EQ(CountCalls(*store_, Operation::kGet), 1) << "its properties could name a source there";
}

TEST_F(LifecycleReviewTest, ArchivingSparesSmallFilesUnlessASizeFilterSaysOtherwise) {
  LoadSparkTable(store_, "v9_cow_untended");
  LifecycleRule rule{.id = "cold",
                     .filter = {"warehouse/v9_cow_untended/.hoodie/"},
                     .transitions = {{.days = 3, .storage_class = "GLACIER"}}};
  EXPECT_THAT(Check({rule}).dangers.unknown,
              ElementsAre(HasSubstr("may delete or archive later ones")));
  rule.filter.larger_than = 0;
  EXPECT_EQ(Check({rule}).dangers.findings.at(0).id, FindingId::kLifecycleArchivesLiveData);
}

TEST_F(LifecycleReviewTest, TagsAreReadUpToALimitAndOtherwiseUnknown) {
  const Location table = LoadSparkTable(store_, "v9_cow_untended");
  const std::string live = LiveFile(table);
  store_->Seed(table.Key(live), Must(table.Read(live)), {.tags = {{"temp", "yes"}}});
  const LifecycleRule rule = Expires({.tags = {{"temp", "yes"}}}, 9);

  const RuleDangers unread = Check({rule}, 2).dangers;
  EXPECT_EQ(CountCalls(*store_, Operation::kGetTags), 2);
  EXPECT_THAT(unread.findings, IsEmpty());
  EXPECT_THAT(unread.unknown, Contains(HasSubstr("tags that were not read")));
  const Json evidence = Check({rule}, 1000).dangers.findings.at(0).evidence;
  EXPECT_EQ(evidence["first_file"], live);
  EXPECT_EQ(evidence["files"], 1);
}

TEST_F(LifecycleReviewTest, ALastCopyMakesANoncurrentRuleADangerAndStopsThePlan) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  const std::string live = LiveFile(table);
  store_->Remove(table.Key(live));
  EXPECT_THAT(Propose().plan.refusals, ElementsAre(HasSubstr(live)));
  const Finding finding = Check({NoncurrentRule("", 3)}).dangers.findings.at(0);
  EXPECT_EQ(finding.evidence["first_file"], live);
  EXPECT_EQ(finding.evidence["date"], "2027-03-05");
}

TEST_F(LifecycleReviewTest, ADamagedTableGetsNoRule) {
  const Location table = LoadSparkTable(store_, "v6_cow_untended");
  store_->Seed(table.Key(".hoodie/hoodie.properties"), "garbage");
  const LifecyclePlan plan = Propose().plan;
  EXPECT_EQ(plan.after.rules.size(), 1);
  EXPECT_THAT(plan.notes, Contains(HasSubstr("gets no new rule")));
  EXPECT_THAT(Propose().skipped, ElementsAre(table.Uri()));
  EXPECT_THAT(Propose({.options = {.all_objects = true}}).plan.refusals,
              Contains(HasSubstr("left out")));
}

TEST_F(LifecycleReviewTest, APartOfATableIsNeitherPlannedNorPassed) {
  const std::string partition = LoadSparkTable(store_, "v6_cow_untended").Key("2026-01-03/");
  EXPECT_THAT(Propose({.expire = {{partition, 9}}}, partition).plan.refusals,
              Contains(HasSubstr("is part of the table")));
  StoreRules({{Expires({}, 9)}});
  EXPECT_THAT(CheckAt(partition).gaps, ElementsAre(HasSubstr("only part of the table")));
}

TEST_F(LifecycleReviewTest, JoinsOnlyFoldersThatHoldNothingButTables) {
  for (int i = 0; i < 1050; ++i) {
    store_->Seed(fmt::format("db{}/t{}/.hoodie/hoodie.properties", i % 3, i), "");
  }
  store_->Seed("db2/readme", "");
  store_->Seed("db1/gone/file", "");
  store_->Remove("db1/gone/file");
  const LifecyclePlan plan = Propose().plan;
  EXPECT_THAT(plan.refusals, IsEmpty());
  EXPECT_EQ(plan.after.rules.size(), 702);
  EXPECT_NE(plan.after.Find("lowtide-noncurrent:db0/"), nullptr);
}

TEST_F(LifecycleReviewTest, ForecastsBytesFeesAndMinimumDurations) {
  Sized("a/big", 100 * kGiB);
  Sized("a/small", 1);
  store_->SeedUpload("up", {kGiB});
  LifecycleRule rule = Expires({"a/"}, 39);
  rule.transitions = {{.days = 9, .storage_class = "GLACIER_IR"}};
  rule.noncurrent_expiration = RuleAction{.days = 14};
  const std::vector<Outlook> forecast = Check({rule, TidyRule("", 1)}).forecast;

  EXPECT_EQ(forecast.at(1).stored, forecast[0].stored);
  EXPECT_NEAR(forecast[0].usd_per_month, 101 * 0.023, 1e-9);
  EXPECT_EQ(forecast[2].stored.bytes(), (100 * kGiB) + 1);
  EXPECT_NEAR(forecast[2].usd_per_month, 100 * 0.004, 1e-9);
  EXPECT_DOUBLE_EQ(forecast[2].transition_usd, 0.02 / 1000);
  // It moves on day 10, expires on day 40 and goes on day 55: half of the 90 days are still owed.
  EXPECT_EQ(forecast.at(3).stored, StoredBytes());
  EXPECT_NEAR(forecast[3].early_deletion_usd, 100 * 0.004 * 45 / 30, 1e-9);
}

TEST_F(LifecycleReviewTest, ShowsWhatEachRuleCoversAndWhatNoneDoes) {
  const Location table = LoadSparkTable(store_, "v6_cow_flat");
  Sized("logs/a", 10);
  Sized("logs/a", 200);
  Sized("logs/b", 3000);
  StoreRules({{Expires({.prefix = "logs/", .smaller_than = 3000}, 9)}});
  const Coverage coverage = Must(ShowLifecycle(At(""), Options())).coverage;
  EXPECT_EQ(coverage.rules.at(0).stored.bytes(), 210);
  EXPECT_EQ(coverage.uncovered.noncurrent.bytes(), 10);
  EXPECT_EQ(coverage.uncovered_current.objects(), std::ssize(store_->Contents()) - 1);
  EXPECT_THAT(coverage.uncovered_tables, ElementsAre(table.Uri()));
}

TEST_F(LifecycleReviewTest, ReadsAnExpiryAsAFolderOfTheLocation) {
  const auto prefix = [&](std::string_view text) {
    return Must(ParseExpiry(text, At("p"))).prefix;
  };
  EXPECT_EQ(prefix("logs=30"), "p/logs/");
  EXPECT_EQ(prefix("logs/2025*=30"), "p/logs/2025");
  EXPECT_EQ(prefix("dt=1/=30d"), "p/dt=1/");
  EXPECT_EQ(prefix("s3a://lake/p/p/=1"), "p/p/");
  for (const char* text :
       {"logs", "logs=0", "=3", "/=3", "../q=3", "s3://lake/p2/=3", "p/x=3", "*=3", "a*/b=3"}) {
    EXPECT_TRUE(IsError(ParseExpiry(text, At("p")), ErrorKind::kInvalid, "--expire")) << text;
  }
}

constexpr std::string_view kQuery = "0c9f8a52-61b7-4c0e-9d55-3f2a7e1b6c44";

TEST(EphemeralData, IsRecognisedByItsLayout) {
  const std::string query(kQuery);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"emr/j-2AXXXXXXGAPLF/steps/s-1/stderr.gz", "0 emr/"},
      {"j-2AXXXXXXGAPLF/containers/application_1700000000000_0001/c/stdout.gz", "0 "},
      {"l/applications/00f1/jobs/00f2/SPARK_DRIVER/stdout.gz", "0 l/"},
      {"l/cluster1/jobs/0000003/containers/spark-0000003/driver/stderr.gz", "0 l/"},
      {"athena/" + query + ".csv.metadata", "1 athena/"},
      {"athena/Unsaved/2026/01/02/" + query + ".csv", "1 athena/"},
      {"athena/daily/2026/01/02/" + query + ".txt.metadata", "1 athena/daily/"},
      {"ev/application_1700000000000_0001_1.zstd", "2 ev/"},
      {"ev/local-1700000000000.inprogress", "2 ev/"},
      {"ev/eventlog_v2_app-1/events_1_app-1.zstd", "2 ev/"},
      {"emr/j-2AXXXXXXGAPLF/output/part-0", ""},
      {"t/" + query + "-0_1-2-3_20260101000000000.parquet", ""},
      {"athena/tables/" + query + "/part-0", ""},
      {"athena/tables/" + query + "-manifest.csv", ""},
      {"jars/spark-application-1.jar", ""},
      {"applications/a/jobs/b/resume.pdf", ""},
  };
  for (const auto& [key, expected] : cases) {
    const std::optional<EphemeralKey> found = RecogniseEphemeral(key);
    EXPECT_EQ(found ? fmt::format("{} {}", static_cast<int>(found->kind), found->folder) : "",
              expected)
        << key;
  }
}

TEST_F(LifecycleReviewTest, EphemeralDataIsProposedForExpiryAndNeverExpiredUnasked) {
  store_->SetPageSize(1);
  Sized("emr logs/j-2AXXXXXXGAPLF/node/old.gz", 10 * kGiB);
  Wait(40);
  Sized("emr logs/j-2AXXXXXXGAPLF/node/new.gz", kGiB);
  Sized(fmt::format("athena/{}.csv.metadata", kQuery), 1);
  Sized("athena/tables/t/part-0", 1);
  Sized(fmt::format("exports/{}.csv", kQuery), 1);
  Sized("warehouse/local-1700000000000", 1);
  LoadSparkTable(store_, "v6_cow_flat");

  const auto [plan, findings, skipped, pricing, tiering, expired] = Propose();
  EXPECT_TRUE(std::ranges::none_of(plan.after.rules, [](auto& rule) { return !!rule.expiration; }));
  ASSERT_EQ(findings.size(), 3);
  EXPECT_NEAR(findings[0].usd_per_month.value(), 0.23, 1e-9);
  EXPECT_EQ(findings[0].evidence["by_age"][0]["bytes"], kGiB);
  EXPECT_EQ(findings[0].evidence["by_age"][2]["bytes"], 10 * kGiB);
  EXPECT_EQ(findings[0].fix.command, "lowtide lifecycle plan s3://lake --expire 'emr logs/=30'");
  for (const Finding& finding : std::span(findings).subspan(1)) {
    const bool athena = finding.evidence["prefix"] == "athena/";
    EXPECT_THAT(finding.fix.advice,
                HasSubstr(athena ? "athena/tables/t/part-0" : "folder of its own"));
    EXPECT_EQ(finding.fix.command,
              athena ? "lowtide lifecycle plan s3://lake --expire 'athena/0*=30'" : "");
  }
  EXPECT_EQ(Propose({.expire = {{"emr logs/", 30}}}).findings.size(), 2);
}

TEST_F(LifecycleReviewTest, NoProposedPrefixHoldsAnotherKeyWhereverThePagesEnd) {
  const std::string query(kQuery);
  for (const std::string folder : {"", "Unsaved/2025/12/31/", "Unsaved/2026/01/02/"}) {
    Sized(fmt::format("a/{}{}.csv.metadata", folder, query), 1);
    Sized(fmt::format("a/{}f{}.csv", folder, query.substr(1)), 1);
  }
  Sized(fmt::format("a/Unsaved/2026/01/02/tables/{}/data", query), 1);
  Sized("a/fonts/x", 1);
  for (const int page_size : {1, 2, 3, 1000}) {
    store_->SetPageSize(page_size);
    EXPECT_EQ(Propose().findings.at(0).fix.command,
              "lowtide lifecycle plan s3://lake --expire 'a/0*=30' --expire a/Unsaved/2025/=30 "
              "--expire 'a/Unsaved/2026/01/02/0*=30' --expire 'a/Unsaved/2026/01/02/f*=30'");
  }
}

TEST_F(LifecycleReviewTest, AnExpiryOverDataFilesNeedsConsent) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"x/a.PARQUET", "?"},
      {"x/000000_0", "ORC."},
      {"x/part-0", "PAR1...."},
      {"x/a.bin", "Obj\x01.."},
      {fmt::format("x/tables/{}/a.gz", kQuery), "text"}};
  for (const auto& [key, bytes] : files) {
    EmptyTheBucket();
    for (int i = 0; i < 1500; ++i) store_->Seed(fmt::format("x/2026-01-01-{}", i), "log");
    EXPECT_THAT(Propose({.expire = {{"x/", 30}}}).plan.refusals, IsEmpty());
    EXPECT_LE(CountCalls(*store_, Operation::kGet), 201);
    store_->Seed(key, bytes);
    EXPECT_THAT(Propose({.expire = {{"x/", 30}}}).plan.refusals, ElementsAre(HasSubstr(key)));
    EXPECT_THAT(Propose({.expire = {{"x/", 30}}, .allow_data = true}).plan.refusals, IsEmpty());
  }
}

TEST_F(LifecycleReviewTest, AFileThatCannotBeOpenedMayBeData) {
  store_->Seed("x/a", "text");
  store_->BeforeEachCall(FailCalls(Operation::kGet, "x/a", ErrorKind::kDenied));
  EXPECT_THAT(Propose({.expire = {{"x/", 30}}}).plan.refusals,
              ElementsAre(HasSubstr("could not be opened")));
}

TEST_F(LifecycleReviewTest, ADeletedTableIsADangerFromTheDayThatARuleTakesIt) {
  const Location table = LoadSparkTable(store_, "v9_cow_untended");
  for (const auto& [path, bytes] : store_->Contents(table.prefix()))
    store_->Remove(table.Key(path));
  for (const bool may_read : {true, false}) {
    if (!may_read) store_->BeforeEachCall(FailCalls(Operation::kGet, "", ErrorKind::kDenied));
    const Finding finding = Check({NoncurrentRule("", 7)}).dangers.findings.at(0);
    EXPECT_EQ(finding.id, FindingId::kDeletedTable);
    EXPECT_EQ(finding.evidence["date"], "2027-03-09");
  }
}

}  // namespace
}  // namespace lowtide
