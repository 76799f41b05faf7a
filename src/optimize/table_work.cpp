#include "optimize/table_work.h"

#include <algorithm>
#include <utility>

namespace lowtide {
namespace {

class StoppedPlan final : public lake::Plan {
 public:
  StoppedPlan(const lake::TableFormat& format, const std::string& uri,
              const std::set<StepKind>& kinds, const Error& error) {
    for (const StepKind kind : kinds) {
      if (format.HasStep(kind)) steps.emplace_back(kind, uri).Stop(error);
    }
  }
  void Apply(Clock& /*clock*/) override {}
};

NeededBy Either(NeededBy first, const NeededBy& second) {
  if (!first || !second) return first ? first : second;
  return [first = std::move(first), second](std::string_view path) {
    return first(path).or_else([&] { return second(path); });
  };
}

std::optional<std::string> Nobody(std::string_view /*path*/) { return std::nullopt; }

}  // namespace

void TableWork::Plan(const std::set<StepKind>& kinds, const NeededBy& also_needed) {
  plans_.clear();
  for (const auto& [format, table] : tables_->roots[table_].tables) {
    const NeededBy others = Either(tables_->OthersNeeding(table_, format), also_needed);
    plans_.push_back(table ? (*table)->PlanSteps(kinds, others ? others : Nobody)
                           : std::make_unique<StoppedPlan>(*tables_->formats.all[format], uri(),
                                                           kinds, table.error()));
  }
  Collect();
}

void TableWork::Apply(Clock& clock) {
  auto collected = state_.steps.begin();
  for (const auto& plan : plans_) {
    for (Step& step : plan->steps) step.work = std::move(collected++->work);
    if (std::ranges::any_of(plan->steps, &Step::planned)) plan->Apply(clock);
  }
  Collect();
}

Result<> TableWork::AwaitOtherAttempts(Clock& clock) {
  for (const auto& plan : plans_) LT_TRY(plan->AwaitOtherAttempts(clock));
  return {};
}

bool TableWork::has_work() const { return std::ranges::any_of(state_.steps, &Step::planned); }

std::vector<Step> TableWork::Stopped(const std::set<StepKind>& kinds, const Error& error) const {
  std::vector<Step> steps;
  for (const OpenedTable& table : tables_->roots[table_].tables) {
    steps.append_range(StoppedPlan(*tables_->formats.all[table.format], uri(), kinds, error).steps);
  }
  return steps;
}

void TableWork::Collect() {
  state_ = {.beside_job = true};
  for (size_t i = 0; i < plans_.size(); ++i) {
    const size_t format = tables_->roots[table_].tables[i].format;
    for (Step& step : plans_[i]->steps) {
      // It can name a million files, so it moves here, and back for Apply.
      Json work = std::exchange(step.work, Json::object());
      Step& collected = state_.steps.emplace_back(step);
      collected.work = std::move(work);
      collected.details["format"] = tables_->formats.all[format]->name();
    }
    state_.fingerprint += plans_[i]->fingerprint;
    state_.beside_job &= plans_[i]->beside_job;
    state_.newest_write += plans_[i]->newest_write;
  }
}

}  // namespace lowtide
