#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "codec/avro/schema.h"
#include "codec/avro/value.h"

namespace lowtide {

/// An Avro object container file.
struct AvroFile {
  AvroSchema schema;
  std::vector<AvroValue> records;
};

/// The same, with its records still encoded, one after another.
struct EncodedAvroFile {
  AvroSchema schema;
  int64_t count = 0;
  std::string records;
};

/// Whether `bytes` start with a container's magic.
bool IsAvroFile(std::string_view bytes);

/// Reads a container a block at a time, from bytes that the caller keeps alive. Damage, or more
/// than 1 GiB of records, is kCorrupt. A codec other than null, deflate, snappy and zstandard is
/// kUnsupported.
class AvroBlocks {
 public:
  static Result<AvroBlocks> Open(std::string_view bytes);

  const AvroSchema& schema() const { return schema_; }
  bool done() const { return decoder_.rest().empty(); }

  struct Block {
    int64_t count = 0;
    std::string records;  ///< Still encoded, one after another.
  };
  Result<Block> Next();

 private:
  using Decompress = Result<std::string> (*)(std::string_view bytes, size_t max_size);
  explicit AvroBlocks(std::string_view bytes) : decoder_(bytes) {}

  AvroDecoder decoder_;
  AvroSchema schema_;
  std::string_view sync_;
  Decompress decompress_ = nullptr;
  size_t inflated_ = 0;
};

/// These fail as AvroBlocks does.
Result<AvroFile> ReadAvroFile(std::string_view bytes, SkippedFields skipped = {});
Result<EncodedAvroFile> ReadEncodedAvroFile(std::string_view bytes);
/// The first record, which is all that a timeline file has. None is kCorrupt.
Result<AvroValue> ReadAvroRecord(std::string_view bytes, SkippedFields skipped = {});

/// Uncompressed, as Hudi writes them. The same input gives the same bytes.
Result<std::string> WriteAvroFile(const AvroSchema& schema, std::span<const AvroValue> records);
Result<std::string> WriteAvroRecord(const AvroSchema& schema, const AvroValue& record);

}  // namespace lowtide
