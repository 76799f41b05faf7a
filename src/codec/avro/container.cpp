#include "codec/avro/container.h"

#include <map>

#include "base/text.h"
#include "base/units.h"
#include "codec/avro/compression.h"
#include "codec/gzip.h"

namespace lowtide {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
// Any 16 bytes serve: only readers that start in mid-file search for them.
constexpr std::string_view kSync =
    "\x8f\x1d\xc4\x6b\x02\xe7\x59\xaa\x31\xd0\x7c\x95\xfe\x48\xb3\x26";
constexpr size_t kMaxInflatedBytes = kGiB;

std::map<std::string_view, std::string_view> ReadHeader(AvroDecoder& decoder) {
  std::map<std::string_view, std::string_view> header;
  while (int64_t count = decoder.BlockCount()) {
    for (; count > 0 && decoder.ok(); --count) {
      const std::string_view key = decoder.Bytes();
      header[key] = decoder.Bytes();
    }
  }
  return header;
}

}  // namespace

bool IsAvroFile(std::string_view bytes) { return bytes.starts_with(kMagic); }

Result<AvroBlocks> AvroBlocks::Open(std::string_view bytes) {
  if (!IsAvroFile(bytes)) return Fail(ErrorKind::kCorrupt, "not an Avro file");
  AvroBlocks blocks(bytes.substr(kMagic.size()));
  auto header = ReadHeader(blocks.decoder_);
  blocks.sync_ = blocks.decoder_.Fixed(kSync.size());
  LT_TRY(blocks.decoder_.Check());
  const std::string_view codec = header["avro.codec"];
  if (codec == "deflate") {
    blocks.decompress_ = Inflate;
  } else if (codec == "snappy") {
    blocks.decompress_ = DecompressSnappyBlock;
  } else if (codec == "zstandard") {
    blocks.decompress_ = DecompressZstdBlock;
  } else if (!codec.empty() && codec != "null") {
    return Fail(ErrorKind::kUnsupported, "the Avro codec '{}' is not supported", Printable(codec));
  }
  blocks.schema_ = LT_TRY(AvroSchema::Parse(std::string(header["avro.schema"])));
  return blocks;
}

Result<AvroBlocks::Block> AvroBlocks::Next() {
  Block block{.count = decoder_.Long()};
  const std::string_view stored = decoder_.Bytes();
  if (decoder_.Fixed(kSync.size()) != sync_) decoder_.Reject("a block lacks its sync marker");
  LT_TRY(decoder_.Check());
  if (decompress_ == nullptr) {
    block.records = stored;
  } else {
    block.records = LT_TRY(decompress_(stored, kMaxInflatedBytes - inflated_));
    inflated_ += block.records.size();
  }
  if (block.count < 0 || std::cmp_greater(block.count, block.records.size())) {
    return Fail(ErrorKind::kCorrupt, "an Avro block claims more records than it has bytes");
  }
  return block;
}

Result<EncodedAvroFile> ReadEncodedAvroFile(std::string_view bytes) {
  AvroBlocks blocks = LT_TRY(AvroBlocks::Open(bytes));
  EncodedAvroFile file{.schema = blocks.schema()};
  while (!blocks.done()) {
    AvroBlocks::Block block = LT_TRY(blocks.Next());
    file.count += block.count;
    if (file.records.empty()) {
      file.records = std::move(block.records);
    } else {
      file.records += block.records;
    }
  }
  return file;
}

Result<AvroFile> ReadAvroFile(std::string_view bytes, SkippedFields skipped) {
  const EncodedAvroFile encoded = LT_TRY(ReadEncodedAvroFile(bytes));
  AvroFile file{.schema = encoded.schema};
  AvroDecoder decoder(encoded.records);
  for (int64_t i = 0; i < encoded.count && decoder.ok(); ++i) {
    file.records.push_back(DecodeAvro(file.schema.root(), decoder, skipped));
  }
  if (!decoder.rest().empty()) decoder.Reject("bytes follow the last record");
  LT_TRY(decoder.Check());
  return file;
}

Result<AvroValue> ReadAvroRecord(std::string_view bytes, SkippedFields skipped) {
  AvroFile file = LT_TRY(ReadAvroFile(bytes, skipped));
  if (file.records.empty()) return Fail(ErrorKind::kCorrupt, "the Avro file has no record");
  return std::move(file.records.front());
}

Result<std::string> WriteAvroFile(const AvroSchema& schema, std::span<const AvroValue> records) {
  std::string bytes;
  AvroEncoder block(bytes);
  for (const AvroValue& record : records) {
    LT_TRY(At(schema.root().name, EncodeAvro(schema.root(), record, block)));
  }
  std::string head(kMagic);
  AvroEncoder encoder(head);
  encoder.Long(1);
  encoder.Bytes("avro.schema");
  encoder.Bytes(schema.json());
  encoder.Long(0);
  encoder.Fixed(kSync);
  if (!records.empty()) {
    encoder.Long(static_cast<int64_t>(records.size()));
    encoder.Long(std::ssize(bytes));
    block.Fixed(kSync);
  }
  bytes.insert(0, head);
  return bytes;
}

Result<std::string> WriteAvroRecord(const AvroSchema& schema, const AvroValue& record) {
  return WriteAvroFile(schema, {&record, 1});
}

}  // namespace lowtide
