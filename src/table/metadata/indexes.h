#pragma once

#include <string_view>

namespace lowtide {

// The partitions of a metadata table that lowtide writes.
inline constexpr std::string_view kFilesIndex = "files";
inline constexpr std::string_view kColumnStatsIndex = "column_stats";
inline constexpr std::string_view kBloomFiltersIndex = "bloom_filters";
inline constexpr std::string_view kPartitionStatsIndex = "partition_stats";

/// False for record, secondary and expression indexes, and for those that we have not heard of.
inline bool IsWritableIndex(std::string_view index) {
  return index == kFilesIndex || index == kColumnStatsIndex || index == kBloomFiltersIndex ||
         index == kPartitionStatsIndex;
}

}  // namespace lowtide
