#pragma once

#include <span>
#include <string>

#include "hudi/table/write/file_schema.h"
#include "hudi/write/staged_rows.h"

namespace lowtide {

/// Gives incoming rows their meta columns, on their way into one file.
class RowStamper {
 public:
  /// `task` tells apart the files of one commit in their sequence numbers.
  RowStamper(const TableConfig& config, SchemaPtr columns, std::string instant, size_t task,
             std::string partition, std::string file_id);

  /// With `columns`. If they have the file name, it is the file id, as in a log record.
  Result<BatchPtr> Stamp(const PartitionRows& rows, std::span<const RowRef> refs);

 private:
  Result<ArrayPtr> SequenceNumbers(int64_t count);

  bool has_meta_values_;
  SchemaPtr columns_;
  std::string instant_;
  size_t task_;
  std::string partition_;
  std::string file_id_;
  int64_t stamped_ = 0;
};

}  // namespace lowtide
