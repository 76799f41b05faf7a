#include "hudi/services/beside_job.h"

#include <algorithm>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/services/index.h"
#include "hudi/services/index_options.h"

namespace lowtide {

Error LeftToJob::AsRefusal(const Table& table) const {
  std::string settings;
  for (const auto& [name, value] : options) settings += fmt::format(" {}={}", name, value);
  return {ErrorKind::kRefused, fmt::format("{0}: {1}. To have the job do it, set{2}. Or give {3} "
                                           "paused while no job runs, or {3} lock",
                                           table.uri(), why, settings, Setting::kWriters)};
}

std::optional<LeftToJob> WhyLeftToJob(StepKind kind, const Table& table,
                                      const Retention& retention) {
  switch (kind) {
    case StepKind::kLifecycle:
    case StepKind::kTier:
    case StepKind::kPurge:
    case StepKind::kClean:
    case StepKind::kOrphans:
      return std::nullopt;
    case StepKind::kRollback:
      return LeftToJob{
          "a rollback is not safe beside a running job, which may be undoing the same write",
          {{table.config().has_completion_times() ? "hoodie.clean.failed.writes.policy"
                                                  : "hoodie.cleaner.policy.failed.writes",
            "EAGER"}}};
    case StepKind::kArchive:
      return LeftToJob{
          "archival is not safe beside a running job, which may be reading or archiving the same "
          "instants",
          {{"hoodie.archive.automatic", "true"},
           {"hoodie.keep.min.commits", std::to_string(retention.min_commits)},
           {"hoodie.keep.max.commits", std::to_string(retention.max_commits)}}};
    case StepKind::kCompact:
      return LeftToJob{
          "a compaction is not safe beside a running job, whose next rows it could lose",
          {{"hoodie.compact.inline", "true"}}};
    case StepKind::kCluster:
      return LeftToJob{
          "a clustering is not safe beside a running job, whose updates it would fail or lose",
          {{"hoodie.clustering.inline", "true"}}};
    case StepKind::kIndex:
      return LeftToJob{
          "building an index is not safe beside a running job, whose next files it would miss",
          WriterOptions(table.config(), UsualIndexes())};
  }
  std::unreachable();
}

void FitBesideJob(CleanPlan& plan) {
  // A clean without a plan may be one whose file the job is writing now.
  std::erase_if(plan.runs, [](const CleanRun& run) { return run.policy.empty(); });
  // The job can be about to write into any partition, having seen its metadata file.
  for (CleanRun& run : plan.runs) {
    run.partitions.clear();
    run.partition_files.clear();
  }
}

void FitBesideJob(OrphanPlan& plan) {
  for (ObjectInfo& file : std::exchange(plan.files, {})) {
    if (plan.rollbacks.contains(ParseDataFileName(BaseName(file.key))->instant)) {
      plan.left.push_back(
          {std::move(file), "it takes a rollback, which is not safe beside a running job"});
    } else {
      plan.files.push_back(std::move(file));
    }
  }
  plan.rollbacks.clear();
  plan.already_gone.clear();
}

}  // namespace lowtide
