#include "hudi/table/read/log_blocks.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>

#include "base/parallel.h"
#include "base/units.h"
#include "hudi/table/spill/spooled_bytes.h"
#include "hudi/table/spill/threshold.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

constexpr size_t kLogThreads = 16;

Result<> CheckNotTruncated(const Table& table, const DataFile& log, int64_t size) {
  if (size >= log.size) return {};
  return Fail(ErrorKind::kCorrupt, "{}: it is truncated to {} of its {} bytes",
              table.root().Uri(log.path), size, log.size);
}

Result<std::vector<std::shared_ptr<arrow::Buffer>>> ReadLogFiles(const Table& table,
                                                                 std::span<const DataFile> logs) {
  return ParallelMap(logs, kLogThreads,
                     [&](const DataFile& log) -> Result<std::shared_ptr<arrow::Buffer>> {
                       std::string bytes = LT_TRY(table.root().Read(log.path));
                       LT_TRY(CheckNotTruncated(table, log, std::ssize(bytes)));
                       return arrow::Buffer::FromString(std::move(bytes));
                     });
}

/// How many of the first `logs` fit into `bytes`.
size_t CountFitting(std::span<const DataFile> logs, int64_t bytes) {
  size_t count = 0;
  for (const DataFile& log : logs) {
    bytes -= log.size;
    if (bytes < 0) break;
    ++count;
  }
  return count;
}

/// Returns its size.
Result<int64_t> SpoolLogFile(const Table& table, const DataFile& log, int64_t part_bytes,
                             SpooledBytes& spool) {
  int64_t done = 0;
  for (int64_t size = log.size; done < size;) {
    const Object part = LT_TRY(table.root().Read(log.path, {done, part_bytes}));
    LT_TRY(CheckNotTruncated(table, log, part.size));
    LT_TRY(spool.Append(part.bytes));
    done += std::ssize(part.bytes);
    size = part.size;
  }
  return done;
}

Result<> FetchLogs(const Table& table, std::span<const DataFile> logs, SliceBlocks& read) {
  if (CountFitting(logs, SpillBytes()) == logs.size()) {
    read.files = LT_TRY(ReadLogFiles(table, logs));
    return {};
  }
  const int64_t part_bytes = std::max(SpillBytes() / 4, 4 * kKiB);
  SpooledBytes spool(0);
  std::vector<int64_t> sizes;
  while (!logs.empty()) {
    const size_t small = CountFitting(logs, part_bytes);
    if (small == 0) sizes.push_back(LT_TRY(SpoolLogFile(table, logs[0], part_bytes, spool)));
    for (const auto& bytes : LT_TRY(ReadLogFiles(table, logs.first(small)))) {
      LT_TRY(spool.Append(std::string_view(*bytes)));
      sizes.push_back(bytes->size());
    }
    logs = logs.subspan(std::max<size_t>(small, 1));
  }
  const auto spooled = LT_TRY(spool.Finish());
  for (int64_t offset = 0; const int64_t size : sizes) {
    read.files.push_back(arrow::SliceBuffer(spooled, offset, size));
    offset += size;
  }
  return {};
}

Result<bool> ActiveCommitWrote(const Table& table, const DataFile& log) {
  for (const Instant* commit : table.timeline().Commits()) {
    if (commit->time < log.name.instant) continue;
    const CommitMetadata metadata = LT_TRY(ReadCommitMetadata(table, *commit));
    if (std::ranges::contains(metadata.writes, log.path, &WriteStat::path)) return true;
  }
  return false;
}

/// For damage that does not tell whose it is. Up to version 6 a log file's name does not either.
Result<bool> MayHoldCommittedRows(const Table& table, const DataFile& log) {
  if (!table.config().logs_name_their_slice() || table.timeline().BeforeStart(log.name.instant)) {
    return true;
  }
  return ActiveCommitWrote(table, log);
}

/// A block whose instant is damaged would pass for that of a failed write, and be left out.
Result<> CheckUnknownInstants(const Table& table, const FileSlice& slice, const SliceBlocks& read) {
  std::vector<std::string_view> unknown(slice.logs.size());
  std::vector<bool> has_committed(slice.logs.size());
  for (const auto& [file, block] : read.blocks) {
    const std::string_view instant = block.Header(LogHeader::kInstantTime);
    if (LT_TRY(table.IsVisible(instant))) {
      has_committed[file] = true;
    } else if (table.timeline().FindWrite(instant) == nullptr) {
      unknown[file] = instant;
    }
  }
  for (size_t i = 0; i < slice.logs.size(); ++i) {
    if (unknown[i].empty() || has_committed[i]) continue;
    if (LT_TRY(ActiveCommitWrote(table, slice.logs[i]))) {
      return Fail(ErrorKind::kCorrupt, "{}: a commit wrote it, but it names the unknown instant {}",
                  table.root().Uri(slice.logs[i].path), unknown[i]);
    }
  }
  return {};
}

std::unexpected<Error> Damaged(const Table& table, const DataFile& log, std::string_view bytes) {
  const std::string uri = table.root().Uri(log.path);
  if (const auto blocks = ReadLogBlocks(bytes); !blocks) return At(uri, blocks.error());
  return Fail(ErrorKind::kCorrupt, "{}: {}", uri,
              bytes.empty() ? "the file is empty" : "a log block is damaged");
}

/// Adds the blocks of one file, less those that it rolls back.
Result<> AddBlocks(const Table& table, const DataFile& log, size_t file, SliceBlocks& slice) {
  const std::string_view bytes(*slice.files[file]);
  bool anonymous_damage = bytes.empty();
  for (LogBlock& block : ReadLogBlocksPastDamage(bytes)) {
    if (block.IsRollback()) {
      std::erase_if(slice.blocks, [&](const SliceBlocks::Block& earlier) {
        return earlier.block.Header(LogHeader::kInstantTime) ==
               block.Header(LogHeader::kTargetInstantTime);
      });
    } else if (IsInstantTime(block.Header(LogHeader::kInstantTime))) {
      slice.blocks.push_back({file, std::move(block)});
    } else {
      anonymous_damage = true;
    }
  }
  if (anonymous_damage && LT_TRY(MayHoldCommittedRows(table, log))) {
    return Damaged(table, log, bytes);
  }
  return {};
}

}  // namespace

Result<SliceBlocks> ReadSliceBlocks(const Table& table, const FileSlice& slice,
                                    std::string_view as_of) {
  SliceBlocks read;
  LT_TRY(FetchLogs(table, slice.logs, read));
  for (size_t i = 0; i < slice.logs.size(); ++i) LT_TRY(AddBlocks(table, slice.logs[i], i, read));
  LT_TRY(CheckUnknownInstants(table, slice, read));

  for (SliceBlocks::Block& entry : std::exchange(read.blocks, {})) {
    const LogBlock& block = entry.block;
    const std::string_view instant = block.Header(LogHeader::kInstantTime);
    // A log compaction only repeats blocks, which stay in the slice beside its own.
    if (!LT_TRY(table.IsVisible(instant)) || (!as_of.empty() && instant > as_of) ||
        block.type == LogBlockType::kCdc ||
        block.headers.contains(LogHeader::kCompactedBlockTimes)) {
      continue;
    }
    if (block.type == LogBlockType::kCorrupt) {
      return Damaged(table, slice.logs[entry.file], std::string_view(*read.files[entry.file]));
    }
    read.blocks.push_back(std::move(entry));
  }
  return read;
}

}  // namespace lowtide
