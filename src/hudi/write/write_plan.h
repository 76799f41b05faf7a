#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hudi/table/files/file_group.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/write/stage.h"

namespace lowtide {

/// A file that a write adds to a file group. That is its only one, unless its rows fill several
/// logs.
struct GroupWrite {
  enum class Kind {
    kCreate,   ///< The base file of a new group.
    kRewrite,  ///< A base file of the stored rows merged with the incoming ones.
    kAppend,   ///< A log file.
  };
  Kind kind = Kind::kCreate;
  std::string file_id;
  FileSlice stored;  ///< What a snapshot reads of the group now.
  std::string
      base_instant;  ///< Of the slice written to, which a pending compaction may have begun.
  int log_version = 0;
  /// Each is in order of keys, and no key is in both. A rewrite adds the rows of either that it
  /// finds no stored row for.
  RowRun by_key;          ///< The rows whose keys belong here.
  RowRun by_size;         ///< Those for which it has room.
  bool all_live = false;  ///< A snapshot is known to have a row here for each of their keys.
  /// Exact only in a plan made with `count_rows`.
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;

  bool has_rows() const { return !by_key.empty() || !by_size.empty(); }
};

struct PartitionWrite {
  std::string path;
  bool is_new = false;
  std::vector<GroupWrite> groups;  ///< Never empty.
};

struct WritePlan {
  Table basis;
  std::vector<PartitionWrite> partitions;
};

/// Sends each key of `batch` to the file group that holds it, or else to a small file or a new one.
/// Writes nothing and, unless the index is global, reads only the partitions that the batch
/// touches. `metadata` is null or current. Without `count_rows` it skips look-ups whose answer
/// cannot change the files written.
Result<WritePlan> PlanWrite(const Table& table, const MetadataTable* metadata, const Batch& batch,
                            bool count_rows);

}  // namespace lowtide
