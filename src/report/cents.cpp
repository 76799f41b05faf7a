#include "report/cents.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "base/units.h"

namespace lowtide {

Cents ToCents(double usd) { return std::llround(usd * 100); }

std::string FormatCents(Cents cents) {
  const Cents size = std::abs(cents);
  return fmt::format("{}${}.{:02}", cents < 0 ? "-" : "", FormatCount(size / 100), size % 100);
}

std::vector<Cents> Apportion(Cents total, std::span<const double> usd,
                             std::span<const Cents> most) {
  if (usd.empty()) return {};
  const double sum = std::accumulate(usd.begin(), usd.end(), 0.0);
  const auto whole = static_cast<double>(total);
  const double scale = sum == 0 || std::abs(100 * sum - whole) < 1 ? 100 : whole / sum;
  std::vector<Cents> cents(usd.size());
  std::vector<size_t> order(usd.size());
  for (size_t i = 0; i < usd.size(); ++i) {
    cents[i] = static_cast<Cents>(std::floor(usd[i] * scale));
    total -= cents[i];
    order[i] = i;
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
    const double fraction = usd[i] * scale - static_cast<double>(cents[i]);
    return std::pair(fraction > 0 && (most.empty() || cents[i] < most[i]), fraction);
  });
  // One round is enough, unless every amount is 0 and the total is not.
  for (size_t i = 0; total > 0; ++i, --total) ++cents[order[i % order.size()]];
  return cents;
}

}  // namespace lowtide
