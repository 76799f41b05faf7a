#include "report/prometheus.h"

#include <map>

#include "audit/teams.h"
#include "base/text.h"

namespace lowtide {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

/// A label's value must be UTF-8, which a key need not be.
std::string Quoted(std::string_view value) {
  std::string quoted = "\"";
  for (const char c : Printable(value)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

/// Gathers samples by metric, as the format wants each metric's lines together.
class Gauges {
 public:
  /// For the samples that follow. Empty for what is of no one location.
  void SetLocation(std::string_view location) { location_ = "location=" + Quoted(location); }

  template <typename T>
  void Add(std::string_view name, std::string_view help, const Labels& labels, T value) {
    std::string& lines = lines_[name];
    if (lines.empty())
      lines = fmt::format("# HELP lowtide_{0} {1}\n# TYPE lowtide_{0} gauge\n", name, help);
    lines += fmt::format("lowtide_{}{{{}", name, location_);
    for (const auto& [label, text] : labels) lines += fmt::format(",{}={}", label, Quoted(text));
    lines += fmt::format("}} {}\n", value);
  }

  std::string Text() const {
    return {std::from_range, lines_ | std::views::values | std::views::join};
  }

 private:
  std::string location_;
  std::map<std::string_view, std::string> lines_;
};

std::vector<std::pair<std::string_view, double>> KnownParts(const Charges& charges) {
  std::vector<std::pair<std::string_view, double>> parts = {{"storage", charges.storage}};
  if (charges.requests) parts.emplace_back("requests", *charges.requests);
  if (charges.spark) parts.emplace_back("spark", *charges.spark);
  if (charges.athena) parts.emplace_back("athena", *charges.athena);
  return parts;
}

void AddCompleteness(bool complete, Gauges& gauges) {
  gauges.Add("audit_complete", "1 if the audit could read everything.", {}, complete ? 1 : 0);
}

void AddBillPart(std::string_view part, double usd, Gauges& gauges) {
  gauges.Add("usd_per_month", "The monthly bill.", {{"part", part}}, usd);
}

void AddWhole(const AuditReport& report, const Bill& bill, Gauges& gauges) {
  gauges.Add("audit_timestamp_seconds", "When the audit began.", {},
             std::chrono::floor<std::chrono::seconds>(report.time).time_since_epoch().count());
  gauges.Add("tables", "Tables audited.", {}, report.tables.size());
  for (const auto& [part, usd] : KnownParts(bill.charges)) AddBillPart(part, usd, gauges);
  gauges.Add("avoidable_usd_per_month", "What the findings' fixes would save.", {},
             bill.charges.avoidable);
  for (const ByteClass each : kByteClasses) {
    const Labels labels = {{"class", Name(each)}};
    const StoredBytes& stored = report.storage[each];
    gauges.Add("storage_bytes", "Stored bytes.", labels, stored.bytes());
    gauges.Add("storage_objects", "Stored objects.", labels, stored.objects());
    gauges.Add("storage_usd_per_month", "The price of stored bytes.", labels,
               report.pricing.Usd(stored));
  }
  if (!bill.requests) return;
  for (const PathKind kind : kPathKinds) {
    gauges.Add("requests_per_second", "Requests, on average over the access logs.",
               {{"path_kind", Name(kind)}},
               static_cast<double>(bill.requests->by_kind[kind].count()) /
                   Seconds(bill.requests->covered.length()));
  }
}

void AddTable(const TableAudit& table, const Charges& charges, Gauges& gauges) {
  const Labels labels = {{"table", table.uri}};
  for (const ByteClass each : kByteClasses) {
    gauges.Add("table_storage_bytes", "A table's stored bytes.", {labels[0], {"class", Name(each)}},
               table.storage[each].bytes());
  }
  for (const auto& [part, usd] : KnownParts(charges)) {
    gauges.Add("table_usd_per_month", "A table's monthly bill.", {labels[0], {"part", part}}, usd);
  }
  gauges.Add("table_avoidable_usd_per_month", "What the findings' fixes would save in a table.",
             labels, charges.avoidable);
  if (!table.shape) return;
  gauges.Add("table_active_commits", "Commits in the active timeline.", labels,
             table.shape->active_commits);
  gauges.Add("table_pending_instants", "Instants that have not completed.", labels,
             table.shape->pending_instants);
}

void AddFindingGauges(std::span<const Finding> findings, Gauges& gauges) {
  std::map<std::pair<std::string_view, Severity>, std::pair<int64_t, double>> by_id;
  for (const Finding& finding : findings) {
    auto& [count, usd] = by_id[{Name(finding.id), finding.severity}];
    ++count;
    usd += TotalUsd(finding);
  }
  for (const Severity severity : {Severity::kDanger, Severity::kWaste, Severity::kAdvice}) {
    gauges.Add("findings", "Findings, without their effects.", {{"severity", Name(severity)}},
               std::ranges::count(findings, severity, &Finding::severity));
  }
  for (const auto& [key, sums] : by_id) {
    const Labels labels = {{"id", key.first}, {"severity", Name(key.second)}};
    gauges.Add("findings_by_id", "Findings of one kind.", labels, sums.first);
    gauges.Add("findings_usd_per_month", "The dollars of one kind of finding.", labels,
               sums.second);
  }
}

void AddTeamGauges(const TeamAudit& team, Gauges& gauges) {
  const Labels labels = {{"team", team.name}};
  gauges.Add("team_storage_bytes", "A team's stored bytes.", labels, team.storage.Sum().bytes);
  for (const auto& [part, usd] : KnownParts(team.charges)) {
    gauges.Add("team_usd_per_month", "A team's monthly bill.", {labels[0], {"part", part}}, usd);
  }
  gauges.Add("team_avoidable_usd_per_month", "What the findings' fixes would save a team.", labels,
             team.charges.avoidable);
}

void AddChangeGauges(std::string_view since, const CostChange& change, Gauges& gauges) {
  gauges.Add("growth_usd_per_month", "What growth has added to the price of storage.",
             {{"since", since}}, change.growth);
  gauges.Add("savings_usd_per_month", "What savings have taken off it.", {{"since", since}},
             change.savings);
}

}  // namespace

std::string ToPrometheus(const AccountAudit& account, const Trend* trend) {
  Gauges gauges;
  const bool logs_are_whole = !account.AnyLogUnreadable();
  for (const auto& [report, bill] : account.locations) {
    gauges.SetLocation(report.location);
    AddCompleteness(report.complete() && logs_are_whole, gauges);
    AddWhole(report, bill, gauges);
    for (size_t i = 0; i < report.tables.size(); ++i)
      AddTable(report.tables[i], bill.tables[i].charges, gauges);
    AddFindingGauges(report.findings, gauges);
  }
  for (const AuditGap& gap : account.unread) {
    gauges.SetLocation(gap.uri);
    AddCompleteness(false, gauges);
  }
  gauges.SetLocation(account.several() ? "" : account.Title());
  for (const auto& [part, usd] : KnownParts(account.of_logs.charges) | std::views::drop(1)) {
    AddBillPart(part, usd, gauges);
  }
  for (const TeamAudit& team : SumByTeam(account)) AddTeamGauges(team, gauges);
  if (trend != nullptr && trend->since_first) {
    AddChangeGauges("last", *trend->audits.back().change, gauges);
    AddChangeGauges("first", *trend->since_first, gauges);
  }
  return gauges.Text();
}

}  // namespace lowtide
