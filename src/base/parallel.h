#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/result.h"

namespace lowtide {

/// How many requests to overlap. They mostly wait, so this is far above the number of cores.
inline constexpr size_t kRequestThreads = 64;

/// How many threads suit work that computes.
size_t CpuThreads();

/// Calls `task` for 0..count-1 on up to `threads` threads, the caller's among them. After a failure
/// no new task starts, and the failure with the lowest index is returned. Calls may nest.
Result<> ParallelFor(size_t count, size_t threads, const std::function<Result<>(size_t)>& task);

/// The value of `task` for each of `items`, in their order.
template <typename Items, typename Task>
auto ParallelMap(const Items& items, size_t threads, const Task& task)
    -> Result<std::vector<typename decltype(task(items[0]))::value_type>> {
  using Value = typename decltype(task(items[0]))::value_type;
  std::vector<std::optional<Value>> slots(items.size());
  LT_TRY(ParallelFor(items.size(), threads, [&](size_t i) -> Result<> {
    slots[i].emplace(LT_TRY(task(items[i])));
    return {};
  }));
  std::vector<Value> values;
  values.reserve(slots.size());
  for (std::optional<Value>& slot : slots) values.push_back(std::move(*slot));
  return values;
}

/// While one exists, work that this thread starts runs on this thread alone and in order, so a test
/// sees the same requests in the same order each time.
class SerialScope {
 public:
  SerialScope();
  ~SerialScope();
  SerialScope(const SerialScope&) = delete;
  SerialScope& operator=(const SerialScope&) = delete;

  static bool Active();
};

}  // namespace lowtide
