#include "report/findings.h"

#include <algorithm>
#include <utility>

#include "base/finding_words.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr std::string_view kUnderLabel = "             ";

std::string_view Capitalised(Severity severity) {
  switch (severity) {
    case Severity::kDanger:
      return "Danger";
    case Severity::kWaste:
      return "Waste";
    case Severity::kAdvice:
      return "Advice";
  }
  std::unreachable();
}

std::string Labelled(std::string_view label, std::string_view text) {
  return Paragraph(text, fmt::format("  {:<{}}", label, kUnderLabel.size() - 2));
}

std::string EffectsText(const Finding& finding) {
  std::string text;
  for (const Finding& effect : finding.effects) {
    text += Labelled("Leads to:", fmt::format("{}. {}", Titled(effect.id), effect.summary));
    text += EffectsText(effect);
  }
  return text;
}

// What is to be pasted is never wrapped.
std::string LinesToPaste(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += fmt::format("{}{:<14}{}\n", kUnderLabel, text.empty() ? label : "", Printable(line));
  }
  return text;
}

std::string WaysToFix(const Fix& fix, bool every_way) {
  std::string text;
  if (!fix.command.empty()) text = LinesToPaste("With lowtide:", {fix.command});
  if (!text.empty() && !every_way) return text;
  std::vector<std::string> options, statements;
  options.reserve(fix.hudi_options.size());
  statements.reserve(fix.sql.size());
  for (const auto& [name, value] : fix.hudi_options) {
    options.push_back(fmt::format("{}={}", name, value));
  }
  for (const std::string& statement : fix.sql) statements.push_back(statement + ';');
  return text + LinesToPaste("Job options:", options) + LinesToPaste("In Spark SQL:", statements);
}

// `count` findings like this one cost `all_usd` together.
std::string FindingText(const Finding& finding, int64_t count, double all_usd, bool every_way) {
  std::string text = fmt::format("{}: {}\n", Capitalised(finding.severity), Titled(finding.id));
  std::string place = finding.table.value_or(finding.location);
  if (count > 1) {
    place += fmt::format("{}{} more like it", place.empty() ? "As below, and " : ", and ",
                         FormatCount(count - 1));
  }
  if (!place.empty()) text += Labelled("Where:", place);
  text += Labelled("What:", finding.summary) + EffectsText(finding);
  if (all_usd > 0) {
    std::string cost = FormatUsd(all_usd) + " a month";
    if (count > 1) {
      cost += fmt::format(" for all {}, and {} for this one", FormatCount(count),
                          FormatUsd(TotalUsd(finding)));
    }
    text += Labelled("Cost:", cost);
  }
  return text + Labelled("Next step:", ActionFor(finding)) + WaysToFix(finding.fix, every_way);
}

}  // namespace

std::string Titled(FindingId id) { return fmt::format("{} [{}]", WordsFor(id).title, id); }

std::string ActionFor(const Finding& finding) {
  const std::string& advice = finding.fix.advice;
  return advice.empty() ? std::string(WordsFor(finding.id).next_step) : advice;
}

std::vector<FindingGroup> GroupFindings(std::span<const Finding> findings, bool only_to_do) {
  std::vector<FindingGroup> groups;
  for (const Finding& finding : findings) {
    if (only_to_do && finding.fix.can_wait && finding.effects.empty()) continue;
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
  return FindingText(finding, 1, TotalUsd(finding), /*every_way=*/true);
}

std::string BriefText(const Finding& first, int64_t count, double all_usd) {
  return FindingText(first, count, all_usd, /*every_way=*/false);
}

std::string ToText(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings) text += (text.empty() ? "" : "\n") + ToText(finding);
  return text;
}

}  // namespace lowtide
