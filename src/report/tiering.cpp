#include "report/tiering.h"

#include <algorithm>
#include <ranges>

#include "audit/cold/findings.h"
#include "base/names.h"
#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {

std::string TieringText(const TierPlan& plan, std::string_view location) {
  constexpr size_t kMovesShown = 12;
  if (plan.moves.empty()) return "No data is left that would cost less in a colder class.\n";
  std::vector<const TierMove*> moves;
  moves.reserve(plan.moves.size());
  for (const TierMove& move : plan.moves) moves.push_back(&move);
  std::ranges::stable_sort(moves, std::greater(),
                           [](const TierMove* move) { return move->sums().forecast.settled; });
  TextTable table(
      {"Cold data in", "Moves to", ">Files", ">Size", ">Saves a month", ">Repays its fees in"});
  for (const TierMove* move : moves | std::views::take(kMovesShown)) {
    const TierSums& sums = move->sums();
    table.Add({std::string(ShortName(move->uri, location)), std::string(Name(move->to)),
               FormatCount(sums.files), FormatBytes(sums.bytes), FormatUsd(sums.forecast.settled),
               fmt::format("month {}", sums.forecast.PaysBackIn().value_or(kForecastMonths))});
  }
  std::string text = "\n" + table.Render(2);
  if (moves.size() > kMovesShown) {
    text +=
        fmt::format("  and {} more, which {} lists\n", moves.size() - kMovesShown, Setting::kJson);
  }
  const TierForecast total = plan.Total();
  return text + Paragraph(fmt::format(
                    "Colder storage saves {} a month once files have reached their cheapest tier, "
                    "which takes up to three months, and {} in the first "
                    "year after all fees. {} A rule cannot move files back.",
                    FormatUsd(total.settled), FormatUsd(total.net()), ReadsSentence(plan)));
}

}  // namespace lowtide
