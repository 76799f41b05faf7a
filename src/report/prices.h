#pragma once

#include <string>

#include "base/json.h"
#include "cost/prices.h"

namespace lowtide {

/// Which prices a report used: their region, date, source and notes.
Json ToJson(const Prices& prices);
/// The same, as whole lines.
std::string ToText(const Prices& prices);

}  // namespace lowtide
