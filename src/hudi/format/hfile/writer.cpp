#include "hudi/format/hfile/writer.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace lowtide {
namespace {

// With more keys than fit in these bytes, the filter gets a fixed size. Overfilled, it only errs
// more often.
constexpr size_t kHeldKeyBytes = 14 * kMiB;
constexpr int64_t kKeysOfLargeFilter = 2'000'000;

// The row, no column family, the latest timestamp and the type Put.
std::string CellKey(std::string_view row) {
  std::string key;
  AppendBigEndian<int16_t>(key, row.size());
  key += row;
  key.push_back(0);
  AppendBigEndian<int64_t>(key, std::numeric_limits<int64_t>::max());
  key.push_back(4);
  return key;
}

void AppendIndexEntry(std::string& index, int64_t offset, int64_t end, std::string_view key) {
  AppendBigEndian<int64_t>(index, offset);
  AppendBigEndian<int32_t>(index, end - offset);
  AppendVInt(index, std::ssize(key));
  index += key;
}

template <typename T>
std::string BigEndian(int64_t value) {
  std::string bytes;
  AppendBigEndian<T>(bytes, value);
  return bytes;
}

}  // namespace

Result<> HFileWriter::Add(std::string_view key, std::string_view value) {
  if (key.empty() || key.size() > std::numeric_limits<int16_t>::max() || key <= last_key_) {
    return Fail(ErrorKind::kInvalid, "the HFile key '{}' is empty, too long or out of order",
                Printable(key.substr(0, 200)));
  }
  if (block_.size() >= block_bytes_) FlushBlock();
  if (block_.empty()) first_key_of_block_ = key;
  if (trailer_.cells++ == 0) first_key_ = key;
  last_key_ = key;
  const std::string cell_key = CellKey(key);
  AppendBigEndian<int32_t>(block_, cell_key.size());
  AppendBigEndian<int32_t>(block_, value.size());
  block_ += cell_key;
  block_ += value;
  AppendVInt(block_, 0);  // HBase's write number.
  AppendSized(held_keys_, key);
  if (held_keys_.size() >= kHeldKeyBytes) FillFilter(kKeysOfLargeFilter);
  key_bytes_ += std::ssize(cell_key);
  value_bytes_ += std::ssize(value);
  return {};
}

void HFileWriter::FillFilter(int64_t keys) {
  constexpr double kErrorRate = 1e-3;  // An error costs a reader one block.
  if (!filter_) filter_.emplace(keys, kErrorRate);
  std::vector<std::string_view> held;
  for (ByteReader reader(held_keys_); !reader.rest().empty();) held.push_back(reader.TakeSized());
  filter_->Add(held);
  held_keys_.clear();
}

std::string HFileWriter::TakeBlocks() {
  taken_bytes_ = Offset();
  return std::exchange(file_, {});
}

void HFileWriter::AppendBlock(std::string_view magic, std::string_view data, int64_t previous) {
  AppendHFileBlock(magic, data, previous, file_);
  trailer_.uncompressed_bytes += std::ssize(data);
}

void HFileWriter::FlushBlock() {
  if (block_.empty()) return;
  const int64_t offset = Offset();
  AppendBlock(kDataBlockMagic, block_, trailer_.last_data_offset);
  AppendIndexEntry(index_, offset, Offset(), CellKey(first_key_of_block_));
  trailer_.first_data_offset = 0;
  trailer_.last_data_offset = offset;
  ++trailer_.root_index_entries;
  block_.clear();
}

std::string HFileWriter::FinishLogBlock(std::string_view schema) && {
  FlushBlock();
  return Finish({{"schema", std::string(schema)}}, {});
}

std::string HFileWriter::FinishBaseFile(std::string_view schema) && {
  FlushBlock();
  FillFilter(trailer_.cells);
  const int64_t offset = Offset();
  AppendBlock(kMetaBlockMagic, filter_->Serialize());
  std::string meta_index;
  AppendIndexEntry(meta_index, offset, Offset(), "bloomFilter");
  trailer_.meta_index_entries = 1;
  return Finish({{"schema", std::string(schema)},
                 {"minRecordKey", first_key_},
                 {"maxRecordKey", last_key_},
                 {"bloomFilterTypeCode", std::string(BloomFilter::kTypeCode)}},
                meta_index);
}

std::string HFileWriter::Finish(HFileInfo info, std::string_view meta_index) {
  const int64_t divisor = std::max<int64_t>(trailer_.cells, 1);
  if (trailer_.cells > 0) info["hfile.LASTKEY"] = CellKey(last_key_);
  info["hfile.AVG_KEY_LEN"] = BigEndian<int32_t>(key_bytes_ / divisor);
  info["hfile.AVG_VALUE_LEN"] = BigEndian<int32_t>(value_bytes_ / divisor);
  info["hfile.CREATE_TIME_TS"] = BigEndian<int64_t>(0);
  info["KEY_VALUE_VERSION"] = BigEndian<int32_t>(1);
  info["MAX_MEMSTORE_TS_KEY"] = BigEndian<int64_t>(0);

  trailer_.root_index_offset = Offset();
  trailer_.index_bytes = std::ssize(index_);
  AppendBlock(kRootIndexMagic, index_);
  AppendBlock(kRootIndexMagic, meta_index, trailer_.root_index_offset);
  trailer_.file_info_offset = Offset();
  AppendBlock(kFileInfoMagic, WriteHFileInfo(info));
  AppendHFileTrailer(trailer_, file_);
  return std::move(file_);
}

}  // namespace lowtide
