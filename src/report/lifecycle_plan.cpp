#include "report/lifecycle_plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "bucket/lifecycle/describe.h"
#include "report/amounts.h"

namespace lowtide {
namespace {

constexpr size_t kChangesShown = 12;

std::string RuleLine(char sign, const LifecycleRule* rule) {
  if (rule == nullptr) return {};
  return fmt::format("  {} {}\n", sign, Printable(rule->id)) + Paragraph(Describe(*rule), "      ");
}

std::string ChangesText(const LifecyclePlan& plan) {
  const std::vector<RuleChange> changes = plan.Changes();
  if (changes.empty()) {
    return plan.refusals.empty() ? "Lifecycle rules: nothing to change.\n" : "Lifecycle rules:\n";
  }
  const auto kept = std::ssize(plan.after.rules) -
                    std::ranges::count_if(changes, [](auto& c) { return c.after != nullptr; });
  std::string text = fmt::format("Lifecycle rules: {}, and {} kept as before.\n",
                                 Counted(std::ssize(changes), "change"), Counted(kept, "rule"));
  for (const RuleChange& change : changes | std::views::take(kChangesShown)) {
    text += RuleLine('-', change.before) + RuleLine('+', change.after);
  }
  if (changes.size() > kChangesShown) {
    text += fmt::format("  and {} more, which {} lists\n", changes.size() - kChangesShown,
                        Setting::kJson);
  }
  return text;
}

std::string WindowsText(const std::vector<RecoveryWindow>& windows) {
  using Days = std::optional<int>;
  std::map<std::pair<Days, Days>, std::vector<std::string_view>> alike;
  for (const RecoveryWindow& window : windows) {
    alike[{window.days_before, window.days_after}].push_back(window.prefix);
  }
  const auto words = [](Days days) { return days ? Counted(*days, "day") : "unlimited"; };
  std::string text;
  for (const auto& [days, prefixes] : alike) {
    std::string where = prefixes[0].empty() ? "the whole bucket" : Printable(prefixes[0]);
    if (prefixes.size() > 1) where = Counted(std::ssize(prefixes), "table");
    text +=
        fmt::format("  Time to undo a deletion in {}: {}.\n", where,
                    days.first == days.second ? words(days.first) + ", as before"
                                              : fmt::format("{} until now, {} with these rules",
                                                            words(days.first), words(days.second)));
  }
  return text;
}

struct OneDaySaving {
  double usd_per_month = 0;
  double usd_once = 0;
};

OneDaySaving SavingOfOneDay(const RecentVersions& recent, const Pricing& pricing,
                            const StoredBytes& deleted) {
  constexpr double kBilledDays = 30;
  const double fewer = recent.days - 1;
  return {pricing.Usd(recent.stored) * fewer / recent.days,
          pricing.Usd(deleted) * fewer / kBilledDays};
}

}  // namespace

std::string OneDayText(const LifecyclePlan& plan, const Pricing& pricing,
                       const StoredBytes& deleted) {
  if (!plan.recent || !plan.refusals.empty()) return {};
  const OneDaySaving saving = SavingOfOneDay(*plan.recent, pricing, deleted);
  const std::string days = Counted(plan.recent->days, "day");
  std::string text = fmt::format("This bucket's rules leave {} to undo a deletion.", days);
  std::vector<std::string> savings;
  if (saving.usd_once > 0) {
    savings.push_back(fmt::format("{} once, on what this run deletes", FormatUsd(saving.usd_once)));
  }
  if (saving.usd_per_month > 0) {
    savings.push_back(fmt::format(
        "about {} a month, going by the {} replaced or deleted in the last {}",
        FormatUsd(saving.usd_per_month), FormatBytes(plan.recent->stored.bytes()), days));
  }
  if (!savings.empty()) {
    text += fmt::format(" Cutting that to 1 day, with {} 1, would save {}.",
                        Setting::kNoncurrentDays, fmt::join(savings, ", and "));
  }
  return Paragraph(text);
}

Json OneDayJson(const LifecyclePlan& plan, const Pricing& pricing, const StoredBytes& deleted) {
  if (!plan.recent) return nullptr;
  const OneDaySaving saving = SavingOfOneDay(*plan.recent, pricing, deleted);
  return {{"usd_per_month", saving.usd_per_month}, {"usd_once", saving.usd_once}};
}

std::string LifecyclePlanText(const LifecyclePlan& plan) {
  return ChangesText(plan) + WindowsText(plan.windows) + Paragraphs(plan.notes, "  Note: ") +
         Paragraphs(plan.refusals, "  Refused: ");
}

std::string LifecycleResultText(const LifecycleResult& result) {
  std::string text = result.written
                         ? fmt::format("Stored the lifecycle configuration, which has {}.\n",
                                       Counted(std::ssize(result.stored.rules), "rule"))
                         : "The bucket already has these lifecycle rules.\n";
  return text + Paragraphs(result.warnings, "Warning: ");
}

Json LifecycleResultJson(const LifecycleResult& result) {
  return {{"written", result.written},
          {"stored", ToJson(result.stored)},
          {"warnings", result.warnings}};
}

}  // namespace lowtide
