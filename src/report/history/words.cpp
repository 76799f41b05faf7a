#include "report/history/words.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "base/text_table.h"
#include "base/units.h"
#include "report/amounts.h"

namespace lowtide {
namespace {

constexpr size_t kPastRowsShown = 5;

bool IsWholeCent(double usd) { return std::llround(usd * 100) != 0; }

std::string SinceSentence(std::string_view which, const Trend::Audit& before,
                          const Trend::Audit& after, const CostChange& change) {
  if (!IsWholeCent(change.total()) && !IsWholeCent(change.savings) &&
      change.locations_not_compared == 0) {
    return fmt::format("Storage costs the same as at the {} audit, on {}.", which,
                       FormatDate(before.time));
  }
  const Cents cents = ToCents(after.usd) - ToCents(before.usd);
  return fmt::format("Since the {} audit, on {}, storage went from {} to {} a month ({}). {}",
                     which, FormatDate(before.time), FormatUsd(before.usd), FormatUsd(after.usd),
                     SignedUsd(static_cast<double>(cents) / 100), InWords(InCents(change, cents)));
}

template <typename T>
std::span<const T> LastRows(const std::vector<T>& rows, bool everything) {
  return std::span(rows).last(everything ? rows.size() : std::min(rows.size(), kPastRowsShown));
}

Json PastAuditJson(const Trend::Audit& audit) {
  Json json = {{"time", FormatTime(audit.time)},
               {"complete", audit.complete},
               {"bytes", audit.bytes},
               {"usd_per_month", audit.usd},
               {"old_usd_per_month", audit.old_usd},
               {"avoidable_usd_per_month", audit.avoidable_usd},
               {"requests_usd_per_month", OrNull(audit.requests_usd)}};
  const Json change = ToJson(audit.change.value_or(CostChange()));
  for (const auto& [key, usd] : change.items()) json[key] = audit.change ? usd : Json();
  return json;
}

Json AppliedPlanJson(const Trend::Plan& plan) {
  Json found = Json::array();
  for (const auto& [time, usd] : plan.found) {
    found.push_back({{"time", FormatTime(time)}, {"savings_usd_per_month", usd}});
  }
  return {{"time", FormatTime(plan.time)},
          {"command", plan.command},
          {"steps", plan.steps},
          {"places", plan.places},
          {"predicted_usd_per_month", plan.predicted_usd},
          {"found", std::move(found)},
          {"shared", plan.is_shared}};
}

}  // namespace

std::string SignedUsd(double usd) {
  if (!IsWholeCent(usd)) return "$0.00";
  return (usd < 0 ? "" : "+") + FormatUsd(usd);
}

CostChange InCents(CostChange change, Cents total) {
  change.savings = -change.savings;
  const std::array parts = {&change.growth, &change.savings, &change.prices, &change.not_compared};
  // The largest takes up what rounding leaves.
  double* largest = std::ranges::max(parts, {}, [](const double* usd) { return std::abs(*usd); });
  for (double* usd : parts) {
    if (usd == largest) continue;
    total -= ToCents(*usd);
    *usd = static_cast<double>(ToCents(*usd)) / 100;
  }
  *largest = static_cast<double>(total) / 100;
  change.savings = 0 - change.savings;
  return change;
}

std::string InWords(const CostChange& change) {
  std::vector<std::string> parts;
  const auto add = [&](double usd, std::string_view more, std::string_view less) {
    if (!IsWholeCent(usd)) return;
    parts.push_back(fmt::format("{} {}.", usd < 0 ? less : more, FormatUsd(std::abs(usd))));
  };
  add(change.growth, "More data added", "Less data took off");
  add(-change.savings, "Moves to costlier storage classes added", "Savings took off");
  add(change.prices, "Changed prices added", "Changed prices took off");
  if (parts.empty()) parts.emplace_back("Neither growth nor savings came to a cent.");
  std::string text = fmt::format("{}", fmt::join(parts, " "));
  if (change.locations_not_compared > 0) {
    text += fmt::format(
        " Another {} is in {} that only one of the two audits covered in full, so its cause is "
        "unknown.",
        SignedUsd(change.not_compared), Counted(change.locations_not_compared, "location"));
  }
  return text;
}

Json ToJson(const CostChange& change) {
  return {{"growth_usd_per_month", change.growth},
          {"savings_usd_per_month", change.savings},
          {"price_change_usd_per_month", change.prices},
          {"not_compared_usd_per_month", change.not_compared}};
}

std::vector<std::string> TrendSentences(const Trend& trend) {
  const std::vector<Trend::Audit>& audits = trend.audits;
  if (audits.size() == 1) {
    return {"This is the first audit in the history. The next one will show growth and savings."};
  }
  const Trend::Audit& last = audits.back();
  std::vector sentences = {SinceSentence("last", audits[audits.size() - 2], last, *last.change)};
  if (audits.size() > 2) {
    sentences.push_back(SinceSentence("first", audits.front(), last, *trend.since_first));
  }
  return sentences;
}

std::vector<std::string> CellsOf(const Trend::Plan& plan) {
  const std::string place =
      plan.places.size() == 1 ? plan.places.front() : Counted(std::ssize(plan.places), "place");
  std::string next = plan.has_audit_before ? "none yet" : "no audit before", latest;
  if (!plan.found.empty()) {
    next = FormatUsd(plan.found.front().savings_usd) + (plan.is_shared ? "*" : "");
  }
  if (plan.found.size() > 1) {
    const Trend::Found& last = plan.found.back();
    latest = fmt::format("{} on {}", FormatUsd(last.savings_usd), FormatDate(last.time));
  }
  return {FormatDate(plan.time), fmt::format("{} in {}", fmt::join(plan.steps, ", "), place),
          FormatUsd(plan.predicted_usd), next, latest};
}

std::string NoteOnPlans(const Trend& trend) {
  if (trend.plans.empty()) return "";
  std::string note =
      "The measured saving is what left the monthly bill where the plan acted, less any waste that "
      "has built up there since. In a versioned bucket, it shows only once the old versions have "
      "expired.";
  if (std::ranges::any_of(trend.plans, &Trend::Plan::is_shared)) {
    note +=
        " A * marks plans between the same two audits, which each show what they saved together.";
  }
  return note;
}

Json ToJson(const Trend& trend) {
  Json audits = Json::array(), plans = Json::array();
  for (const Trend::Audit& audit : trend.audits) audits.push_back(PastAuditJson(audit));
  for (const Trend::Plan& plan : trend.plans) plans.push_back(AppliedPlanJson(plan));
  return {{"history", std::move(audits)},
          {"since_first_audit", trend.since_first ? ToJson(*trend.since_first) : Json()},
          {"applied_plans", std::move(plans)},
          {"history_notes", trend.notes}};
}

std::string ToText(const Trend& trend, bool everything) {
  std::string text = Paragraphs(TrendSentences(trend), "");
  TextTable audits({"Audit", ">Size", ">A month", ">Avoidable", ">Growth", ">Savings", ""});
  for (const Trend::Audit& audit : LastRows(trend.audits, everything)) {
    audits.Add({FormatTime(audit.time), FormatBytes(audit.bytes), FormatUsd(audit.usd),
                FormatUsd(audit.avoidable_usd), audit.change ? SignedUsd(audit.change->growth) : "",
                audit.change ? FormatUsd(audit.change->savings) : "",
                audit.complete ? "" : "incomplete"});
  }
  if (trend.audits.size() > 1) text += '\n' + audits.Render(2);
  TextTable plans(
      {"Applied", "Plan", ">Predicted saving", ">Measured at next audit", ">Measured later"});
  for (const Trend::Plan& plan : LastRows(trend.plans, everything)) plans.Add(CellsOf(plan));
  if (!plans.empty()) text += '\n' + plans.Render(2) + '\n' + Paragraph(NoteOnPlans(trend));
  return text + Paragraphs(trend.notes, "Note: ");
}

}  // namespace lowtide
