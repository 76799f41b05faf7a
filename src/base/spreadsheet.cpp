#include "base/spreadsheet.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace lowtide {

// A formula, a number, an error or a time starts with no letter. A date can: "Mar 1", "SEPT2".
bool SpreadsheetMayConvert(std::string_view text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  if (text.empty() || text.starts_with('/') || text.starts_with('_')) return false;
  const std::string lower = Lower(text);
  const size_t letters =
      std::min(lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), lower.size());
  if (letters == 0 || lower == "true" || lower == "false") return true;
  return letters >= 3 && letters < lower.size() && lower[letters] != '_' &&
         std::ranges::any_of(
             kMonths,
             [&](std::string_view month) {
               return month.starts_with(std::string_view(lower).substr(0, letters));
             });
}

}  // namespace lowtide
