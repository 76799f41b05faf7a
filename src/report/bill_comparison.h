#pragma once

#include <string>

#include "audit/aws_bill/comparison.h"
#include "base/json.h"
#include "report/html/markup.h"

namespace lowtide {

Json ToJson(const BillComparison& comparison);

/// The dearest charges or, with `everything`, all of them.
std::string ToText(const BillComparison& comparison, bool everything);

/// The body of a section of the audit's page.
Html ToHtml(const BillComparison& comparison);

}  // namespace lowtide
