#include "hudi/format/log_file.h"

#include <algorithm>

#include "codec/bytes.h"
#include "hudi/format/hudi_schemas.h"

namespace lowtide {
namespace {

constexpr std::string_view kMagic = "#HUDI#";
constexpr int32_t kFormatVersion = 1;
constexpr int32_t kContentVersion = 3;
constexpr int64_t kLengthBytes = sizeof(int64_t);
constexpr int64_t kLeadBytes = kMagic.size() + kLengthBytes;
constexpr int64_t kMaxBlockBytes = int64_t{1} << 40;

// Later versions only add branches, so the newest layout reads and writes them all.
const AvroType& DeleteListType() { return HudiSchema(HudiRecord::kDeleteRecordList, 9).root(); }

std::unexpected<Error> Damaged(int64_t offset, std::string_view cause) {
  return Fail(ErrorKind::kCorrupt, "the log block at byte {} {}", offset, cause);
}

// Whether the length at the start of `bytes` leads to a matching one at the block's end.
bool IsFramed(std::string_view bytes) {
  ByteReader reader(bytes);
  if (reader.Take(kMagic.size()) != kMagic) return false;
  const auto length = reader.Read<int64_t>();
  if (length < kLengthBytes || length > kMaxBlockBytes) return false;
  reader.Take(length - kLengthBytes);
  return reader.Read<int64_t>() == length + kLeadBytes - kLengthBytes;
}

Result<LogBlock> ReadBlock(std::string_view file, int64_t offset) {
  const std::string_view bytes = file.substr(offset);
  LogBlock block = LT_TRY(ReadLogBlockStart(bytes, offset));
  if (!IsFramed(bytes)) return Damaged(offset, "is cut short or does not end with its length");
  block.content = file.substr(block.content_offset, block.content_size);
  return block;
}

}  // namespace

std::string_view LogBlock::Header(LogHeader key) const {
  const auto found = headers.find(key);
  return found == headers.end() ? std::string_view() : found->second;
}

bool LogBlock::IsRollback() const {
  return type == LogBlockType::kCommand && Header(LogHeader::kCommandType) == "0";
}

Result<LogBlock> ReadLogBlockStart(std::string_view start, int64_t offset) {
  ByteReader reader(start);
  if (reader.Take(kMagic.size()) != kMagic) return Damaged(offset, "lacks Hudi's magic");
  const auto length = reader.Read<int64_t>();
  const auto version = reader.Read<int32_t>();
  const auto type = reader.Read<int32_t>();
  if (reader.ok() && version != kFormatVersion) return Damaged(offset, "has an unknown version");
  if (type < 0 || type > static_cast<int>(LogBlockType::kCdc)) {
    return Damaged(offset, "has an unknown type");
  }
  LogBlock block{.type = static_cast<LogBlockType>(type), .offset = offset};
  for (auto count = reader.Read<int32_t>(); count > 0 && reader.ok(); --count) {
    const auto key = static_cast<LogHeader>(reader.Read<int32_t>());
    block.headers[key] = reader.TakeSized();
  }
  block.content_size = reader.Read<int64_t>();
  if (!reader.ok()) return Damaged(offset, "is cut short");
  const int64_t before_content = std::ssize(start) - std::ssize(reader.rest());
  if (length < 0 || length > kMaxBlockBytes || block.content_size < 0 ||
      block.content_size > length + kLeadBytes - before_content - kLengthBytes) {
    return Damaged(offset, "has lengths that disagree");
  }
  block.size = length + kLeadBytes;
  block.content_offset = offset + before_content;
  return block;
}

Result<std::vector<LogBlock>> ReadLogBlocks(std::string_view file) {
  std::vector<LogBlock> blocks;
  for (int64_t offset = 0; offset < std::ssize(file); offset += blocks.back().size) {
    blocks.push_back(LT_TRY(ReadBlock(file, offset)));
  }
  return blocks;
}

std::vector<LogBlock> ReadLogBlocksPastDamage(std::string_view file) {
  std::vector<LogBlock> blocks;
  for (int64_t offset = 0; offset < std::ssize(file); offset += blocks.back().size) {
    if (Result<LogBlock> block = ReadBlock(file, offset)) {
      blocks.push_back(std::move(*block));
      continue;
    }
    size_t next = file.find(kMagic, offset + 1);
    while (next != std::string_view::npos && !IsFramed(file.substr(next))) {
      next = file.find(kMagic, next + 1);
    }
    const std::string_view stretch = file.substr(offset, next - offset);
    blocks.push_back({.type = LogBlockType::kCorrupt,
                      .headers = ReadLogBlockStart(stretch, offset).value_or(LogBlock()).headers,
                      .offset = offset,
                      .size = std::ssize(stretch)});
  }
  return blocks;
}

LogBlockFrame FrameLogBlock(const LogBlock& block, size_t content_size) {
  std::string head;
  AppendBigEndian<int32_t>(head, kFormatVersion);
  AppendBigEndian<int32_t>(head, static_cast<int>(block.type));
  AppendBigEndian<int32_t>(head, block.headers.size());
  for (const auto& [key, value] : block.headers) {
    AppendBigEndian<int32_t>(head, static_cast<int>(key));
    AppendSized(head, value);
  }
  AppendBigEndian<int64_t>(head, content_size);
  const size_t length = head.size() + content_size + sizeof(int32_t) + kLengthBytes;
  LogBlockFrame frame{.start = std::string(kMagic)};
  AppendBigEndian<int64_t>(frame.start, length);
  frame.start += head;
  AppendBigEndian<int32_t>(frame.end, 0);  // The footer has no entries.
  AppendBigEndian<int64_t>(frame.end, length + kMagic.size());
  return frame;
}

void AppendLogBlock(const LogBlock& block, std::string& file) {
  const LogBlockFrame frame = FrameLogBlock(block, block.content.size());
  file.append(frame.start).append(block.content).append(frame.end);
}

LogBlock RollbackBlock(std::string instant, std::string target) {
  return {.type = LogBlockType::kCommand,
          .headers = {{LogHeader::kInstantTime, std::move(instant)},
                      {LogHeader::kTargetInstantTime, std::move(target)},
                      {LogHeader::kCommandType, "0"}}};
}

Result<std::vector<std::string_view>> ReadAvroBlock(std::string_view content) {
  ByteReader reader(content);
  reader.Read<int32_t>();  // Every content version has the same layout.
  const auto count = reader.Read<int32_t>();
  std::vector<std::string_view> records;
  while (std::ssize(records) < count && reader.ok()) records.push_back(reader.TakeSized());
  if (!reader.ok() || count < 0 || !reader.rest().empty()) {
    return Fail(ErrorKind::kCorrupt, "an Avro log block does not hold the {} records it claims",
                count);
  }
  return records;
}

std::string WriteAvroBlock(std::span<const std::string> records) {
  std::string content;
  AppendBigEndian<int32_t>(content, kContentVersion);
  AppendBigEndian<int32_t>(content, records.size());
  for (const std::string& record : records) AppendSized(content, record);
  return content;
}

Result<std::vector<DeleteRecord>> ReadDeleteBlock(std::string_view content) {
  ByteReader reader(content);
  const auto version = reader.Read<int32_t>();
  const std::string_view encoded = reader.TakeSized();
  if (!reader.ok()) return Fail(ErrorKind::kCorrupt, "a delete block is cut short");
  if (version != kContentVersion) {
    return Fail(ErrorKind::kUnsupported,
                "a delete block has version {}, not that of Hudi 0.14 and later: compact the table "
                "with Hudi first",
                version);
  }
  const AvroType& record_type = *DeleteListType().fields[0].type->items;
  AvroDecoder decoder(encoded);
  std::vector<DeleteRecord> records;
  while (int64_t count = decoder.BlockCount()) {
    for (; count > 0 && decoder.ok(); --count) {
      const AvroValue record = DecodeAvro(record_type, decoder);
      records.push_back({.key = record["recordKey"].AsString(),
                         .partition = record["partitionPath"].AsString(),
                         .ordering = record["orderingVal"]});
    }
  }
  LT_TRY(At("a delete block", decoder.Check()));
  return records;
}

Result<std::string> WriteDeleteBlock(std::span<const DeleteRecord> records) {
  AvroValue list = AvroValue::Array();
  for (const DeleteRecord& record : records) {
    list.Append(AvroValue::Record({{"recordKey", record.key},
                                   {"partitionPath", record.partition},
                                   {"orderingVal", record.ordering}}));
  }
  AvroValue root;
  root.Add("deleteRecordList", std::move(list));
  std::string content;
  AppendBigEndian<int32_t>(content, kContentVersion);
  AppendSized(content, LT_TRY(EncodeAvro(DeleteListType(), root)));
  return content;
}

}  // namespace lowtide
