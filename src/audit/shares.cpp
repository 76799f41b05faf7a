#include "audit/shares.h"

#include <algorithm>

#include "base/text.h"

namespace lowtide {

double UncoveredUsd(const Tally& tally, const Pricing& pricing) {
  StoredBytes uncovered = tally.leftovers.Sum();
  return pricing.Usd(uncovered -= tally.due.Sum());
}

std::vector<size_t> PartsOfFolder(std::string_view folder, std::span<const std::string> uris) {
  std::vector<size_t> inside, around;
  for (size_t i = 0; i < uris.size(); ++i) {
    if (IsWithin(uris[i], folder)) {
      inside.push_back(i);
    } else if (IsWithin(folder, uris[i]) &&
               (around.empty() || IsWithin(uris[i], uris[around[0]]))) {
      around = {i};
    }
  }
  return inside.empty() ? around : inside;
}

void ShareOut(std::span<const Finding> findings, AuditReport& report) {
  std::vector<std::string> uris;
  uris.reserve(report.datasets.size());
  std::map<std::string_view, double*> by_uri;
  for (DatasetAudit& dataset : report.datasets) {
    uris.push_back(dataset.uri);
    by_uri[dataset.uri] = &dataset.avoidable_usd;
  }
  for (TableAudit& table : report.tables) by_uri[table.uri] = &table.avoidable_usd;
  for (const Finding& finding : findings) {
    const std::string place = finding.table.value_or(finding.folder);
    const double usd = TotalUsd(finding);
    if (place.empty() || usd == 0) continue;
    if (const auto owner = by_uri.find(place); owner != by_uri.end()) {
      *owner->second += usd;
      continue;
    }
    const std::vector<size_t> parts = PartsOfFolder(place, uris);
    const auto size = [&](size_t i) {
      return static_cast<double>(report.datasets[i].storage.Sum().bytes());
    };
    double all = 0;
    for (const size_t i : parts) all += size(i);
    for (const size_t i : parts) report.datasets[i].avoidable_usd += usd * size(i) / all;
  }
}

}  // namespace lowtide
