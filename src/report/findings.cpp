#include "report/findings.h"

#include <algorithm>

#include "base/finding_words.h"
#include "base/names.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

std::string Heading(const Finding& finding) {
  std::string heading = fmt::format("{}: {}", Name(finding.severity), finding.id);
  if (const double usd = TotalUsd(finding); usd > 0) {
    heading += fmt::format(", {} a month", FormatUsd(usd));
  }
  if (const std::string place = finding.table.value_or(finding.location); !place.empty()) {
    heading += ", " + Printable(place);
  }
  return heading + '\n';
}

std::string EffectsText(const Finding& finding) {
  std::string text;
  for (const Finding& effect : finding.effects) {
    text += Paragraph(fmt::format("{}: {}", effect.id, effect.summary), "  Causes ");
    text += EffectsText(effect);
  }
  return text;
}

}  // namespace

std::vector<FindingGroup> GroupFindings(std::span<const Finding> findings) {
  std::vector<FindingGroup> groups;
  for (const Finding& finding : findings) {
    auto group =
        std::ranges::find(groups, finding.id, [](const FindingGroup& g) { return g.worst->id; });
    if (group == groups.end()) group = groups.insert(group, {&finding});
    ++group->count;
    group->usd += TotalUsd(finding);
  }
  std::ranges::stable_sort(groups, {}, [](const FindingGroup& group) {
    return std::pair(group.worst->severity != Severity::kDanger, -group.usd);
  });
  return groups;
}

Json ToJson(const Finding& finding) {
  const Fix& fix = finding.fix;
  Json json = {{"id", finding.id},
               {"title", WordsFor(finding.id).title},
               {"severity", Name(finding.severity)},
               {"table", OrNull(finding.table)},
               {"usd_per_month", OrNull(finding.usd_per_month)},
               {"summary", finding.summary},
               {"evidence", finding.evidence},
               {"fix",
                {{"command", TextOrNull(fix.command)},
                 {"advice", TextOrNull(fix.advice)},
                 {"hudi_options", fix.hudi_options},
                 {"sql", fix.sql},
                 {"lifecycle", fix.lifecycle}}},
               {"effects", ToJson(finding.effects)}};
  if (!finding.location.empty()) json["location"] = finding.location;
  return json;
}

Json ToJson(std::span<const Finding> findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) list.push_back(ToJson(finding));
  return list;
}

std::string ToText(const Finding& finding) {
  const Fix& fix = finding.fix;
  std::string text = Heading(finding) + Paragraph(finding.summary, "  ") + EffectsText(finding);
  if (!fix.command.empty()) text += fmt::format("  Run: {}\n", Printable(fix.command));
  std::string advice = fix.advice;
  for (const auto& [name, value] : fix.hudi_options) {
    advice += fmt::format("{}{}={}", advice.empty() ? "" : " ", name, value);
  }
  if (!advice.empty()) text += Paragraph(advice, fix.command.empty() ? "  Fix: " : "  Or:  ");
  for (const std::string& statement : fix.sql)
    text += fmt::format("    {};\n", Printable(statement));
  return text;
}

std::string ToText(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings) text += (text.empty() ? "" : "\n") + ToText(finding);
  return text;
}

}  // namespace lowtide
