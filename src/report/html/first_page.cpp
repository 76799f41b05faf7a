#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "base/finding_words.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

// What fits one printed page. The style cuts long texts short there.
constexpr size_t kDangersOnFirstPage = 2;
constexpr size_t kSavingsOnFirstPage = 5;
constexpr size_t kOwnersOnFirstPage = 5;

Html OpeningSentence(const PageFigures& figures) {
  const Costs& sum = figures.sum;
  const bool is_storage_alone =
      !figures.charges.requests && !figures.charges.spark && !figures.charges.athena;
  return Markup(
      "<h1>{} costs {}<b>{}</b> a month{}.</h1>", is_storage_alone ? "Storage" : "The lake",
      figures.account.complete() ? "" : "at least ", FormatCents(sum.total()),
      sum.avoidable > 0
          ? Markup(R"(, and <b class="hot">{}</b> can be saved)", FormatCents(sum.avoidable))
          : Html());
}

Html Masthead(const PageFigures& figures) {
  const AccountAudit& account = figures.account;
  const Amount stored = account.storage().Sum();
  std::string where = account.Title();
  if (account.locations.size() == 2 && account.unread.empty()) {
    where = account.locations[0].report.location + " and " + account.locations[1].report.location;
  }
  return Markup(R"(<header><p class="brand"><b>lowtide</b> cost report <time>{}</time></p>{})"
                R"(<p class="quiet short">{} in {} and {}, in {}{}</p></header>)",
                FormatDate(account.time()), OpeningSentence(figures), FormatBytes(stored.bytes),
                Counted(stored.objects, "object"), Counted(account.tables(), "table"),
                account.selection.takes_all() ? "" : "the selected part of ", where);
}

Html Term(std::string_view css_class, std::string_view label, Cents cents, std::string_view note) {
  return Markup(R"(<div class="{}"><span>{}</span><b>{}</b><small>{}</small></div>)", css_class,
                label, FormatCents(cents), note);
}

Html Equation(const PageFigures& figures) {
  const Costs& sum = figures.sum;
  const double share =
      sum.total() > 0 ? static_cast<double>(sum.avoidable) / static_cast<double>(sum.total()) : 0;
  // There a deleted file is billed for as long as its old version is kept.
  const bool is_versioned = std::ranges::any_of(
      figures.account.locations,
      [](const LocationAudit& each) { return each.report.versioning != Versioning::kOff; });
  Html terms =
      Term("today", figures.account.complete() ? "The bill today" : "The bill today, at least",
           sum.total(), "a month, estimated");
  terms += Term(
      "less saving", "Can be saved", sum.avoidable,
      fmt::format("{:.0f}% of it, or {} a year", 100 * share, FormatCents(12 * sum.avoidable)));
  if (figures.due > 0) {
    terms += Term("less", "Already expiring", figures.due, "lifecycle rules will remove it");
  }
  terms += Term("after", "The bill after that", sum.total() - sum.avoidable - figures.due,
                is_versioned ? "a month, once old versions expire" : "a month, estimated");
  return Markup(R"(<div class="equation">{}</div>)", terms);
}

Html GapsInBrief(const AccountAudit& account) {
  if (account.complete()) return {};
  return Markup(
      R"(<p class="warning"><b>This audit is incomplete,</b> so costs and dangers may be missing. )"
      R"(<a href="#notes">See what it could not read.</a></p>)");
}

std::string PricesInBrief(const AccountAudit& account) {
  std::set<std::string> sources;
  for (const LocationAudit& each : account.locations) {
    const Prices& prices = each.report.pricing.prices;
    sources.insert(fmt::format("{}, {}", BaseName(prices.source), prices.date));
  }
  return fmt::to_string(fmt::join(sources, "; "));
}

std::string PlacesOf(const Remedy& remedy, int64_t count, const AccountAudit& account) {
  const std::string first = fmt::format("in {}", BaseName(PlaceOnPage(remedy.worst(), account)));
  return count > 1 ? fmt::format("{} and {} more", first, FormatCount(count - 1)) : first;
}

Html Dangers(const PageFigures& figures) {
  const auto is_danger = [](const Remedy::Case& one) {
    return one.finding->severity == Severity::kDanger;
  };
  Html items, others;
  int64_t all = 0;
  for (const auto& [i, remedy] : std::views::enumerate(figures.remedies)) {
    const int64_t count = std::ranges::count_if(remedy.cases, is_danger);
    all += count;
    if (count == 0) continue;
    const FindingId id = remedy.worst().id;
    if (std::cmp_greater_equal(i, kDangersOnFirstPage)) {
      others += Markup(R"({}<a href="#{}">{}</a> <span>{}</span>)", others.empty() ? "" : "; ",
                       AnchorOf(id), WordsFor(id).title, PlacesOf(remedy, count, figures.account));
      continue;
    }
    items += Markup(
        R"(<li><p class="short"><a href="#{}">{}</a> <span>{}</span></p><p class="brief">{} {}</p>)",
        AnchorOf(id), WordsFor(id).title, PlacesOf(remedy, count, figures.account),
        WordsFor(id).explanation, WordsFor(id).next_step);
  }
  if (all == 0) {
    return Markup(R"(<p class="safe">No danger to data was found{}.</p>)",
                  figures.account.complete() ? "" : " in the part that could be read");
  }
  if (!others.empty()) items += Markup(R"(<li class="brief">Also: {})", others);
  return Markup(R"(<div class="dangers"><h2>{} to data: act on {} first</h2><ul>{}</ul></div>)",
                Counted(all, "danger"), all > 1 ? "these" : "this", items);
}

Html SavingsPanel(const PageFigures& figures) {
  std::vector<const Remedy*> remedies;
  for (const Remedy& remedy : figures.remedies) {
    if (remedy.saves > 0) remedies.push_back(&remedy);
  }
  std::ranges::stable_sort(remedies, std::greater(), &Remedy::saves);
  Grid grid({{"What is wrong, and the fix"}, {"Saves a month", Grid::Kind::kUsd}});
  for (const Remedy* remedy : remedies) {
    const FindingId id = remedy->worst().id;
    grid.Add(
        {Markup(
             R"(<p class="short"><a href="#{}">{}</a> <span class="quiet">{}</span></p><p class="brief">{}</p>)",
             AnchorOf(id), WordsFor(id).title,
             PlacesOf(*remedy, std::ssize(remedy->cases), figures.account), WordsFor(id).next_step),
         remedy->saves});
  }
  return Markup(
      R"(<div id="savings"><h2>What can be saved, and how</h2>{}</div>)",
      grid.empty() ? Markup(R"(<p class="empty">No waste of a cent a month or more was found.</p>)")
                   : grid.Abridged(kSavingsOnFirstPage));
}

Html PartsPanel(const PageFigures& figures) {
  const Charges& known = figures.charges;
  const Costs& sum = figures.sum;
  Grid grid({{"Charge"}, {"", Grid::Kind::kPicture}, {"A month", Grid::Kind::kUsd}});
  const auto add = [&](std::string_view name, std::string_view basis, Cents cents) {
    grid.Add({Markup(R"({} <span class="quiet">{}</span>)", name, basis),
              CostBar({.storage = cents}, sum.total()), cents});
  };
  add("S3 storage", "", sum.storage);
  if (known.requests) add("S3 requests", "estimate", sum.requests);
  if (known.spark) add("Spark", "estimate", sum.spark);
  if (known.athena) add("Athena", "estimate", sum.athena);
  const auto is_logged = [](const LocationAudit& each) { return each.bill.requests.has_value(); };
  std::string_view missing;
  if (known.requests && !std::ranges::all_of(figures.account.locations, is_logged)) {
    missing =
        known.spark
            ? "Requests are included only where the audit had access logs."
            : "Spark jobs are not included, and requests only where the audit had access logs.";
  } else if (!known.requests && !known.spark) {
    missing = "Requests and Spark jobs are not included. They are priced from logs.";
  } else if (!known.requests) {
    missing = "Requests are not included. They are priced from access logs.";
  } else if (!known.spark) {
    missing = "Spark jobs are not included. They are priced from a day or more of event logs.";
  }
  return Markup(R"(<div id="bill"><h2>What the bill is for</h2>{}<p class="quiet">{}</p></div>)",
                grid.Abridged(4), missing);
}

/// Without teams, the nearest thing to owners.
Html OwnersPanel(const PageFigures& figures) {
  const bool has_teams = !figures.account.teams.empty();
  const std::vector<CostGroup> groups =
      has_teams ? figures.ByTeam()
                : figures.GroupBy([](const CostLine& line) { return line.name; });
  Grid grid({{has_teams ? "Team" : "Table or folder"},
             {"", Grid::Kind::kPicture, Grid::Show::kIfWide},
             {"A month", Grid::Kind::kUsd},
             {"Can be saved", Grid::Kind::kUsd}});
  for (const CostGroup& group : groups) {
    const std::string_view uri = has_teams ? "" : group.lines.front()->uri;
    grid.Add({Markup(R"(<p class="short" title="{}">{}</p>)", group.name,
                     uri.empty() ? std::string_view(group.name) : BaseName(uri)),
              CostBar(group.costs, groups.front().costs.total()), group.costs.total(),
              group.costs.avoidable});
  }
  return Markup(
      R"(<div id="owners"><h2>{}</h2>{}{}</div>)", has_teams ? "By team" : "What costs most",
      grid.Abridged(kOwnersOnFirstPage),
      has_teams
          ? Html()
          : Markup(R"(<p class="quiet">Name teams in lowtide.toml to see this by team.</p>)"));
}

Html TrendPanel(const PageFigures& figures, const Trend* trend) {
  Html body;
  if (trend == nullptr) {
    body = Markup(
        R"(<p class="empty">No trend yet. Run each audit with <code>{} FOLDER</code> to keep one.</p>)",
        Spelling(Setting::kHistory));
  } else if (trend->audits.size() == 1) {
    body = Markup(
        R"(<p class="empty">This is the first audit in the history. The next will show a trend.</p>)");
  } else {
    body = TrendSummary(*trend, figures.sum.storage);
  }
  return Markup(R"(<div id="trend"><h2>The trend in storage cost</h2>{}</div>)", body);
}

}  // namespace

Html FirstPage(const PageFigures& figures, const Trend* trend) {
  return Markup(
      R"(<section id="summary">{}{}{}{}<div class="panels"><div>{}{}</div><div>{}{}</div></div>)"
      R"(<p class="quiet basis brief">These are estimates, not an invoice. Storage is what the audit found, priced for a )"
      R"(month; other charges are scaled to a month from logs. Prices: {}. <a href="#notes">About these figures</a></p></section>)",
      Masthead(figures), GapsInBrief(figures.account), Equation(figures), Dangers(figures),
      SavingsPanel(figures), OwnersPanel(figures), PartsPanel(figures), TrendPanel(figures, trend),
      PricesInBrief(figures.account));
}

}  // namespace lowtide
