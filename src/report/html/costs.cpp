// The bill by class of bytes, by team, by location and by table.

#include <algorithm>
#include <ranges>

#include "base/units.h"
#include "lake/byte_class_words.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

constexpr size_t kCostRowsUnfolded = 20;

double PercentOf(int64_t part, int64_t whole) {
  return whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

Html ClassBar(const PricedStorage& storage) {
  const int64_t all = storage.Sum().bytes;
  Html segments;
  for (const ByteClass each : kByteClasses) {
    const double percent = PercentOf(storage[each].bytes, all);
    if (percent < 0.5) continue;
    segments +=
        Markup(R"(<i class="{}" style="flex:{:.0f}" title="{}: {}"></i>)", Name(each),
               std::max(percent, 1.0), WordsFor(each).title, FormatBytes(storage[each].bytes));
  }
  return Markup(R"(<span class="bar">{}</span>)", segments);
}

/// A grid with the columns of Costs after `first`.
Grid CostGrid(std::vector<Grid::Column> first, const Charges& known) {
  const bool has_parts = known.requests || known.spark || known.athena;
  first.append_range(
      std::vector<Grid::Column>{{"Size", Grid::Kind::kBytes, Grid::Show::kIfWide},
                                {"Storage", Grid::Kind::kUsd, WideIf(has_parts)},
                                {"Requests", Grid::Kind::kUsd, WideIf(known.requests.has_value())},
                                {"Spark", Grid::Kind::kUsd, WideIf(known.spark.has_value())},
                                {"Athena", Grid::Kind::kUsd, WideIf(known.athena.has_value())},
                                {"A month", Grid::Kind::kUsd},
                                {"Can be saved", Grid::Kind::kUsd}});
  return Grid(std::move(first));
}

/// A dash stands for a charge that `exact` does not know.
void AddCosts(Grid& grid, std::vector<Grid::Cell> first, const Costs& costs, const Charges& exact) {
  const auto if_known = [](const std::optional<double>& usd, Cents cents) {
    return usd ? Grid::Cell(cents) : Grid::Cell(Markup("&ndash;"));
  };
  first.append_range(std::vector<Grid::Cell>{
      costs.bytes, costs.storage, if_known(exact.requests, costs.requests),
      if_known(exact.spark, costs.spark), if_known(exact.athena, costs.athena), costs.total(),
      costs.avoidable});
  grid.Add(std::move(first));
}

/// The last part of a path, under the rest in small type.
Html NameOfLine(const CostLine& line) {
  const std::string_view name = line.name, last = BaseName(name);
  if (line.uri.empty() || last.empty() || last == name) return Markup("{}", name);
  return Markup("<small>{}</small>{}", name.substr(0, name.size() - last.size()), last);
}

Html GroupsDetail(const PageFigures& figures, std::string heading,
                  std::span<const CostGroup> groups) {
  Grid grid = CostGrid({{std::move(heading)}, {"", Grid::Kind::kPicture, Grid::Show::kIfWide}},
                       figures.charges);
  for (const CostGroup& group : groups) {
    Charges exact;
    for (const CostLine* line : group.lines) exact += line->exact;
    AddCosts(grid, {group.name, CostBar(group.costs, groups.front().costs.total())}, group.costs,
             exact);
  }
  return grid.Folded(kCostRowsUnfolded);
}

}  // namespace

Html CostBar(const Costs& costs, Cents longest) {
  return Markup(R"(<span class="cost" style="width:{:.1f}%;--part:{:.1f}%"></span>)",
                PercentOf(costs.total(), longest), PercentOf(costs.avoidable, costs.total()));
}

Html Swatch(std::string_view css_class, std::string_view text) {
  return Markup(R"(<span class="swatch"><i class="{}"></i>{}</span>)", css_class, text);
}

Html CostLegend() {
  return Markup(R"(<p class="legend">{}{}</p>)", Swatch("spare", "Can be saved"),
                Swatch("needed", "The rest"));
}

Html StorageDetail(const PageFigures& figures) {
  const PricedStorage storage = figures.account.storage();
  std::vector<ByteClass> classes;
  std::vector<double> usd;
  for (const ByteClass each : kByteClasses) {
    if (storage[each].objects == 0) continue;
    classes.push_back(each);
    usd.push_back(storage[each].usd);
  }
  if (classes.empty()) return {};
  Grid grid({{"What is stored"},
             {"Objects", Grid::Kind::kCount, Grid::Show::kIfWide},
             {"Size", Grid::Kind::kBytes},
             {"A month", Grid::Kind::kUsd}});
  const std::vector<Cents> cents = Apportion(figures.sum.storage, usd);
  for (const auto& [each, cost] : std::views::zip(classes, cents)) {
    grid.Add({Markup(R"(<b>{}</b><p class="quiet">{}</p>)",
                     Swatch(Name(each), WordsFor(each).title), WordsFor(each).explanation),
              storage[each].objects, storage[each].bytes, cost});
  }
  return Markup(R"(<div class="whole">{}</div>{})", ClassBar(storage), grid.Folded(classes.size()));
}

Html TeamsDetail(const PageFigures& figures) {
  return figures.account.teams.empty() ? Html() : GroupsDetail(figures, "Team", figures.ByTeam());
}

Html LocationsDetail(const PageFigures& figures) {
  return figures.account.several() ? GroupsDetail(figures, "Location", figures.ByLocation())
                                   : Html();
}

Html LinesDetail(const PageFigures& figures) {
  if (figures.lines.empty()) return {};
  Grid grid = CostGrid({{"Table or folder"},
                        {"Kind", Grid::Kind::kChoice, Grid::Show::kIfWide},
                        {"Team", Grid::Kind::kChoice, WideIf(!figures.account.teams.empty())},
                        {"What it stores", Grid::Kind::kPicture, Grid::Show::kIfWide}},
                       figures.charges);
  for (const CostLine& line : figures.lines) {
    AddCosts(grid, {NameOfLine(line), line.kind, line.team, ClassBar(line.storage)}, line.costs,
             line.exact);
  }
  const PricedStorage storage = figures.account.storage();
  Html legend;
  for (const ByteClass each : kByteClasses) {
    if (storage[each].bytes > 0) legend += Swatch(Name(each), WordsFor(each).title);
  }
  const std::string_view basis = figures.sum.total() == figures.sum.storage
                                     ? ""
                                     : " Those for requests and jobs are estimates from logs, and "
                                       "a dash is a charge that the logs do not give for that row.";
  return Markup(R"(<p class="quiet">Dollars are for a month.{}</p>{}<p class="legend w">{}</p>)",
                basis, grid.Folded(kCostRowsUnfolded), legend);
}

}  // namespace lowtide
