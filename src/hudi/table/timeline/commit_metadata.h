#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace lowtide {

class AvroDecoder;
struct AvroType;

/// What a commit wrote to one file.
struct WriteStat {
  std::string partition;
  std::string file_id;
  std::string path;         ///< Relative to the table. Can be empty while the commit is pending.
  std::string prev_commit;  ///< The text "null" for a new file group.
  int64_t file_size = 0;
  int64_t bytes_written = 0;
  int64_t rows_written = 0;  ///< Unchanged rows that were copied count too.
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;

  // These are written, but not read back.
  int log_version = 0;    ///< Of a log file, from 1.
  std::string base_file;  ///< The bare name of the base file that this one adds to or replaces.
  struct Compacted {
    int64_t files = 0;
    int64_t bytes = 0;
    int64_t blocks = 0;
    int64_t records = 0;
    int64_t keys = 0;
  } compacted;  ///< The logs that a compaction merged.
};

/// The content of a commit, deltacommit or replacecommit.
struct CommitMetadata {
  std::vector<WriteStat> writes;
  /// File ids by partition. Only in a replacecommit.
  std::map<std::string, std::vector<std::string>> replaced;
  /// extraMetadata. "schema" holds the table's Avro schema, without meta columns.
  std::map<std::string, std::string, std::less<>> extra;
  std::string operation;  ///< "UPSERT", "COMPACT", ...
  bool compacted = false;
};

/// Reads JSON or Avro, whichever it is. No bytes give empty metadata, as in Hudi.
Result<CommitMetadata> ParseCommitMetadata(std::string_view bytes);
/// From a HoodieCommitMetadata or HoodieReplaceCommitMetadata record. A fault is left in `decoder`.
CommitMetadata DecodeCommitMetadata(const AvroType& type, AvroDecoder& decoder);

/// The content of any kind of commit: JSON up to table version 6, and Avro from 8.
Result<std::string> FormatCommitMetadata(const CommitMetadata& metadata, int table_version);

}  // namespace lowtide
