// A lifecycle plan as it is saved and printed.

#include "bucket/lifecycle/plan.h"

namespace lowtide {
namespace {

constexpr int kFormatVersion = 1;

std::optional<int> DaysIn(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<int>());
}

}  // namespace

Json ToJson(const LifecyclePlan& plan) {
  Json changes = Json::array();
  for (const auto& [before, after] : plan.Changes()) {
    changes.push_back({{"id", (after != nullptr ? after : before)->id},
                       {"before", before != nullptr ? ToJson(*before) : Json()},
                       {"after", after != nullptr ? ToJson(*after) : Json()}});
  }
  Json windows = Json::array();
  for (const RecoveryWindow& window : plan.windows) {
    windows.push_back({{"prefix", window.prefix},
                       {"days_before", OrNull(window.days_before)},
                       {"days_after", OrNull(window.days_after)}});
  }
  return {{"version", kFormatVersion},   {"before", ToJson(plan.before)},
          {"after", ToJson(plan.after)}, {"changes", changes},
          {"recovery", windows},         {"notes", plan.notes},
          {"refusals", plan.refusals}};
}

Result<LifecyclePlan> LifecyclePlanFromJson(const Json& json) {
  try {
    if (json.at("version") != kFormatVersion) {
      return Fail(ErrorKind::kInvalid, "the lifecycle plan is from another release; plan again");
    }
    LifecyclePlan plan;
    plan.before = LT_TRY(RulesFromJson(json.at("before")));
    plan.after = LT_TRY(RulesFromJson(json.at("after")));
    for (const Json& window : json.at("recovery")) {
      plan.windows.push_back({window.at("prefix").get<std::string>(),
                              DaysIn(window.at("days_before")), DaysIn(window.at("days_after"))});
    }
    json.at("notes").get_to(plan.notes);
    json.at("refusals").get_to(plan.refusals);
    return plan;
  } catch (const Json::exception& error) {
    return Fail(ErrorKind::kInvalid, "not a lifecycle plan: {}", error.what());
  }
}

}  // namespace lowtide
