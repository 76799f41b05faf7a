#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// Amounts rounded one by one do not add up to their rounded sum. These do.

namespace lowtide {

using Cents = int64_t;

Cents ToCents(double usd);
/// "$1,204.50" or "-$0.07"
std::string FormatCents(Cents cents);

/// Rounds each of `usd` up or down so that they add up to `total`. Those nearest to the next cent
/// go up first, but one that would pass its limit in `most` goes last. Amounts whose sum is not
/// within a cent of `total` are scaled to it.
std::vector<Cents> Apportion(Cents total, std::span<const double> usd,
                             std::span<const Cents> most = {});

}  // namespace lowtide
