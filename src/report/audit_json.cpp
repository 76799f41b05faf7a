#include "base/names.h"
#include "report/audit.h"
#include "report/findings.h"
#include "report/inventory.h"

namespace lowtide {
namespace {

Json StorageJson(const Storage& storage, const Pricing& pricing) {
  return ToJson(PricedStorage(storage, pricing));
}

Json ShapeJson(const TableShape& shape) {
  return {{"partitions", shape.partitions},
          {"live_slices", shape.live_slices},
          {"active_commits", shape.active_commits},
          {"pending_instants", shape.pending_instants},
          {"timeline_files", shape.timeline_files},
          {"commits_per_day", OrNull(shape.commits_per_day)},
          {"last_commit", TextOrNull(shape.last_commit)},
          {"last_clean", TextOrNull(shape.last_clean)},
          {"indexes", shape.indexes}};
}

Json TableJson(const TableAudit& table, const Pricing& pricing) {
  return {{"uri", table.uri},
          {"name", TextOrNull(table.name)},
          {"formats", table.formats},
          {"status", Name(table.status)},
          {"error", TextOrNull(table.error)},
          {"version", OrNull(table.version)},
          {"type", TextOrNull(table.type)},
          {"usd_per_month", pricing.Usd(table.storage.Sum())},
          {"avoidable_usd_per_month", table.avoidable_usd},
          {"storage", StorageJson(table.storage, pricing)},
          {"retention", table.retention},
          {"shape", table.shape ? ShapeJson(*table.shape) : Json()}};
}

Json DatasetJson(const DatasetAudit& dataset, const Pricing& pricing) {
  Json by_age = Json::array();
  for (size_t i = 0; i < dataset.by_age.size(); ++i) {
    by_age.push_back({{"from_days", lake::kAgeDays[i]}});
    by_age.back().update(ToJson(dataset.by_age[i], pricing));
  }
  return {{"uri", dataset.uri},
          {"kind", dataset.kind},
          {"files", dataset.files},
          {"usd_per_month", pricing.Usd(dataset.storage.Sum())},
          {"avoidable_usd_per_month", dataset.avoidable_usd},
          {"storage", StorageJson(dataset.storage, pricing)},
          {"by_age", std::move(by_age)}};
}

Json DueJson(const AuditReport& report) {
  Json due = ToJson(report.Due(), report.pricing);
  due["usd_per_month_after"] = report.total_usd() - report.pricing.Usd(report.Due());
  due["by_date"] = Json::array();
  for (const auto& [time, bytes] : report.removals) {
    Json step = {{"date", FormatDate(time)}};
    step.update(ToJson(bytes, report.pricing));
    due["by_date"].push_back(std::move(step));
  }
  return due;
}

Json VersioningJson(std::optional<Versioning> versioning) {
  if (!versioning) return nullptr;
  if (*versioning == Versioning::kOff) return "off";
  return *versioning == Versioning::kEnabled ? "enabled" : "suspended";
}

}  // namespace

Json ToJson(const Amount& amount) {
  return {{"objects", amount.objects}, {"bytes", amount.bytes}, {"usd_per_month", amount.usd}};
}

Json ToJson(const StoredBytes& stored, const Pricing& pricing) {
  return ToJson(Amount(stored, pricing));
}

Json ToJson(const PricedStorage& storage) {
  Json json = Json::object();
  for (const ByteClass each : kByteClasses) json[Name(each)] = ToJson(storage[each]);
  return json;
}

Json ToJson(const AuditReport& report) {
  const Prices& prices = report.pricing.prices;
  Json gaps = Json::array();
  for (const AuditGap& gap : report.gaps) {
    gaps.push_back({{"kind", gap.kind}, {"uri", gap.uri}, {"cause", gap.cause}});
  }
  Json deleted = Json::array();
  for (const DatasetAudit& table : report.deleted_tables) {
    deleted.push_back({{"uri", table.uri},
                       {"usd_per_month", report.pricing.Usd(table.storage.Sum())},
                       {"avoidable_usd_per_month", table.avoidable_usd},
                       {"storage", StorageJson(table.storage, report.pricing)}});
  }
  Json tables = Json::array();
  for (const TableAudit& table : report.tables) tables.push_back(TableJson(table, report.pricing));
  Json datasets = Json::array();
  for (const DatasetAudit& dataset : report.datasets)
    datasets.push_back(DatasetJson(dataset, report.pricing));
  return {{"location", report.location},
          {"time", FormatTime(report.time)},
          {"complete", report.complete()},
          {"gaps", std::move(gaps)},
          {"notes", report.notes},
          {"inventory", report.inventory ? ToJson(*report.inventory) : Json()},
          {"versioning", VersioningJson(report.versioning)},
          {"prices", ToJson(prices)},
          {"usd_per_month", report.total_usd()},
          {"avoidable_usd_per_month", report.avoidable_usd},
          {"due", DueJson(report)},
          {"storage", StorageJson(report.storage, report.pricing)},
          {"tables", std::move(tables)},
          {"tables_left_out", report.tables_left_out},
          {"left_out", ToJson(report.left_out, report.pricing)},
          {"datasets", std::move(datasets)},
          {"deleted_tables", std::move(deleted)},
          {"findings", ToJson(report.findings)}};
}

}  // namespace lowtide
