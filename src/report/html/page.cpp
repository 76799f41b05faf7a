#include "report/html/page.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/bill.h"
#include "report/bill_comparison.h"
#include "report/html/script.h"
#include "report/html/sections.h"
#include "report/html/style.h"
#include "report/sheet.h"

namespace lowtide {
namespace {

constexpr size_t kGapsUnfolded = 5;

/// Safe between quotes in a style sheet.
std::string EscapeCss(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    escaped +=
        std::string_view("\\\"<>").contains(c) ? fmt::format("\\{:x} ", c) : std::string(1, c);
  }
  return escaped;
}

std::string PriceLabels(const AccountAudit& account) {
  std::vector<std::string> labels;
  for (const LocationAudit& each : account.locations) {
    const Prices& prices = each.report.pricing.prices;
    if (!prices.label.empty()) labels.push_back(prices.label);
  }
  return fmt::to_string(fmt::join(Distinct(std::move(labels)), " "));
}

Html NotesDetail(const AccountAudit& account) {
  Grid gaps({{"What the audit could not read"}});
  for (const AuditGap& gap : account.Gaps()) gaps.Add({"Incomplete: " + gap.cause});
  std::vector<std::string> notes = {fmt::format("Audited at {}.", FormatTime(account.time()))};
  if (const std::string text = InventoriesText(account); !text.empty()) {
    notes.push_back(fmt::to_string(fmt::join(Split(Trim(text), '\n'), " ")));
  }
  notes.append_range(AuditNotes(account));
  notes.append_range(BillNotes(account));
  notes.emplace_back(
      "Each amount is rounded up or down so that every total adds up. One can therefore differ by "
      "a cent or two from the same amount in a sentence, or in the audit's JSON.");
  return Markup("{}{}", gaps.Folded(kGapsUnfolded), HtmlParagraphs(notes));
}

/// The engineer's sections, under a list of those that have something to show.
class Detail {
 public:
  void Add(std::string_view id, std::string_view link, std::string_view heading, const Html& body) {
    if (body.empty()) return;
    links_ += Markup(R"(<a href="#{}">{}</a>)", id, link);
    sections_ += Markup("\n<section id=\"{}\"><h2>{}</h2>{}</section>", id, heading, body);
  }

  Html Render() const {
    return Markup(
        R"(<div id="detail"><nav aria-label="The detail"><b>The detail</b>{}</nav>{}</div>)",
        links_, sections_);
  }

 private:
  Html links_, sections_;
};

}  // namespace

std::string ToHtml(const AccountAudit& account, std::string_view changes, const Trend* trend,
                   const BillComparison* comparison) {
  const PageFigures figures(account);
  Html history = changes.empty() ? Html() : Markup("<p>{}</p>", changes);
  if (trend != nullptr) history += HistoryDetail(*trend);
  Detail detail;
  detail.Add("map", "Map", "Where the money goes", Treemap(figures));
  detail.Add("findings", "What to do", "What to do, most urgent first", FindingsDetail(figures));
  detail.Add("tables", "Tables", "Every table and folder", LinesDetail(figures));
  detail.Add("teams", "Teams", "Teams", TeamsDetail(figures));
  detail.Add("locations", "Locations", "Locations", LocationsDetail(figures));
  detail.Add("storage", "Storage", "What the stored bytes are", StorageDetail(figures));
  detail.Add("requests", "Requests", "What the requests are for", RequestsDetail(figures));
  detail.Add("history", "History", "What has changed", history);
  if (comparison != nullptr)
    detail.Add("aws-bill", "AWS's bill", "Beside AWS's bill", ToHtml(*comparison));
  detail.Add("health", "Health", "The health of each table", HealthDetail(figures));
  detail.Add("notes", "Notes", "About these figures", NotesDetail(account));
  return WholePage(account.Title(), Markup("{}{}", FirstPage(figures, trend), detail.Render()),
                   PriceLabels(account));
}

std::string WholePage(std::string_view title, const Html& body, std::string_view notice) {
  std::string style(kPageStyle);
  Html banner;
  if (!notice.empty()) {
    style += fmt::format(R"(@page{{@bottom-left{{content:"{}"}}}})", EscapeCss(notice));
    banner = Markup(R"(<p class="notice" role="note">{}</p>)", notice);
  }
  return Markup(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>lowtide: {}</title><style>{}</style></head>
<body>{}<main>{}</main><script>{}</script></body></html>
)",
                title, Html::Trusted(std::move(style)), banner, body,
                Html::Trusted(std::string(kPageScript)))
      .markup();
}

}  // namespace lowtide
