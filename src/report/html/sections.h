#pragma once

#include <string>
#include <string_view>

#include "report/history/trend.h"
#include "report/html/figures.h"
#include "report/html/grid.h"

// The parts of an audit's page.

namespace lowtide {

/// What a manager reads. However large the account, it fits one printed page. `trend` may be null.
Html FirstPage(const PageFigures& figures, const Trend* trend);

// Each is the body of a section of the detail, and is empty if it has nothing to show.
Html Treemap(const PageFigures& figures);
Html FindingsDetail(const PageFigures& figures);
Html StorageDetail(const PageFigures& figures);
Html TeamsDetail(const PageFigures& figures);
Html LocationsDetail(const PageFigures& figures);
Html LinesDetail(const PageFigures& figures);
Html RequestsDetail(const PageFigures& figures);
Html HealthDetail(const PageFigures& figures);
Html HistoryDetail(const Trend& trend);

/// The price of storage at each audit, and why it has changed since the first. `today` is the
/// page's.
Html TrendSummary(const Trend& trend, Cents today);

/// Where a finding is: its table or folder, or else its location.
std::string_view PlaceOnPage(const Finding& finding, const AccountAudit& account);
/// The id of the element that has the findings with this id.
std::string AnchorOf(FindingId id);

/// A bar as long as `costs` is of `longest`, with its avoidable part marked.
Html CostBar(const Costs& costs, Cents longest);
/// What the two colours of a CostBar mean.
Html CostLegend();
/// A square of the colour of `css_class`, and `text`.
Html Swatch(std::string_view css_class, std::string_view text);

}  // namespace lowtide
