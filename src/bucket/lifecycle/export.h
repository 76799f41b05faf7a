#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "bucket/lifecycle/rules.h"

namespace lowtide {

enum class RuleFormat { kAwsCli, kTerraform, kCloudFormation };

/// The whole configuration as a file for another tool. kUnsupported if a rule has an element that
/// the format cannot say.
Result<std::string> ExportRules(const LifecycleRules& rules, std::string_view bucket,
                                RuleFormat format);

}  // namespace lowtide
