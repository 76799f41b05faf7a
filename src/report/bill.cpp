#include "report/bill.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/cents.h"
#include "report/jobs.h"
#include "report/log_input.h"
#include "report/requests.h"
#include "usage/requests/request.h"

namespace lowtide {
namespace {

constexpr size_t kBilledTablesShown = 5;

std::string UsdOrUnknown(std::optional<double> usd) { return usd ? FormatUsd(*usd) : "unknown"; }

std::string BillHeadline(const Charges& charges) {
  const std::vector<Cents> cents = Apportion(
      ToCents(charges.total()), std::array{charges.storage, charges.requests.value_or(0),
                                           charges.spark.value_or(0), charges.athena.value_or(0)});
  std::vector<std::string> parts = {"storage " + FormatCents(cents[0])};
  if (charges.requests) parts.push_back("requests " + FormatCents(cents[1]));
  if (charges.spark) parts.push_back("Spark " + FormatCents(cents[2]));
  if (charges.athena) parts.push_back("Athena " + FormatCents(cents[3]));
  std::string text =
      fmt::format("The bill is about {} a month: {}. {} of it is avoidable.",
                  FormatUsd(charges.total()), fmt::join(parts, ", "), FormatUsd(charges.avoidable));
  if (!charges.requests) {
    text += fmt::format(" It leaves out requests, which are priced from {}.", Setting::kAccessLogs);
  }
  if (!charges.spark) {
    text += fmt::format(" It leaves out Spark's cluster time, which is priced from {}.",
                        Setting::kEventLogs);
  }
  return Paragraph(text);
}

std::string RequestsOutsideTables(const Charges& all, std::span<const Holding> tables) {
  double usd = all.requests.value_or(0);
  for (const Holding& row : tables) usd -= row.charges.requests.value_or(0);
  if (ToCents(usd) <= 0) return "";
  return '\n' + Paragraph(fmt::format(
                    "Requests outside the audited tables cost {} a month. `lowtide requests` shows "
                    "who makes them.",
                    FormatUsd(usd)));
}

}  // namespace

Json ToJson(const Charges& charges) {
  return {{"usd_per_month", charges.total()},
          {"avoidable_usd_per_month", charges.avoidable},
          {"storage_usd_per_month", charges.storage},
          {"requests_usd_per_month", OrNull(charges.requests)},
          {"spark_usd_per_month", OrNull(charges.spark)}};
}

Json BillJson(const Charges& charges, const std::vector<std::string>& notes) {
  Json json = ToJson(charges);
  json["athena_usd_per_month"] = OrNull(charges.athena);
  json["notes"] = notes;
  return json;
}

Json LogsJson(const Bill& bill, const Prices& prices) {
  Json access, events;
  if (bill.requests) access = ToJson(*bill.requests, prices);
  if (bill.access_input) access["input"] = ToJson(*bill.access_input);
  if (bill.jobs) (events = ToJson(*bill.jobs, prices))["input"] = ToJson(bill.jobs->input);
  return {{"access_logs", std::move(access)}, {"event_logs", std::move(events)}};
}

Json ToJson(const AuditReport& report, const Bill& bill) {
  const Prices& prices = report.pricing.prices;
  Json json = ToJson(report);
  for (size_t i = 0; i < bill.tables.size(); ++i) {
    const TableBill& table = bill.tables[i];
    Json& own = json["tables"][i]["bill"] = ToJson(table.charges);
    own["requests"] = table.requests ? Json(table.requests->Sum().count()) : Json();
    own["by_path_kind"] = table.requests ? ToJson(*table.requests, prices) : Json();
    own["scans"] = OrNull(table.scans);
    own["unpruned_scans"] = OrNull(table.unpruned_scans);
  }
  json["bill"] = BillJson(bill.charges, BillNotes(bill));
  json.update(LogsJson(bill, prices));
  return json;
}

std::vector<std::string> BillNotes(const Bill& bill) {
  std::vector<std::string> notes;
  if (bill.requests) notes = CoverageNotes(*bill.requests);
  notes.append_range(bill.notes);
  if (bill.access_input) notes.append_range(InputWarnings(*bill.access_input));
  if (bill.jobs) notes.append_range(InputWarnings(bill.jobs->input));
  return notes;
}

std::vector<std::string> BillNotes(const AccountAudit& account) {
  std::vector<std::string> notes;
  for (const LocationAudit& each : account.locations) notes.append_range(BillNotes(each.bill));
  notes.append_range(BillNotes(account.of_logs));
  return Distinct(std::move(notes));
}

std::string BillText(const AccountAudit& account, bool everything) {
  if (!account.of_logs.has_logs() && !account.locations.front().bill.has_logs()) return "";
  const Charges all = account.charges();
  const auto bill_of = [](const Holding& row) -> const TableBill& {
    return row.location->bill.tables[row.table - row.location->report.tables.data()];
  };
  const std::vector<Holding> rows = WorstTablesFirst(account);
  const bool scans = !rows.empty() && bill_of(rows.front()).scans.has_value();
  TextTable table({"Table", ">Storage", all.requests ? ">Requests" : "",
                   all.requests ? "Mostly for" : "", all.spark ? ">Spark" : "",
                   scans ? ">Scans of every partition" : "", ">Avoidable in all"});
  for (const Holding& row :
       rows | std::views::take(everything ? rows.size() : kBilledTablesShown)) {
    const TableBill& own = bill_of(row);
    const Charges& charges = own.charges;
    const Prices& prices = row.location->report.pricing.prices;
    table.Add(
        {std::string(ShortName(row.uri, account)), FormatUsd(charges.storage),
         all.requests ? UsdOrUnknown(charges.requests) : "",
         charges.requests > 0 ? std::string(Describe(own.requests->Dearest(prices))) : "",
         charges.spark ? FormatUsd(*charges.spark) : "",
         scans ? fmt::format("{} of {}", FormatCount(*own.unpruned_scans), FormatCount(*own.scans))
               : "",
         FormatUsd(charges.avoidable)});
  }
  std::string text = BillHeadline(all);
  if (!table.empty()) text += '\n' + table.Render(2);
  text += RequestsOutsideTables(all, rows);
  if (const std::vector<std::string> notes = BillNotes(account); !notes.empty()) {
    text += '\n' + Paragraph(fmt::format("{}", fmt::join(notes, " ")));
  }
  return text + "\nStorage:\n";
}

}  // namespace lowtide
