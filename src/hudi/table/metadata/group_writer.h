#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hudi/format/hfile/writer.h"
#include "hudi/format/log_file.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/metadata/metadata_table.h"
#include "hudi/table/metadata/parked_bytes.h"
#include "hudi/table/timeline/commit_metadata.h"

// The files and instants of a metadata table, which updates, compactions and builds all write.

namespace lowtide {

/// A file that is ready to store, with its entry in the commit.
struct GroupFile {
  WriteStat stat;
  std::vector<ParkedBytes> pieces;
};

/// Collects the records of a base file, which must come in key order.
class GroupBaseWriter {
 public:
  explicit GroupBaseWriter(int table_version) : version_(table_version) {}

  Result<> Add(const std::string& key, const AvroValue& record);
  Result<> AddEncoded(std::string_view key, std::string_view record);
  int64_t records() const { return records_; }
  Result<GroupFile> Finish(const IndexGroup& group, const std::string& time) &&;

 private:
  int version_;
  int64_t records_ = 0;
  HFileWriter writer_;
  std::vector<ParkedBytes> pieces_;
};

/// Collects what one deltacommit adds to a file group. Records must come in key order.
class GroupLogWriter {
 public:
  GroupLogWriter(IndexGroup group, std::string time, int table_version)
      : group_(std::move(group)), time_(std::move(time)), version_(table_version) {}

  Result<> AddEncoded(std::string_view key, std::string_view record);
  Result<> Delete(std::string_view key);
  /// With nothing added, the empty log that starts a group.
  Result<GroupFile> Finish() &&;

 private:
  bool empty() const { return records_ == 0 && deleted_ == 0; }
  Result<> AppendBlock(LogBlockType type, const std::vector<ParkedBytes>& content);
  Result<> EndDataBlock();
  Result<> EndDeleteBlock();

  IndexGroup group_;
  std::string time_;
  int version_;
  int64_t records_ = 0;
  int64_t deleted_ = 0;
  std::vector<ParkedBytes> pieces_;    // The blocks that have ended.
  std::optional<HFileWriter> writer_;  // Of the data block that has not.
  std::vector<ParkedBytes> written_;   // What has been taken from `writer_`.
  std::vector<DeleteRecord> deletes_;
};

Result<std::string> EncodeRecord(const AvroValue& record, int table_version);

/// Stores `files` in parallel, and adds them to `writes`.
Result<> StoreGroupFiles(Guard& guard, MetadataTable& metadata, std::vector<GroupFile> files,
                         std::vector<WriteStat>& writes);

/// Writes the requested and inflight files of a deltacommit.
Result<> StartDeltaCommit(Guard& guard, MetadataTable& metadata, const std::string& time);
/// Completes a deltacommit or a compaction.
Result<> CompleteInstant(Guard& guard, MetadataTable& metadata, const std::string& time,
                         Action action, std::string operation, std::vector<WriteStat> writes);

/// Brings `metadata` up to `guard`'s table, and fails unless it is current.
Result<> Synchronize(Guard& guard, MetadataTable& metadata);

/// Removes a deltacommit, finished or not, and its files.
Result<> RemoveDeltaCommit(Guard& guard, MetadataTable& metadata, const std::string& time);
/// Removes the unfinished deltacommits that no pending data instant will take up again.
Result<> RemoveAbandonedDeltaCommits(Guard& guard, MetadataTable& metadata);

/// Deletes files of the metadata table, and forgets them.
Result<> DeleteGroupFiles(Guard& guard, MetadataTable& metadata, std::vector<ObjectInfo> files);

}  // namespace lowtide
