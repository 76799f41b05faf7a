#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

constexpr int64_t kMaxChartColumns = 168;

/// The requests of each `width` of time.
std::vector<TotalsByKind> ChartColumns(const RequestUsage& usage, TimePoint start, Duration width) {
  std::vector<TotalsByKind> columns((usage.covered.until - Duration(1) - start) / width + 1);
  for (const auto& [hour, totals] : usage.by_hour) {
    for (const PathKind kind : kPathKinds) columns[(hour - start) / width][kind] += totals[kind];
  }
  return columns;
}

Html RequestChart(const RequestUsage& usage) {
  using std::chrono::hours;
  const TimePoint start = std::chrono::floor<hours>(usage.covered.since);
  const int64_t each =
      (std::chrono::ceil<hours>(usage.covered.until - start).count() - 1) / kMaxChartColumns + 1;
  const std::vector<TotalsByKind> columns = ChartColumns(usage, start, hours(each));
  int64_t peak = 1;
  for (const TotalsByKind& column : columns) peak = std::max(peak, column.Sum().count());
  Html chart;
  TimePoint time = start;
  for (const TotalsByKind& column : columns) {
    const auto all = static_cast<double>(column.Sum().count());
    Html segments;
    for (const PathKind kind : kPathKinds) {
      const int64_t count = column[kind].count();
      if (count == 0) continue;
      segments += Markup(R"(<i class="{}" style="height:{:.2f}%" title="{} for {}, from {}"></i>)",
                         Name(kind), 100 * static_cast<double>(count) / all,
                         Counted(count, "request"), Describe(kind), FormatTime(time));
    }
    chart += Markup(R"(<div style="height:{:.1f}%">{}</div>)",
                    100 * all / static_cast<double>(peak), segments);
    time += hours(each);
  }
  return Markup(
      R"(<figure><figcaption>Each column is {} of the access logs. The highest has {}.</figcaption>)"
      R"(<div class="chart" role="img" aria-label="Requests over time">{}</div>)"
      R"(<p class="axis"><span>{}</span><span>{}</span></p></figure>)",
      Counted(each, "hour"), Counted(peak, "request"), chart, FormatTime(usage.covered.since),
      FormatTime(usage.covered.until));
}

}  // namespace

Html RequestsDetail(const PageFigures& figures) {
  if (!figures.charges.requests) return {};
  RequestUsage usage;
  std::vector<double> usd(kPathKinds.size());
  for (const auto& [report, bill] : figures.account.locations) {
    if (!bill.requests) continue;
    usage.covered = bill.requests->covered;
    for (auto [kind, sum] : std::views::zip(kPathKinds, usd)) {
      usage.by_kind[kind] += bill.requests->by_kind[kind];
      sum += bill.requests->PerMonth(bill.requests->by_kind[kind].Usd(report.pricing.prices));
      for (const auto& [hour, totals] : bill.requests->by_hour) {
        usage.by_hour[hour][kind] += totals[kind];
      }
    }
  }
  Grid grid({{"Requests for"},
             {"In the logs", Grid::Kind::kCount},
             {"A month, estimated", Grid::Kind::kUsd}});
  const std::vector<Cents> cents = Apportion(figures.sum.requests, usd);
  for (const auto& [kind, cost] : std::views::zip(kPathKinds, cents)) {
    const int64_t count = usage.by_kind[kind].count();
    if (count > 0) grid.Add({Swatch(Name(kind), Describe(kind)), count, cost});
  }
  return Markup("{}{}", RequestChart(usage), grid.Folded(kPathKinds.size()));
}

}  // namespace lowtide
