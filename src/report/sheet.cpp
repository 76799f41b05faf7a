#include "report/sheet.h"

#include <numeric>
#include <ranges>

#include "base/text_table.h"
#include "report/cents.h"
#include "report/html/grid.h"

namespace lowtide {
namespace {

constexpr size_t kSheetRowsUnfolded = 20;

double UsdOfCell(const Sheet::Cell& cell) {
  const double* usd = std::get_if<double>(&cell);
  return usd != nullptr ? *usd : 0;
}

/// One for each cell.
std::vector<std::vector<Cents>> CentsOfSheet(const Sheet& sheet) {
  const size_t width = sheet.headings.size();
  std::vector<std::vector<double>> columns(width);
  std::vector<double> sums(width);
  std::vector<Cents> totals(width);
  for (size_t column = 0; column < width; ++column) {
    for (const auto& row : sheet.rows)
      sums[column] += columns[column].emplace_back(UsdOfCell(row[column]));
    totals[column] = ToCents(sums[column]);
  }
  if (sheet.adds_across) {
    std::ranges::copy(Apportion(totals[1], std::span(sums).subspan(2)), totals.begin() + 2);
  }
  std::vector cents(sheet.rows.size(), std::vector<Cents>(width));
  for (size_t column = 0; column < width; ++column) {
    const std::vector<Cents> shares = Apportion(totals[column], columns[column]);
    for (size_t i = 0; i < shares.size(); ++i) cents[i][column] = shares[i];
  }
  for (std::vector<Cents>& row : cents) {
    if (sheet.adds_across) row[1] = std::accumulate(row.begin() + 2, row.end(), Cents{0});
  }
  return cents;
}

}  // namespace

std::string ToText(const Sheet& sheet) {
  TextTable table(sheet.headings);
  const std::vector<std::vector<Cents>> cents = CentsOfSheet(sheet);
  for (size_t i = 0; i < cents.size(); ++i) {
    std::vector<std::string> cells;
    for (const auto& [cell, amount] : std::views::zip(sheet.rows[i], cents[i])) {
      const std::string* text = std::get_if<std::string>(&cell);
      cells.push_back(text != nullptr ? *text : FormatCents(amount));
    }
    table.Add(std::move(cells));
  }
  return table.empty() ? "" : '\n' + table.Render(2);
}

Html ToHtml(const Sheet& sheet) {
  std::vector<Grid::Column> columns;
  for (const std::string& heading : sheet.headings) {
    const bool is_usd = heading.starts_with('>');
    const bool is_part = sheet.adds_across && columns.size() > 1;
    columns.push_back({heading.substr(is_usd ? 1 : 0),
                       is_usd ? Grid::Kind::kUsd : Grid::Kind::kText,
                       is_part ? Grid::Show::kIfWide : Grid::Show::kAlways});
  }
  Grid grid(std::move(columns));
  const std::vector<std::vector<Cents>> cents = CentsOfSheet(sheet);
  for (size_t i = 0; i < cents.size(); ++i) {
    std::vector<Grid::Cell> cells;
    for (const auto& [cell, amount] : std::views::zip(sheet.rows[i], cents[i])) {
      const std::string* text = std::get_if<std::string>(&cell);
      cells.push_back(text != nullptr ? Grid::Cell(text->empty() ? std::string(" ") : *text)
                                      : Grid::Cell(amount));
    }
    grid.Add(std::move(cells));
  }
  return grid.Folded(kSheetRowsUnfolded);
}

Html HtmlParagraphs(std::span<const std::string> sentences, std::string_view css_class) {
  Html html;
  for (const std::string& text : sentences)
    html += Markup(R"(<p class="{}">{}</p>)", css_class, text);
  return html;
}

}  // namespace lowtide
