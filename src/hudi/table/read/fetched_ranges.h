#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "codec/positional_file.h"
#include "storage/object_store.h"

namespace lowtide {

/// `ranges` in order, with those at most `gap` apart joined while the result stays within `limit`.
std::vector<ByteRange> MergeRanges(std::vector<ByteRange> ranges, int64_t gap, int64_t limit);

/// The parts of a file that have been fetched, for Arrow to read. Any other read fails.
class FetchedRanges final : public PositionalFile {
 public:
  using PositionalFile::PositionalFile;

  void Add(int64_t offset, BufferPtr bytes);

 private:
  arrow::Result<BufferPtr> ReadRange(int64_t offset, int64_t length) override;

  std::multimap<int64_t, BufferPtr> parts_;
};

}  // namespace lowtide
