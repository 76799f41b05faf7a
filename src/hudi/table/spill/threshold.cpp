#include "hudi/table/spill/threshold.h"

#include <cstdlib>

#include "base/units.h"

namespace lowtide {

int64_t SpillBytes() {
  constexpr int64_t kUsual = 128 * kMiB;
  const char* given = std::getenv("LOWTIDE_SPILL_BYTES");
  return given == nullptr ? kUsual : ParseSize(given).value_or(kUsual);
}

}  // namespace lowtide
