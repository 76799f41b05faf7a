#pragma once

#include <string>

#include "audit/storage_classes.h"
#include "base/json.h"
#include "bucket/purge/purge.h"

namespace lowtide {

Json ToJson(const PurgePlan& plan, const Pricing& pricing);
std::string ToText(const PurgePlan& plan, const Pricing& pricing);

Json ToJson(const PurgeResult& result, const Pricing& pricing);
std::string ToText(const PurgeResult& result, const Pricing& pricing);

}  // namespace lowtide
