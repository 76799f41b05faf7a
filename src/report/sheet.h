#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "report/html/markup.h"

namespace lowtide {

/// A table of figures that reads the same in a terminal and on a web page. Each column of dollars
/// is rounded so that it adds up to its rounded sum.
struct Sheet {
  using Cell = std::variant<std::string, double>;  ///< Text, or dollars.

  std::vector<std::string> headings;  ///< As for TextTable. A column with ">" is of dollars.
  std::vector<std::vector<Cell>> rows;
  /// The second column is the sum of those after it, and is still so after rounding.
  bool adds_across = false;
};

/// After an empty line. Both are empty if there is no row.
std::string ToText(const Sheet& sheet);
Html ToHtml(const Sheet& sheet);

/// A paragraph for each.
Html HtmlParagraphs(std::span<const std::string> sentences, std::string_view css_class = "");

}  // namespace lowtide
