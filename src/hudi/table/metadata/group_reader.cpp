#include "hudi/table/metadata/group_reader.h"

#include <algorithm>
#include <queue>
#include <ranges>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/text.h"
#include "hudi/table/metadata/extent_cache.h"
#include "hudi/table/metadata/record_sorter.h"
#include "hudi/table/metadata/records.h"

namespace lowtide {
namespace {

constexpr int64_t kHeaderBytes = 64 * kKiB;  // A header is mostly its schema, of about 10 KB.
// What the files of one slice hold between them while they are merged.
constexpr int64_t kMergeBytes = 16 * kMiB;

Result<std::string_view> FetchOne(const FetchSpans& fetch, int64_t offset, int64_t length) {
  const FileSpan span{.offset = offset, .length = length};
  return LT_TRY(fetch({&span, 1})).front();
}

// A base file, or one block of a log file.
struct Part {
  const DataFile* file = nullptr;
  LogBlock block;
};

// The wanted records of a Part, in key order.
class Source {
 public:
  static Result<Source> Open(const MetadataTable& metadata, const Part& part, const KeySet& keys,
                             size_t parts) {
    Source source;
    source.uri_ = metadata.table().root().Uri(part.file->path);
    const FetchSpans fetch = metadata.cache().Fetcher(*part.file, part.block.content_offset);
    LT_TRY(
        At(source.uri_, source.Start(part.block, fetch, keys,
                                     std::max(kMergeBytes / static_cast<int64_t>(parts), kMiB))));
    LT_TRY(source.Advance());
    return source;
  }

  bool done() const { return done_; }
  std::string_view key() const { return cursor_ ? cursor_->key() : deleted_.key(); }

  Result<> ApplyTo(std::vector<AvroValue>& history) const {
    if (cursor_) {
      history.push_back(LT_TRY(At(uri_, DecodeAvro(schema_.root(), cursor_->value()))));
    } else {
      history.clear();
    }
    return {};
  }

  Result<> Advance() {
    if (!cursor_) LT_TRY(deleted_.Advance());
    done_ = cursor_ ? !LT_TRY(At(uri_, cursor_->Next())) : !deleted_.IsIn(0);
    return {};
  }

 private:
  Result<> Start(const LogBlock& block, const FetchSpans& fetch, const KeySet& keys,
                 int64_t fetch_bytes) {
    if (block.type == LogBlockType::kDelete) {
      const std::string_view content = LT_TRY(FetchOne(fetch, 0, block.content_size));
      for (const DeleteRecord& record : LT_TRY(ReadDeleteBlock(content))) {
        if (keys.Contains(record.key)) LT_TRY(deleted_.Add(record.key, ""));
      }
      return {};
    }
    if (block.type != LogBlockType::kHFile) {
      return Fail(ErrorKind::kUnsupported, "a log block of type {} is not an HFile",
                  static_cast<int>(block.type));
    }
    const HFileReader reader = LT_TRY(HFileReader::Open(block.content_size, fetch));
    const std::string_view schema = block.Header(LogHeader::kSchema);
    schema_ =
        LT_TRY(AvroSchema::Parse(std::string(schema.empty() ? reader.Info("schema") : schema)));
    cursor_.emplace(LT_TRY(reader.Find(keys, fetch_bytes)));
    return {};
  }

  std::string uri_;
  AvroSchema schema_;
  std::optional<HFileCursor> cursor_;
  RecordSorter deleted_{1};
  bool done_ = false;
};

// The blocks that count, in the order to merge them.
std::vector<Part> ChooseBlocks(const MetadataTable& metadata, const FileSlice& slice,
                               std::vector<std::vector<LogBlock>> blocks) {
  std::vector<Part> parts;
  const auto drop = [&](std::string_view time) {
    std::erase_if(parts, [&](const Part& part) {
      return part.block.Header(LogHeader::kInstantTime) == time;
    });
  };
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (LogBlock& block : blocks[i]) {
      if (block.IsRollback()) {
        drop(block.Header(LogHeader::kTargetInstantTime));
      } else if (metadata.Counts(block.Header(LogHeader::kInstantTime))) {
        for (const std::string& time : SplitList(block.Header(LogHeader::kCompactedBlockTimes))) {
          drop(time);
        }
        parts.push_back({.file = &slice.logs[i], .block = std::move(block)});
      }
    }
  }
  return parts;
}

Result<> Merge(std::vector<Source>& sources, const RecordVisitor& visit,
               const RecordVisitor& visit_version) {
  const auto later = [](const Source* left, const Source* right) {
    return std::pair(left->key(), left) > std::pair(right->key(), right);
  };
  std::priority_queue<Source*, std::vector<Source*>, decltype(later)> queue;
  for (Source& source : sources) {
    if (!source.done()) queue.push(&source);
  }
  while (!queue.empty()) {
    const std::string key(queue.top()->key());
    std::vector<AvroValue> history;
    while (!queue.empty() && queue.top()->key() == key) {
      Source* source = queue.top();
      queue.pop();
      LT_TRY(source->ApplyTo(history));
      if (visit_version && !history.empty()) {
        const AvroValue version = MergeRecords({history.back()});
        if (!version.IsNull()) LT_TRY(visit_version(key, version));
      }
      LT_TRY(source->Advance());
      if (!source->done()) queue.push(source);
    }
    const AvroValue record = MergeRecords(std::move(history));
    if (!record.IsNull()) LT_TRY(visit(key, record));
  }
  return {};
}

}  // namespace

Result<std::vector<LogBlock>> ReadBlockHeaders(const MetadataTable& metadata, const DataFile& log) {
  std::vector<LogBlock> blocks;
  if (HoldsNothing(log)) return blocks;
  const std::string uri = metadata.table().root().Uri(log.path);
  if (log.size == 0) return Fail(ErrorKind::kCorrupt, "{}: the file is empty", uri);
  const FetchSpans fetch = metadata.cache().Fetcher(log);
  for (int64_t offset = 0; offset < log.size; offset += blocks.back().size) {
    const int64_t length = std::min(kHeaderBytes, log.size - offset);
    const std::string_view start = LT_TRY(At(uri, FetchOne(fetch, offset, length)));
    blocks.push_back(LT_TRY(At(uri, ReadLogBlockStart(start, offset))));
  }
  return blocks;
}

Result<> ReadMergedRecords(const MetadataTable& metadata, const FileSlice& slice,
                           const KeySet& keys, const RecordVisitor& visit,
                           const RecordVisitor& visit_version) {
  // The base file opens while the logs' headers are read: only those tell which blocks count.
  std::vector<Source> sources;
  std::vector<std::vector<LogBlock>> blocks(slice.logs.size());
  LT_TRY(ParallelFor(blocks.size() + 1, kRequestThreads, [&](size_t i) -> Result<> {
    if (i > 0) {
      blocks[i - 1] = LT_TRY(ReadBlockHeaders(metadata, slice.logs[i - 1]));
    } else if (slice.base) {
      const Part whole{.file = &*slice.base,
                       .block = {.type = LogBlockType::kHFile, .content_size = slice.base->size}};
      sources.push_back(LT_TRY(Source::Open(metadata, whole, keys, 2)));
    }
    return {};
  }));
  const std::vector<Part> parts = ChooseBlocks(metadata, slice, std::move(blocks));
  const bool all_at_hand = std::ranges::all_of(
      parts, [&](const Part& part) { return metadata.cache().RequestsFor(*part.file) == 0; });
  MemoryBudget decoding(kMergeBytes / 2);  // Deletes take ten times their stored size.
  const auto open = [&](const Part& part) {
    const bool deletes = part.block.type == LogBlockType::kDelete;
    const MemoryBudget::Claim claim(decoding, deletes ? part.block.content_size : 0);
    return Source::Open(metadata, part, keys, parts.size() + 1);
  };
  std::vector<Source> logs =
      LT_TRY(ParallelMap(parts, all_at_hand ? CpuThreads() : kRequestThreads, open));
  sources.append_range(logs | std::views::as_rvalue);
  return Merge(sources, visit, visit_version);
}

}  // namespace lowtide
