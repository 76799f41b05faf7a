#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "codec/avro/value.h"

namespace lowtide {

enum class LogBlockType { kCommand, kDelete, kCorrupt, kAvro, kHFile, kParquet, kCdc };

enum class LogHeader {
  kInstantTime,
  kTargetInstantTime,
  kSchema,
  kCommandType,
  kCompactedBlockTimes,
  kRecordPositions,
  kBlockIdentifier,
  kIsPartial,
  kBaseInstantOfPositions,
};

/// One block of a log file or of a version 6 archive file.
struct LogBlock {
  LogBlockType type = LogBlockType::kCommand;
  std::map<LogHeader, std::string> headers;
  /// Not owned: it points into the bytes that were read. For kHFile and kParquet, a whole file.
  std::string_view content;
  int64_t offset = 0;          ///< Of the block in its file. Set by reading.
  int64_t content_offset = 0;  ///< Of the content in its file. Set by reading.
  int64_t content_size = 0;    ///< Set by reading.
  int64_t size = 0;            ///< Of the whole block. Set by reading.

  /// Empty if absent.
  std::string_view Header(LogHeader key) const;
  /// Whether this is a command to ignore the blocks of kTargetInstantTime.
  bool IsRollback() const;
};

/// Every block of a whole file. Damage is kCorrupt, with the byte at which it starts.
Result<std::vector<LogBlock>> ReadLogBlocks(std::string_view file);

/// The same, but as in Hudi a damaged stretch, which a writer that died while appending leaves,
/// becomes a kCorrupt block that reaches to the next good one. It has headers if they survived.
std::vector<LogBlock> ReadLogBlocksPastDamage(std::string_view file);

/// A block without its content, from its first bytes, for reading a large file by range. `offset`
/// is where `start` lies in the file. kCorrupt also if `start` ends before the content begins.
Result<LogBlock> ReadLogBlockStart(std::string_view start, int64_t offset);

/// Appends the block's type, headers and content to a log file's bytes.
void AppendLogBlock(const LogBlock& block, std::string& file);

/// What comes before and after a block's content, for content that is too large to hold.
struct LogBlockFrame {
  std::string start;
  std::string end;
};
LogBlockFrame FrameLogBlock(const LogBlock& block, size_t content_size);

/// The command block with which the rollback `instant` undoes `target`.
LogBlock RollbackBlock(std::string instant, std::string target);

/// The bare Avro records in the content of a kAvro block. They follow the block's kSchema.
Result<std::vector<std::string_view>> ReadAvroBlock(std::string_view content);
std::string WriteAvroBlock(std::span<const std::string> records);

struct DeleteRecord {
  std::string key;
  std::string partition;
  /// Null, or a wrapper record: type_name() is such as "LongWrapper", and ["value"] the value.
  AvroValue ordering = DeleteRegardless();

  /// Int 0, which deletes whatever the stored row's ordering value.
  static AvroValue DeleteRegardless() { return AvroValue::Record({{"value", 0}}, "IntWrapper"); }
};

/// The content of a kDelete block. Those written before Hudi 0.14 are kUnsupported.
Result<std::vector<DeleteRecord>> ReadDeleteBlock(std::string_view content);
Result<std::string> WriteDeleteBlock(std::span<const DeleteRecord> records);

}  // namespace lowtide
