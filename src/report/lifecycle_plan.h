#pragma once

#include <string>

#include "base/json.h"
#include "bucket/lifecycle/plan.h"

namespace lowtide {

/// The rules that change, in plain words, then the recovery windows, notes and refusals.
std::string LifecyclePlanText(const LifecyclePlan& plan);

/// What was stored, and the warnings.
std::string LifecycleResultText(const LifecycleResult& result);
Json LifecycleResultJson(const LifecycleResult& result);

}  // namespace lowtide
