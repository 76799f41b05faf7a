#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/audit/checks/index_checks.h"
#include "hudi/services/index_options.h"

namespace lowtide {
namespace {

/// The model is good to about a tenth, so a smaller gain may be none.
constexpr double kMinShareSaved = 0.1;
constexpr double kMinUsdPerMonth = 0.1;

std::vector<std::string> Added(IndexSet from, IndexSet to) {
  std::vector<std::string> names;
  if (to.files && !from.files) names.emplace_back("files");
  if (to.column_stats && !from.column_stats) names.emplace_back("column_stats");
  if (to.bloom_filters && !from.bloom_filters) names.emplace_back("bloom_filters");
  return names;
}

IndexSet Cheapest(const IndexFacts& facts, const Workload& month) {
  const IndexSet& has = facts.present;
  // A job that has a metadata table may be frugal already, so no saving is claimed for that.
  const bool frugal = !has.files;
  const IndexSet choices[] = {has,
                              {true, has.column_stats, has.bloom_filters, frugal},
                              {true, true, has.bloom_filters, frugal},
                              {true, true, true, frugal}};
  return std::ranges::min(choices, {}, [&](IndexSet choice) {
    return SparkRequests(facts.table, choice, month).Usd(facts.prices);
  });
}

bool Pays(const IndexFacts& facts, IndexSet to, const Workload& month) {
  const double now = SparkRequests(facts.table, facts.present, month).Usd(facts.prices);
  return IndexSaving(facts.table, facts.present, to, month, facts.prices) >=
         std::max(kMinUsdPerMonth, now * kMinShareSaved);
}

/// The options of a query that filters on the partition column, where they differ from the others'.
HudiOptions PrunedQueryOptions(const IndexFacts& facts, IndexSet to) {
  if (!to.frugal || !PartitionsAreCheaperListed(facts.table)) return {};
  return {{"hoodie.metadata.enable", "false"}, {"hoodie.enable.data.skipping", "false"}};
}

Fix IndexFix(const IndexFacts& facts, IndexSet to) {
  const std::vector<std::string> added = Added(facts.present, to);
  std::vector<std::string> all = facts.indexes;
  all.append_range(added);
  Fix fix{.advice =
              "Build the index, and turn it on in the options of both the job that writes and its "
              "readers. A job deletes an index that its options leave off.",
          .hudi_options = WriterOptions({.version = facts.table.version}, all)};
  fix.hudi_options.merge(ReaderOptions(all));
  if (to.frugal) {
    fix.hudi_options.emplace(
        facts.table.version >= 8 ? "hoodie.clean.trigger.max.commits" : "hoodie.clean.max.commits",
        std::to_string(kCommitsPerClean));
  }
  if (!PrunedQueryOptions(facts, to).empty()) {
    fix.advice +=
        " Queries of one partition are cheaper without the index: give them "
        "hoodie.metadata.enable=false and hoodie.enable.data.skipping=false.";
  }
  if (facts.table.version >= 6) {  // lowtide never changes an older table.
    fix.command = CommandFor("index", facts.uri,
                             fmt::format("{} {}", Setting::kBuild, fmt::join(added, ",")));
  }
  return fix;
}

/// One line of the sum: so many a month, each at this price without and with the indexes.
struct Term {
  std::string key;
  std::string words;
  double Workload::* count;
};

const Term kTerms[] = {
    {"commits", "commits", &Workload::commits},
    {"pruned_queries", "queries with a partition filter", &Workload::pruned_queries},
    {"selective_queries", "queries with another filter", &Workload::selective_queries},
    {"full_scans", "full scans", &Workload::full_scans}};

class Arithmetic {
 public:
  Arithmetic(const IndexFacts& facts, IndexSet to) : facts_(facts), to_(to) {}

  double Saving(const Workload& workload) const {
    return IndexSaving(facts_.table, facts_.present, to_, workload, facts_.prices);
  }

  /// Unpruned queries a day that pay for what the commits cost more.
  std::optional<double> BreakEven() const {
    const double each = Saving({.selective_queries = 1});
    if (each <= 0) return std::nullopt;
    return std::max(-Saving({.commits = facts_.month.commits}), 0.0) / each / kDaysPerMonth;
  }

  Json Evidence() const {
    Json terms = Json::object();
    for (const Term& term : kTerms) {
      const bool known = facts_.query_source || term.count == &Workload::commits;
      terms[term.key] = {{"per_month", known ? Json(facts_.month.*term.count) : Json()},
                         {"each_without", Each(term, facts_.present)},
                         {"each_with", Each(term, to_)}};
    }
    const auto month = [&](IndexSet indexes) {
      return facts_.query_source ? MixJson(SparkRequests(facts_.table, indexes, facts_.month))
                                 : Json();
    };
    return {{"indexes", Added(facts_.present, to_)},
            {"partitions", facts_.table.partitions},
            {"files", facts_.table.files},
            {"files_per_partition", facts_.table.files / facts_.table.partitions},
            {"commits_per_day", facts_.month.commits / kDaysPerMonth},
            {"query_source", OrNull(facts_.query_source)},
            {"break_even_queries_per_day", OrNull(BreakEven())},
            {"terms", terms},
            {"pruned_query_options", PrunedQueryOptions(facts_, to_)},
            {"month_without", month(facts_.present)},
            {"month_with", month(to_)},
            {"estimate", "a model of Spark's requests"}};
  }

  /// "300 commits would cost $0.54 more; 9,000 full scans would cost $5.40 less"
  std::string Sum() const {
    std::vector<std::string> parts;
    for (const Term& term : kTerms) {
      const int64_t count = std::llround(facts_.month.*term.count);
      const double each = Saving(One(term));
      if (count == 0 || each == 0) continue;
      parts.push_back(fmt::format("{} {} would cost {} {}", FormatCount(count), term.words,
                                  FormatUsd(std::abs(each) * facts_.month.*term.count),
                                  each > 0 ? "less" : "more"));
    }
    return parts.empty() ? "commits would cost no more" : fmt::format("{}", fmt::join(parts, "; "));
  }

 private:
  static Workload One(const Term& term) {
    Workload one;
    one.*term.count = 1;
    return one;
  }
  Json MixJson(const RequestMix& mix) const {
    return {{"requests", std::llround(mix.total())}, {"usd", mix.Usd(facts_.prices)}};
  }
  Json Each(const Term& term, IndexSet indexes) const {
    return MixJson(SparkRequests(facts_.table, indexes, One(term)));
  }

  const IndexFacts& facts_;
  IndexSet to_;
};

}  // namespace

std::optional<Finding> AdviseIndexes(const IndexFacts& facts, std::string_view problem) {
  // With unknown queries, `month` holds only commits, and bloom filters can pay on those alone.
  IndexSet to = Cheapest(facts, facts.month);
  const bool pays = Pays(facts, to, facts.month);
  if (!pays) {
    const Workload least_use{.commits = facts.month.commits, .selective_queries = kDaysPerMonth};
    to = Cheapest(facts, least_use);
    if (facts.query_source || !Pays(facts, to, least_use)) return std::nullopt;
  }

  const Arithmetic arithmetic(facts, to);
  Finding finding{
      .table = facts.uri, .evidence = arithmetic.Evidence(), .fix = IndexFix(facts, to)};
  finding.summary = fmt::format("{} With the {} index, by an estimate for a month, {}.", problem,
                                fmt::join(Added(facts.present, to), " and "), arithmetic.Sum());
  if (pays) {
    finding.severity = Severity::kWaste;
    finding.usd_per_month = arithmetic.Saving(facts.month);
    finding.summary +=
        fmt::format(" In all, that saves {} a month{}.", FormatUsd(*finding.usd_per_month),
                    facts.query_source ? ", going by " + *facts.query_source : "");
  } else {
    finding.summary += fmt::format(
        " Each query that filters on other columns than the partition's would cost up to {} less. "
        "To count how many you run, audit again with {}, {} or {}.",
        FormatUnitPrice(arithmetic.Saving({.selective_queries = 1})), Setting::kEventLogs,
        Setting::kAccessLogs, Setting::kQueriesPerDay);
  }
  if (const std::optional<double> queries = arithmetic.BreakEven(); queries > 0) {
    finding.summary += fmt::format(
        " The index pays for itself above {:.{}f} queries a day with no partition filter.",
        *queries, *queries < 10 ? 2 : 0);
  }
  return finding;
}

}  // namespace lowtide
