#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/timeline/archive_reader.h"

namespace lowtide {

/// A data file that no commit, past or pending, accounts for.
struct Orphan {
  DataFile file;
  /// Why the judgement is unsure, such as a gap in the archive. Only a sure orphan may be deleted.
  std::string doubt;
  /// Whether readers that list the partition take its rows for part of the latest snapshot.
  bool visible = false;
};

/// A file that the latest snapshot or a savepoint needs, and that the listing lacks.
struct MissingFile {
  std::string path;
  std::string instant;  ///< The commit or savepoint that names it.
  bool for_savepoint = false;
};

/// A file group that an archived replacecommit hid, and that readers see again.
struct RevivedGroup {
  FileGroupId id;
  std::string replaced_at;
};

struct CorruptInstant {
  std::string path;
  std::string cause;
};

/// A table's files held against all its commits, active and archived.
struct Accounts {
  std::vector<Orphan> orphans;
  std::vector<MissingFile> missing;
  std::vector<RevivedGroup> revived;
  std::vector<CorruptInstant> corrupt;  ///< Completed instants and archive files.
  ArchiveSummary archive;
  /// Log files that no commit names, in slices that one does. Up to table version 6, pending writes
  /// and rollbacks leave such files.
  std::set<std::string> unnamed_logs;
  int64_t files_in_active_commits = 0;
};

/// `files` are all those of the table. `listed` has the files of the archive; other files in it
/// are ignored. Reads every completed write, clean, rollback and savepoint, and the archive.
/// A damaged one is reported, and casts doubt on what it could have accounted for.
///
/// The timeline and the files are listed at different moments, so a write that ran meanwhile can
/// look orphaned or missing: judge an orphan by its age too, and ask the store about a missing
/// file.
Result<Accounts> AccountForFiles(const FileView& view, const GroupedFiles& files,
                                 std::span<const ObjectInfo> listed);

/// The same for the files of `groups`, which `view` made.
Result<Accounts> AccountForFiles(const FileView& view, std::span<const FileGroup> groups,
                                 std::span<const ObjectInfo> listed);

/// The same, listing the archive itself.
Result<Accounts> AccountForFiles(const FileView& view, std::span<const FileGroup> groups);

}  // namespace lowtide
