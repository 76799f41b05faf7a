#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bucket/opened_tables.h"

namespace lowtide {

/// The steps of an optimize run on one root, for each of its formats in turn. A step that cannot be
/// planned or applied says why, and never fails the run. For one thread at a time.
class TableWork {
 public:
  /// All that another process needs to know of it.
  struct State {
    std::vector<Step> steps;
    std::string fingerprint;   ///< See lake::Plan.
    std::string newest_write;  ///< The same.
    bool beside_job = false;   ///< The same, for each of the formats.
  };

  /// `table` numbers the root in `tables`, which must outlive this.
  TableWork(OpenedTables& tables, size_t table) : tables_(&tables), table_(table) {}

  /// Only reads. Steps on the bucket in `kinds` are ignored. `also_needed` adds to what the opened
  /// tables need.
  void Plan(const std::set<StepKind>& kinds, const NeededBy& also_needed = {});
  /// Applies the steps that are planned.
  void Apply(Clock& clock);
  /// Outwaits an attempt at the same work in another process.
  Result<> AwaitOtherAttempts(Clock& clock);
  /// Takes what Plan or Apply gave in another process. After it, Apply must run there too.
  void Adopt(State state) {
    plans_.clear();
    state_ = std::move(state);
  }

  const OpenedTables& tables() const { return *tables_; }
  size_t table() const { return table_; }
  std::string uri() const { return tables_->roots[table_].site.root.Uri(); }
  const State& state() const { return state_; }
  const std::vector<Step>& steps() const { return state_.steps; }
  bool has_work() const;
  /// Each step that the root's formats have, stopped by `error`.
  std::vector<Step> Stopped(const std::set<StepKind>& kinds, const Error& error) const;

 private:
  void Collect();

  OpenedTables* tables_;
  size_t table_;
  std::vector<std::unique_ptr<lake::Plan>> plans_;
  State state_;
};

void serialize(auto& archive, TableWork::State& state) {
  archive(state.steps, state.fingerprint, state.newest_write, state.beside_job);
}

}  // namespace lowtide
