#include "hudi/table/metadata/group_writer.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/text.h"
#include "hudi/format/hudi_schemas.h"
#include "hudi/format/log_file.h"
#include "hudi/table/metadata/group_reader.h"
#include "hudi/table/metadata/update.h"
#include "hudi/table/read/schema.h"

namespace lowtide {
namespace {

constexpr std::string_view kMetadataWriteToken = "0-1-1";
constexpr DeleteReason kJournalReason = DeleteReason::kMetadata;
constexpr size_t kFilePieceBytes = kMiB;
// A larger file is sent from a scratch file.
constexpr int64_t kLargestFileInMemory = 16 * kMiB;
constexpr int64_t kDataBlockBytes = 256 * kMiB;  // Hudi's hoodie.logfile.data.block.max.size.
constexpr size_t kDeletesPerBlock = 50'000;      // A reader decodes such a block whole.

const AvroSchema& RecordSchema(int table_version) {
  return HudiSchema(HudiRecord::kMetadataRecord, table_version);
}

// A commit states its schema without the meta columns.
std::string CommitSchema(int table_version) {
  Json schema = Json::parse(RecordSchema(table_version).json());
  Json& fields = schema["fields"];
  fields.erase(fields.begin(), fields.begin() + kMetaColumns.size());
  return schema.dump();
}

Result<> AddPiece(std::string bytes, std::vector<ParkedBytes>& pieces) {
  bytes.shrink_to_fit();
  pieces.push_back(LT_TRY(ParkedBytes::Of(std::move(bytes))));
  return {};
}

GroupFile MakeFile(const IndexGroup& group, std::string_view name,
                   std::vector<ParkedBytes> pieces) {
  const int64_t size = TotalSize(pieces);
  const FileSlice& slice = group.slice;
  WriteStat stat{.partition = group.index,
                 .file_id = group.file_id,
                 .path = JoinPath(group.index, name),
                 .prev_commit = slice.base_instant.empty() ? "null" : slice.base_instant,
                 .file_size = size,
                 .bytes_written = size};
  if (slice.base && slice.base->name.instant == slice.base_instant) {
    stat.base_file = BaseName(slice.base->path);
  }
  return {.stat = std::move(stat), .pieces = std::move(pieces)};
}

// The files that the deltacommit `time` wrote. Up to table version 6 only its blocks name it.
Result<std::vector<ObjectInfo>> FilesOf(const MetadataTable& metadata, const std::string& time) {
  std::vector<ObjectInfo> files;
  std::set<std::string_view> indexes;
  for (const ObjectInfo& object : metadata.objects()) {
    const std::optional<DataFileName> name = ParseDataFileName(BaseName(object.key));
    if (!name || object.key.starts_with(kHoodieFolder)) continue;
    if (name->instant == time) files.push_back(object);
    indexes.insert(ParentPath(object.key));
  }
  if (!metadata.data().config().logs_name_their_slice()) return files;
  std::vector<DataFile> logs;
  for (const std::string_view index : indexes) {
    for (const IndexGroup& group : metadata.Groups(index)) logs.append_range(group.slice.logs);
  }
  const auto blocks = LT_TRY(ParallelMap(
      logs, kRequestThreads, [&](const DataFile& log) { return ReadBlockHeaders(metadata, log); }));
  const auto is_its = [&](const LogBlock& block) {
    return block.Header(LogHeader::kInstantTime) == time;
  };
  for (size_t i = 0; i < logs.size(); ++i) {
    // A file that others appended to stays. Without their instant, its blocks no longer count.
    if (!blocks[i].empty() && std::ranges::all_of(blocks[i], is_its)) {
      files.push_back({.key = logs[i].path, .size = logs[i].size});
    }
  }
  return files;
}

}  // namespace

Result<std::string> EncodeRecord(const AvroValue& record, int table_version) {
  return At("a record of the metadata table",
            EncodeAvro(RecordSchema(table_version).root(), record));
}

Result<> GroupBaseWriter::Add(const std::string& key, const AvroValue& record) {
  return AddEncoded(key, LT_TRY(EncodeRecord(record, version_)));
}

Result<> GroupBaseWriter::AddEncoded(std::string_view key, std::string_view record) {
  ++records_;
  LT_TRY(writer_.Add(key, record));
  if (writer_.untaken_bytes() < kFilePieceBytes) return {};
  return AddPiece(writer_.TakeBlocks(), pieces_);
}

Result<GroupFile> GroupBaseWriter::Finish(const IndexGroup& group, const std::string& time) && {
  LT_TRY(AddPiece(std::move(writer_).FinishBaseFile(RecordSchema(version_).json()), pieces_));
  GroupFile file = MakeFile(group, BaseFileName(group.file_id, kMetadataWriteToken, time, "hfile"),
                            std::move(pieces_));
  file.stat.rows_written = records_;
  return file;
}

Result<> GroupLogWriter::AddEncoded(std::string_view key, std::string_view record) {
  ++records_;
  if (!writer_) writer_.emplace();
  LT_TRY(writer_->Add(key, record));
  if (writer_->untaken_bytes() < kFilePieceBytes) return {};
  LT_TRY(AddPiece(writer_->TakeBlocks(), written_));
  return TotalSize(written_) < kDataBlockBytes ? Result<>() : EndDataBlock();
}

Result<> GroupLogWriter::Delete(std::string_view key) {
  ++deleted_;
  deletes_.push_back({.key = std::string(key), .partition = group_.index});
  return deletes_.size() < kDeletesPerBlock ? Result<>() : EndDeleteBlock();
}

Result<> GroupLogWriter::AppendBlock(LogBlockType type, const std::vector<ParkedBytes>& content) {
  LogBlock block{.type = type, .headers = {{LogHeader::kInstantTime, time_}}};
  if (!empty()) block.headers[LogHeader::kSchema] = RecordSchema(version_).json();
  LogBlockFrame frame = FrameLogBlock(block, TotalSize(content));
  LT_TRY(AddPiece(std::move(frame.start), pieces_));
  pieces_.append_range(content);
  return AddPiece(std::move(frame.end), pieces_);
}

Result<> GroupLogWriter::EndDataBlock() {
  if (!writer_) return {};
  LT_TRY(AddPiece(std::move(*writer_).FinishLogBlock(RecordSchema(version_).json()), written_));
  writer_.reset();
  return AppendBlock(LogBlockType::kHFile, std::exchange(written_, {}));
}

Result<> GroupLogWriter::EndDeleteBlock() {
  std::vector<ParkedBytes> content;
  LT_TRY(AddPiece(LT_TRY(WriteDeleteBlock(deletes_)), content));
  deletes_.clear();
  return AppendBlock(LogBlockType::kDelete, content);
}

Result<GroupFile> GroupLogWriter::Finish() && {
  LT_TRY(EndDataBlock());
  if (!deletes_.empty() || empty()) LT_TRY(EndDeleteBlock());
  const std::string& instant = version_ >= 8 || empty() ? time_ : group_.slice.base_instant;
  int version = 1;
  for (const DataFile& log : group_.slice.logs) {
    if (log.name.instant == instant) version = std::max(version, log.name.log_version + 1);
  }
  const std::string_view token = empty() ? "0-0-0" : kMetadataWriteToken;
  GroupFile file =
      MakeFile(group_, LogFileName(group_.file_id, instant, version, token), std::move(pieces_));
  file.stat.log_version = version;
  file.stat.deletes = deleted_;
  file.stat.rows_written = file.stat.updates = records_;
  return file;
}

Result<> StoreGroupFiles(Guard& guard, MetadataTable& metadata, std::vector<GroupFile> files,
                         std::vector<WriteStat>& writes) {
  // Up to version 6 the next writer gives its log the same name, so a late PUT must not replace it.
  const bool names_recur = metadata.data().config().logs_name_their_slice();
  MemoryBudget memory(4 * kLargestFileInMemory);
  LT_TRY(ParallelFor(files.size(), kRequestThreads, [&](size_t i) -> Result<> {
    const GroupFile& file = files[i];
    const auto store = [&](std::string_view bytes) {
      return guard.WriteFile(JoinPath(kMetadataTableFolder, file.stat.path), bytes,
                             {.if_absent = names_recur && file.stat.log_version > 0});
    };
    const MemoryBudget::Claim claim(memory, std::min(file.stat.file_size, kLargestFileInMemory));
    if (file.stat.file_size > kLargestFileInMemory) return WithMapped(file.pieces, store);
    return store(LT_TRY(JoinPieces(file.pieces)));
  }));
  for (GroupFile& file : files) {
    if (file.stat.file_size > kLargestFileInMemory) {
      metadata.RememberSize(file.stat.path, file.stat.file_size, guard.clock().Now());
    } else {
      metadata.Remember(file.stat.path, LT_TRY(JoinPieces(file.pieces)), guard.clock().Now());
    }
    writes.push_back(std::move(file.stat));
  }
  return {};
}

Result<> StartDeltaCommit(Guard& guard, MetadataTable& metadata, const std::string& time) {
  LT_TRY(guard.WriteInstant(metadata.table(), time, Action::kDeltaCommit, State::kRequested, ""));
  return guard.WriteInstant(metadata.table(), time, Action::kDeltaCommit, State::kInflight, "");
}

Result<> CompleteInstant(Guard& guard, MetadataTable& metadata, const std::string& time,
                         Action action, std::string operation, std::vector<WriteStat> writes) {
  const int version = metadata.data().config().version;
  const CommitMetadata commit{.writes = std::move(writes),
                              .extra = {{"schema", CommitSchema(version)}},
                              .operation = std::move(operation),
                              .compacted = action == Action::kCompaction};
  const std::string content = LT_TRY(FormatCommitMetadata(commit, version));
  return guard.WriteInstant(metadata.table(), time, action, State::kCompleted, content);
}

Result<> Synchronize(Guard& guard, MetadataTable& metadata) {
  const auto completed = [](const Table& table) {
    std::set<std::string> times;
    for (const Instant& instant : table.timeline().instants()) {
      if (instant.is_completed()) times.insert(instant.time);
    }
    return times;
  };
  // A job may have run between the listing and the lock.
  const std::set<std::string> known = completed(metadata.data());
  const bool missed = std::ranges::any_of(completed(guard.table()), [&](const std::string& time) {
    return !known.contains(time) && metadata.table().timeline().FindWrite(time) == nullptr;
  });
  metadata.SetData(guard.table());
  if (guard.shared() || missed) LT_TRY(metadata.Reload(guard.table()));
  const Result<> current = metadata.CheckCurrent();
  return current ? current : guard.Stop(current.error().message);
}

Result<> RemoveDeltaCommit(Guard& guard, MetadataTable& metadata, const std::string& time) {
  const Instant* found = metadata.table().timeline().Find(time, Action::kDeltaCommit);
  if (found == nullptr) return {};
  const Instant instant = *found;
  LT_TRY(CheckCanUndo(guard, metadata, time));
  const std::vector<ObjectInfo> files = LT_TRY(FilesOf(metadata, time));
  // The files stop counting first, and the instant stays pending until they are gone.
  Guard::Stages stages = {instant.repeats, files, {}, {}};
  if (instant.completed) stages[0].push_back(*instant.completed);
  if (instant.inflight) stages[2].push_back(*instant.inflight);
  if (instant.requested) stages[3].push_back(*instant.requested);
  LT_TRY(guard.DeleteInStages(metadata.table(), kJournalReason, stages));
  metadata.Forget(files);
  return {};
}

Result<> RemoveAbandonedDeltaCommits(Guard& guard, MetadataTable& metadata) {
  const Table before = metadata.table();
  const Table data = guard.table();
  for (const Instant* pending : before.timeline().Pending()) {
    if (pending->action == Action::kDeltaCommit &&
        !std::ranges::contains(data.timeline().Pending(), pending->time, &Instant::time)) {
      LT_TRY(RemoveDeltaCommit(guard, metadata, pending->time));
    }
  }
  return {};
}

Result<> DeleteGroupFiles(Guard& guard, MetadataTable& metadata, std::vector<ObjectInfo> files) {
  LT_TRY(guard.Delete(metadata.table(), kJournalReason, files));
  metadata.Forget(files);
  return {};
}

}  // namespace lowtide
