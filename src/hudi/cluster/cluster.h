#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/units.h"
#include "hudi/table/commit/change_options.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/job/hudi_config.h"
#include "hudi/table/table.h"

// Rewrites small files into new, larger file groups, which replace theirs. It deletes no committed
// file: the replaced ones are the cleaner's.

namespace lowtide {

struct ClusterOptions {
  int64_t target_bytes = 120 * kMiB;  ///< Hudi's default for a base file.
  std::vector<std::string> sort_by;
  std::string where;              ///< A SQL condition on partition columns, or empty.
  int64_t max_bytes = 20 * kGiB;  ///< The most that a new clustering reads.
  std::optional<HudiConfig> job;
  /// Whether the plan says s3a:// for s3://. A job can run it only if that is its own scheme.
  bool names_s3a = false;

  /// No file that a clustering fills is small, so a second run leaves it alone.
  bool IsSmall(int64_t bytes) const { return bytes < target_bytes / 2; }
};

/// What a snapshot reads of one file group.
struct InputSlice {
  std::string file_id;
  FileSlice slice;

  int64_t files() const;
  int64_t bytes() const;
};

/// Slices of one partition whose rows go into the same new files.
struct ClusterGroup {
  std::string partition;
  std::vector<InputSlice> slices;

  int64_t files() const;
  int64_t bytes() const;
  /// If the rows take as many bytes as they do now. Small files shrink, by their footers at least.
  int64_t FilesAfter(int64_t target_bytes) const { return FilesFor(bytes(), target_bytes); }
  static int64_t FilesFor(int64_t bytes, int64_t target_bytes) { return bytes / target_bytes + 1; }
};

struct PlannedClustering {
  std::string time;  ///< Of a pending plan. Empty for the new one.
  bool ours = true;  ///< False if a job scheduled it.
  std::vector<std::string> sort_by;
  std::vector<ClusterGroup> groups;
};

/// A pending clustering that cannot be run, and that no job is going to run.
struct AbandonedClustering {
  std::string time;
  std::string why;  ///< It cannot be run, as a clause.
};

struct ClusterPlan {
  Table basis;
  ClusterOptions options;
  std::vector<AbandonedClustering> remove;
  /// Pending plans, oldest first, and then a new one.
  std::vector<PlannedClustering> clusterings;
  std::vector<std::string> left;  ///< What is not done and why, a sentence each.

  bool empty() const { return remove.empty() && clusterings.empty(); }
};

struct ClusterResult {
  std::vector<std::string> instants;  ///< Those completed.
  int64_t files_written = 0;
  int64_t bytes_written = 0;
  int64_t rows = 0;
};

/// Only reads. Of `change` it uses the writers and the ages. It refuses a table whose index would
/// be left wrong and, unless jobs may be running, one with a pending write.
Result<ClusterPlan> PlanClustering(const Table& table, const ClusterOptions& options,
                                   const ChangeOptions& change, TimePoint now);

/// Holds the lock from each clustering's plan to its commit, and takes the plan back if it cannot
/// commit. If `table` has moved on from the plan's basis, it does only what is still due, and
/// leaves that in `plan`. An empty plan meets the same refusals, but takes no lock.
Result<ClusterResult> ApplyClustering(const Table& table, ClusterPlan& plan,
                                      const ChangeOptions& change, Clock& clock,
                                      const Progress& progress = NoProgress);

/// Whether `file_ids`, which are all those of some partitions, are bucket numbers.
bool AreBuckets(std::span<const std::string_view> file_ids);

}  // namespace lowtide
