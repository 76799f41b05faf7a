#include "storage/location.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/units.h"
#include "storage/lister.h"

namespace lowtide {
namespace {

// A batch delete counts against a prefix's write rate once for each key.
constexpr size_t kDeleteThreads = 8;

std::string AsPrefix(std::string_view folder) {
  std::string prefix(folder);
  if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';
  return prefix;
}

// Paths can come from a table's own metadata. Some stores and proxies resolve "..".
Result<std::string> KeyWithin(const Location& location, std::string_view path) {
  if (path.empty() || fmt::format("/{}/", path).contains("/../")) {
    return Fail(ErrorKind::kRefused, "{}: '{}' is not a path inside this folder", location.Uri(),
                path);
  }
  return location.Key(path);
}

void TakeFiles(std::vector<ObjectInfo>& objects, size_t prefix_length,
               std::vector<ObjectInfo>& files) {
  for (ObjectInfo& object : objects) {
    if (IsFolderObject(object.key)) continue;
    object.key.erase(0, prefix_length);
    files.push_back(std::move(object));
  }
}

}  // namespace

Location::Location(std::shared_ptr<ObjectStore> store, std::string_view folder)
    : store_(std::move(store)), prefix_(AsPrefix(folder)) {}

Location Location::Child(std::string_view folder) const { return {store_, Key(folder)}; }

std::string Location::Key(std::string_view path) const { return prefix_ + std::string(path); }

std::string Location::Uri(std::string_view path) const {
  std::string uri = store_->Uri(Key(path));
  if (path.empty() && uri.size() > 1 && uri.ends_with('/')) uri.pop_back();
  return uri;
}

Result<std::string> Location::Read(std::string_view path) const {
  return LT_TRY(store_->Get(LT_TRY(KeyWithin(*this, path)), {})).bytes;
}

Result<Object> Location::Read(std::string_view path, ByteRange range) const {
  return store_->Get(LT_TRY(KeyWithin(*this, path)), {.range = range});
}

Result<std::string> Location::Write(std::string_view path, std::string_view bytes,
                                    const PutCondition& condition) const {
  return store_->Put(LT_TRY(KeyWithin(*this, path)), bytes, condition);
}

Result<> Location::Delete(std::span<const std::string> paths) const {
  std::vector<std::vector<ObjectId>> batches;
  for (const std::string& path : paths) {
    std::string key = LT_TRY(KeyWithin(*this, path));
    if (batches.empty() || batches.back().size() == kMaxKeysPerRequest) batches.emplace_back();
    batches.back().push_back({std::move(key)});
  }
  return ParallelFor(batches.size(), kDeleteThreads, [&](size_t i) -> Result<> {
    const std::vector<DeleteFailure> failures = LT_TRY(store_->Delete(batches[i]));
    if (failures.empty()) return {};
    Error error = failures.front().error;
    if (!error.message.contains(failures.front().object.key)) {
      error = At(store_->Uri(failures.front().object.key), error).error();
    }
    if (failures.size() > 1) {
      error.message += fmt::format(" ({} not deleted)", Counted(std::ssize(failures), "file"));
    }
    return std::unexpected(std::move(error));
  });
}

Result<Location::Listing> Location::ListFolder(std::string_view folder) const {
  Listing listing;
  ListRequest request{.prefix = AsPrefix(Key(folder)), .delimited = true};
  do {
    ListPage page = LT_TRY(store_->List(request));
    TakeFiles(page.objects, prefix_.size(), listing.files);
    for (const std::string& child : page.prefixes) {
      // Keys with a doubled slash are in no folder that a path can name.
      if (child.size() == request.prefix.size() + 1) continue;
      listing.folders.push_back(child.substr(prefix_.size(), child.size() - prefix_.size() - 1));
    }
    request.cursor = std::move(page.next);
  } while (request.cursor);
  return listing;
}

Result<std::vector<ObjectInfo>> Location::ListTree(std::string_view folder) const {
  std::mutex mutex;
  std::vector<ObjectInfo> files;
  LT_TRY(ListAll(*store_, AsPrefix(Key(folder)), {}, [&](ListBatch& batch) -> Result<> {
    const std::scoped_lock lock(mutex);
    TakeFiles(batch.entries, prefix_.size(), files);
    return {};
  }));
  if (!std::ranges::is_sorted(files, {}, &ObjectInfo::key)) {
    std::ranges::sort(files, {}, &ObjectInfo::key);
  }
  return files;
}

bool IsFolderObject(std::string_view key) {
  return key.ends_with('/') || key.ends_with("_$folder$");
}

}  // namespace lowtide
