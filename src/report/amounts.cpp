#include "report/amounts.h"

#include <ranges>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "report/audit.h"

namespace lowtide {

TextTable AmountTable(std::string heading) {
  return TextTable({std::move(heading), ">Objects", ">Size", ">A month"});
}

void AddAmount(TextTable& table, std::string label, const StoredBytes& stored,
               const Pricing& pricing) {
  table.Add({std::move(label), FormatCount(stored.objects()), FormatBytes(stored.bytes()),
             FormatUsd(pricing.Usd(stored))});
}

void AddAmounts(TextTable& table, const Leftovers& leftovers, const Pricing& pricing) {
  AddAmount(table, "old (noncurrent) versions", leftovers.noncurrent, pricing);
  AddAmount(table, "delete markers", leftovers.delete_markers, pricing);
  AddAmount(table, "unfinished uploads", leftovers.uploads, pricing);
}

Json ToJson(const Leftovers& leftovers, const Pricing& pricing) {
  return {{"noncurrent", ToJson(leftovers.noncurrent, pricing)},
          {"delete_markers", ToJson(leftovers.delete_markers, pricing)},
          {"incomplete_uploads", ToJson(leftovers.uploads, pricing)}};
}

std::string UnderLocation(std::string_view uri, std::string_view text) {
  return fmt::format("== {} ==\n{}{}", Printable(uri), text, text.ends_with("\n\n") ? "" : "\n");
}

std::string Paragraphs(std::span<const std::string> lines, std::string_view lead, size_t most) {
  std::string text;
  for (const std::string& line : lines | std::views::take(most)) text += Paragraph(line, lead);
  if (lines.size() > most) {
    text +=
        Paragraph(fmt::format("and {} more; see {}", lines.size() - most, Setting::kJson), lead);
  }
  return text;
}

}  // namespace lowtide
