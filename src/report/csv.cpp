#include "report/csv.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include "audit/teams.h"
#include "base/spreadsheet.h"
#include "base/text.h"

namespace lowtide {
namespace {

std::string TextCell(std::string_view text) {
  std::string cell = SpreadsheetMayConvert(text) && text != kNobody ? "\"'" : "\"";
  for (const char c : Printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string UsdCell(std::optional<double> usd) { return usd ? fmt::format("{:.6f}", *usd) : ""; }

std::vector<std::pair<std::string, std::string>> CellsOf(const AccountAudit& account,
                                                         const Holding& row) {
  std::string_view type = "deleted-table";
  std::string kind;
  if (row.table != nullptr) {
    type = "table";
    kind = fmt::format("{}", fmt::join(row.table->formats, " "));
  } else if (row.dataset != nullptr) {
    type = "dataset";
    kind = row.dataset->kind;
  }
  const AuditReport& report = row.location->report;
  const PricedStorage storage = row.Priced();
  const bool is_named = row.table != nullptr && !row.table->name.empty();
  std::vector<std::pair<std::string, std::string>> cells = {
      {"uri", TextCell(row.uri)},
      {"name", TextCell(is_named ? row.table->name : BaseName(row.uri))},
      {"type", TextCell(type)},
      {"kind", TextCell(kind)},
      {"status", TextCell(row.table != nullptr ? Name(row.table->status) : "")},
      {"team", TextCell(OwnerOf(account.teams, row.uri))},
      {"location", TextCell(report.location)},
      {"region", TextCell(report.pricing.prices.region)},
      {"objects", std::to_string(storage.Sum().objects)},
      {"bytes", std::to_string(storage.Sum().bytes)},
      {"usd_per_month", UsdCell(row.charges.storage)},
      {"avoidable_usd_per_month", UsdCell(row.avoidable_storage_usd)},
      {"requests_usd_per_month", UsdCell(row.charges.requests)},
      {"spark_usd_per_month", UsdCell(row.charges.spark)}};
  for (const ByteClass each : kByteClasses) {
    cells.emplace_back(fmt::format("{}_bytes", Name(each)), std::to_string(storage[each].bytes));
  }
  return cells;
}

}  // namespace

std::string ToCsv(const AccountAudit& account) {
  std::vector<Holding> rows = account.Holdings();
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Holding& row) { return row.charges.storage; });
  const Storage none;
  const Holding blank{.location = &account.locations.front(), .storage = &none};
  const auto headings = CellsOf(account, blank);
  std::string text = fmt::format("{}\r\n", fmt::join(std::views::keys(headings), ","));
  for (const Holding& row : rows) {
    const auto cells = CellsOf(account, row);
    text += fmt::format("{}\r\n", fmt::join(std::views::values(cells), ","));
  }
  // Without a byte order mark, Excel reads a file in the machine's own code page.
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? text : "\xEF\xBB\xBF" + text;
}

}  // namespace lowtide
