#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/files/grouped_files.h"
#include "hudi/table/table.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {

/// Sorts a table's files into file groups and slices by what its timeline says. Cheap to copy;
/// thread-safe.
class FileView {
 public:
  /// Reads, in parallel, each active replacecommit and each pending compaction's plan.
  static Result<FileView> Load(const Table& table);

  const Table& table() const { return table_; }
  /// The time of the replacecommit that hides each group.
  const std::map<FileGroupId, std::string>& replaced() const;

  /// `files` are whole partitions, any number of them, with keys relative to the table; what is not
  /// a data file is ignored. Groups come in order of partition, then file id.
  /// Reads only to settle a doubt: the commit of twin files, or the archive for the slice of a log.
  Result<std::vector<FileGroup>> Group(std::span<const ObjectInfo> files) const;
  /// The same for one group.
  Result<FileGroup> Assemble(const GroupedFiles::Group& listed) const;

 private:
  struct Facts;

  FileView(Table table, std::shared_ptr<Facts> facts);
  Result<> AddBaseFile(FileSlice& slice, DataFile file) const;
  Result<std::optional<std::string>> SliceTime(const DataFile& log,
                                               const std::string& newest_base) const;

  Table table_;
  std::shared_ptr<Facts> facts_;
};

}  // namespace lowtide
