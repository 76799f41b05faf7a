#pragma once

#include "base/result.h"
#include "bucket/lifecycle/rules.h"

namespace lowtide {

/// kInvalid, with S3's code and reason, if S3 would reject the rule.
Result<> ValidateRule(const LifecycleRule& rule);

/// The same for what concerns the rules together: their number, IDs and styles.
Result<> ValidateTogether(const LifecycleRules& rules);

/// Both.
Result<> ValidateRules(const LifecycleRules& rules);

}  // namespace lowtide
