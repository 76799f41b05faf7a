#include "base/message.h"
#include "base/units.h"
#include "spread/tasks.h"

namespace lowtide {

namespace {

// A task keeps each folder of its files apart, so this bounds its memory.
constexpr int64_t kMostLogBytes = 256 * kMiB;
// What a file's request takes, in the bytes that could be parsed meanwhile.
constexpr int64_t kLogFileOverhead = 32 * kKiB;

struct LogOrder {
  std::string store;
  std::vector<std::pair<std::string, int64_t>> files;  // Keys and sizes.
  std::vector<TimeSpan> windows;
  std::string within;
  std::vector<std::string> window_locations;
  std::optional<ReadsBy> reads;

  friend void serialize(auto& archive, LogOrder& order) {
    archive(order.store, order.files, order.windows, order.within, order.window_locations,
            order.reads);
  }
};

}  // namespace

void SpreadAccessLogs(Cluster& cluster, AccessLogOptions& options) {
  options.read_parts = [&cluster](std::span<const LogFile> files, const AccessLogOptions& chosen) {
    std::vector<int64_t> sizes;
    sizes.reserve(files.size());
    for (const LogFile& file : files) sizes.push_back(file.size + kLogFileOverhead);
    std::vector<std::string> orders;
    size_t next = 0;
    for (const size_t end : cluster.Divide(sizes, kMostLogBytes)) {
      LogOrder order{files.front().store->Uri(""), {},          chosen.windows, chosen.within,
                     chosen.window_locations,      chosen.reads};
      for (; next < end; ++next) order.files.emplace_back(files[next].key, files[next].size);
      orders.push_back(Pack(order));
    }
    return cluster.Run(TaskKind::kReadAccessLogs, std::move(orders));
  };
}

Result<std::string> ReadAccessLogsTask(std::string_view order, const Executor& executor) {
  LogOrder task;
  LT_TRY(Unpack(order, task));
  const Location root = LT_TRY(executor.connector.OpenExisting(task.store));
  LogFiles files{.location = task.store};
  for (const auto& [key, size] : task.files)
    files.files.push_back({root.shared_store(), key, size});
  const lake::Formats formats = LT_TRY(executor.formats({}, executor.connector));
  return ReadAccessLogPart(files, {.windows = task.windows,
                                   .within = task.within,
                                   .window_locations = task.window_locations,
                                   .place = formats.Placing(),
                                   .reads = task.reads});
}

}  // namespace lowtide
