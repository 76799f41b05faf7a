#pragma once

#include <cstdint>
#include <random>

#include "base/clock.h"

namespace lowtide::simulation {

/// The one source of chance. While it is the newest that exists, RandomUuid draws from it too.
class Random {
 public:
  explicit Random(uint64_t seed);
  ~Random();
  Random(const Random&) = delete;
  Random& operator=(const Random&) = delete;

  int Below(int64_t limit) { return static_cast<int>(engine_() % limit); }
  bool OneIn(int count) { return Below(count) == 0; }
  Duration UpTo(Duration most) { return Duration(Below(most.count() + 1)); }
  template <typename Items>
  auto Pick(const Items& items) {
    return *std::next(items.begin(), Below(std::ssize(items)));
  }

 private:
  std::mt19937_64 engine_;
  Random* outer_;
};

}  // namespace lowtide::simulation
