#include "hudi/table/read/fetched_ranges.h"

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/result.h>

namespace lowtide {

std::vector<ByteRange> MergeRanges(std::vector<ByteRange> ranges, int64_t gap, int64_t limit) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<ByteRange> merged;
  for (const ByteRange& range : ranges) {
    if (!merged.empty()) {
      ByteRange& last = merged.back();
      const int64_t joined = std::max(last.length, range.offset + range.length - last.offset);
      if (range.offset - (last.offset + last.length) <= gap && joined <= limit) {
        last.length = joined;
        continue;
      }
    }
    merged.push_back(range);
  }
  return merged;
}

void FetchedRanges::Add(int64_t offset, BufferPtr bytes) {
  parts_.emplace(offset, std::move(bytes));
}

arrow::Result<std::shared_ptr<arrow::Buffer>> FetchedRanges::ReadRange(int64_t offset,
                                                                       int64_t length) {
  for (auto part = parts_.upper_bound(offset); part != parts_.begin();) {
    const auto& [start, bytes] = *--part;
    if (length <= start + bytes->size() - offset) {
      return arrow::SliceBuffer(bytes, offset - start, length);
    }
  }
  return arrow::Status::Invalid("no column chunk has the ", length, " bytes at byte ", offset);
}

}  // namespace lowtide
