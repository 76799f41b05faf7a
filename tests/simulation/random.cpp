#include "simulation/random.h"

#include <string>
#include <utility>

#include <fmt/format.h>

namespace lowtide::simulation {
namespace {

Random* newest_random = nullptr;

}  // namespace

Random::Random(uint64_t seed) : engine_(seed), outer_(std::exchange(newest_random, this)) {}

Random::~Random() { newest_random = outer_; }

/// The linker sends the libraries' calls of RandomUuid here.
std::string SeededUuid() asm("__wrap__ZN7lowtide10RandomUuidB5cxx11Ev");

std::string SeededUuid() {
  const int first = (1 << 28) + newest_random->Below(1 << 30);
  return fmt::format("{:08x}-0000-4000-8000-{:012x}", first, newest_random->Below(1 << 30));
}

}  // namespace lowtide::simulation
