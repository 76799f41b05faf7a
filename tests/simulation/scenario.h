#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulation/world.h"

namespace lowtide::simulation {

struct SeedOutcome {
  std::optional<std::string> failure;
  uint64_t digest = 0;  ///< Of every request, with its time.
  std::string trace;
};

/// Turns a seed into a table, some actors and their faults, and runs them.
class Scenarios {
 public:
  SeedOutcome Run(uint64_t seed, Tally& tally, bool traces);

 private:
  /// A table of one kind before its first commit and after each of the next, made on first use.
  Result<const std::vector<Lake>*> HistoryOf(int kind);

  FakeClock clock_{TimePoint()};
  std::map<int, std::vector<Lake>> histories_;
};

}  // namespace lowtide::simulation
