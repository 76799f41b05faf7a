#include "cost/index_model.h"

#include <gtest/gtest.h>

namespace lowtide {
namespace {

constexpr IndexSet kAll = {true, true, true};
/// The daily-orders workload after its load: 36 upserts, and three queries after every sixth.
constexpr Workload kDailyOrders = {.commits = 36, .pruned_queries = 6, .selective_queries = 12};

ModelTable DailyOrders(int version, bool tuned) {
  return {.version = version,
          .partitions = 120,
          .files = 121,
          .files_per_commit = 3,
          .bloom_lookups = tuned,
          .cleans = tuned};
}

TEST(IndexModel, IsWithinATenthOfEachStepOfFourSparkRuns) {
  struct Run {
    int version;
    bool tuned;
    double upsert, one_day, unpruned;  // The last is the mean of the two such queries.
    double lists, puts;                // Of the whole run, less those of the load under 0.15.
  };
  for (const Run& run : {Run{6, false, 249, 38, 1243, 4722 - 902, 895 - 495},
                         Run{6, true, 1370, 78, 196, 14617 - 1240, 2261 - 549},
                         Run{9, false, 164, 32, 1005, 3816 - 902, 890 - 495},
                         Run{9, true, 1142, 70, 201.5, 9569 - 1240, 2226 - 549}}) {
    SCOPED_TRACE(testing::Message() << run.version << " " << run.tuned);
    const auto model = [&](const Workload& workload) {
      return SparkRequests(DailyOrders(run.version, run.tuned), run.tuned ? kAll : IndexSet(),
                           workload);
    };
    EXPECT_NEAR(model({.commits = 1}).total() / run.upsert, 1, 0.1);
    EXPECT_NEAR(model({.pruned_queries = 1}).total() / run.one_day, 1, 0.1);
    EXPECT_NEAR(model({.selective_queries = 1}).total() / run.unpruned, 1, 0.1);
    EXPECT_NEAR(model(kDailyOrders).lists / run.lists, 1, 0.1);
    EXPECT_NEAR(model(kDailyOrders).puts / run.puts, 1, 0.1);
  }
}

TEST(IndexModel, IsCloseToAFrugalJob) {
  ModelTable table = DailyOrders(6, true);
  table.bloom_lookups = false;
  const IndexSet indexes{.files = true, .column_stats = true, .frugal = true};
  const RequestMix commit = SparkRequests(table, indexes, {.commits = 1});
  EXPECT_NEAR(commit.total() / 748, 1, 0.15);
  EXPECT_NEAR(commit.lists / 223, 1, 0.1);
  EXPECT_NEAR(SparkRequests(table, indexes, {.pruned_queries = 1}).total() / 38, 1, 0.1);
}

TEST(IndexModel, IndexesLoseOnDailyOrdersAndWinWhenQueriesOutnumberCommits) {
  const Prices prices = BuiltInPrices("us-east-1");
  for (const int version : {6, 9}) {
    for (const IndexSet indexes : {IndexSet{true}, IndexSet{true, true}, kAll}) {
      const ModelTable table = DailyOrders(version, true);
      EXPECT_LT(IndexSaving(table, {}, indexes, kDailyOrders, prices), 0);
      EXPECT_GT(IndexSaving(table, {}, indexes, {.commits = 36, .selective_queries = 120}, prices),
                0);
      EXPECT_LT(IndexSaving(table, {}, indexes, {.pruned_queries = 1000}, prices), 0);
    }
  }
}

}  // namespace
}  // namespace lowtide
