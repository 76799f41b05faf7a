#include <algorithm>
#include <ranges>

#include "base/units.h"
#include "report/history/words.h"
#include "report/html/sections.h"
#include "report/sheet.h"

namespace lowtide {
namespace {

constexpr size_t kPastRowsUnfolded = 10;
// The chart's own units. The page stretches it.
constexpr double kTrendWidth = 1000;
constexpr double kTrendHeight = 100;

class TrendChart {
 public:
  explicit TrendChart(const Trend& trend)
      : audits_(trend.audits), peak_(std::ranges::max(audits_, {}, &Trend::Audit::usd).usd) {}

  double peak() const { return peak_; }

  double X(TimePoint time) const {
    const Duration all = audits_.back().time - audits_.front().time;
    if (all == Duration(0)) return 0;
    return kTrendWidth * static_cast<double>((time - audits_.front().time).count()) /
           static_cast<double>(all.count());
  }

  template <typename Usd>
  Html Area(std::string_view css_class, const Usd& usd_of) const {
    const auto y = [&](const Trend::Audit& audit) {
      return peak_ > 0 ? kTrendHeight * (1 - usd_of(audit) / peak_) : kTrendHeight;
    };
    std::string points = fmt::format("0,{}", kTrendHeight);
    for (const Trend::Audit& audit : audits_) {
      points += fmt::format(" {:.1f},{:.1f}", X(audit.time), y(audit));
    }
    points += fmt::format(" {0},{1:.1f} {0},{2}", kTrendWidth, y(audits_.back()), kTrendHeight);
    return Markup(R"(<polygon class="{}" points="{}"/>)", css_class, points);
  }

  /// An unseen strip for each audit, which tells its figures when pointed at.
  Html Figures() const {
    Html strips;
    double from = 0;
    for (size_t i = 0; i < audits_.size(); ++i) {
      const Trend::Audit& audit = audits_[i];
      const double to =
          i + 1 < audits_.size() ? (X(audit.time) + X(audits_[i + 1].time)) / 2 : kTrendWidth;
      strips += Markup(
          R"(<rect x="{:.1f}" width="{:.1f}" height="{}" fill-opacity="0"><title>{}: {}{} a month</title></rect>)",
          from, to - from, kTrendHeight, FormatDate(audit.time), audit.complete ? "" : "at least ",
          FormatCents(ToCents(audit.usd)));
      from = to;
    }
    return strips;
  }

 private:
  const std::vector<Trend::Audit>& audits_;
  double peak_;
};

Html TrendFigure(const Trend& trend) {
  const TrendChart chart(trend);
  Html shapes = chart.Area("spare", [](const Trend::Audit& audit) { return audit.usd; });
  shapes += chart.Area("needed",
                       [](const Trend::Audit& audit) { return audit.usd - audit.avoidable_usd; });
  shapes += chart.Figures();
  Html marks;
  for (const Trend::Plan& plan : trend.plans) {
    if (!plan.has_audit_before) continue;
    marks +=
        Markup(R"(<line x1="{0:.1f}" x2="{0:.1f}" y2="{1}"/>)", chart.X(plan.time), kTrendHeight);
  }
  return Markup(
      R"(<figure><figcaption>Highest: {} a month</figcaption>)"
      R"(<svg class="trend" role="img" aria-label="The cost of storage at each audit" viewBox="0 0 {} {}" preserveAspectRatio="none">{}{}</svg>)"
      R"(<p class="axis"><span>{}</span><span>{}</span></p><p class="legend">{}{}{}</p></figure>)",
      FormatCents(ToCents(chart.peak())), kTrendWidth, kTrendHeight, shapes, marks,
      FormatDate(trend.audits.front().time), FormatDate(trend.audits.back().time),
      Swatch("spare", "Can be saved"), Swatch("needed", "The rest"),
      marks.empty() ? Html() : Swatch("applied", "Fixes applied"));
}

}  // namespace

Html TrendSummary(const Trend& trend, Cents today) {
  const Trend::Audit& first = trend.audits.front();
  const Cents before = ToCents(first.usd);
  const CostChange change =
      InCents(trend.since_first.value_or(trend.audits.back().change.value_or(CostChange())),
              today - before);
  Html rows;
  const auto add = [&](std::string_view label, double usd) {
    rows += Markup(R"(<tr><td>{}<td class="n">{}{})", label, usd > 0 ? "+" : "",
                   FormatCents(ToCents(usd)));
  };
  add(change.growth < 0 ? "Less data" : "Growth", change.growth);
  add(change.savings < 0 ? "Costlier storage classes" : "Savings made", -change.savings);
  if (change.prices != 0) add("Changed prices", change.prices);
  if (change.not_compared != 0) add("Places that one audit missed", change.not_compared);
  return Markup(R"({}<table><tbody><tr><td>Storage on {}<td class="n">{}{}</tbody>)"
                R"(<tfoot><tr><td>Storage today<td class="n">{}</tfoot></table>)",
                TrendFigure(trend), FormatDate(first.time), FormatCents(before), rows,
                FormatCents(today));
}

Html HistoryDetail(const Trend& trend) {
  Html html = HtmlParagraphs(TrendSentences(trend));
  Grid plans({{"Applied"},
              {"Plan"},
              {"Predicted saving"},
              {"Measured at next audit"},
              {"Measured later", Grid::Kind::kText, Grid::Show::kIfWide}});
  for (const Trend::Plan& plan : std::views::reverse(trend.plans)) {
    const std::vector<std::string> cells = CellsOf(plan);
    plans.Add({cells.begin(), cells.end()});
  }
  if (!plans.empty()) {
    html += Markup(R"(<h3>Applied plans, newest first</h3>{}<p class="quiet">{}</p>)",
                   plans.Folded(kPastRowsUnfolded), NoteOnPlans(trend));
  }
  return html += HtmlParagraphs(trend.notes, "quiet");
}

}  // namespace lowtide
