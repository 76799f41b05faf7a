#pragma once

#include <string>

#include "hudi/table/metadata/key_places.h"
#include "hudi/table/write/new_files.h"
#include "hudi/write/write_plan.h"

// One of the files of a write: a new base file, a rewritten one or a log.

namespace lowtide {

/// What the files of one write share.
struct WriteContext {
  const Table& table;
  const MergeRule& rule;
  TableSchema table_schema;
  FileSchema file_schema;
  std::string instant;
  KeyPlaces* keys;       ///< Null without a record index.
  int64_t memory_bytes;  ///< For the incoming rows of one file.
};

std::string PathOf(const TableConfig& config, const std::string& partition, const GroupWrite& group,
                   const std::string& instant);
/// What is known of it before it is written.
WriteStat StatOf(const std::string& partition, const GroupWrite& group);
int64_t IncomingBytes(const GroupWrite& group);

/// `task` tells apart the files of one write.
Result<WrittenFile> WriteGroupFile(const WriteContext& write, const std::string& partition,
                                   const GroupWrite& group, size_t task);

}  // namespace lowtide
