#pragma once

#include <string_view>

namespace lowtide {

/// Whether a spreadsheet that opens a CSV file may run `text` as a formula, or turn it into a
/// number or a date. A ' before it keeps it text.
bool SpreadsheetMayConvert(std::string_view text);

}  // namespace lowtide
