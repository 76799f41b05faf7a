#include "report/optimize.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "audit/account.h"
#include "base/names.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "optimize/saved_plan.h"
#include "report/amounts.h"
#include "report/lifecycle_plan.h"
#include "report/tiering.h"

namespace lowtide {
namespace {

constexpr size_t kStepsShown = 30;

std::string RulesText(const OptimizePlan& plan) {
  if (!plan.lifecycle) return "";
  std::string text = LifecyclePlanText(*plan.lifecycle);
  if (plan.tiering) text += TieringText(*plan.tiering, plan.survey.location.Uri());
  if (plan.stored_rules) text += LifecycleResultText(*plan.stored_rules);
  return text + "\n";
}

std::string StepsText(const OptimizePlan& plan, bool applied) {
  std::vector<const Step*> steps = plan.Steps();
  std::erase_if(steps, [](const Step* step) {
    return !step->planned() && step->status != StepStatus::kApplied;
  });
  if (steps.size() > kStepsShown) {
    std::ranges::stable_sort(steps, std::greater(),
                             [](const Step* step) { return step->freed.bytes(); });
  }
  const std::string location = plan.survey.location.Uri();
  TextTable table({applied ? "Done" : "Step", "Table", "What", ">Frees", ">A month"});
  for (const Step* step : steps | std::views::take(kStepsShown)) {
    const bool frees = step->freed.objects() > 0;
    table.Add({std::string(Name(step->kind)),
               std::string(step->table ? ShortName(*step->table, location) : ""), step->summary,
               frees ? FormatBytes(step->freed.bytes()) : "",
               frees || step->also_saves_usd > 0
                   ? FormatUsd(plan.pricing.Usd(step->freed) + step->also_saves_usd)
                   : ""});
  }
  if (table.empty()) return "";
  std::string text = table.Render(2);
  if (steps.size() > kStepsShown) {
    text += fmt::format("  and {} more; {} lists every step\n",
                        FormatCount(steps.size() - kStepsShown), Setting::kJson);
  }
  return text + "\n";
}

// A reason that several steps of a table share is said once.
std::string ReasonsText(const OptimizePlan& plan, std::string_view lead, auto wanted) {
  std::vector<std::string> lines;
  for (const Step* step : plan.Steps()) {
    if (step->reason.empty() || !wanted(step->status)) continue;
    const std::string place = step->table.value_or(std::string(Name(step->kind)));
    std::string line = step->reason.contains(place) ? step->reason : place + ": " + step->reason;
    if (lines.empty() || lines.back() != line) lines.push_back(std::move(line));
  }
  return Paragraphs(lines, lead, 10);
}

// One table stands for all, as the same value must serve them unless lowtide.toml says otherwise.
std::string WritersText(std::span<const OptimizePlan> plans) {
  for (const Step* step : StepsOf(plans)) {
    if (!step->planned() || step->advice.empty()) continue;
    return Paragraph(fmt::format("{}: {}", step->table.value_or(""), step->advice), "Note: ");
  }
  return "";
}

StoredBytes DeletedFromTables(const OptimizePlan& plan) {
  StoredBytes deleted;
  for (const Step* step : plan.Steps()) {
    if (step->table && (step->planned() || step->status == StepStatus::kApplied))
      deleted += step->freed;
  }
  return deleted;
}

std::string SavingText(std::span<const OptimizePlan> plans, bool applied) {
  Amount freed, stored;
  double tiering_usd = 0;
  bool versioned = false;
  std::vector<std::string> prices;
  for (const OptimizePlan& plan : plans) {
    const Census& census = plan.survey.census;
    stored += Amount(Storage(census.Total()).Sum(), plan.pricing);
    const StoredBytes own = plan.Freed();
    if (own.objects() == 0 && plan.UsdPerMonth() == 0) continue;
    freed += Amount(own, plan.pricing);
    tiering_usd += plan.UsdPerMonth() - plan.pricing.Usd(own);
    versioned = versioned || (own.objects() > 0 && census.versioning != Versioning::kOff);
    prices.push_back(ToText(plan.pricing.prices));
  }
  if (prices.empty()) return "";
  std::string text =
      fmt::format("{} {} of the {} a month that storage costs", applied ? "Saves" : "Would save",
                  FormatUsd(freed.usd + tiering_usd), FormatUsd(stored.usd));
  if (tiering_usd == 0) {
    text += fmt::format(", by deleting {}.", FormatBytes(freed.bytes));
  } else if (freed.objects == 0) {
    text += ", by moving old data to cheaper storage classes.";
  } else {
    text +=
        fmt::format(": {} by moving old data to cheaper storage classes, and {} by deleting {}.",
                    FormatUsd(tiering_usd), FormatUsd(freed.usd), FormatBytes(freed.bytes));
  }
  if (versioned) {
    text += plans.size() > 1 ? " Where a bucket keeps old versions, "
                             : " The bucket keeps old versions, so ";
    text += "the bill falls only when a lifecycle rule expires them.";
  }
  return Paragraph(text) + fmt::format("{}", fmt::join(Distinct(std::move(prices)), ""));
}

// Which of the planned deletions cannot be undone.
std::string FinalityText(const OptimizePlan& plan) {
  bool deletes = false, purges = false;
  for (const Step* step : plan.Steps()) {
    if (!step->planned()) continue;
    deletes = deletes || (step->table && step->deleted_bytes > 0);
    purges = purges || step->kind == StepKind::kPurge;
  }
  const std::optional<Versioning>& versioning = plan.survey.census.versioning;
  std::string text = purges ? Paragraph("The purge cannot be undone.", "Warning: ") : "";
  if (!deletes || versioning == Versioning::kEnabled) return text;
  return text +
         Paragraph(fmt::format("Deletions in {} cannot be undone{}.", plan.survey.location.Uri(),
                               versioning ? ": versioning is not enabled there"
                                          : " unless versioning is enabled, and that "
                                            "setting could not be read"),
                   "Warning: ");
}

std::string LocationText(const OptimizePlan& plan, bool applied) {
  std::string text = RulesText(plan) + StepsText(plan, applied);
  for (const ListGap& gap : plan.survey.census.gaps | std::views::take(3)) {
    text += Paragraph(gap.error.message, "Could not list: ");
  }
  text += ReasonsText(plan, "Note: ", [](StepStatus status) {
    return status != StepStatus::kSkipped && status != StepStatus::kFailed;
  });
  text += ReasonsText(
      plan, "Skipped: ", [](StepStatus status) { return status == StepStatus::kSkipped; });
  text += ReasonsText(plan,
                      "Failed: ", [](StepStatus status) { return status == StepStatus::kFailed; });
  if (plan.purge) {
    text += Paragraphs(plan.purge->notes, "Note: ") + Paragraphs(plan.purge->refusals, "Refused: ");
  }
  if (plan.lifecycle) text += OneDayText(*plan.lifecycle, plan.pricing, DeletedFromTables(plan));
  return text + FinalityText(plan);
}

bool IsIdle(const OptimizePlan& plan) {
  return plan.survey.census.gaps.empty() && plan.Refusals().empty() &&
         (!plan.lifecycle || plan.lifecycle->notes.empty()) &&
         std::ranges::all_of(plan.Steps(), [](const Step* step) {
           return step->status == StepStatus::kNothingToDo && step->reason.empty();
         });
}

}  // namespace

Json ToJson(const OptimizePlan& plan, bool applied) {
  Json steps = Json::array();
  for (const Step* step : plan.Steps()) steps.push_back(StepJson(*step, plan.pricing));
  Json gaps = Json::array();
  for (const ListGap& gap : plan.survey.census.gaps) gaps.push_back(gap.error.message);
  return {{"location", plan.survey.location.Uri()},
          {"applied", applied},
          {"bytes", plan.DeletedBytes()},
          {"usd_per_month", plan.UsdPerMonth()},
          {"one_day_saving",
           plan.lifecycle ? OneDayJson(*plan.lifecycle, plan.pricing, DeletedFromTables(plan))
                          : Json()},
          {"needs", NeedsOf(std::span(&plan, 1))},
          {"refusals", plan.Refusals()},
          {"gaps", std::move(gaps)},
          {"notes", plan.notes},
          {"steps", std::move(steps)}};
}

std::string ToText(std::span<const OptimizePlan> plans, bool applied, bool headed) {
  std::string text;
  std::vector<std::string> refusals, notes;
  int64_t tables = 0;
  for (const OptimizePlan& plan : plans) {
    if (!headed) {
      text += LocationText(plan, applied);
    } else if (!IsIdle(plan)) {
      text += UnderLocation(plan.survey.location.Uri(), LocationText(plan, applied));
    }
    refusals.append_range(plan.TableRefusals());
    notes.append_range(plan.notes);
    tables += std::ssize(plan.tables);
  }
  text += Paragraphs(Distinct(std::move(refusals)), "Refused: ");
  text += Paragraphs(Distinct(std::move(notes)), "Note: ") + SavingText(plans, applied);
  const auto any = [steps = StepsOf(plans)](StepStatus status) {
    return std::ranges::contains(steps, status, &Step::status);
  };
  if (!RefusalsOf(plans).empty()) return text + "Nothing was changed.\n";
  if (any(StepStatus::kPlanned)) return text + WritersText(plans) + HowToApply(NeedsOf(plans));
  if (any(StepStatus::kApplied) || any(StepStatus::kFailed)) return text;
  if (any(StepStatus::kSkipped)) return text + "Nothing was changed.\n";
  return text + (tables == 0 ? "Nothing to do, and no Hudi, Iceberg or Delta table was found.\n"
                             : fmt::format("Nothing to do in {}.\n", Counted(tables, "table")));
}

}  // namespace lowtide
