#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace lowtide {

inline constexpr int64_t kKiB = int64_t{1} << 10;
inline constexpr int64_t kMiB = int64_t{1} << 20;
inline constexpr int64_t kGiB = int64_t{1} << 30;
inline constexpr int64_t kTiB = int64_t{1} << 40;

/// "1.5 GiB"
std::string FormatBytes(int64_t bytes);
/// "1,250,000"
std::string FormatCount(int64_t count);
/// "1 file", "1,200 files". Give `plural` where adding "s" is wrong.
std::string Counted(int64_t count, std::string_view noun, std::string_view plural = {});
/// "$1,204.50", or "<$0.01" for what would round to nothing.
std::string FormatUsd(double usd);
/// For the price of one scan or query. Below a cent it has two significant digits: "$0.00042".
std::string FormatUnitPrice(double usd);
/// In the largest unit that fits: "350 ms", "4.2 s", "12 min", "36 h", "40 days".
std::string FormatDuration(Duration duration);

/// "500", "10MB", "1.5 GiB". As on S3's bill, a GB is 2^30 bytes.
Result<int64_t> ParseSize(std::string_view text);
/// "0s", "30m", "12h", "2d".
Result<Duration> ParseDuration(std::string_view text);

}  // namespace lowtide
