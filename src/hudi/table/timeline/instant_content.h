#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "hudi/table/table.h"
#include "hudi/table/timeline/commit_metadata.h"

// Reads what instants hold. Each call is at most one GET, and its errors name the file.

namespace lowtide {

class AvroValue;

/// How many of `instants` to read at once, so that large ones do not fill the memory.
size_t InstantsAtOnce(std::span<const Instant> instants);

/// The Avro record in the file of one state, without the fields named in `skipped`. A missing or
/// empty file is kCorrupt.
Result<AvroValue> ReadInstantRecord(const Table& table, const Instant& instant, State state,
                                    std::span<const std::string_view> skipped = {});

/// Of the completed file or, while the write is pending, of the inflight one (often empty).
Result<CommitMetadata> ReadCommitMetadata(const Table& table, const Instant& write);

/// One file group of a compaction plan.
struct CompactionOperation {
  std::string partition;
  std::string file_id;
  std::string base_instant;
  std::string base_file;               ///< A bare name, or empty.
  std::vector<std::string> log_files;  ///< Bare names.
};

/// For an instant planned as a compaction or a log compaction.
Result<std::vector<CompactionOperation>> ReadCompactionPlan(const Table& table,
                                                            const Instant& compaction);

struct FileGroupId {
  std::string partition;
  std::string file_id;
  auto operator<=>(const FileGroupId&) const = default;
};

/// The file groups that a pending clustering will replace. Null if `instant` is no clustering, as
/// with an overwrite, which up to table version 6 has the same file names.
Result<std::optional<std::vector<FileGroupId>>> ReadClusteringPlan(const Table& table,
                                                                   const Instant& instant);

/// The paths of the files that a completed savepoint names.
Result<std::vector<std::string>> ReadSavepointedFiles(const Table& table, const Instant& savepoint);

/// What a completed clean says of itself.
struct CleanSummary {
  std::string earliest_retained;  ///< Empty if its policy has none.
  std::string last_completed_commit;
  std::string policy;  ///< "KEEP_LATEST_COMMITS", ...; empty if it names no partition.
  std::vector<std::string> deleted;  ///< Paths in the table.
  std::vector<std::string> partitions_deleted;
  std::map<std::string, std::string, std::less<>> extra;
};

Result<CleanSummary> ReadCleanSummary(const Table& table, const Instant& clean);

}  // namespace lowtide
