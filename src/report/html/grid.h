#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/cents.h"
#include "report/html/markup.h"

namespace lowtide {

/// A table whose figures add up to its last row, whichever rows are folded away or filtered out.
/// The page's script sorts and filters it.
class Grid {
 public:
  enum class Kind {
    kText,
    kChoice,  ///< Text with few values, which the reader can pick from.
    kPicture,
    kCount,
    kBytes,
    kUsd,
  };
  enum class Show { kAlways, kIfWide, kNever };
  struct Column {
    std::string heading;
    Kind kind = Kind::kText;
    Show show = Show::kAlways;
  };
  /// A figure, or what to show in its place.
  struct Cell {
    Cell(int64_t figure) : value(figure) {}
    Cell(Html markup) : html(std::move(markup)) {}
    Cell(std::string_view text) : html(Markup("{}", text)) {}
    Cell(const std::string& text) : html(Markup("{}", text)) {}

    int64_t value = 0;
    Html html;
  };

  /// The first column names the row.
  explicit Grid(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// A cell for each column, shown or not.
  void Add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  /// The last row, which stands for `count` that the page leaves out.
  void AddUnlisted(int64_t count, std::vector<Cell> row);
  bool empty() const { return rows_.empty(); }

  /// The rows after the first `shown` are summed in one row, until the reader asks for them.
  Html Folded(size_t shown) const;
  /// The same, without those rows and with nothing to click.
  Html Abridged(size_t shown) const;

 private:
  Html Row(const std::vector<Cell>& cells) const;
  Html Rows(size_t from, size_t to) const;
  Html SumRow(size_t from, const std::string& label) const;
  Html Table(size_t shown, const Html& folded) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
  int64_t unlisted_ = 0;  ///< Beyond the one row that stands for them.
};

inline Grid::Show WideIf(bool wanted) { return wanted ? Grid::Show::kIfWide : Grid::Show::kNever; }

}  // namespace lowtide
