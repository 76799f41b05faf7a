#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace lowtide {

enum class InventoryFormat { kCsv, kParquet, kOrc };

/// "CSV", "Parquet" or "ORC".
std::string_view Name(InventoryFormat format);

/// The manifest.json of an S3 Inventory report.
struct InventoryManifest {
  struct File {
    std::string key;
    int64_t size = 0;
    std::string md5;  ///< In hex. May be empty.
  };

  std::string source_bucket;
  TimePoint created;
  InventoryFormat format = InventoryFormat::kCsv;
  std::vector<std::string> csv_columns;  ///< Files of the other formats name their own.
  std::vector<File> files;
};

/// Fails with kInvalid.
Result<InventoryManifest> ParseInventoryManifest(std::string_view text);

}  // namespace lowtide
