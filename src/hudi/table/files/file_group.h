#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "hudi/format/file_names.h"

namespace lowtide {

struct DataFile {
  std::string path;  ///< Relative to the table.
  DataFileName name;
  int64_t size = 0;
  TimePoint modified;  ///< Zero if the file is known only from the metadata table.
};

/// A base file and the log files written on top of it.
struct FileSlice {
  std::string base_instant;
  std::optional<DataFile> base;
  /// In the order to merge them. Up to table version 6 a log file can hold blocks of writes that
  /// never completed, so readers must check each block's instant.
  std::vector<DataFile> logs;
  /// Base files with the same file id and instant as `base`, left by task retries. Not to be read.
  std::vector<DataFile> twins;
  std::vector<DataFile> change_logs;  ///< CDC files. Not part of a snapshot.

  /// All of the above.
  std::vector<DataFile> Files() const;
  void ForEachFile(const auto& visit) const {
    if (base) visit(*base);
    for (const std::vector<DataFile>* some : {&logs, &twins, &change_logs}) {
      for (const DataFile& file : *some) visit(file);
    }
  }
};

struct FileGroup {
  std::string partition;  ///< Empty in an unpartitioned table.
  std::string file_id;
  /// Oldest first; can be empty. While a compaction is pending the last one has its time, no base
  /// file, and the logs written since, if any.
  std::vector<FileSlice> slices;
  /// Files of writes that are pending, or that the active timeline should know of and does not.
  std::vector<DataFile> uncommitted;
  std::string replaced_at;  ///< The completed replacecommit that hides this group, or empty.
  /// The pending compaction or log compaction that will read this group, or empty.
  std::string compaction_at;
  /// The base instant of the slice that it will read.
  std::string compaction_base;
  /// The paths of logs that may belong to a later slice: the archive has lost their completion
  /// times.
  std::vector<std::string> unplaced_logs;
  /// A slice may never have committed, and a gap in the archive hides that.
  bool unsure = false;
};

/// What a snapshot reads of `group`: its newest slice, joined to the one before while a compaction
/// is pending. With `as_of`, as it was at that instant time. Null if there is nothing to read.
std::optional<FileSlice> SnapshotSlice(const FileGroup& group, std::string_view as_of = {});

}  // namespace lowtide
