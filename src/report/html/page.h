#pragma once

#include <string>
#include <string_view>

#include "audit/account.h"
#include "audit/aws_bill/comparison.h"
#include "report/history/trend.h"
#include "report/html/markup.h"

namespace lowtide {

/// One file that fetches nothing and needs no script. `changes` is a sentence about an earlier
/// audit, or empty. The pointers may be null.
std::string ToHtml(const AccountAudit& account, std::string_view changes, const Trend* trend,
                   const BillComparison* comparison);

/// `body` with the style that all our pages share. A `notice` stays in sight on the screen, and is
/// on every printed page.
std::string WholePage(std::string_view title, const Html& body, std::string_view notice = "");

}  // namespace lowtide
