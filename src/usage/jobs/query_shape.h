#pragma once

#include <string>
#include <string_view>

namespace lowtide {

/// SQL in lower case, without comments, with single spaces, and with "?" for each literal or list
/// of literals. Runs of one query with other values have the same shape.
std::string QueryShape(std::string_view sql);

}  // namespace lowtide
