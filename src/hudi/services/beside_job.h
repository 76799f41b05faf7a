#pragma once

#include <map>
#include <optional>
#include <string>

#include "hudi/services/clean.h"
#include "hudi/services/orphans.h"
#include "lake/step.h"

// The services beside a job that may be writing, and that shares no lock with us.
// docs/contributing/architecture.md has the reasons for the order of the requests.

namespace lowtide {

/// A step that is not safe there.
struct LeftToJob {
  std::string why;
  std::map<std::string, std::string> options;  ///< With which the job does it.

  /// With the options, and the way to do it without the job.
  Error AsRefusal(const Table& table) const;
};

/// Null if the step is safe. `retention` gives the limits of archival.
std::optional<LeftToJob> WhyLeftToJob(StepKind kind, const Table& table,
                                      const Retention& retention);

/// These take out of a plan what is not safe there.
void FitBesideJob(CleanPlan& plan);
void FitBesideJob(OrphanPlan& plan);

/// Records the clean, takes its files out of the indexes, and only then deletes them. At no request
/// does the table name a file that is gone, or let a reader ask for a commit that is not whole.
Result<> ApplyCleanBesideJob(Guard& guard, CleanPlan& plan);

}  // namespace lowtide
