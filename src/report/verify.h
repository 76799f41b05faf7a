#pragma once

#include <string>

#include "audit/verify.h"
#include "base/json.h"

namespace lowtide {

Json ToJson(const Verification& verification);
std::string ToText(const Verification& verification);

}  // namespace lowtide
