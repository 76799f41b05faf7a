#include "support/storage/stores.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/files.h"
#include "storage/local_store.h"
#include "support/base/folders.h"
#include "support/base/results.h"

namespace lowtide {

namespace fs = std::filesystem;

Location LoadFolder(const std::shared_ptr<MemoryStore>& store, const fs::path& folder,
                    std::string_view prefix, std::optional<TimePoint> modified) {
  Location location(store, prefix);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    store->Seed(location.Key(entry.path().lexically_relative(folder).string()),
                Must(ReadUserFile(entry.path())), {.modified = modified});
  }
  return location;
}

Location LoadSparkTable(const std::shared_ptr<MemoryStore>& store, std::string_view name,
                        std::optional<TimePoint> modified) {
  return LoadFolder(store, SparkTable(name) / "table", fmt::format("warehouse/{}", name), modified);
}

Location LocalFolder(const fs::path& folder) { return {OpenLocalStore(fs::absolute(folder)), ""}; }

int CountCalls(const MemoryStore& store, Operation operation, std::string_view text) {
  return static_cast<int>(std::ranges::count_if(store.calls(), [&](const Call& call) {
    return call.operation == operation && call.key.contains(text);
  }));
}

int CountWrites(const MemoryStore& store) {
  return static_cast<int>(std::ranges::count_if(store.calls(), &Call::writes));
}

MemoryStore::Hook FailCalls(Operation operation, std::string text, ErrorKind kind, int times) {
  return [operation, text = std::move(text), kind,
          left = std::make_shared<std::atomic<int>>(times)](const Call& call) -> Result<> {
    if (call.operation != operation || !call.key.contains(text) || (*left)-- <= 0) return {};
    return Fail(kind, "{}: injected fault", call.key);
  };
}

MemoryStore::Hook CrashAfterWrites(int writes) {
  return [left = std::make_shared<std::atomic<int>>(writes)](const Call& call) -> Result<> {
    if ((call.writes() ? --*left : left->load()) >= 0) return {};
    return Fail(ErrorKind::kIo, "{}: injected crash", call.key);
  };
}

}  // namespace lowtide
