#pragma once

#include <string>

#include "audit/bill.h"

namespace lowtide {

/// Gauges in Prometheus's text format. What is unknown has no sample.
std::string ToPrometheus(const AuditReport& report, const Bill& bill);

}  // namespace lowtide
