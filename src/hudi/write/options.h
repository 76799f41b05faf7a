#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "codec/arrow_result.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/config.h"
#include "hudi/table/job/retention.h"
#include "hudi/table/spill/threshold.h"
#include "lake/table.h"

namespace lowtide {

enum class WriteOperation { kUpsert, kDelete };

enum class ChangeFormat { kDms, kDebezium };

/// How to create the table. If it exists, whatever is given here must agree with it.
struct TableLayout {
  std::vector<std::string> key;
  std::vector<std::string> partition_by;
  std::string order_by;
  std::optional<TableType> type;
  std::optional<int> version;
  bool hive_style = false;
};

struct WriteOptions {
  TableLayout layout;
  RetentionOptions retention;  ///< Its `job` also gives the index type, payload and key format.
  ChangeOptions change;
  NeededBy needed_by;  ///< For the rollback before the write, and the clean after it.
  std::vector<std::string> text_columns;  ///< New columns of CSV files whose type is not inferred.
  /// The columns that the user has declared, or null. Those of the null type have only a name.
  SchemaPtr schema;
  std::optional<ChangeFormat> changes;  ///< Set if the input is a change feed.
  std::optional<int64_t> max_file_bytes;
  bool dry_run = false;
  bool upkeep = true;
  bool index = true;  ///< Whether a new table gets a metadata table.
  /// Rows beyond this wait in a scratch file, and are planned and written a range of keys at a
  /// time.
  int64_t memory_bytes = SpillBytes();
  Progress progress = NoProgress;
};

}  // namespace lowtide
