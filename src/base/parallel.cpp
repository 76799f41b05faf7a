#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace lowtide {
namespace {

thread_local int serial_scopes = 0;

// An exception that left a worker thread would end the process.
Result<> Guarded(const std::function<Result<>(size_t)>& task, size_t index) {
  try {
    return task(index);
  } catch (const std::exception& error) {
    return Fail(ErrorKind::kIo, "{}", error.what());
  }
}

}  // namespace

size_t CpuThreads() { return std::max(1U, std::thread::hardware_concurrency()); }

Result<> ParallelFor(size_t count, size_t threads, const std::function<Result<>(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t failed_at = count;
  Result<> outcome;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      Result<> result = Guarded(task, i);
      if (result) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      if (i < failed_at) {
        failed_at = i;
        outcome = std::move(result);
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    const size_t wanted = SerialScope::Active() ? 1 : std::min(count, threads);
    while (workers.size() + 1 < wanted && next < count) {
      try {
        workers.emplace_back(work);
      } catch (const std::system_error&) {
        break;  // Out of threads: those that started do the work.
      }
    }
    work();
  }
  return outcome;
}

SerialScope::SerialScope() { ++serial_scopes; }

SerialScope::~SerialScope() { --serial_scopes; }

bool SerialScope::Active() { return serial_scopes > 0; }

}  // namespace lowtide
