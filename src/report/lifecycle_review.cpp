#include "report/lifecycle_review.h"

#include <ranges>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"
#include "bucket/lifecycle/describe.h"
#include "report/amounts.h"
#include "report/audit.h"
#include "report/findings.h"

namespace lowtide {
namespace {

constexpr size_t kTablesNamed = 3;

std::string TableList(const std::vector<std::string>& uris) {
  if (uris.empty()) return "no table";
  return fmt::format("{}: {}{}", Counted(std::ssize(uris), "table"),
                     fmt::join(uris | std::views::take(kTablesNamed), ", "),
                     uris.size() > kTablesNamed ? ", ..." : "");
}

std::string RuleText(const Coverage::OfRule& covered, const Pricing& pricing) {
  const bool by_tag = !covered.rule.filter.tags.empty();
  return Printable(RuleName(covered.rule)) + "\n" + Paragraph(Describe(covered.rule), "  ") +
         Paragraph(fmt::format(
                       "{} {}{} ({}, {} a month){} and {}",
                       covered.rule.enabled ? "Covers" : "Would cover", by_tag ? "at most " : "",
                       Counted(covered.stored.objects(), "object"),
                       FormatBytes(covered.stored.bytes()), FormatUsd(pricing.Usd(covered.stored)),
                       by_tag ? ", as tags are not read," : "", TableList(covered.tables)),
                   "  ");
}

}  // namespace

Json ToJson(const LifecycleOverview& overview) {
  const Pricing pricing{overview.prices, overview.whole};
  const Coverage& coverage = overview.coverage;
  Json rules = Json::array();
  for (const Coverage::OfRule& covered : coverage.rules) {
    rules.push_back({{"id", covered.rule.id},
                     {"enabled", covered.rule.enabled},
                     {"description", Describe(covered.rule)},
                     {"rule", ToJson(covered.rule)},
                     {"covers", ToJson(covered.stored, pricing)},
                     {"depends_on_tags", !covered.rule.filter.tags.empty()},
                     {"tables", covered.tables}});
  }
  Json uncovered = {{"tables", coverage.uncovered_tables},
                    {"current", ToJson(coverage.uncovered_current, pricing)}};
  uncovered.update(ToJson(coverage.uncovered, pricing));
  return {{"location", overview.location}, {"rules", rules},
          {"uncovered", uncovered},        {"complete", overview.gaps.empty()},
          {"gaps", overview.gaps},         {"prices", ToJson(overview.prices)}};
}

std::string ToText(const LifecycleOverview& overview) {
  const Pricing pricing{overview.prices, overview.whole};
  const Coverage& coverage = overview.coverage;
  std::string text = fmt::format("{}, and what each covers in {}\n\n",
                                 Counted(std::ssize(coverage.rules), "lifecycle rule"),
                                 Printable(overview.location));
  for (const Coverage::OfRule& covered : coverage.rules) text += RuleText(covered, pricing) + "\n";
  TextTable table = AmountTable("Covered by no rule");
  AddAmount(table, "current objects", coverage.uncovered_current, pricing);
  AddAmounts(table, coverage.uncovered, pricing);
  text += table.Render();
  if (!coverage.uncovered_tables.empty()) {
    text += Paragraph("No rule reaches " + TableList(coverage.uncovered_tables));
  }
  return text + Paragraphs(overview.gaps, "Incomplete: ") + ToText(overview.prices);
}

Json ToJson(const LifecycleCheck& check) {
  Json forecast = Json::array();
  for (const Outlook& outlook : check.forecast) {
    forecast.push_back({{"days", outlook.days},
                        {"objects", outlook.stored.objects()},
                        {"bytes", outlook.stored.bytes()},
                        {"usd_per_month", outlook.usd_per_month},
                        {"transition_usd", outlook.transition_usd},
                        {"early_deletion_usd", outlook.early_deletion_usd}});
  }
  std::vector<std::string> unknown = check.dangers.unknown;
  unknown.append_range(check.not_forecast);
  std::vector<Finding> findings = check.dangers.findings;
  findings.append_range(check.expired_datasets);
  return {{"location", check.location},
          {"rules_checked", check.rules},
          {"tables_checked", check.tables},
          {"findings", ToJson(findings)},
          {"unknown", unknown},
          {"forecast", forecast},
          {"complete", check.complete()},
          {"gaps", check.gaps},
          {"prices", ToJson(check.prices)}};
}

std::string ToText(const LifecycleCheck& check) {
  const RuleDangers& dangers = check.dangers;
  std::string verdict = Counted(std::ssize(dangers.findings), "danger");
  if (dangers.findings.empty()) {
    verdict = check.complete() ? "no rule deletes or archives a file that one of those tables needs"
                               : "no danger found, but not all could be checked";
  }
  if (!check.expired_datasets.empty()) {
    verdict += fmt::format(". The rules also expire files of {} outside those tables",
                           Counted(std::ssize(check.expired_datasets), "dataset"));
  }
  std::string text =
      Paragraph(fmt::format("Checked {} against {} in {}: {}.", Counted(check.rules, "rule"),
                            Counted(check.tables, "table"), check.location, verdict));
  if (!dangers.findings.empty()) text += "\n" + ToText(dangers.findings);
  if (!check.expired_datasets.empty()) text += "\n" + ToText(check.expired_datasets);
  text += Paragraphs(dangers.unknown, "Unknown: ") + Paragraphs(check.gaps, "Incomplete: ") +
          Paragraphs(check.not_forecast, "Note: ");

  TextTable table({"", ">Objects", ">Size", ">A month", ">Transition fees", ">Early deletion"});
  for (const Outlook& outlook : check.forecast) {
    table.Add({outlook.days == 0 ? "now" : "in " + Counted(outlook.days, "day"),
               FormatCount(outlook.stored.objects()), FormatBytes(outlook.stored.bytes()),
               FormatUsd(outlook.usd_per_month), FormatUsd(outlook.transition_usd),
               FormatUsd(outlook.early_deletion_usd)});
  }
  return text +
         "\nWhat storage will cost under these rules if nothing more is written (an "
         "estimate).\nFees are paid once, and added up from today.\n" +
         table.Render(2) + ToText(check.prices);
}

}  // namespace lowtide
