#include "audit/account.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/units.h"

namespace lowtide {
namespace {

Holding HoldingOf(const LocationAudit& location, const DatasetAudit& folder) {
  return {.location = &location,
          .uri = folder.uri,
          .storage = &folder.storage,
          .charges = {.storage = location.report.pricing.Usd(folder.storage.Sum()),
                      .avoidable = folder.avoidable_usd},
          .avoidable_storage_usd = folder.avoidable_usd};
}

// Spark's and Athena's bills are of no one location.
void ExplainJobsOnce(AccountAudit& account, JobLogs logs) {
  AuditReport none{.pricing = account.locations.front().report.pricing};
  account.of_logs = ExplainBill(none, {.job_logs = std::move(logs)});
  std::vector<KnownSizes> sizes;
  sizes.reserve(account.locations.size());
  for (const LocationAudit& each : account.locations) sizes.push_back(SizesOfTables(each.report));
  JudgePruning(*account.of_logs.jobs, [&](const std::string& uri) -> std::optional<TableSize> {
    for (const KnownSizes& size_of : sizes) {
      if (const std::optional<TableSize> size = size_of(uri)) return size;
    }
    return std::nullopt;
  });
}

}  // namespace

Amount& Amount::operator+=(const Amount& other) {
  objects += other.objects;
  bytes += other.bytes;
  usd += other.usd;
  return *this;
}

Amount& Amount::operator-=(const Amount& part) {
  objects -= part.objects;
  bytes -= part.bytes;
  usd = objects == 0 ? 0 : std::max(usd - part.usd, 0.0);
  return *this;
}

PricedStorage::PricedStorage(const Storage& storage, const Pricing& pricing) {
  for (const ByteClass each : kByteClasses) {
    classes_[static_cast<size_t>(each)] = Amount(storage[each], pricing);
  }
}

PricedStorage& PricedStorage::operator+=(const PricedStorage& other) {
  for (auto [own, more] : std::views::zip(classes_, other.classes_)) own += more;
  return *this;
}

PricedStorage& PricedStorage::operator-=(const PricedStorage& part) {
  for (auto [own, less] : std::views::zip(classes_, part.classes_)) own -= less;
  return *this;
}

Amount PricedStorage::Sum() const {
  Amount sum;
  for (const Amount& each : classes_) sum += each;
  return sum;
}

std::string AccountAudit::Title() const {
  return several() ? Counted(std::ssize(locations) + std::ssize(unread), "location")
                   : locations.front().report.location;
}

TimePoint AccountAudit::time() const {
  TimePoint oldest = TimePoint::max();
  for (const LocationAudit& each : locations) oldest = std::min(oldest, each.report.time);
  return oldest;
}

bool AccountAudit::AnyLogUnreadable() const {
  return of_logs.AnyUnreadable() ||
         std::ranges::any_of(locations, &Bill::AnyUnreadable, &LocationAudit::bill);
}

std::vector<AuditGap> AccountAudit::Gaps() const {
  std::vector<AuditGap> gaps = unread;
  for (const LocationAudit& each : locations) gaps.append_range(each.report.gaps);
  return gaps;
}

PricedStorage AccountAudit::storage() const {
  PricedStorage sum;
  for (const auto& [report, bill] : locations) sum += PricedStorage(report.storage, report.pricing);
  return sum;
}

Charges AccountAudit::charges() const {
  Charges sum = of_logs.charges;
  for (const LocationAudit& each : locations) sum += each.bill.charges;
  return sum;
}

double AccountAudit::avoidable_storage_usd() const {
  double usd = 0;
  for (const LocationAudit& each : locations) usd += each.report.avoidable_usd;
  return usd;
}

int64_t AccountAudit::tables() const {
  int64_t count = 0;
  for (const LocationAudit& each : locations) count += std::ssize(each.report.tables);
  return count;
}

std::vector<Finding> AccountAudit::Findings() const {
  std::vector<Finding> findings;
  for (const LocationAudit& each : locations) {
    for (const Finding& finding : each.report.findings) {
      findings.emplace_back(finding).location = several() ? each.report.location : "";
    }
  }
  SortFindings(findings);
  return findings;
}

std::vector<Holding> AccountAudit::Holdings() const {
  std::vector<Holding> holdings;
  for (const LocationAudit& each : locations) {
    for (const auto& [table, bill] : std::views::zip(each.report.tables, each.bill.tables)) {
      holdings.push_back({.location = &each,
                          .uri = table.uri,
                          .storage = &table.storage,
                          .table = &table,
                          .charges = bill.charges,
                          .avoidable_storage_usd = table.avoidable_usd});
    }
    for (const DatasetAudit& dataset : each.report.datasets) {
      holdings.emplace_back(HoldingOf(each, dataset)).dataset = &dataset;
    }
    for (const DatasetAudit& rest : each.report.deleted_tables) {
      holdings.push_back(HoldingOf(each, rest));
    }
  }
  return holdings;
}

AccessLogOptions AccessLogOptionsFor(const AccountAudit& account, const TimeSpan& window) {
  AccessLogOptions all = AccessLogOptionsFor(account.locations.front().report);
  all.windows.assign(account.locations.size(), window);
  if (account.locations.size() == 1) return all;
  all.tables.clear();
  all.within.clear();
  for (const LocationAudit& each : account.locations) {
    all.tables.append_range(AccessLogOptionsFor(each.report).tables);
    // Among several, a local folder does not stand for a copy of whatever the logs are of.
    const std::string& uri = each.report.location;
    all.window_locations.push_back(uri.starts_with("s3://") ? uri : "s3://" + uri);
  }
  return all;
}

void ExplainBills(AccountAudit& account, BillSources sources) {
  if (!account.several()) {
    auto& [report, bill] = account.locations.front();
    bill = ExplainBill(report, std::move(sources));
    return;
  }
  std::vector<std::string_view> unlogged;
  auto stated = sources.stated_use.begin();
  for (size_t i = 0; i < account.locations.size(); ++i) {
    auto& [report, bill] = account.locations[i];
    const auto first = std::exchange(stated, stated + std::ssize(report.tables));
    BillSources own{.stated_use = {first, stated}};
    if (sources.access_logs && sources.access_logs->windows[i].by_hour.empty()) {
      unlogged.emplace_back(report.location);
    } else if (sources.access_logs) {
      own.access_logs.emplace().windows.push_back(std::move(sources.access_logs->windows[i]));
    }
    // The logs are lent to each location in turn.
    if (!report.tables.empty()) own.job_logs = std::exchange(sources.job_logs, {});
    bill = ExplainBill(report, std::move(own));
    if (bill.jobs) sources.job_logs = std::exchange(bill.jobs, {});
    bill.access_input.reset();
    bill.charges.spark = bill.charges.athena = std::nullopt;
  }
  if (sources.job_logs) ExplainJobsOnce(account, std::move(*sources.job_logs));
  if (sources.access_logs) account.of_logs.access_input = std::move(sources.access_logs->input);
  if (unlogged.empty()) return;
  account.of_logs.notes.push_back(fmt::format(
      "The access logs hold no request to {}{}, so the requests there are unknown.",
      unlogged.front(),
      unlogged.size() > 1 ? " or to " + Counted(std::ssize(unlogged) - 1, "other location") : ""));
}

}  // namespace lowtide
