#pragma once

#include <string>

#include "base/json.h"
#include "bucket/inventory/census.h"

namespace lowtide {

Json ToJson(const InventoryFacts& facts);
/// The inventory's age, its warnings and what it cannot show.
std::string ToText(const InventoryFacts& facts);

}  // namespace lowtide
