#include <random>

#include <gtest/gtest.h>

#include "support/base/folders.h"
#include "support/base/results.h"
#include "support/usage/logs.h"
#include "usage/jobs/pruning.h"
#include "usage/jobs/query_shape.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

JobLogs Judged(const LogFiles& files, const KnownSizes& known = {}) {
  JobLogs logs = Must(ReadJobLogs(files));
  JudgePruning(logs, known);
  return logs;
}

JobLogs ReadJobs(const std::map<std::string, std::string>& files) {
  return Judged(LogsHolding(files));
}

std::vector<SparkScan> Scans(const JobLogs& logs) {
  std::vector<SparkScan> scans;
  for (const SparkQuery& query : logs.applications.at(0).queries) scans.append_range(query.scans);
  return scans;
}

std::vector<std::string_view> Verdicts(const JobLogs& logs) {
  std::vector<std::string_view> names;
  for (const SparkScan& scan : Scans(logs)) names.push_back(Name(scan.pruning));
  return names;
}

std::vector<int64_t> Partitions(const JobLogs& logs) {
  std::vector<int64_t> counts;
  for (const SparkScan& scan : Scans(logs)) counts.push_back(scan.partitions_read.value_or(-1));
  return counts;
}

TEST(EventLogs, ReadsHudi015InLz4) {
  const JobLogs logs = ReadJobs({{"app.lz4", RecordedLog("hudi-0.15.0.lz4")}});
  EXPECT_EQ(logs.input.lines, 357);
  EXPECT_EQ(logs.input.damaged_lines + std::ssize(logs.input.problems), 0);
  EXPECT_THAT(Verdicts(logs),
              ElementsAre("unknown", "unknown", "filter_kept_all", "filter_on_other_columns",
                          "filter_on_other_columns", "unknown", "limited"));
  const std::vector<SparkScan> scans = Scans(logs);
  EXPECT_EQ(scans[0].location, "s3://lake/warehouse/v6_mor_untended");
  EXPECT_EQ(scans[0].files_read, std::nullopt);
  EXPECT_EQ(scans[0].partition_filters, std::nullopt);
  EXPECT_THAT(*scans[2].partition_filters, ElementsAre("isnotnull(day)", "(day >= 2020-01-01)"));
  EXPECT_EQ(scans[2].bytes_read, 83129);
  EXPECT_THAT(*scans[3].data_filters, ElementsAre("((day = 2026-01-02) OR (quantity = 3))"));
  EXPECT_EQ(scans[5].name, "spark_catalog.default.orders");
  EXPECT_EQ(logs.applications[0].queries[1].description, "collect at /opt/etl/report.py:10");
}

TEST(EventLogs, ReadsHudi111InSnappy) {
  const LogFiles files = LogsHolding({{"app.snappy", RecordedLog("hudi-1.1.1.snappy")}});
  const JobLogs logs = Judged(files);
  EXPECT_EQ(logs.input.lines, 258);
  EXPECT_THAT(Partitions(logs), ElementsAre(1, 6, 6, 6, 0, 6, 6));
  EXPECT_EQ(logs.applications[0].queries[1].listing_time, 1352ms);
  // No scan shows the size of the merge-on-read table, and column statistics may have pruned it.
  EXPECT_THAT(Verdicts(logs),
              ElementsAre("pruned", "unknown", "filter_kept_all", "filter_on_other_columns",
                          "pruned", "unknown", "limited"));
  const auto knowing = Verdicts(Judged(files, [](const std::string&) { return TableSize{6, 6}; }));
  EXPECT_EQ(knowing[1], "filter_on_other_columns");
  EXPECT_EQ(knowing[5], "filter_kept_all");
  EXPECT_EQ(Verdicts(Judged(files, [](const std::string&) { return TableSize{3, 9}; }))[5],
            "pruned");
}

TEST(EventLogs, ACutOrDamagedArchiveGivesWhatItHoldsAndSaysSo) {
  std::mt19937 random(1);
  for (const std::string name : {"hudi-0.15.0.lz4", "hudi-1.1.1.snappy"}) {
    const std::string whole = RecordedLog(name);
    for (int round = 0; round < 5; ++round) {
      const size_t at = whole.size() / 2 + random() % (whole.size() / 3);
      const JobLogs cut = ReadJobs({{name, whole.substr(0, at)}});
      EXPECT_FALSE(cut.applications.at(0).finished);
      EXPECT_GE(Scans(cut).size(), 2);
      EXPECT_THAT(cut.input.problems.at(0).message, HasSubstr("cut short"));

      std::string damaged = whole;
      damaged.replace(at, 64, 64, '\xff');
      const InputReport input = ReadJobs({{name, damaged}}).input;
      EXPECT_GT(input.damaged_lines + std::ssize(input.problems), 0) << name << at;
    }
  }
}

TEST(EventLogs, JoinsTheNumberedPartsOfARolledLog) {
  EventLogText log;
  std::map<std::string, std::string> files = {{"eventlog_v2_a/appstatus_a.inprogress", ""}};
  for (size_t part = 1, written = 0; part <= 11; ++part, written = log.text().size()) {
    log.Query({.partitions = part});
    files[fmt::format("eventlog_v2_a/events_{}_a", part)] = log.text().substr(written);
  }
  const JobLogs logs = ReadJobs(files);
  ASSERT_EQ(logs.applications.size(), 1);
  EXPECT_THAT(Partitions(logs), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  EXPECT_FALSE(logs.applications[0].finished);
  EXPECT_NEAR(*logs.applications[0].core_hours, 4 * 11 / 60.0, 1e-9);

  files.erase("eventlog_v2_a/events_7_a");
  EXPECT_EQ(ReadJobs(files).input.problems.at(0).message, "the rolled log lacks 1 part");
}

TEST(EventLogs, CoreHoursFollowEachExecutorAndAreUnknownWithoutAny) {
  const int64_t start = LogStart().time_since_epoch().count();
  EventLogText log;
  log.Add({{"Event", "SparkListenerExecutorAdded"},
           {"Timestamp", start},
           {"Executor ID", "2"},
           {"Executor Info", {{"Total Cores", 60}}}});
  log.Add({{"Event", "SparkListenerExecutorRemoved"},
           {"Timestamp", start + 60'000},
           {"Executor ID", "2"}});
  for (int i = 0; i < 15; ++i) log.Query({});
  EXPECT_NEAR(*log.Read().CoreHours(), 2, 1e-9);
  EXPECT_EQ(ReadJobs({{"a", R"({"Event": "SparkListenerLogStart"})"}}).CoreHours(), std::nullopt);
}

TEST(EventLogs, TwoCopiesOfALogCountOnce) {
  EventLogText log;
  const std::string early = log.Query({}).text();
  const JobLogs logs = ReadJobs({{"a.inprogress", early}, {"b", log.Query({}).End()}});
  EXPECT_EQ(logs.applications.size(), 1);
  EXPECT_EQ(Scans(logs).size(), 2);
}

TEST(EventLogs, CountsDamagedLinesAndRefusesDeepNesting) {
  EventLogText log;
  const std::string deep =
      R"({"Event":"X","a":)" + std::string(5000, '[') + std::string(5000, ']') + "}\n";
  const std::string before = log.text();
  const std::string after = log.Query({.partitions = 9}).End().substr(before.size());
  const JobLogs logs = ReadJobs({{"a", before + deep +
                                           R"({"Event":"SparkListenerTaskEnd","Sta)"
                                           "\n[]\n" +
                                           after}});
  EXPECT_EQ(logs.input.damaged_lines, 3);
  EXPECT_EQ(logs.input.first_damaged->number, 3);
  EXPECT_THAT(logs.input.first_damaged->reason, HasSubstr("limit of 1024"));
  EXPECT_THAT(Partitions(logs), ElementsAre(9));
  EXPECT_TRUE(IsError(ReadJobLogs(LogsHolding({{"a", AccessLogText().List("x").text}})),
                      ErrorKind::kInvalid, "lowtide requests"));
}

TEST(Pruning, JudgesEachScanAgainstItsTable) {
  const JobLogs logs =
      EventLogText()
          .Query({.partition_filters = "isnotnull(day#1)", .partitions = 100})
          .Query({.partition_filters = "isnotnull(day#1), (day#1 >= 2026)", .partitions = 99})
          .Query({.partition_filters = "(length(day#1) > 0)", .partitions = 101})
          .Query({.data_filters = "(id#2L = 7)", .partitions = 100, .files = 2})
          .Query({.partition_filters = "dynamicpruningexpression(true)", .partitions = 100})
          .Query({.location = "b",
                  .partition_filters = "dynamicpruningexpression(d#1 IN x#2)",
                  .partitions = 5,
                  .static_files = 50})
          .Query({.location = "b", .partition_filters = "(d#1 > 3)", .partitions = 8})
          .Query({.location = "c"})
          .Read();
  EXPECT_THAT(Verdicts(logs), ElementsAre("no_filter", "pruned", "filter_kept_all", "pruned",
                                          "no_filter", "pruned", "unknown", "unpartitioned"));
}

TEST(Pruning, RanksRepeatedScansByWhatAFilterWouldSave) {
  const JobLogs logs = EventLogText()
                           .Query({.data_filters = "(a#1 = 1)", .partitions = 10, .task_time = 15h})
                           .Query({.data_filters = "(b#2 = 1)", .partitions = 10, .task_time = 10h})
                           .Query({.data_filters = "(b#9 = 2)", .partitions = 10, .task_time = 10h})
                           .Read();
  const std::vector<UnprunedScan> ranked = RankUnprunedScans(logs);
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_EQ(ranked[0].runs, 2);
  EXPECT_EQ(ranked[0].avoidable_bytes, 18 * kGiB);
  EXPECT_DOUBLE_EQ(*ranked[0].AvoidableUsd(BuiltInPrices("us-east-1")), 18 * 0.052624);
}

TEST(QueryShape, DropsValuesCommentsAndSpacing) {
  EXPECT_EQ(
      QueryShape(
          "SELECT a1, \"B c\" -- note\nFROM db.t /* x */ WHERE d>='it''s' AND n IN (1, 2.5,3);"),
      "select a1, \"b c\" from db.t where d >= ? and n in (?)");
  EXPECT_EQ(QueryShape("select 'open"), "select ?");
}

Json Execution(std::string id, std::string_view sql, Json bytes,
               std::string_view state = "SUCCEEDED", std::string_view type = "DML") {
  return {
      {"QueryExecutionId", id},
      {"Query", sql},
      {"StatementType", type},
      {"Status",
       {{"State", state}, {"SubmissionDateTime", fmt::format("2026-01-0{}T10:00:00.5+07:00", id)}}},
      {"Statistics", {{"DataScannedInBytes", bytes}}}};
}

TEST(Athena, RanksRepeatedQueriesByTheBytesBilled) {
  const Json first = {{"QueryExecutions",
                       {Execution("1", "select * from t where d = '1'", kTiB),
                        Execution("2", "SELECT *\nFROM t WHERE d='2'", kTiB - 5),
                        Execution("3", "select big", kTiB + kTiB / 2, "CANCELLED"),
                        Execution("4", "select small", 1)}}};
  const Json second = {
      {"QueryExecutions",
       {Execution("4", "select small", 1), Execution("5", "select small", kTiB, "FAILED"),
        Execution("6", "drop table t", 0, "SUCCEEDED", "DDL"),
        Execution("7", "select later", nullptr, "QUEUED")}}};
  const std::string text = "\xef\xbb\xbf" + DumpJson(first, 4) + "\r\n" + DumpJson(second, 4);
  const JobLogs logs = ReadJobs({{"history.json", text}});
  std::vector<std::tuple<std::string, int64_t, std::optional<int64_t>>> rows;
  rows.reserve(logs.athena.queries.size());
  for (const AthenaQuery& query : logs.athena.queries)
    rows.emplace_back(query.shape, query.runs, query.bytes_billed);
  using Row = decltype(rows)::value_type;
  EXPECT_THAT(rows,
              ElementsAre(Row{"select * from t where d = ?", 2, 2 * kTiB},
                          Row{"select big", 1, kTiB + kTiB / 2}, Row{"select small", 2, 10 * kMiB},
                          Row{"drop table t", 1, 0}, Row{"select later", 1, std::nullopt}));
  EXPECT_EQ(logs.athena.queries[0].Usd(BuiltInPrices("us-east-1")), 10);
  EXPECT_EQ(DaysCovered(logs.athena.span), 7);
  EXPECT_TRUE(logs.input.problems.empty());

  const JobLogs cut = ReadJobs({{"history.json", text.substr(0, text.size() - 100)}});
  EXPECT_EQ(cut.athena.queries.size(), 3);
  EXPECT_THAT(cut.input.problems.at(0).message, HasSubstr("after 1 whole answer"));
  EXPECT_TRUE(IsError(ReadJobLogs(LogsHolding({{"a", text.substr(0, 300)}})), ErrorKind::kInvalid,
                      "cut short"));
}

TEST(Athena, ReadsOtherSpellingsOfANumberAndNeverTakesNoneForZero) {
  const auto usd = [](const Json& bytes) {
    const Json answer = {{"QueryExecution", Execution("1", "select 1", bytes)}};
    return ReadJobs({{"a", DumpJson(answer)}}).athena.Usd(BuiltInPrices("us-east-1"));
  };
  EXPECT_EQ(usd(static_cast<double>(kTiB)), 5);
  EXPECT_EQ(usd(std::to_string(kTiB)), 5);
  EXPECT_EQ(usd("n/a"), std::nullopt);
}

TEST(EventLogs, ReadsThePublicSamples) {
  const auto samples = PublicSample("samples");
  if (!samples) GTEST_SKIP() << "the public samples are absent";
  const auto read = [&](std::string_view name) {
    Connector connector({}, SystemClock());
    JobLogs logs = Judged(Must(FindLogFiles(connector, (*samples / name).string())));
    EXPECT_EQ(logs.input.damaged_lines + std::ssize(logs.input.problems), 0) << name;
    return logs;
  };
  const JobLogs orders = read("daily-orders/events.zstd");
  EXPECT_THAT(Partitions(orders), ElementsAre(1, 120, 7, 120));
  EXPECT_THAT(Verdicts(orders), ElementsAre("pruned", "filter_on_other_columns", "pruned",
                                            "filter_on_other_columns"));
  EXPECT_EQ(orders.applications[0].queries[1].listing_time, 120ms + 2977ms + 2590ms + 24ms);

  const JobLogs nds = read("spark-event-logs/nds_q72_dataproc_2_2.zstd");
  std::vector<int64_t> partitions = Partitions(nds);
  std::erase(partitions, -1);
  EXPECT_THAT(partitions, ElementsAre(366, 261, 2104));
  EXPECT_EQ(Scans(nds)[0].files_before_dynamic_pruning, 1836);
  EXPECT_EQ(Scans(nds)[0].files_read, 366);
  EXPECT_EQ(Scans(nds)[0].pruning, Pruning::kPruned);

  EXPECT_THAT(Verdicts(read("spark-event-logs/emr_attempt_4_eventlog.zstd")),
              ElementsAre("unpartitioned"));
  EXPECT_EQ(Scans(read("spark-event-logs/eventlog_dsv1.zstd"))[1].files_read, 1);
  EXPECT_EQ(Scans(read("spark-event-logs/eventlog_dsv2.zstd"))[1].files_read, std::nullopt);
}

}  // namespace
}  // namespace lowtide
