#pragma once

#include <string>

#include "audit/lifecycle_review.h"
#include "base/json.h"

namespace lowtide {

Json ToJson(const LifecycleOverview& overview);
std::string ToText(const LifecycleOverview& overview);

Json ToJson(const LifecycleCheck& check);
std::string ToText(const LifecycleCheck& check);

}  // namespace lowtide
