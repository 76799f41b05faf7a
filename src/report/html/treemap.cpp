#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

#include "base/text.h"
#include "base/units.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

// Smaller shares of the bill could not be seen, so they are drawn together.
constexpr double kLeastGroupShare = 0.03;
constexpr double kLeastTileShare = 0.004;

struct MapBox {
  double x = 0, y = 0, width = 0, height = 0;
};

// The map's least size in pixels on a wide screen and on a narrow one. The style has these shapes.
constexpr MapBox kWideMap = {.width = 826, .height = 380};
constexpr MapBox kTallMap = {.width = 334, .height = 560};
constexpr double kLabelHeight = 20;
constexpr double kLeastNameWidth = 40;
constexpr double kDigitWidth = 9;

/// Fills `free` with a box for each of `sizes`, as square as they can be: the squarified treemap of
/// Bruls, Huizing and van Wijk. Each size is above 0.
std::vector<MapBox> Squarify(std::span<const double> sizes, MapBox free) {
  const double scale = free.width * free.height / std::accumulate(sizes.begin(), sizes.end(), 0.0);
  std::vector<MapBox> boxes;
  while (!sizes.empty()) {
    const bool is_column = free.width >= free.height;
    const double side = is_column ? free.height : free.width;
    const auto depth_of = [&](size_t count) {
      return std::ranges::fold_left(sizes.first(count), 0.0, std::plus()) * scale / side;
    };
    const auto worst_ratio = [&](size_t count) {
      const auto [least, most] = std::ranges::minmax(sizes.first(count));
      const double square = depth_of(count) * depth_of(count);
      return std::max(most * scale / square, square / (least * scale));
    };
    size_t count = 1;
    while (count < sizes.size() && worst_ratio(count + 1) <= worst_ratio(count)) ++count;
    const double depth = depth_of(count);
    double along = 0;
    for (const double size : sizes.first(count)) {
      const double length = size * scale / depth;
      boxes.push_back(is_column ? MapBox{free.x, free.y + along, depth, length}
                                : MapBox{free.x + along, free.y, length, depth});
      along += length;
    }
    (is_column ? free.x : free.y) += depth;
    (is_column ? free.width : free.height) -= depth;
    sizes = sizes.subspan(count);
  }
  return boxes;
}

/// The CSS `inset` of `box` in `outer`.
std::string InsetIn(const MapBox& outer, const MapBox& box) {
  return fmt::format("{:.2f}% {:.2f}% {:.2f}% {:.2f}%", 100 * (box.y - outer.y) / outer.height,
                     100 * (1 - (box.x + box.width - outer.x) / outer.width),
                     100 * (1 - (box.y + box.height - outer.y) / outer.height),
                     100 * (box.x - outer.x) / outer.width);
}

enum class MapLabel { kOnOneLine, kOnTwoLines };

/// How much of a label fits `box`: nothing, the name, or the amount too. The style could tell with
/// container queries, but with those Chromium prints blank pages.
std::string_view RoomIn(const MapBox& box, Cents amount, MapLabel label) {
  const bool is_one_line = label == MapLabel::kOnOneLine;
  const double digits = kDigitWidth * static_cast<double>(FormatCents(amount).size() + 1);
  if (box.width < kLeastNameWidth || box.height < kLabelHeight) return "none";
  const bool fits = is_one_line ? box.width >= kLeastNameWidth + digits
                                : box.width >= digits && box.height >= 2 * kLabelHeight;
  return fits ? "all" : "name";
}

MapBox BelowLabel(MapBox box) {
  box.height = std::max(box.height - kLabelHeight, 1.0);
  return box;
}

/// Where some groups lie on each shape of the map.
struct MapLayout {
  MapLayout(std::span<const CostGroup> groups, const MapBox& wide_box, const MapBox& tall_box)
      : wide_outer(wide_box), tall_outer(tall_box) {
    std::vector<double> sizes;
    for (const CostGroup& group : groups) sizes.push_back(static_cast<double>(group.costs.total()));
    wide = Squarify(sizes, wide_outer);
    tall = Squarify(sizes, tall_outer);
  }

  Html Attributes(size_t i, const Costs& costs, MapLabel label) const {
    return Markup(
        R"(data-wide="{}" data-tall="{}" style="--at-wide:{};--at-tall:{};--part:{:.1f}%")",
        RoomIn(wide[i], costs.total(), label), RoomIn(tall[i], costs.total(), label),
        InsetIn(wide_outer, wide[i]), InsetIn(tall_outer, tall[i]),
        100 * static_cast<double>(costs.avoidable) / static_cast<double>(costs.total()));
  }

  MapBox wide_outer, tall_outer;
  std::vector<MapBox> wide, tall;
};

/// Of `groups`, dearest first, those under `least` become one. Those that cost nothing go.
void JoinSmall(std::vector<CostGroup>& groups, double least) {
  const auto small = std::ranges::find_if(groups, [&](const CostGroup& group) {
    return static_cast<double>(group.costs.total()) < least;
  });
  if (groups.end() - small >= 2) {
    CostGroup rest{.name = FormatCount(groups.end() - small) + " smaller"};
    for (const CostGroup& group : std::ranges::subrange(small, groups.end())) {
      rest.lines.append_range(group.lines);
      rest.costs += group.costs;
    }
    std::ranges::stable_sort(rest.lines, std::greater(),
                             [](const CostLine* line) { return line->costs.total(); });
    groups.erase(small, groups.end());
    groups.push_back(std::move(rest));
  }
  std::erase_if(groups, [](const CostGroup& group) { return group.costs.total() <= 0; });
}

Html Tile(const CostGroup& tile, const Html& attributes) {
  const Costs& costs = tile.costs;
  const bool is_one = tile.lines.size() == 1;
  const std::string_view uri = is_one ? tile.lines.front()->uri : "";
  return Markup(
      R"(<a class="tile" href="#tables" data-find="{0}" {1} )"
      R"(title="{2}: {3} a month, of which {4} can be saved"><span>{5}</span><b>{3}</b></a>)",
      is_one ? tile.name : "", attributes, tile.name, FormatCents(costs.total()),
      FormatCents(costs.avoidable), uri.empty() ? std::string_view(tile.name) : BaseName(uri));
}

std::string FolderOfLine(const CostLine& line) {
  if (line.location.empty()) return "Jobs";
  return std::string(line.uri.size() > line.location.size() ? ParentPath(line.uri) : line.location);
}

}  // namespace

Html Treemap(const PageFigures& figures) {
  const auto all = static_cast<double>(figures.sum.total());
  const bool has_teams = !figures.account.teams.empty();
  std::vector<CostGroup> groups = has_teams ? figures.ByTeam() : figures.GroupBy(FolderOfLine);
  JoinSmall(groups, all * kLeastGroupShare);
  if (groups.empty()) return {};
  const MapLayout outer(groups, kWideMap, kTallMap);
  Html map;
  for (size_t i = 0; i < groups.size(); ++i) {
    std::vector<CostGroup> tiles;
    for (const CostLine* line : groups[i].lines) tiles.push_back({line->name, {line}, line->costs});
    JoinSmall(tiles, all * kLeastTileShare);
    const MapLayout inner(tiles, BelowLabel(outer.wide[i]), BelowLabel(outer.tall[i]));
    Html html;
    for (size_t t = 0; t < tiles.size(); ++t) {
      html += Tile(tiles[t], inner.Attributes(t, tiles[t].costs, MapLabel::kOnTwoLines));
    }
    map += Markup(
        R"(<div class="plot" {0}><p title="{1}: {2}"><span>{1}</span><b>{2}</b></p><div>{3}</div></div>)",
        outer.Attributes(i, groups[i].costs, MapLabel::kOnOneLine), groups[i].name,
        FormatCents(groups[i].costs.total()), html);
  }
  return Markup(
      R"(<p class="quiet">Each box is a table or folder, sized by its part of the {} a month and grouped by {}.</p>)"
      R"(<div class="treemap">{}</div>{})",
      FormatCents(figures.sum.total()), has_teams ? "team" : "parent folder", map, CostLegend());
}

}  // namespace lowtide
