#include "hudi/table/metadata/extent_cache.h"

#include <algorithm>

#include "base/parallel.h"

namespace lowtide {
namespace {

constexpr int64_t kBudgetBytes = 64 * kMiB;
constexpr int64_t kMaxRequestBytes = 16 * kMiB;

int64_t End(FileSpan span) { return span.offset + span.length; }

}  // namespace

bool ExtentCache::Extent::Covers(FileSpan span) const {
  return bytes && offset <= span.offset && End(span) <= offset + std::ssize(*bytes);
}

ExtentCache::Extent ExtentCache::Find(const std::string& path, FileSpan span) const {
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = extents_.equal_range(path); entry != end; ++entry) {
    if (entry->second.Covers(span)) return entry->second;
  }
  return {};
}

void ExtentCache::Keep(const std::string& path, const Extent& extent) {
  const std::scoped_lock lock(mutex_);
  if (bytes_ + std::ssize(*extent.bytes) > kBudgetBytes) {
    // The large extents are what fills the budget, and the small ones save as many requests.
    bytes_ = 0;
    std::erase_if(extents_, [&](const auto& entry) {
      const int64_t size = std::ssize(*entry.second.bytes);
      const bool stays = size <= kMiB && bytes_ < kBudgetBytes / 2;
      if (stays) bytes_ += size;
      return !stays;
    });
  }
  if (bytes_ + std::ssize(*extent.bytes) > kBudgetBytes) return;
  bytes_ += std::ssize(*extent.bytes);
  extents_.emplace(path, extent);
}

void ExtentCache::Add(const std::string& path, int64_t offset, std::string bytes) {
  Keep(path, {.offset = offset, .bytes = std::make_shared<std::string>(std::move(bytes))});
}

void ExtentCache::Remove(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = extents_.equal_range(path); entry != end;) {
    bytes_ -= std::ssize(*entry->second.bytes);
    entry = extents_.erase(entry);
  }
}

int64_t ExtentCache::RequestsFor(const DataFile& file) const {
  if (Find(file.path, {.offset = 0, .length = file.size}).bytes) return 0;
  if (file.size <= whole_file_bytes_) return 1;
  return file.name.kind == FileKind::kBase ? 2 : 3;  // A log's header, the index, the data.
}

// An HFile's index lies just before its trailer, and a log's next block just after.
FileSpan ExtentCache::Widen(const DataFile& file, FileSpan span) const {
  if (file.size <= whole_file_bytes_) return {.offset = 0, .length = file.size};
  const int64_t margin = span.length == kHFileTrailerBytes ? whole_file_bytes_ / 16 : 0;
  const int64_t start = std::max<int64_t>(0, span.offset - margin);
  return {.offset = start, .length = std::min(file.size, End(span) + margin) - start};
}

Result<ExtentCache::Extent> ExtentCache::Read(const DataFile& file, FileSpan span) {
  Object object = LT_TRY(root_.Read(file.path, {.offset = span.offset, .length = span.length}));
  if (std::ssize(object.bytes) != span.length) {
    return Fail(ErrorKind::kCorrupt, "it is shorter than the {} bytes listed", file.size);
  }
  Extent extent{.offset = span.offset,
                .bytes = std::make_shared<std::string>(std::move(object.bytes))};
  Keep(file.path, extent);
  return extent;
}

// An extent for each span. Those not at hand share a GET where they lie close together.
Result<std::vector<ExtentCache::Extent>> ExtentCache::Cover(const DataFile& file,
                                                            std::span<const FileSpan> spans) {
  std::vector<Extent> extents;
  std::vector<FileSpan> requests;
  for (const FileSpan& span : spans) {
    if (End(span) > file.size) return Fail(ErrorKind::kCorrupt, "it is cut short");
    extents.push_back(Find(file.path, span));
    if (extents.back().bytes) continue;
    const FileSpan wide = Widen(file, span);
    if (!requests.empty() && wide.offset >= requests.back().offset &&
        wide.offset - End(requests.back()) <= std::min(whole_file_bytes_ / 2, kFetchedGapBytes) &&
        End(wide) - requests.back().offset <= kMaxRequestBytes) {
      requests.back().length = std::max(End(wide), End(requests.back())) - requests.back().offset;
    } else {
      requests.push_back(wide);
    }
  }
  const std::vector<Extent> fetched = LT_TRY(ParallelMap(
      requests, kRequestThreads, [&](FileSpan request) { return Read(file, request); }));
  auto next = fetched.begin();
  for (size_t i = 0; i < spans.size(); ++i) {
    if (extents[i].bytes) continue;
    while (!next->Covers(spans[i])) ++next;
    extents[i] = *next;
  }
  return extents;
}

FetchSpans ExtentCache::Fetcher(const DataFile& file, int64_t base) {
  return [this, file, base, held = std::make_shared<std::vector<Extent>>()](
             std::span<const FileSpan> relative) -> Result<std::vector<std::string_view>> {
    std::vector<FileSpan> spans(relative.begin(), relative.end());
    for (FileSpan& span : spans) span.offset += base;
    held->clear();
    *held = LT_TRY(Cover(file, spans));
    std::vector<std::string_view> parts;
    for (size_t i = 0; i < spans.size(); ++i) {
      const Extent& extent = (*held)[i];
      parts.push_back(
          std::string_view(*extent.bytes).substr(spans[i].offset - extent.offset, spans[i].length));
    }
    return parts;
  };
}

}  // namespace lowtide
