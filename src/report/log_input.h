#pragma once

#include <string>

#include "base/json.h"
#include "usage/input/input_report.h"

namespace lowtide {

Json ToJson(const InputReport& input);

/// One sentence for the damaged lines, and one for each of the first few files with a problem.
std::vector<std::string> InputWarnings(const InputReport& input);
/// The same, as whole lines.
std::string ToText(const InputReport& input);

}  // namespace lowtide
