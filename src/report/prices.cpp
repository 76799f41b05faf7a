#include "report/prices.h"

#include "base/text_table.h"

namespace lowtide {

Json ToJson(const Prices& prices) {
  std::vector<std::string> notes = prices.notes;
  if (!prices.label.empty()) notes.insert(notes.begin(), prices.label);
  return {{"region", prices.region},
          {"date", prices.date},
          {"source", prices.source},
          {"notes", notes}};
}

std::string ToText(const Prices& prices) {
  std::string text =
      fmt::format("Prices: {}, for {}, as of {}.", prices.source, prices.region, prices.date);
  for (const std::string& note : prices.notes) text += ' ' + note;
  return Paragraph(text);
}

}  // namespace lowtide
