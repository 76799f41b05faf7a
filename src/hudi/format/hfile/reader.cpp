#include "hudi/format/hfile/reader.h"

#include <algorithm>
#include <utility>

namespace lowtide {
namespace {

constexpr int64_t kMaxIndexLevels = 16;

// A cell's key starts with its row, which is all that Hudi uses.
Result<std::string_view> RowOf(std::string_view cell_key) {
  ByteReader reader(cell_key);
  const std::string_view row = reader.Take(reader.Read<uint16_t>());
  if (!reader.ok()) return Fail(ErrorKind::kCorrupt, "a key in an HFile is cut short");
  return row;
}

}  // namespace

KeySet KeySet::Exactly(std::vector<std::string> keys) {
  KeySet set;
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  set.texts_ = std::move(keys);
  return set;
}

KeySet KeySet::WithPrefixes(std::vector<std::string> prefixes) {
  KeySet set;
  set.exact_ = false;
  std::ranges::sort(prefixes);
  for (std::string& prefix : prefixes) {
    if (!set.texts_.empty() && prefix.starts_with(set.texts_.back())) continue;
    set.texts_.push_back(std::move(prefix));
  }
  return set;
}

bool KeySet::Contains(std::string_view key) const {
  const auto after = std::upper_bound(texts_.begin(), texts_.end(), key);
  if (after == texts_.begin()) return false;
  return exact_ ? key == after[-1] : key.starts_with(after[-1]);
}

bool KeySet::Overlaps(std::string_view first, const std::string* limit) const {
  const auto after = std::upper_bound(texts_.begin(), texts_.end(), first);
  return Contains(first) || (after != texts_.end() && (limit == nullptr || *after < *limit));
}

FetchSpans FetchFrom(std::string_view file) {
  return [file](std::span<const FileSpan> spans) -> Result<std::vector<std::string_view>> {
    std::vector<std::string_view> parts;
    for (const FileSpan& span : spans) parts.push_back(file.substr(span.offset, span.length));
    return parts;
  };
}

Result<HFileReader> HFileReader::Open(int64_t size, FetchSpans fetch) {
  const int64_t end = size - kHFileTrailerBytes;
  if (end < 0) return Fail(ErrorKind::kCorrupt, "{} bytes are too few for an HFile", size);
  HFileReader reader;
  reader.size_ = size;
  reader.fetch_ = std::move(fetch);
  const auto fetch_one = [&](FileSpan span) -> Result<std::string_view> {
    return LT_TRY(reader.fetch_({&span, 1})).front();
  };
  const std::string_view trailer_bytes = LT_TRY(fetch_one({end, kHFileTrailerBytes}));
  const HFileTrailer trailer = reader.trailer_ = LT_TRY(ReadHFileTrailer(trailer_bytes));
  const int64_t start = trailer.root_index_offset;
  if (start < 0 || trailer.file_info_offset < start || trailer.file_info_offset > end ||
      trailer.index_levels > kMaxIndexLevels) {
    return Fail(ErrorKind::kCorrupt, "an HFile's trailer points outside the file");
  }
  const std::string_view tail = LT_TRY(fetch_one({start, end - start}));
  const std::string root = LT_TRY(ReadHFileBlock(tail, kRootIndexMagic, trailer.gzip));
  LT_TRY(reader.ReadRootIndex(root));
  const std::string info = LT_TRY(
      ReadHFileBlock(tail.substr(trailer.file_info_offset - start), kFileInfoMagic, trailer.gzip));
  reader.info_ = LT_TRY(ReadHFileInfo(info));
  return reader;
}

std::string_view HFileReader::Info(std::string_view name) const {
  const auto found = info_.find(name);
  return found == info_.end() ? std::string_view() : found->second;
}

Result<HFileReader::Block> HFileReader::MakeBlock(int64_t offset, int64_t length,
                                                  std::string_view cell_key) const {
  if (offset < 0 || length <= 0 || offset > size_ - length) {
    return Fail(ErrorKind::kCorrupt, "an HFile's index points outside the file");
  }
  const std::string_view row = LT_TRY(RowOf(cell_key));
  return Block{.span = {.offset = offset, .length = length}, .first_key = std::string(row)};
}

Result<> HFileReader::ReadRootIndex(std::string_view data) {
  ByteReader reader(data);
  for (int64_t i = 0; i < trailer_.root_index_entries; ++i) {
    const auto offset = reader.Read<int64_t>();
    const auto length = reader.Read<int32_t>();
    root_.push_back(LT_TRY(MakeBlock(offset, length, reader.Take(ReadVInt(reader)))));
  }
  // The trailer has no checksum. Above one level, 16 bytes that locate the middle key follow.
  if (reader.rest().size() > (trailer_.index_levels > 1 ? 16U : 0U)) {
    return Fail(ErrorKind::kCorrupt, "an HFile's trailer and index disagree");
  }
  return {};
}

// The count of entries, where each starts and the last ends, then the entries.
Result<> HFileReader::ReadInnerIndex(std::string_view data, std::vector<Block>& blocks) const {
  ByteReader entries(data);
  const int64_t count = entries.Read<int32_t>();
  ByteReader starts(entries.Take((count + 1) * 4));
  if (count <= 0) return Fail(ErrorKind::kCorrupt, "a block of an HFile's index is empty");
  int64_t start = starts.Read<int32_t>();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t next = starts.Read<int32_t>();
    ByteReader entry(entries.Take(next - std::exchange(start, next)));
    const auto offset = entry.Read<int64_t>();
    const auto length = entry.Read<int32_t>();
    blocks.push_back(LT_TRY(MakeBlock(offset, length, entry.rest())));
  }
  return {};
}

Result<HFileBlocks> HFileReader::Select(const std::vector<Block>& blocks, const KeySet& keys,
                                        std::string_view magic, int64_t fetch_bytes) const {
  std::vector<FileSpan> spans;
  int64_t end = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    if (block.span.offset < std::exchange(end, block.span.offset + block.span.length)) {
      return Fail(ErrorKind::kCorrupt, "the blocks in an HFile's index overlap");
    }
    const std::string* limit = i + 1 < blocks.size() ? &blocks[i + 1].first_key : nullptr;
    if (keys.Overlaps(block.first_key, limit)) spans.push_back(block.span);
  }
  return HFileBlocks(fetch_, std::move(spans), magic, trailer_.gzip, fetch_bytes);
}

Result<HFileCursor> HFileReader::Find(const KeySet& keys, int64_t fetch_bytes) const {
  std::vector<Block> blocks = root_;
  for (int64_t level = trailer_.index_levels; level > 1; --level) {
    HFileBlocks index =
        LT_TRY(Select(blocks, keys, level == 2 ? kLeafIndexMagic : kMiddleIndexMagic, fetch_bytes));
    blocks.clear();
    while (!index.done()) {
      const std::string data = LT_TRY(index.Next());
      LT_TRY(ReadInnerIndex(data, blocks));
    }
  }
  HFileBlocks data = LT_TRY(Select(blocks, keys, kDataBlockMagic, fetch_bytes));
  return HFileCursor(std::move(data), keys);
}

Result<std::string> HFileBlocks::Next() {
  if (next_ == first_fetched_ + fetched_.size()) {
    size_t end = next_;
    for (int64_t bytes = 0; end < spans_.size() && bytes < fetch_bytes_; ++end) {
      const FileSpan& last = spans_[end == next_ ? end : end - 1];
      const int64_t gap = spans_[end].offset - last.offset - last.length;
      bytes += spans_[end].length + (gap > 0 && gap <= kFetchedGapBytes ? gap : 0);
    }
    fetched_ = LT_TRY(fetch_(std::span(spans_).subspan(next_, end - next_)));
    first_fetched_ = next_;
  }
  return ReadHFileBlock(fetched_[next_++ - first_fetched_], magic_, gzip_);
}

Result<bool> HFileCursor::Next() {
  do {
    while (reader_.rest().empty()) {
      if (blocks_.done()) return false;
      block_ = std::make_unique<std::string>(LT_TRY(blocks_.Next()));
      reader_ = ByteReader(*block_);
    }
    const auto key_length = reader_.Read<int32_t>();
    const auto value_length = reader_.Read<int32_t>();
    const std::string_view cell_key = reader_.Take(key_length);
    value_ = reader_.Take(value_length);
    ReadVInt(reader_);  // HBase's write number.
    if (!reader_.ok()) return Fail(ErrorKind::kCorrupt, "a cell in an HFile is cut short");
    key_ = LT_TRY(RowOf(cell_key));
  } while (!keys_->Contains(key_));
  return true;
}

}  // namespace lowtide
