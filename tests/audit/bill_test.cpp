#include "audit/bill.h"

#include <gtest/gtest.h>

#include "hudi/table/paths.h"
#include "support/base/results.h"
#include "support/bucket/formats.h"
#include "support/usage/logs.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Starts as the audit of the daily-orders table, committed to 36 times a day.
class BillTest : public testing::Test {
 protected:
  BillTest() {
    TableAudit& table = report_.tables.emplace_back();
    table.uri = "s3://lake/orders";
    table.version = 6;
    table.shape = {
        .partitions = 120, .live_slices = 121, .commits_per_day = 36, .files_per_commit = 3};
    table.shape_from = TestFormats().all.front();
  }

  TableShape& shape() { return *report_.tables[0].shape; }

  /// The ids of the findings, with effects in brackets.
  std::vector<std::string> Explain(BillSources sources = {}) {
    explained_ = report_;
    bill_ = ExplainBill(explained_, std::move(sources));
    std::vector<std::string> ids;
    for (const Finding& finding : explained_.findings) {
      ids.emplace_back(Name(finding.id));
      for (const Finding& effect : finding.effects) ids.back() += fmt::format("[{}]", effect.id);
    }
    return ids;
  }
  const Finding& first() const { return explained_.findings.at(0); }

  BillSources From(const AccessLogText& log) const {
    AccessLogOptions options = AccessLogOptionsFor(report_);
    options.place = PlaceHudiPath;
    return {.access_logs = Must(ReadAccessLogs(LogsHolding({{"a", log.text}}), options))};
  }
  static BillSources Queries(int pruned, int unpruned) {
    EventLogText log;
    for (int i = 0; i < pruned; ++i)
      log.Query({.partition_filters = "(day#1 = 3)", .partitions = 1});
    for (int i = 0; i < unpruned; ++i)
      log.Query({.data_filters = "(id#2 = 3)", .partitions = 120, .files = 121});
    return {.job_logs = log.Read()};
  }

  AuditReport report_{.location = "s3://lake", .pricing = {BuiltInPrices("us-east-1")}};
  AuditReport explained_;
  Bill bill_;
};

TEST_F(BillTest, AdvisesNoIndexForDailyOrdersButDoesForAReadHeavyDay) {
  for (const int version : {6, 9}) {
    report_.tables[0].version = version;
    EXPECT_THAT(Explain(), IsEmpty());
    EXPECT_THAT(Explain(Queries(6, 12)), ElementsAre("no-partition-pruning"));
    ASSERT_THAT(Explain(Queries(6, 120)), ElementsAre("no-metadata-table", "no-partition-pruning"));
    EXPECT_EQ(first().severity, Severity::kWaste);
    EXPECT_EQ(first().fix.command, "lowtide index s3://lake/orders --build files,column_stats");
  }
}

TEST_F(BillTest, QueriesThatAPartitionFilterWouldFixPayForNoIndex) {
  const auto queries = [](const char* filter) {
    EventLogText log;
    log.Query({.partition_filters = "(day#1 = 2026-04-30)", .partitions = 1});
    for (int i = 0; i < 120; ++i)
      log.Query({.data_filters = filter, .partitions = 120, .files = 121});
    return BillSources{.job_logs = log.Read()};
  };
  ASSERT_THAT(Explain(queries("(to_date(ts#2) >= 2026-01-04)")),
              ElementsAre("no-partition-pruning"));
  EXPECT_EQ(first().evidence["missing_partition_filter"], "day >= '2026-01-04'");

  ASSERT_THAT(Explain(queries("(shipped#2 = 2026-01-04)")),
              ElementsAre("no-metadata-table", "no-partition-pruning"));
  EXPECT_EQ(first().fix.hudi_options.at("hoodie.clean.max.commits"), "10");
  EXPECT_EQ(first().evidence["pruned_query_options"]["hoodie.metadata.enable"], "false");
}

TEST_F(BillTest, TheArithmeticShownGivesTheSavingAndTheBreakEven) {
  Explain({.stated_use = {{.queries_per_day = 200}}});
  double saving = 0;
  for (const Json& term : first().evidence["terms"]) {
    saving += term["per_month"].get<double>() *
              (term["each_without"]["usd"].get<double>() - term["each_with"]["usd"].get<double>());
  }
  EXPECT_NEAR(*first().usd_per_month, saving, 1e-9);
  const double break_even = first().evidence["break_even_queries_per_day"];
  EXPECT_GT(break_even, 24);
  EXPECT_THAT(Explain({.stated_use = {{.queries_per_day = break_even}}}), IsEmpty());
  EXPECT_THAT(Explain({.stated_use = {{.queries_per_day = break_even * 1.3}}}),
              ElementsAre("no-metadata-table"));
}

TEST_F(BillTest, WithUnknownQueriesOnlyALargeQuietTableGetsAdviceAndNoDollars) {
  shape() = {.partitions = 5000, .live_slices = 5000, .commits_per_day = 4};
  ASSERT_THAT(Explain(), ElementsAre("no-metadata-table"));
  EXPECT_EQ(first().severity, Severity::kAdvice);
  EXPECT_EQ(first().usd_per_month, std::nullopt);
  EXPECT_THAT(first().summary, HasSubstr("To count how many you run"));
  EXPECT_THAT(Explain(Queries(3, 0)), IsEmpty());
  shape().commits_per_day = 288;
  EXPECT_THAT(Explain(), IsEmpty());
}

TEST_F(BillTest, AnIndexIsMissingOnlyWhereItWouldPay) {
  shape().indexes = {"files"};
  EXPECT_THAT(Explain({.stated_use = {{.queries_per_day = 12}}}), IsEmpty());
  ASSERT_THAT(Explain({.stated_use = {{.queries_per_day = 200}}}), ElementsAre("missing-index"));
  EXPECT_EQ(first().fix.hudi_options.at("hoodie.enable.data.skipping"), "true");

  shape() = {.partitions = 3,
             .live_slices = 3000,
             .commits_per_day = 36,
             .files_per_commit = 3,
             .indexes = {"files", "column_stats"}};
  EXPECT_THAT(Explain({.stated_use = {{.queries_per_day = 200}}}), IsEmpty());
  ASSERT_THAT(Explain({.stated_use = {{.bloom_lookups = true}}}), ElementsAre("missing-index"));
  EXPECT_EQ(first().evidence["indexes"], Json{"bloom_filters"});
}

TEST_F(BillTest, ListingsThatAMetadataTableWouldEndAreCountedOnce) {
  AccessLogText log;
  log.Commit("orders", 1);
  for (int i = 0; i < 120; ++i) log.List(fmt::format("orders/d={}/", i), 20);
  ASSERT_THAT(Explain(From(log)), ElementsAre("no-metadata-table[full-table-listing]"));
  EXPECT_EQ(TotalUsd(first()), first().usd_per_month);
  EXPECT_NEAR(*bill_.tables[0].charges.requests, (2401 * 0.005 + 0.0004) / 1000 * 730, 1e-9);
  EXPECT_DOUBLE_EQ(bill_.charges.avoidable, TotalUsd(first()));
  EXPECT_LT(bill_.charges.avoidable, bill_.charges.total());
}

TEST_F(BillTest, ALongTimelineIsTheRootOfRisingRequests) {
  report_.findings = {
      {.id = FindingId::kDeadWrite,
       .severity = Severity::kWaste,
       .table = "s3://lake/orders",
       .effects = {
           {.id = FindingId::kLongTimeline, .severity = Severity::kWaste, .usd_per_month = 5}}}};
  AccessLogText log;
  for (const int reads : {40, 40, 200, 200, 400, 400}) log.Commit("orders", reads).at += 10min;
  ASSERT_THAT(Explain(From(log)), ElementsAre("dead-write[long-timeline]"));
  const Finding& effect = first().effects[0].effects.at(0);
  EXPECT_EQ(effect.id, FindingId::kRequestsPerCommit);
  EXPECT_EQ(TotalUsd(first()), effect.usd_per_month);
}

TEST_F(BillTest, JoinsAllThreeSourcesByTableAndLeavesOtherTablesOut) {
  report_.tables.emplace_back().uri = "s3://lake/orders2";
  BillSources sources =
      From(AccessLogText().List("orders/d=1/", 2).List("orders2/d=1/").List("tmp/"));
  const EventLogText::Scan scan{.data_filters = "(a#1 = 1)", .partitions = 120, .task_time = 2min};
  EventLogText::Scan elsewhere = scan;
  elsewhere.location = "s3a://pond/orders";
  sources.job_logs = Must(ReadJobLogs(LogsHolding(
      {{"a", EventLogText().Query(scan).End()}, {"b", EventLogText(24h).Query(elsewhere).End()}})));
  EXPECT_THAT(Explain(std::move(sources)), ElementsAre("no-partition-pruning"));
  EXPECT_EQ(bill_.tables[0].requests->Sum().count(), 2);
  EXPECT_EQ(bill_.tables[1].requests->Sum().count(), 1);
  EXPECT_EQ(bill_.tables[0].unpruned_scans, 1);
  EXPECT_EQ(bill_.tables[1].scans, 0);
  const double core_minute = 0.052624 / 60 * kDaysPerMonth / 2;
  EXPECT_NEAR(*bill_.tables[0].charges.spark, 2 * core_minute, 1e-12);
  EXPECT_NEAR(bill_.charges.total(), 8 * core_minute + 4 * 0.005 / 1000 * 730, 1e-12);
}

TEST_F(BillTest, LogsOfAnotherBucketLeaveRequestsUnknownButMatchALocalCopy) {
  const AccessLogText log = AccessLogText().Commit("warehouse/orders", 4);
  report_.location = "s3://pond";
  Explain(From(log));
  EXPECT_EQ(bill_.charges.requests, std::nullopt);
  EXPECT_THAT(bill_.notes, ElementsAre(HasSubstr("no request to s3://pond")));

  report_.location = "/copy";
  report_.tables[0].uri = "/copy/orders";
  Explain(From(log));
  EXPECT_EQ(bill_.tables[0].requests->Sum().count(), 5);
}

}  // namespace
}  // namespace lowtide
