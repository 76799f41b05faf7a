#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace lowtide {

/// Lets as many tasks run at once as fit in some bytes. A larger task runs alone. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(int64_t bytes) : total_(bytes), free_(bytes) {}

  /// Waits until its bytes are free, and holds them while it lives. Claims must not nest.
  class Claim {
   public:
    Claim(MemoryBudget& budget, int64_t bytes)
        : budget_(budget), bytes_(std::min(bytes, budget.total_)) {
      std::unique_lock lock(budget_.mutex_);
      budget_.freed_.wait(lock, [&] { return budget_.free_ >= bytes_; });
      budget_.free_ -= bytes_;
    }
    ~Claim() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += bytes_;
      budget_.freed_.notify_all();
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

   private:
    MemoryBudget& budget_;
    int64_t bytes_;
  };

 private:
  const int64_t total_;
  int64_t free_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace lowtide
