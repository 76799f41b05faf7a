#include "cost/stored_bytes.h"

#include <algorithm>
#include <ranges>

#include "base/units.h"
#include "cost/storage_classes.h"

namespace lowtide {
namespace {

constexpr std::string_view kStandard = "STANDARD";
constexpr int64_t kMinimumSize = 128 * kKiB;
constexpr int64_t kArchiveIndexBytes = 32 * kKiB;  // At the archive's rate.
constexpr int64_t kArchiveNameBytes = 8 * kKiB;    // At the rate of STANDARD.

bool HasMinimumSize(std::string_view name) {
  return name == "STANDARD_IA" || name == "ONEZONE_IA" || name == "GLACIER_IR";
}

// A class with nothing billed has no entry, so that equal totals compare equal.
void Bill(StoredBytes::ByClass& billed, std::string_view name, int64_t bytes,
          int64_t monitored_objects = 0) {
  auto entry = billed.find(name);
  if (entry == billed.end()) entry = billed.emplace(name, StoredBytes::Billed{}).first;
  entry->second.bytes += bytes;
  entry->second.monitored_objects += monitored_objects;
  if (entry->second == StoredBytes::Billed{}) billed.erase(entry);
}

}  // namespace

void StoredBytes::AddObject(std::string_view storage_class, int64_t size) {
  ++objects_;
  bytes_ += size;
  if (storage_class.empty() || storage_class == kStandard) {
    // Most totals have no other class, which spares a look-up for each key of a bucket.
    if (size > 0 && !billed_.empty() && billed_.begin()->first == kStandard &&
        billed_.begin()->second.bytes > 0) {
      billed_.begin()->second.bytes += size;
    } else {
      Bill(billed_, kStandard, size);
    }
    return;
  }
  const std::string_view priced_as = PricedAs(storage_class);
  if (IsArchived(storage_class)) {
    Bill(billed_, priced_as, size + kArchiveIndexBytes);
    Bill(billed_, kStandard, kArchiveNameBytes);
  } else {
    Bill(billed_, priced_as, HasMinimumSize(storage_class) ? std::max(size, kMinimumSize) : size);
  }
  if (storage_class.starts_with(kIntelligentTieringClass) && size >= kMinimumSize) {
    Bill(billed_, kIntelligentTieringClass, 0, 1);
  }
}

void StoredBytes::AddDeleteMarker(std::string_view key) {
  ++objects_;
  Bill(billed_, kStandard, std::ssize(key));
}

void StoredBytes::AddUpload(std::string_view storage_class, int64_t size) {
  ++objects_;
  bytes_ += size;
  const bool standard = storage_class.empty() || IsArchived(storage_class);
  Bill(billed_, standard ? kStandard : storage_class, size);
}

StoredBytes& StoredBytes::operator+=(const StoredBytes& other) {
  objects_ += other.objects_;
  bytes_ += other.bytes_;
  for (const auto& [name, billed] : other.billed_) {
    Bill(billed_, name, billed.bytes, billed.monitored_objects);
  }
  return *this;
}

StoredBytes& StoredBytes::operator-=(const StoredBytes& other) {
  if (this == &other) return *this = StoredBytes();
  objects_ -= other.objects_;
  bytes_ -= other.bytes_;
  for (const auto& [name, billed] : other.billed_) {
    Bill(billed_, name, -billed.bytes, -billed.monitored_objects);
  }
  return *this;
}

// Within the first tier this is exactly that tier's rate, so equal parts have equal prices.
double AverageRate(const ClassPrices& prices, int64_t bytes) {
  const auto all = static_cast<double>(bytes);
  double rate = 0;
  for (const ClassPrices::Tier& tier : std::views::reverse(prices.tiers)) {
    if (bytes <= tier.from_bytes) continue;
    rate += static_cast<double>(bytes - tier.from_bytes) / all * tier.gb_month;
    bytes = tier.from_bytes;
  }
  return rate;
}

double UsdPerMonth(const Prices& prices, const StoredBytes& stored) {
  return UsdPerMonth(prices, stored, stored);
}

double UsdPerMonth(const Prices& prices, const StoredBytes& part, const StoredBytes& whole) {
  double usd = 0;
  for (const auto& [name, billed] : part.billed()) {
    const ClassPrices& rates = prices.Of(name);
    const auto in_whole = whole.billed().find(name);
    const int64_t all =
        std::max(billed.bytes, in_whole == whole.billed().end() ? 0 : in_whole->second.bytes);
    usd += static_cast<double>(billed.bytes) / kGiB * AverageRate(rates, all);
    usd += static_cast<double>(billed.monitored_objects) * rates.monitoring_per_1000 / 1000;
  }
  return usd;
}

}  // namespace lowtide
