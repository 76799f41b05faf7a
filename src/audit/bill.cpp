#include "audit/bill.h"

#include <algorithm>
#include <map>

#include "audit/log_findings.h"
#include "audit/table_use.h"
#include "base/text.h"
#include "base/units.h"
#include "usage/jobs/pruning.h"

namespace lowtide {
namespace {

bool IsBucket(const AuditReport& report) { return report.location.starts_with("s3://"); }

/// Finds the audited table that a URI in a log lies in.
class TablesByUri {
 public:
  explicit TablesByUri(const AuditReport& report) {
    for (size_t i = 0; i < report.tables.size(); ++i) {
      const std::string_view uri = report.tables[i].uri;
      by_uri_[uri] = i;
      if (IsBucket(report)) continue;
      by_path_[uri == report.location ? BaseName(uri) : uri.substr(report.location.size() + 1)] = i;
    }
  }

  std::optional<size_t> Find(std::string_view uri) const {
    for (std::string_view folder = uri; !folder.empty(); folder = ParentPath(folder)) {
      if (const auto found = by_uri_.find(folder); found != by_uri_.end()) return found->second;
    }
    for (size_t slash = uri.find('/'); slash != std::string_view::npos;
         slash = uri.find('/', slash + 1)) {
      if (const auto found = by_path_.find(uri.substr(slash + 1)); found != by_path_.end())
        return found->second;
    }
    return std::nullopt;
  }

 private:
  std::map<std::string_view, size_t> by_uri_;
  std::map<std::string_view, size_t> by_path_;
};

Finding* FindById(std::span<Finding> findings, FindingId id) {
  for (Finding& finding : findings) {
    if (finding.id == id) return &finding;
    if (Finding* effect = FindById(finding.effects, id)) return effect;
  }
  return nullptr;
}

void AddBeneathCause(Finding finding, std::vector<Finding>& findings) {
  for (const FindingId id : finding.causes) {
    Finding* cause = FindById(findings, id);
    const bool is_modelled = id == FindingId::kNoMetadataTable;
    if (cause == nullptr || (is_modelled && !cause->usd_per_month)) continue;
    // Both price the same requests. The model of an index has them, and what the index costs too.
    (is_modelled ? finding : *cause).usd_per_month.reset();
    cause->severity = Graver(cause->severity, finding.severity);
    return cause->effects.push_back(std::move(finding));
  }
  findings.push_back(std::move(finding));
}

double Savings(std::span<const Finding> findings, BillPart part) {
  double usd = 0;
  for (const Finding& finding : findings) {
    if (PartSavedBy(finding.id) == part && finding.severity != Severity::kAdvice)
      usd += finding.usd_per_month.value_or(0);
    usd += Savings(finding.effects, part);
  }
  return usd;
}

/// Sets each `counted_usd`, and returns what the findings save beside storage. Such a saving counts
/// only against a charge that is known, and never passes it.
double CountSavings(std::span<Finding> findings, const Charges& charges) {
  for (Finding& finding : findings)
    finding.counted_usd = Savings({&finding, 1}, BillPart::kStorage);
  double counted = 0;
  for (const auto& [part, charge] : {std::pair(BillPart::kRequests, charges.requests),
                                     std::pair(BillPart::kSpark, charges.spark)}) {
    const double all = Savings(findings, part);
    const double most = std::min(all, charge.value_or(0));
    if (most <= 0) continue;
    for (Finding& finding : findings)
      finding.counted_usd += Savings({&finding, 1}, part) * most / all;
    counted += most;
  }
  return counted;
}

class Joiner {
 public:
  Joiner(AuditReport& report, Bill& bill)
      : report_(report),
        bill_(bill),
        prices_(report.pricing.prices),
        index_(report),
        uses_(report.tables.size()),
        findings_(report.tables.size()),
        logged_(report.tables.size()) {
    bill_.tables.resize(report.tables.size());
    for (Finding& finding : std::exchange(report.findings, {})) {
      const std::optional<size_t> table = TableOf(finding);
      (table ? findings_[*table] : report.findings).push_back(std::move(finding));
    }
  }

  void JoinRequests() {
    const RequestUsage& usage = *bill_.requests;
    bill_.charges.requests = usage.PerMonth(usage.by_kind.Sum().Usd(prices_));
    for (TableBill& table : bill_.tables) table.requests.emplace();
    for (const auto& [uri, requests] : usage.by_table) {
      const std::optional<size_t> table = index_.Find(uri);
      if (!table) continue;
      uses_[*table].requests = &requests;
      for (const PathKind kind : kPathKinds)
        (*bill_.tables[*table].requests)[kind] += requests.by_kind[kind];
    }
    for (TableBill& table : bill_.tables) {
      table.charges.requests = usage.PerMonth(table.requests->Sum().Usd(prices_));
    }
    Take(FindRequestFaults(usage, prices_), true);
  }

  void JoinJobs() {
    JobLogs& logs = *bill_.jobs;
    JudgePruning(logs, SizesOfTables(report_));
    for (const SparkApplication& application : logs.applications) {
      for (const SparkScan& scan :
           application.queries | std::views::transform(&SparkQuery::scans) | std::views::join) {
        if (const auto table = index_.Find(scan.table())) uses_[*table].scans.push_back(&scan);
      }
    }
    const TimeSpan span = logs.SparkSpan();
    if (const std::optional<double> hours = logs.CoreHours()) {
      bill_.charges.spark = PerMonth(*hours * prices_.emr_vcpu_hour, span);
    }
    bill_.charges.athena = PerMonth(logs.athena.Usd(prices_), logs.athena.span);
    for (size_t i = 0; i < uses_.size() && !logs.applications.empty(); ++i) CountScans(i, span);
    Take(FindJobFaults(logs, prices_), false);
  }

  void Finish(const BillSources& sources) {
    bill_.charges.storage = report_.total_usd();
    for (size_t i = 0; i < report_.tables.size(); ++i) {
      const TableAudit& table = report_.tables[i];
      const StatedUse stated = sources.stated_use.empty() ? StatedUse() : sources.stated_use[i];
      if (const std::optional<IndexFacts> facts =
              IndexFactsOf(table, uses_[i], stated, bill_, report_)) {
        for (Finding& finding : table.shape_from->AdviseOnIndexes(*facts)) {
          if (!table.is_changeable) finding.fix.command.clear();
          findings_[i].push_back(std::move(finding));
        }
        table.shape_from->WeighByUse(*facts, findings_[i]);
      }
      for (Finding& finding : logged_[i]) AddBeneathCause(std::move(finding), findings_[i]);
      Charges& charges = bill_.tables[i].charges;
      charges.storage = report_.pricing.Usd(table.storage.Sum());
      const double avoidable = CountSavings(findings_[i], charges);
      charges.avoidable = table.avoidable_usd + avoidable;
      bill_.charges.avoidable += avoidable;
    }
    bill_.charges.avoidable +=
        report_.avoidable_usd + CountSavings(report_.findings, bill_.charges);
    report_.findings.append_range(findings_ | std::views::join | std::views::as_rvalue);
    SortFindings(report_.findings);
  }

 private:
  std::optional<size_t> TableOf(const Finding& finding) const {
    return finding.table ? index_.Find(*finding.table) : std::nullopt;
  }

  /// Findings about other tables than those audited are left out.
  void Take(std::vector<Finding> findings, bool also_of_no_table) {
    for (Finding& finding : findings) {
      if (const std::optional<size_t> table = TableOf(finding)) {
        finding.table = report_.tables[*table].uri;
        for (Finding& effect : finding.effects) effect.table = finding.table;
        logged_[*table].push_back(std::move(finding));
      } else if (!finding.table && also_of_no_table) {
        report_.findings.push_back(std::move(finding));
      }
    }
  }

  void CountScans(size_t i, const TimeSpan& span) {
    TableBill& table = bill_.tables[i];
    table.scans = std::ssize(uses_[i].scans);
    table.unpruned_scans =
        std::ranges::count_if(uses_[i].scans, PrunedNothing, &SparkScan::pruning);
    Duration time{};
    for (const SparkScan* scan : uses_[i].scans) time += scan->task_time.value_or(Duration(0));
    if (bill_.charges.spark) table.charges.spark = PerMonth(CoreUsd(prices_, time), span);
  }

  AuditReport& report_;
  Bill& bill_;
  const Prices& prices_;
  const TablesByUri index_;
  // One for each table.
  std::vector<TableUse> uses_;
  std::vector<std::vector<Finding>> findings_;
  std::vector<std::vector<Finding>> logged_;
};

void NoteJobs(Bill& bill) {
  const JobLogs& logs = *bill.jobs;
  if (const auto note = logs.UnknownScansNote()) bill.notes.push_back(*note);
  if (bill.charges.spark) {
    bill.notes.push_back(fmt::format(
        "Spark's figure is an estimate: the executors' cores of every application in the logs, "
        "scaled from {} to a month.",
        Counted(*DaysCovered(logs.SparkSpan()), "day")));
  } else if (!logs.applications.empty()) {
    bill.notes.emplace_back(
        logs.CoreHours()
            ? "The event logs span less than a day, so Spark's monthly cost is unknown."
            : "No event log names an executor, so Spark's cost is unknown.");
  }
  if (!logs.athena.queries.empty() && !DaysCovered(logs.athena.span)) {
    bill.notes.emplace_back(
        "Athena's history spans less than a day, so its monthly cost is unknown.");
  }
}

}  // namespace

Charges& Charges::operator+=(const Charges& other) {
  storage += other.storage;
  avoidable += other.avoidable;
  for (const auto part : {&Charges::requests, &Charges::spark, &Charges::athena}) {
    if (other.*part) this->*part = (this->*part).value_or(0) + *(other.*part);
  }
  return *this;
}

double RestOfUsd(double whole, double part) {
  return whole - part > whole * 1e-9 ? whole - part : 0;
}

Charges RestOf(Charges whole, const Charges& part) {
  whole.storage = RestOfUsd(whole.storage, part.storage);
  whole.avoidable = RestOfUsd(whole.avoidable, part.avoidable);
  for (const auto each : {&Charges::requests, &Charges::spark, &Charges::athena}) {
    if (whole.*each) whole.*each = RestOfUsd(*(whole.*each), (part.*each).value_or(0));
  }
  return whole;
}

KnownSizes SizesOfTables(const AuditReport& report) {
  return
      [&report, index = TablesByUri(report)](const std::string& uri) -> std::optional<TableSize> {
        const std::optional<size_t> table = index.Find(uri);
        if (!table || !report.tables[*table].shape) return std::nullopt;
        const TableShape& shape = *report.tables[*table].shape;
        return TableSize{shape.partitions, shape.live_slices};
      };
}

AccessLogOptions AccessLogOptionsFor(const AuditReport& report) {
  return {.tables = {std::from_range, report.tables | std::views::transform(&TableAudit::uri)},
          .within = IsBucket(report) ? report.location : ""};
}

Bill ExplainBill(AuditReport& report, BillSources sources) {
  Bill bill{.jobs = std::move(sources.job_logs)};
  Joiner joiner(report, bill);
  if (std::optional<AccessLogs>& logs = sources.access_logs) {
    bill.access_input = std::move(logs->input);
    if (logs->windows[0].by_hour.empty()) {
      bill.notes.push_back(fmt::format(
          "The access logs hold no request to {}, so its requests are unknown.", report.location));
    } else {
      bill.requests = std::move(logs->windows[0]);
      joiner.JoinRequests();
    }
  }
  if (bill.jobs) {
    joiner.JoinJobs();
    NoteJobs(bill);
  }
  joiner.Finish(sources);
  return bill;
}

}  // namespace lowtide
