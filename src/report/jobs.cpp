#include "report/jobs.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"
#include "usage/jobs/pruning.h"

namespace lowtide {
namespace {

constexpr size_t kDearestShown = 15;
constexpr size_t kScansShown = 30;

Json SecondsJson(std::optional<Duration> time) { return time ? Json(Seconds(*time)) : Json(); }

template <typename T, typename Format>
std::string OrUnknown(const std::optional<T>& value, const Format& format) {
  return value ? format(*value) : "unknown";
}

/// Cuts at the start of a character.
std::string Shortened(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t length = limit - 3;
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;
  return std::string(text.substr(0, length)) + "...";
}

std::optional<double> ApplicationUsd(const SparkApplication& application, const Prices& prices) {
  return application.core_hours.transform(
      [&](double hours) { return hours * prices.emr_vcpu_hour; });
}

struct ScanRow {
  const SparkApplication* application;
  const SparkQuery* query;
  const SparkScan* scan;
};

std::vector<ScanRow> ScansInOrder(const JobLogs& logs) {
  std::vector<ScanRow> rows;
  for (const SparkApplication& application : logs.applications) {
    for (const SparkQuery& query : application.queries) {
      for (const SparkScan& scan : query.scans) rows.push_back({&application, &query, &scan});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const ScanRow& row) { return row.query->start; });
  return rows;
}

Json ScanJson(const ScanRow& row) {
  const SparkScan& scan = *row.scan;
  return {{"application", OrNull(row.application->id)},
          {"execution_id", row.query->id},
          {"query", row.query->description},
          {"start", FormatTime(row.query->start)},
          {"location", OrNull(scan.location)},
          {"name", OrNull(scan.name)},
          {"partitions_read", OrNull(scan.partitions_read)},
          {"partitions_total", OrNull(scan.partitions_total)},
          {"files_read", OrNull(scan.files_read)},
          {"files_before_dynamic_pruning", OrNull(scan.files_before_dynamic_pruning)},
          {"bytes_read", OrNull(scan.bytes_read)},
          {"partition_filters", OrNull(scan.partition_filters)},
          {"data_filters", OrNull(scan.data_filters)},
          {"pruning", Name(scan.pruning)},
          {"task_seconds", SecondsJson(scan.task_time)},
          {"query_seconds", SecondsJson(row.query->duration)},
          {"query_listing_seconds", SecondsJson(row.query->listing_time)}};
}

Json ApplicationJson(const SparkApplication& application, const Prices& prices) {
  return {{"id", OrNull(application.id)},
          {"name", OrNull(application.name)},
          {"log", application.log},
          {"spark_version", OrNull(application.spark_version)},
          {"start", OrNull(application.start.transform(FormatTime))},
          {"seconds", SecondsJson(application.duration())},
          {"finished", application.finished},
          {"core_hours", OrNull(application.core_hours)},
          {"usd", OrNull(ApplicationUsd(application, prices))},
          {"listing_seconds", SecondsJson(application.listing_time)}};
}

Json AthenaJson(const AthenaHistory& history, const Prices& prices) {
  if (history.queries.empty()) return {};
  Json queries = Json::array();
  for (const AthenaQuery& query : history.queries) {
    queries.push_back({{"query", query.shape},
                       {"workgroup", query.workgroup},
                       {"example_id", query.example_id},
                       {"runs", query.runs},
                       {"runs_unknown", query.runs_unknown},
                       {"bytes_scanned", OrNull(query.bytes_scanned)},
                       {"bytes_billed", OrNull(query.bytes_billed)},
                       {"usd", OrNull(query.Usd(prices))}});
  }
  return {{"usd", OrNull(history.Usd(prices))},
          {"usd_per_tb", prices.athena_per_tb},
          {"days_covered", OrNull(DaysCovered(history.span))},
          {"usd_per_month", OrNull(PerMonth(history.Usd(prices), history.span))},
          {"queries", std::move(queries)}};
}

std::string MonthlyText(std::optional<double> usd, const TimeSpan& span) {
  if (!usd) return "";
  const std::optional<double> monthly = PerMonth(usd, span);
  if (!monthly) return "That is less than a day's runs, so it is not scaled to a month.";
  return fmt::format("Scaled from {} to a month, that is about {}.",
                     Counted(*DaysCovered(span), "day"), FormatUsd(*monthly));
}

std::string MoreText(size_t all, size_t shown, std::string_view order) {
  if (all <= shown) return "";
  return fmt::format("These are the {} {} of {}; {} lists all.\n", shown, order,
                     FormatCount(static_cast<int64_t>(all)), Setting::kJson);
}

std::string ApplicationsText(const JobLogs& logs, const Prices& prices) {
  std::vector<const SparkApplication*> ranked;
  ranked.reserve(logs.applications.size());
  for (const SparkApplication& application : logs.applications) ranked.push_back(&application);
  std::ranges::stable_sort(ranked, std::greater{}, &SparkApplication::core_hours);
  const auto hours = [](double value) { return fmt::format("{:.{}f}", value, value < 1 ? 3 : 1); };
  TextTable table({"Application", "ID", ">Ran for", ">Listing files", ">Core-hours", ">Cost", ""});
  for (const SparkApplication* each : ranked | std::views::take(kDearestShown)) {
    table.Add({Shortened(each->name.value_or("unknown"), 40), each->id.value_or("unknown"),
               OrUnknown(each->duration(), FormatDuration),
               OrUnknown(each->listing_time, FormatDuration), OrUnknown(each->core_hours, hours),
               OrUnknown(ApplicationUsd(*each, prices), FormatUnitPrice),
               each->finished ? "" : "unfinished"});
  }
  const std::string count = Counted(std::ssize(ranked), "Spark application");
  std::string summary =
      fmt::format("The cost of {} is unknown, as no log records an executor's cores.", count);
  if (const std::optional<double> total = logs.CoreHours()) {
    const double usd = *total * prices.emr_vcpu_hour;
    summary = fmt::format(
        "{} held {} core-hours, which cost {} at an EMR rate of ${} a vCPU-hour, "
        "without memory or the driver. {}",
        count, hours(*total), FormatUsd(usd), prices.emr_vcpu_hour,
        MonthlyText(usd, logs.SparkSpan()));
  }
  return Paragraph(summary) + '\n' + table.Render() +
         MoreText(ranked.size(), kDearestShown, "costliest");
}

std::string FiltersText(const SparkScan& scan) {
  if (scan.pruning == Pruning::kUnpartitioned) return "not partitioned";
  if (!scan.partition_filters) return "unknown";
  const std::vector<std::string> filters = RestrictingFilters(scan.partition_filters);
  const std::string text = filters.empty() ? "none" : fmt::format("{}", fmt::join(filters, ", "));
  return (PrunedNothing(scan.pruning) ? "READ ALL; filters: " : "") + Shortened(text, 60);
}

std::string ScansText(const JobLogs& logs) {
  std::vector<ScanRow> rows = ScansInOrder(logs);
  if (rows.empty()) return "\nThe logs show no scan of a table.\n";
  if (rows.size() > kScansShown) {
    std::ranges::stable_sort(rows, std::greater{},
                             [](const ScanRow& row) { return row.scan->bytes_read; });
  }
  const bool many = logs.applications.size() > 1;
  TextTable table({many ? "Application" : "", ">Query", "Table", ">Partitions", ">Files", ">Size",
                   ">Listing files", "Partition filters"});
  for (const auto& [application, query, scan] : rows | std::views::take(kScansShown)) {
    table.Add({many ? Shortened(application->name.value_or("unknown"), 24) : "",
               std::to_string(query->id), scan->table(),
               scan->partitioned == false ? "-" : OrUnknown(scan->partitions_read, FormatCount),
               OrUnknown(scan->files_read, FormatCount), OrUnknown(scan->bytes_read, FormatBytes),
               OrUnknown(query->listing_time, FormatDuration), FiltersText(*scan)});
  }
  return '\n' + table.Render() + MoreText(rows.size(), kScansShown, "largest scans");
}

std::string AthenaText(const AthenaHistory& history, const Prices& prices) {
  TextTable table({">Cost", ">Runs", ">Scanned", "Query"});
  int64_t runs = 0, unknown = 0;
  for (const AthenaQuery& query : history.queries)
    runs += query.runs, unknown += query.runs_unknown;
  for (const AthenaQuery& query : history.queries | std::views::take(kDearestShown)) {
    table.Add({OrUnknown(query.Usd(prices), FormatUnitPrice), FormatCount(query.runs),
               OrUnknown(query.bytes_scanned, FormatBytes), Shortened(query.shape, 70)});
  }
  std::string summary = fmt::format("The price of {} is {}, at ${} a TB scanned. {}",
                                    Counted(runs, "Athena query", "Athena queries"),
                                    OrUnknown(history.Usd(prices), FormatUsd), prices.athena_per_tb,
                                    MonthlyText(history.Usd(prices), history.span));
  if (unknown > 0)
    summary += fmt::format(" What {} of them scanned is unknown.", FormatCount(unknown));
  return Paragraph(summary) + '\n' + table.Render() +
         MoreText(history.queries.size(), kDearestShown, "costliest");
}

}  // namespace

Json ToJson(const JobLogs& logs, const Prices& prices) {
  Json scans = Json::array(), applications = Json::array();
  for (const ScanRow& row : ScansInOrder(logs)) scans.push_back(ScanJson(row));
  for (const SparkApplication& each : logs.applications)
    applications.push_back(ApplicationJson(each, prices));
  Json json = {{"usd_per_core_hour", prices.emr_vcpu_hour}};
  // An ordered object copies its values when it grows, so this leaves room for the caller's keys.
  json.get_ref<Json::object_t&>().reserve(10);
  json["applications"] = std::move(applications);
  json["scans"] = std::move(scans);
  json["unknown_scans"] = logs.UnknownScans();
  json["athena"] = AthenaJson(logs.athena, prices);
  return json;
}

std::string ToText(const JobLogs& logs, const Prices& prices) {
  std::string text;
  if (!logs.applications.empty()) text = ApplicationsText(logs, prices) + ScansText(logs);
  if (const auto note = logs.UnknownScansNote()) text += '\n' + Paragraph(*note, "Warning: ");
  if (!logs.athena.queries.empty())
    text += (text.empty() ? "" : "\n") + AthenaText(logs.athena, prices);
  return text.empty() ? "The files hold no query.\n" : text;
}

}  // namespace lowtide
