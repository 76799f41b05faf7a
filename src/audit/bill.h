#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/audit.h"
#include "usage/jobs/job_logs.h"
#include "usage/jobs/pruning.h"
#include "usage/requests/access_logs.h"

namespace lowtide {

/// What the user says of the jobs that use a table.
struct StatedUse {
  /// Queries a day that prune no partition but have a filter. It overrules the logs.
  std::optional<double> queries_per_day;
  bool bloom_lookups = false;
};

struct BillSources {
  std::optional<AccessLogs> access_logs;  ///< With one window.
  std::optional<JobLogs> job_logs;
  std::vector<StatedUse> stated_use;  ///< One for each of the report's tables, or none.
};

/// Dollars a month. Null where no log says.
struct Charges {
  double storage = 0;
  std::optional<double> requests;
  std::optional<double> spark;  ///< For a table, only the tasks that scan it.
  std::optional<double> athena;
  /// Of those, what the findings of waste and danger would save.
  double avoidable = 0;

  Charges& operator+=(const Charges& other);
  double total() const {
    return storage + requests.value_or(0) + spark.value_or(0) + athena.value_or(0);
  }
};

/// `whole` less `part`. What rounding leaves of a difference counts as nothing.
double RestOfUsd(double whole, double part);
Charges RestOf(Charges whole, const Charges& part);

struct TableBill {
  Charges charges;
  std::optional<TotalsByKind> requests;  ///< In the hours covered.
  std::optional<int64_t> scans;
  std::optional<int64_t> unpruned_scans;
};

/// An audit joined with the logs, table by table.
struct Bill {
  Charges charges;
  std::vector<TableBill> tables;  ///< One for each of the report's, in its order.
  std::optional<RequestUsage> requests;
  std::optional<InputReport> access_input;
  std::optional<JobLogs> jobs;
  std::vector<std::string> notes;

  bool has_logs() const { return access_input || jobs; }
  bool AnyUnreadable() const {
    return (access_input && access_input->AnyUnreadable()) || (jobs && jobs->input.AnyUnreadable());
  }
};

/// How to read access logs for `report`: only its location, and knowing its tables.
AccessLogOptions AccessLogOptionsFor(const AuditReport& report);

/// The size of the audited table that a URI in a log lies in. It refers to `report`.
KnownSizes SizesOfTables(const AuditReport& report);

/// Adds to `report` the findings from the logs and those about indexes, each beneath its cause.
/// No request. The logs of a table that was copied to a local folder match it by their paths' ends.
Bill ExplainBill(AuditReport& report, BillSources sources);

}  // namespace lowtide
