#pragma once

#include <span>
#include <vector>

#include "bucket/census.h"
#include "bucket/lifecycle/evaluator.h"

namespace lowtide {

/// Calls `visit(entry, fate)` for each entry of `batch`.
template <typename Visit>
void ForEachFate(const ListBatch& batch, const RuleEvaluator& evaluator, const Visit& visit) {
  std::vector<Fate> fates;
  ForEachKey(batch.entries, [&](std::span<const ObjectInfo> versions) {
    const bool continued = batch.newer && versions.data() == batch.entries.data();
    if (continued) {
      std::vector<ObjectInfo> with_newer = {*batch.newer};
      with_newer.append_range(versions);
      evaluator.Evaluate(with_newer, fates);
    } else {
      evaluator.Evaluate(versions, fates);
    }
    for (size_t i = 0; i < versions.size(); ++i) visit(versions[i], fates[continued ? i + 1 : i]);
  });
}

}  // namespace lowtide
