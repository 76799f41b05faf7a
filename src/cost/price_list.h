#pragma once

#include <string_view>

#include "base/result.h"
#include "cost/prices.h"

namespace lowtide {

/// Lays the rows of AWS's Price List CSV for `prices.region` over `prices`. A list of one other
/// region is taken too, with a note.
Result<> ApplyPriceList(std::string_view csv, Prices& prices);

}  // namespace lowtide
