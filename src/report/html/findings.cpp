#include "report/findings.h"

#include <algorithm>
#include <ranges>

#include "base/finding_words.h"
#include "base/text.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

/// Of one id. More would make the file too large to mail.
constexpr size_t kMostListed = 200;
constexpr size_t kCasesUnfolded = 2;

Html Code(std::string_view text) {
  Html lines;
  for (const std::string_view line : Split(Trim(text), '\n')) {
    lines += lines.empty() ? Markup("{}", line) : Markup("\n{}", line);
  }
  return Markup(R"(<div class="code"><pre>{}</pre></div>)", lines);
}

/// Advice quotes commands between backquotes.
Html WithCommands(std::string_view advice) {
  Html html;
  while (true) {
    const size_t start = std::min(advice.find("`lowtide "), advice.find("`aws "));
    const size_t end = start == std::string_view::npos ? start : advice.find('`', start + 1);
    if (end == std::string_view::npos) return html += Markup("{}", advice);
    html += Markup("{}<code>{}</code>", advice.substr(0, start),
                   advice.substr(start + 1, end - start - 1));
    advice.remove_prefix(end + 1);
  }
}

Html Effects(const Finding& finding) {
  Html items;
  for (const Finding& effect : finding.effects) {
    items += Markup("<li><b>{}.</b> {}{}</li>", WordsFor(effect.id).title, effect.summary,
                    Effects(effect));
  }
  return items.empty() ? items : Markup("<p>It also causes this:</p><ul>{}</ul>", items);
}

Html FixOf(const Finding& finding) {
  const Fix& fix = finding.fix;
  Html html = Markup("<p><b>Next step:</b> {}</p>", WithCommands(ActionFor(finding)));
  if (!fix.command.empty()) html += Code(fix.command);
  std::string options, statements;
  for (const auto& [name, value] : fix.hudi_options) options += fmt::format("{}={}\n", name, value);
  for (const std::string& statement : fix.sql) statements += statement + ";\n";
  if (!options.empty()) html += Markup("<small>Options for the job</small>{}", Code(options));
  if (!statements.empty()) html += Markup("<small>In Spark SQL</small>{}", Code(statements));
  if (!fix.lifecycle.is_null()) {
    html += Markup(
        "<details><summary>The bucket's rules with this fix, for the AWS CLI</summary>"
        "<p>Storing these replaces all the rules, so they include those that the bucket "
        "had at this audit. If any have changed since, audit again.</p>{}</details>",
        Code(DumpJson(fix.lifecycle, 2)));
  }
  return html;
}

Html CaseCell(const Remedy::Case& one, const AccountAudit& account) {
  const Finding& finding = *one.finding;
  Html uncounted;
  if (one.uncounted > 0) {
    uncounted = Markup(
        R"(<p class="quiet">The fix may save an estimated {} a month that is in no total here, as {}.</p>)",
        FormatCents(one.uncounted),
        finding.severity == Severity::kAdvice ? "it is only advice"
                                              : "the logs do not show that cost");
  }
  return Markup(R"(<b class="name">{}</b><p>{}</p>{}{}{})", PlaceOnPage(finding, account),
                finding.summary, Effects(finding), uncounted, FixOf(finding));
}

Html Card(const Remedy& remedy, const AccountAudit& account) {
  const bool has_figures = remedy.saves > 0 && remedy.cases.size() > 1;
  Grid grid({{"Where"},
             {"Saves a month", Grid::Kind::kUsd,
              has_figures ? Grid::Show::kAlways : Grid::Show::kNever}});
  Cents unlisted = remedy.saves;
  for (const Remedy::Case& one : remedy.cases | std::views::take(kMostListed)) {
    grid.Add({CaseCell(one, account), one.saves});
    unlisted -= one.saves;
  }
  if (remedy.cases.size() > kMostListed) {
    grid.AddUnlisted(static_cast<int64_t>(remedy.cases.size() - kMostListed), {Html(), unlisted});
  }
  const Finding& worst = remedy.worst();
  const FindingWords words = WordsFor(worst.id);
  return Markup(
      R"(<article class="finding" id="{0}"><h3><span class="tag {1}">{1}</span>{2}{3}</h3>)"
      R"(<p class="quiet">{4} <code>{5}</code></p>{6}</article>)",
      AnchorOf(worst.id), Name(worst.severity), words.title,
      remedy.saves > 0 ? Markup(R"(<b class="hot">{} a month</b>)", FormatCents(remedy.saves))
                       : Html(),
      words.explanation, Name(worst.id), grid.Folded(kCasesUnfolded));
}

}  // namespace

std::string_view PlaceOnPage(const Finding& finding, const AccountAudit& account) {
  if (finding.table) return ShortName(*finding.table, account);
  if (!finding.folder.empty()) return ShortName(finding.folder, account);
  return finding.location.empty() ? account.locations.front().report.location : finding.location;
}

std::string AnchorOf(FindingId id) { return fmt::format("finding-{}", id); }

Html FindingsDetail(const PageFigures& figures) {
  if (figures.remedies.empty()) {
    return Markup("<p>{}</p>", figures.account.complete()
                                   ? "No findings."
                                   : "Nothing was found in the part that could be read.");
  }
  Html html = Markup(
      R"(<p>The savings below add up to <b>{}</b> a month. Each lowtide command shows its plan, and changes nothing until you apply it.</p>)",
      FormatCents(figures.sum.avoidable));
  for (const Remedy& remedy : figures.remedies) html += Card(remedy, figures.account);
  return html;
}

}  // namespace lowtide
