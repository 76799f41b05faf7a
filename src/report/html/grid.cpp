#include "report/html/grid.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/units.h"

namespace lowtide {
namespace {

/// As the script knows it.
std::string_view KindName(Grid::Kind kind) {
  switch (kind) {
    case Grid::Kind::kText:
      return "text";
    case Grid::Kind::kChoice:
      return "choice";
    case Grid::Kind::kPicture:
      return "picture";
    case Grid::Kind::kCount:
      return "count";
    case Grid::Kind::kBytes:
      return "bytes";
    case Grid::Kind::kUsd:
      return "usd";
  }
  std::unreachable();
}

bool IsFigure(const Grid::Column& column) { return column.kind >= Grid::Kind::kCount; }

/// Short, as every cell has it: "n" is for a number, and "w" for wide screens alone.
Html ClassOfCells(const Grid::Column& column) {
  if (column.show == Grid::Show::kIfWide) {
    return Html::Trusted(IsFigure(column) ? R"( class="n w")" : R"( class="w")");
  }
  return Html::Trusted(IsFigure(column) ? R"( class="n")" : "");
}

Html DataCell(const Grid::Column& column, const Grid::Cell& cell) {
  const Html css = ClassOfCells(column);
  if (!IsFigure(column) || !cell.html.empty()) return Markup("<td{}>{}", css, cell.html);
  if (column.kind == Grid::Kind::kBytes) {
    return Markup(R"(<td{} data-v="{}">{})", css, cell.value, FormatBytes(cell.value));
  }
  return Markup(
      "<td{}>{}", css,
      column.kind == Grid::Kind::kUsd ? FormatCents(cell.value) : FormatCount(cell.value));
}

/// One row is never folded, as its sum would take as much room.
size_t RowsUnfolded(size_t shown, size_t all) { return all <= shown + 1 ? all : shown; }

}  // namespace

void Grid::AddUnlisted(int64_t count, std::vector<Cell> row) {
  row.front() = FormatCount(count) + " more, which the audit's JSON lists";
  unlisted_ = count - 1;
  Add(std::move(row));
}

Html Grid::Row(const std::vector<Cell>& cells) const {
  Html row = Markup("\n<tr>");
  for (const auto& [column, cell] : std::views::zip(columns_, cells)) {
    if (column.show != Show::kNever) row += DataCell(column, cell);
  }
  return row;
}

Html Grid::Rows(size_t from, size_t to) const {
  Html html;
  for (size_t i = from; i < to; ++i) html += Row(rows_[i]);
  return html;
}

Html Grid::SumRow(size_t from, const std::string& label) const {
  std::vector<Cell> sums(columns_.size(), Html());
  sums.front() = label;
  for (const std::vector<Cell>& row : rows_ | std::views::drop(from)) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i].value += row[i].value;
  }
  return Row(sums);
}

Html Grid::Table(size_t shown, const Html& folded) const {
  Html head, others, total;
  bool has_figures = false;
  for (const Column& column : columns_) {
    if (column.show == Show::kNever) continue;
    head += Markup(R"(<th scope="col"{} data-kind="{}">{})", ClassOfCells(column),
                   KindName(column.kind), column.heading);
    has_figures |= IsFigure(column);
  }
  if (const auto more = static_cast<int64_t>(rows_.size() - shown); more > 0) {
    others = Markup(R"(<tbody class="others">{}</tbody>)",
                    SumRow(shown, FormatCount(more + unlisted_) + " more"));
  }
  if (has_figures && rows_.size() > 1) total = Markup("<tfoot>{}</tfoot>", SumRow(0, "Total"));
  return Markup("<table><thead><tr>{}</thead><tbody>{}</tbody>{}{}{}</table>", head, Rows(0, shown),
                others, folded, total);
}

Html Grid::Folded(size_t shown) const {
  if (empty()) return {};
  shown = RowsUnfolded(shown, rows_.size());
  Html rest, unfold;
  if (shown < rows_.size()) {
    rest = Markup(R"(<tbody class="rest" hidden>{}</tbody>)", Rows(shown, rows_.size()));
    unfold = Markup(R"(<label class="unfold"><input type="checkbox"> Show all {} rows</label>)",
                    FormatCount(std::ssize(rows_)));
  }
  return Markup(R"(<div class="grid" data-unlisted="{}"><div class="scroll">{}</div>{}</div>)",
                unlisted_, Table(shown, rest), unfold);
}

Html Grid::Abridged(size_t shown) const {
  return empty() ? Html() : Table(RowsUnfolded(shown, rows_.size()), {});
}

}  // namespace lowtide
