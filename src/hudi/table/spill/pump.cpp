#include "hudi/table/spill/pump.h"

#include <utility>
#include <vector>

#include "base/parallel.h"
#include "hudi/table/spill/gather.h"

namespace lowtide {

Result<> Pump(const std::function<Result<BatchPtr>()>& next, const BatchSink& take) {
  constexpr int64_t kWindowBytes = 8 * kMiB;  // Of rows, decoded, between the two threads.
  std::vector<BatchPtr> ready;
  bool ended = false;
  while (!ended || !ready.empty()) {
    const std::vector<BatchPtr> taken = std::exchange(ready, {});
    LT_TRY(ParallelFor(2, ended || taken.empty() ? 1 : 2, [&](size_t task) -> Result<> {
      if (task == 0) {
        for (const BatchPtr& batch : taken) LT_TRY(take(batch));
        return {};
      }
      for (int64_t bytes = 0; !ended && bytes < kWindowBytes;) {
        BatchPtr batch = LT_TRY(next());
        ended = !batch;
        if (ended) break;
        bytes += LT_TRY(DecodedBytes(*batch));
        ready.push_back(std::move(batch));
      }
      return {};
    }));
  }
  return {};
}

}  // namespace lowtide
