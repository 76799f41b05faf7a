#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "hudi/format/bloom_filter.h"
#include "hudi/format/hfile/layout.h"

namespace lowtide {

/// Builds a gzip HFile as HBase 2.4 does, which every release of Hudi reads. The index has one
/// level, as the reader in Hudi 0.15 knows no more.
class HFileWriter {
 public:
  /// Blocks are far smaller than Hudi's 1 MiB, so that a look-up fetches and inflates less.
  static constexpr size_t kDefaultBlockBytes = size_t{64} << 10;

  explicit HFileWriter(size_t block_bytes = kDefaultBlockBytes) : block_bytes_(block_bytes) {}

  /// kInvalid unless the key has 1 to 32,767 bytes and follows the last one in byte order.
  Result<> Add(std::string_view key, std::string_view value);

  /// Takes the blocks that are complete, so that a large file need not be held. Finishing then
  /// gives only the rest.
  std::string TakeBlocks();
  size_t untaken_bytes() const { return file_.size(); }

  /// The file as a log block holds it. `schema` is the values' Avro schema.
  std::string FinishLogBlock(std::string_view schema) &&;
  /// The file as a base file, which adds the range of keys and a bloom filter.
  std::string FinishBaseFile(std::string_view schema) &&;

 private:
  int64_t Offset() const { return taken_bytes_ + std::ssize(file_); }
  void FlushBlock();
  void FillFilter(int64_t keys);
  void AppendBlock(std::string_view magic, std::string_view data, int64_t previous = -1);
  std::string Finish(HFileInfo info, std::string_view meta_index);

  size_t block_bytes_;
  std::string file_;
  std::string block_;
  std::string index_;
  int64_t taken_bytes_ = 0;
  std::string first_key_;
  std::string first_key_of_block_;
  std::string last_key_;
  std::string held_keys_;  // Those that wait for the filter, whose size depends on their count.
  std::optional<BloomFilter> filter_;
  int64_t key_bytes_ = 0;
  int64_t value_bytes_ = 0;
  HFileTrailer trailer_;
};

}  // namespace lowtide
