#include "report/requests.h"

#include <algorithm>
#include <cmath>

#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr size_t kRowsShown = 10;
constexpr size_t kHoursShown = 5;

using NamedAmount = std::pair<std::string, RequestTotals>;
using NamedAmounts = std::vector<NamedAmount>;

NamedAmounts Dearest(NamedAmounts rows, const Prices& prices) {
  std::ranges::stable_sort(rows, std::greater{}, [&](const NamedAmount& row) {
    return std::pair(row.second.Usd(prices), row.second.count());
  });
  return rows;
}

NamedAmounts ByClass(const RequestTotals& totals) {
  using enum RequestClass;
  NamedAmounts rows;
  for (const RequestClass each : {kList, kGet, kHead, kPut, kDelete}) {
    rows.emplace_back(Lower(Name(each)), totals.Of(each));
  }
  return rows;
}

NamedAmounts ByKind(const TotalsByKind& totals, bool in_words = false) {
  NamedAmounts rows;
  for (const PathKind kind : kPathKinds) {
    rows.emplace_back(in_words ? Describe(kind) : Name(kind), totals[kind]);
  }
  return rows;
}

NamedAmounts ByTable(const RequestUsage& usage) {
  NamedAmounts rows;
  for (const auto& [uri, table] : usage.by_table) rows.emplace_back(uri, table.by_kind.Sum());
  return rows;
}

NamedAmounts ByRequester(const RequestUsage& usage) {
  return {std::from_range, usage.by_requester};
}

NamedAmounts ByHour(const RequestUsage& usage) {
  NamedAmounts rows;
  for (const auto& [hour, totals] : usage.by_hour)
    rows.emplace_back(FormatTime(hour), totals.Sum());
  return rows;
}

/// Adds a key that is known to be new, without the search that would make a large object slow.
Json& Append(Json& object, const std::string& key, Json value) {
  return object.get_ref<Json::object_t&>().emplace_back(key, std::move(value)).second;
}

Json AmountsJson(const NamedAmounts& rows, const Prices& prices) {
  Json object = Json::object();
  for (const auto& [name, totals] : rows) Append(object, name, ToJson(totals, prices));
  return object;
}

Json TableRequestsJson(const TableRequests& table, const Prices& prices) {
  Json json = ToJson(table.by_kind.Sum(), prices);
  json["commits"] = table.commits();
  json["by_class"] = AmountsJson(ByClass(table.by_kind.Sum()), prices);
  json["by_path_kind"] = ToJson(table.by_kind, prices);
  return json;
}

Json WindowJson(const RequestUsage& usage) {
  const bool none = usage.covered.empty();
  return {{"since", none ? Json() : Json(FormatTime(usage.covered.since))},
          {"until", none ? Json() : Json(FormatTime(usage.covered.until))},
          {"hours_covered", usage.covered.hours()},
          {"hours_with_requests", usage.by_hour.size()}};
}

std::string WindowText(const RequestUsage& usage) {
  return fmt::format("{} to {} ({})", FormatTime(usage.covered.since),
                     FormatTime(usage.covered.until), FormatHours(usage.covered));
}

std::string Percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "";
}

std::string Section(std::string heading, const NamedAmounts& rows, size_t limit,
                    const RequestUsage& usage, const Prices& prices, bool monthly = true) {
  const double total = usage.by_kind.Sum().Usd(prices);
  TextTable table({std::move(heading), ">Requests", ">Cost", ">Share", monthly ? ">A month" : ""});
  const auto add = [&](const std::string& name, const RequestTotals& totals) {
    const double usd = totals.Usd(prices);
    if (totals.count() == 0) return;
    table.Add({name, FormatCount(totals.count()), FormatUsd(usd), Percent(usd, total),
               monthly ? FormatUsd(usage.PerMonth(usd)) : ""});
  };
  for (const auto& [name, totals] : rows | std::views::take(limit)) add(name, totals);
  RequestTotals rest;
  for (const auto& [name, totals] : rows | std::views::drop(limit)) rest += totals;
  add(fmt::format("{} more", FormatCount(std::ssize(rows) - static_cast<int64_t>(limit))), rest);
  return '\n' + table.Render();
}

/// A figure for one hour of each window.
struct Rates {
  double requests = 0;
  double usd = 0;
};

struct Difference {
  std::string name;
  Rates before;
  Rates after;
};

struct Comparer {
  const RequestUsage& before;
  const RequestUsage& after;
  const Prices& prices;

  Rates Hourly(const RequestTotals& totals, const RequestUsage& usage) const {
    const double hours = usage.covered.hours();
    return {static_cast<double>(totals.count()) / hours, totals.Usd(prices) / hours};
  }

  Difference Total() const {
    return {"total", Hourly(before.by_kind.Sum(), before), Hourly(after.by_kind.Sum(), after)};
  }

  /// The greatest change in dollars first.
  std::vector<Difference> By(const std::function<NamedAmounts(const RequestUsage&)>& rows) const {
    std::map<std::string, Difference> by_name;
    for (const auto& [name, totals] : rows(before)) by_name[name].before = Hourly(totals, before);
    for (const auto& [name, totals] : rows(after)) by_name[name].after = Hourly(totals, after);
    std::vector<Difference> changes;
    changes.reserve(by_name.size());
    for (const auto& [name, change] : by_name)
      changes.push_back({name, change.before, change.after});
    std::ranges::stable_sort(changes, std::greater{}, [](const Difference& c) {
      return std::abs(c.after.usd - c.before.usd);
    });
    return changes;
  }

  struct Dimension {
    std::string key;
    std::string heading;
    std::vector<Difference> changes;
  };
  std::vector<Dimension> Dimensions(bool in_words = false) const {
    return {
        {"by_class", "Request", By([](const RequestUsage& u) { return ByClass(u.by_kind.Sum()); })},
        {"by_path_kind", "What for",
         By([&](const RequestUsage& u) { return ByKind(u.by_kind, in_words); })},
        {"by_table", "Table", By(ByTable)},
        {"by_requester", "Requester", By(ByRequester)}};
  }
};

std::optional<double> Growth(double before, double after) {
  return before > 0 ? std::optional(after / before - 1) : std::nullopt;
}

std::string GrowthText(double before, double after) {
  if (before == 0) return after == 0 ? "" : "new";
  return fmt::format("{:+.1f}%", 100 * *Growth(before, after));
}

Json ChangeJson(const Difference& change) {
  const auto both = [](double before, double after) -> Json {
    return {{"before", before}, {"after", after}, {"change", OrNull(Growth(before, after))}};
  };
  return {{"requests_per_hour", both(change.before.requests, change.after.requests)},
          {"usd_per_month",
           both(change.before.usd * kHoursPerMonth, change.after.usd * kHoursPerMonth)}};
}

std::vector<std::string> ChangeCells(const Difference& change) {
  const auto& [name, before, after] = change;
  return {name,
          FormatCount(std::llround(before.requests)),
          FormatCount(std::llround(after.requests)),
          GrowthText(before.requests, after.requests),
          FormatUsd(before.usd * kHoursPerMonth),
          FormatUsd(after.usd * kHoursPerMonth),
          GrowthText(before.usd, after.usd)};
}

}  // namespace

Json ToJson(const RequestTotals& totals, const Prices& prices) {
  return {{"requests", totals.count()}, {"usd", totals.Usd(prices)}};
}

Json ToJson(const TotalsByKind& by_kind, const Prices& prices) {
  return AmountsJson(Dearest(ByKind(by_kind), prices), prices);
}

Json ToJson(const RequestUsage& usage, const Prices& prices) {
  const RequestTotals all = usage.by_kind.Sum();
  Json total = ToJson(all, prices);
  total["billed"] = all.billed.total();
  total["usd_per_month"] = usage.PerMonth(all.Usd(prices));
  Json tables = Json::object(), hours = Json::object();
  for (const auto& [uri, totals] : Dearest(ByTable(usage), prices)) {
    Append(tables, uri, TableRequestsJson(usage.by_table.at(uri), prices));
  }
  for (const auto& [hour, totals] : usage.by_hour) {
    Append(hours, FormatTime(hour), ToJson(totals.Sum(), prices))["by_path_kind"] =
        ToJson(totals, prices);
  }
  return {{"window", WindowJson(usage)},
          {"total", total},
          {"not_requests", usage.not_requests},
          {"approximate", usage.approximate},
          {"by_class", AmountsJson(ByClass(all), prices)},
          {"by_path_kind", ToJson(usage.by_kind, prices)},
          {"by_table", std::move(tables)},
          {"outside_tables", ToJson(usage.outside_tables.by_kind.Sum(), prices)},
          {"by_requester", AmountsJson(Dearest(ByRequester(usage), prices), prices)},
          {"by_hour", std::move(hours)},
          {"notes", CoverageNotes(usage)}};
}

std::vector<std::string> CoverageNotes(const RequestUsage& usage) {
  std::vector<std::string> notes = {
      fmt::format("Monthly figures for requests are estimates: the {} that the logs cover, scaled "
                  "to a month of 730 hours, at the prices of S3 Standard.",
                  FormatHours(usage.covered))};
  const double hours = usage.covered.hours();
  if (hours < 24) notes.back() += " Less than a day is a poor guide to a month.";
  if (const int64_t silent = static_cast<int64_t>(hours) - std::ssize(usage.by_hour); silent > 0) {
    notes.push_back(
        fmt::format("{} of those hours had no request. If their logs are missing, the "
                    "month costs more than shown.",
                    FormatCount(silent)));
  }
  if (usage.approximate) {
    notes.emplace_back(
        "The logs name too many folders, tables or requesters to keep apart. The "
        "totals are exact, but some requests may be missing from their table's.");
  }
  return notes;
}

std::string ToText(const RequestUsage& usage, const Prices& prices) {
  const RequestTotals all = usage.by_kind.Sum();
  const double usd = all.Usd(prices);
  const NamedAmounts kinds = Dearest(ByKind(usage.by_kind, /*in_words=*/true), prices);
  std::string summary = fmt::format("{} cost {} from {}. Scaled to a month, that is about {}.",
                                    Counted(all.count(), "request"), FormatUsd(usd),
                                    WindowText(usage), FormatUsd(usage.PerMonth(usd)));
  if (usd > 0) {
    summary += fmt::format(" The main cost is {}, at {}.", Describe(usage.by_kind.Dearest(prices)),
                           Percent(kinds[0].second.Usd(prices), usd));
  }
  if (const int64_t free = all.count() - all.billed.total(); free > 0) {
    summary += fmt::format(" {} not billed.", Counted(free, "request was", "requests were"));
  }
  if (usage.not_requests > 0) {
    summary += fmt::format(
        " {} not counted, being no request of its own (such as each key of a batch delete).",
        Counted(usage.not_requests, "more log line is", "more log lines are"));
  }
  if (all.count() == 0) return Paragraph(summary);

  NamedAmounts classes = ByClass(all), tables = ByTable(usage);
  for (NamedAmount& row : classes) row.first = Upper(row.first);
  tables.emplace_back("(not in a Hudi table)", usage.outside_tables.by_kind.Sum());
  std::string text =
      Paragraph(summary) + Section("Request", classes, kRowsShown, usage, prices) +
      Section("What for", kinds, kRowsShown, usage, prices) +
      Section("Table", Dearest(tables, prices), kRowsShown, usage, prices) +
      Section("Requester", Dearest(ByRequester(usage), prices), kRowsShown, usage, prices) +
      Section("Costliest hours", Dearest(ByHour(usage), prices), kHoursShown, usage, prices,
              false) +
      '\n';
  if (usage.outside_tables.by_kind.Sum().count() > 0) {
    text += Paragraph(fmt::format(
        "A log alone shows only Hudi tables, by the requests to their .hoodie folders. `lowtide "
        "audit {}` finds the other tables, and their requests.",
        Setting::kAccessLogs));
  }
  for (const std::string& note : CoverageNotes(usage)) text += Paragraph(note);
  return text;
}

Json ComparisonJson(const RequestUsage& before, const RequestUsage& after, const Prices& prices) {
  const Comparer comparer{before, after, prices};
  Json json = {{"before", WindowJson(before)},
               {"after", WindowJson(after)},
               {"total", ChangeJson(comparer.Total())}};
  for (const auto& dimension : comparer.Dimensions()) {
    Json& object = json[dimension.key] = Json::object();
    for (const Difference& change : dimension.changes)
      Append(object, change.name, ChangeJson(change));
  }
  return json;
}

std::string ComparisonText(const RequestUsage& before, const RequestUsage& after,
                           const Prices& prices) {
  const Comparer comparer{before, after, prices};
  const std::vector<std::string> total = ChangeCells(comparer.Total());
  std::string text = Paragraph(fmt::format(
      "Compared with {}, requests went from {} to {} an hour ({}), and their price from {} to {} a "
      "month ({}).",
      WindowText(before), total[1], total[2], total[3], total[4], total[5], total[6]));
  for (const auto& dimension : comparer.Dimensions(/*in_words=*/true)) {
    TextTable table({dimension.heading, ">Requests an hour", ">Now", ">Change", ">Cost a month",
                     ">Now", ">Change"});
    for (const Difference& change : dimension.changes | std::views::take(kRowsShown)) {
      if (change.before.requests + change.after.requests > 0) table.Add(ChangeCells(change));
    }
    if (!table.empty()) text += '\n' + table.Render();
  }
  return text;
}

}  // namespace lowtide
