#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "bucket/census.h"
#include "bucket/lifecycle/evaluator.h"

namespace lowtide {

/// What the rules reach in one location.
struct Coverage {
  struct OfRule {
    LifecycleRule rule;
    /// The versions, markers and uploads that its prefix and sizes match. Tags are not read.
    StoredBytes stored;
    std::vector<std::string> tables;  ///< The URIs of those that its prefix reaches.
  };
  std::vector<OfRule> rules;
  StoredBytes uncovered_current;              ///< Current objects that no enabled rule matches.
  Leftovers uncovered;                        ///< What no rule is sure to remove.
  std::vector<std::string> uncovered_tables;  ///< Those that no enabled rule reaches.
};

class CoverageCounter {
 public:
  explicit CoverageCounter(RuleEvaluator evaluator);

  /// Thread-safe.
  void Add(const ListBatch& batch);
  /// `census` is that of the batches added.
  Coverage Finish(const Location& location, const Census& census) const;

 private:
  const RuleEvaluator evaluator_;
  std::mutex mutex_;
  Coverage coverage_;
};

}  // namespace lowtide
