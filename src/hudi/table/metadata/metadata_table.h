#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/metadata/indexes.h"
#include "hudi/table/table.h"

namespace lowtide {

class ExtentCache;

/// One file group of an index.
struct IndexGroup {
  std::string index;
  std::string file_id;
  /// What a look-up reads, with paths relative to the metadata table. It takes in the logs written
  /// during a pending compaction.
  FileSlice slice;
};

/// The metadata table of a data table, as one listing showed it: see look_up.h and update.h.
/// Copies share the bytes that any of them has read or written, so as a rule no file is fetched
/// twice. Const methods are thread-safe and, but for GroupsToRead, make no request.
class MetadataTable {
 public:
  /// One LIST for each thousand objects, and no GET. kNotFound, at no cost, if the properties of
  /// `data` list no index. Open `data` first: what is committed after that is ignored.
  static Result<MetadataTable> Open(const Table& data);
  /// From a listing of all of .hoodie/metadata, with keys relative to that folder.
  MetadataTable(const Table& data, std::vector<ObjectInfo> objects);

  /// Lists again.
  Result<> Reload(const Table& data);
  /// Takes in changes to the data table that this process made, such as a commit completing.
  void SetData(const Table& data) { data_ = data; }

  const Table& data() const { return data_; }
  /// Itself as a Table, with the properties that Hudi gives it. Guard keeps its timeline current.
  const Table& table() const { return table_; }
  Table& table() { return table_; }
  /// Everything but the active timeline, in key order, relative to the metadata table.
  const std::vector<ObjectInfo>& objects() const { return objects_; }

  /// kCorrupt, with the reason, unless it has every listed index and every commit of the data
  /// table. Nothing may be concluded from a metadata table that fails this.
  Result<> CheckCurrent() const;
  bool Has(std::string_view index) const { return data_.config().HasIndex(index); }
  /// About how many GETs a look-up in `index` would make now. They overlap, in one or two rounds.
  int64_t RequestsFor(std::string_view index) const;

  /// In the order of their numbers. A slice can lack a log that GroupsToRead would add.
  std::vector<IndexGroup> Groups(std::string_view index) const;
  /// The same, with every log. From table version 8 it reads the metadata table's archive, once, if
  /// only that tells whether a log's deltacommit completed before a compaction or after it.
  Result<std::vector<IndexGroup>> GroupsToRead(std::string_view index) const;
  /// Whether the log blocks that the instant `time` wrote count.
  bool Counts(std::string_view time) const;

  /// Notes files that this process wrote or deleted, so that nothing is listed or fetched again.
  void Remember(const std::string& path, std::string bytes, TimePoint modified);
  /// The same for a file that is too large to keep.
  void RememberSize(const std::string& path, int64_t size, TimePoint modified);
  void Forget(std::span<const ObjectInfo> files);
  /// The text of the data table's index.json, once someone has read it. Reload forgets it.
  std::optional<std::string>& definitions() { return definitions_; }
  ExtentCache& cache() const { return *cache_; }

 private:
  using FilesByGroup = std::map<std::string, std::vector<DataFile>>;
  struct ArchivedCompletions;

  void Adopt(std::vector<ObjectInfo> objects);
  FilesByGroup FilesOfIndex(std::string_view index) const;
  bool MayHaveOutlasted(const DataFile& log, const DataFile& base) const;
  bool IsCommitted(std::string_view time) const;
  std::string CompletedAt(std::string_view time) const;
  FileSlice LatestSlice(std::vector<DataFile> files) const;

  Table data_;
  Table table_;
  std::vector<ObjectInfo> objects_;
  std::set<std::string> remembered_;  // Since the last listing: their times are not the store's.
  std::shared_ptr<ExtentCache> cache_;
  std::shared_ptr<ArchivedCompletions> archived_;
  std::optional<std::string> definitions_;
};

/// Null if `metadata` is.
inline const Timeline* TimelineOf(const MetadataTable* metadata) {
  return metadata == nullptr ? nullptr : &metadata->table().timeline();
}

/// Whether `file` is too small for a record, as the log that starts each file group is.
bool HoldsNothing(const DataFile& file);

/// The properties of the metadata table of a table with `data`.
Properties MetadataTableProperties(const TableConfig& data);

/// Null if `table` has none. Refuses one that is not current, which an update would not mend.
Result<std::optional<MetadataTable>> OpenCurrentMetadata(const Table& table);

}  // namespace lowtide
