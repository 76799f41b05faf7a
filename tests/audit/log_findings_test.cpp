#include "audit/log_findings.h"

#include <gtest/gtest.h>

#include "hudi/table/paths.h"
#include "support/base/folders.h"
#include "support/base/results.h"
#include "support/usage/logs.h"
#include "usage/jobs/pruning.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Prices kPrices = BuiltInPrices("us-east-1");
constexpr double kList = 0.005 / 1000;
constexpr double kGet = 0.0004 / 1000;

std::vector<Finding> Faults(const AccessLogText& log) {
  return FindRequestFaults(log.Read(), kPrices);
}

std::vector<std::string> IdsOf(const std::vector<Finding>& findings) {
  return {std::from_range, findings | std::views::transform([](const Finding& finding) {
                             return std::string(Name(finding.id));
                           })};
}

/// Lists `listed` partitions, and reads a file in the first `read` of them.
void Query(AccessLogText& log, int listed, int read) {
  log.List("t/.hoodie/");
  for (int i = 0; i < listed; ++i) log.List(fmt::format("t/d={}/", i));
  for (int i = 0; i < read; ++i)
    log.Add("REST.GET.OBJECT", fmt::format("t/d={}/f.parquet", i), 206);
}

TEST(HotPath, NamesThePathItsShareAndWhoAsks) {
  AccessLogText log;
  log.Commit("t", 10).List("t/.hoodie/.aux/.bootstrap/.partitions", 50);
  log.role = "poller";
  log.List("t/.hoodie/.aux/.bootstrap/.partitions/", 1939);
  const std::vector<Finding> findings = Faults(log);
  ASSERT_THAT(IdsOf(findings), ElementsAre("hot-path"));
  EXPECT_EQ(findings[0].table, "s3://lake/t");
  EXPECT_EQ(findings[0].evidence["path"], "s3://lake/t/.hoodie/.aux/.bootstrap/.partitions/");
  EXPECT_EQ(findings[0].evidence["share"], 1939 / 2000.0);
  EXPECT_THAT(findings[0].summary, HasSubstr("assumed-role/poller made 1,939"));
  EXPECT_NEAR(*findings[0].usd_per_month, 1939 * kList * 730, 1e-9);
}

TEST(HotPath, IsNotAFileReadInRangesNorASlowPoll) {
  AccessLogText ranges;
  ranges.Commit("t", 1)
      .Add("REST.GET.OBJECT", "t/f.parquet", 206, "-", 2000)
      .Add("REST.PUT.PART", "t/g.parquet", 200, "-", 2000);
  EXPECT_THAT(Faults(ranges), IsEmpty());
  AccessLogText poll;
  for (; poll.at < 24h; poll.at += 1h) poll.List("t/.hoodie/", 60);
  EXPECT_THAT(Faults(poll), IsEmpty());
}

TEST(RequestsPerCommit, FindsARiseAndPricesTheExcess) {
  AccessLogText log;
  for (const int reads : {39, 39, 199, 199, 399, 399}) log.Commit("t", reads).at += 10min;
  const std::vector<Finding> findings = Faults(log);
  ASSERT_THAT(IdsOf(findings), ElementsAre("requests-per-commit"));
  EXPECT_THAT(findings[0].summary, HasSubstr("for each of 6 commits, rising from 40 to 400"));
  EXPECT_NEAR(*findings[0].usd_per_month, (1274 * kGet + 6 * kList) * (1280 - 240) / 1280 * 730,
              1e-9);
}

TEST(RequestsPerCommit, TakesTheHotPathThatItCausesAsAnEffect) {
  AccessLogText log;
  for (; log.at < 5min; log.at += 1min)
    log.Add("REST.HEAD.OBJECT", "t/.hoodie/", 200, "-", 799).Commit("t", 0);
  const std::vector<Finding> findings = Faults(log);
  ASSERT_THAT(IdsOf(findings), ElementsAre("requests-per-commit"));
  ASSERT_THAT(IdsOf(findings[0].effects), ElementsAre("hot-path"));
  EXPECT_EQ(TotalUsd(findings[0]), findings[0].usd_per_month);

  log.role = "poller";
  const std::vector<Finding> apart =
      Faults(log.Add("REST.HEAD.OBJECT", "t/.hoodie/", 200, "-", 5000));
  ASSERT_THAT(IdsOf(apart), ElementsAre("hot-path", "requests-per-commit"));
  EXPECT_NEAR(*apart[0].usd_per_month, 5000 * kGet * 730, 1e-9);
}

TEST(RequestsPerCommit, IgnoresSteadyCommitsLargeWritesAndReaders) {
  AccessLogText log;
  for (int i = 0; i < 6; ++i, log.at += 10min) {
    log.role = "etl";
    log.Commit("t", 200);
    for (int file = 0; file < i * 100; ++file)
      log.Add("REST.PUT.OBJECT", fmt::format("t/.hoodie/.temp/1/{}", file));
    log.role = "analyst";
    log.Add("REST.GET.OBJECT", fmt::format("t/.hoodie/{}.commit", i), 200, "-", i * 150);
  }
  EXPECT_THAT(Faults(log), IsEmpty());
}

TEST(Throttling, GivesThePeakAndThePrefixButNotForAFewAnswers) {
  AccessLogText log;
  log.Commit("t", 500).Add("REST.PUT.OBJECT", "t/d=1/f.parquet", 503, "SlowDown", 5);
  EXPECT_THAT(Faults(log), IsEmpty());
  log.at = 61s;
  log.Add("REST.PUT.OBJECT", "t/d=2/f.parquet", 503, "SlowDown", 30)
      .Add("REST.PUT.OBJECT", "t/d=1/f.parquet", 503, "SlowDown", 2);
  const std::vector<Finding> findings = Faults(log);
  ASSERT_THAT(IdsOf(findings), ElementsAre("throttling"));
  EXPECT_THAT(
      findings[0].summary,
      HasSubstr("32 a second at 2026-01-15T00:01:01Z. 30 of them were under s3://lake/t/d=2/"));
  EXPECT_EQ(findings[0].usd_per_month, std::nullopt);
}

TEST(FullTableListing, ComparesPartitionsListedAndReadForEachRequester) {
  AccessLogText log;
  Query(log, 100, 100);
  EXPECT_THAT(Faults(log), IsEmpty());
  log.role = "dashboard";
  Query(log, 100, 1);
  Query(log, 100, 1);
  const std::vector<Finding> findings = Faults(log);
  ASSERT_THAT(IdsOf(findings), ElementsAre("full-table-listing"));
  EXPECT_THAT(findings[0].summary, HasSubstr("dashboard listed 100 partitions"));
  EXPECT_EQ(findings[0].evidence["partitions_read"], 1);
  EXPECT_NEAR(*findings[0].usd_per_month, 198 * kList * 730, 1e-9);
}

TEST(FullTableListing, AllowsAScanThatReadsInTheNextHour) {
  AccessLogText log{.at = 59min};
  Query(log, 100, 0);
  log.at = 61min;
  Query(log, 0, 100);
  EXPECT_THAT(Faults(log), IsEmpty());
}

TEST(NoPartitionPruning, IsScaledToAMonthOnlyFromADayOfRuns) {
  const EventLogText::Scan scan{
      .data_filters = "(to_date(ts#1) = 2026-01-04)", .partitions = 10, .task_time = 10h};
  const std::vector<Finding> once = FindJobFaults(EventLogText().Query(scan).Read(), kPrices);
  ASSERT_THAT(IdsOf(once), ElementsAre("no-partition-pruning"));
  EXPECT_EQ(once[0].table, "s3://lake/orders");
  EXPECT_THAT(
      once[0].summary,
      HasSubstr("all 10 partitions: its filter (to_date(ts) = 2026-01-04) cannot skip any"));
  EXPECT_EQ(once[0].usd_per_month, std::nullopt);

  JobLogs nightly = Must(ReadJobLogs(LogsHolding(
      {{"a", EventLogText().Query(scan).End()}, {"b", EventLogText(24h).Query(scan).End()}})));
  JudgePruning(nightly);
  EXPECT_NEAR(*FindJobFaults(nightly, kPrices).at(0).usd_per_month, 9 * 0.052624 * 730 / 24, 1e-9);
}

TEST(NoPartitionPruning, LeavesPrunedAndUnpartitionedScansAlone) {
  const JobLogs logs = EventLogText()
                           .Query({.partition_filters = "(d#1 > 3)", .partitions = 7})
                           .Query({.location = "flat", .files = 900})
                           .Read();
  EXPECT_THAT(FindJobFaults(logs, kPrices), IsEmpty());
}

TEST(LogFindings, SparksOwnRequestsRaiseNoAlarm) {
  for (const std::string name : {"untuned", "tuned"}) {
    const auto path = PublicSample(fmt::format("samples/daily-orders/access-{}.log.gz", name));
    if (!path) GTEST_SKIP() << "the public samples are absent";
    Connector connector({}, SystemClock());
    const AccessLogs logs = Must(
        ReadAccessLogs(Must(FindLogFiles(connector, path->string())), {.place = PlaceHudiPath}));
    EXPECT_THAT(IdsOf(FindRequestFaults(logs.windows[0], kPrices)), IsEmpty()) << name;
  }
}

}  // namespace
}  // namespace lowtide
