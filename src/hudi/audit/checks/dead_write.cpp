#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

Finding DeadWrite(const TableReview& review, const PendingWrite& write) {
  const Instant& instant = write.instant;
  const auto found = review.pending_bytes.find(instant.time);
  const StoredBytes files = found == review.pending_bytes.end() ? StoredBytes() : found->second;
  const Duration age = AgeOf(write, review.now);
  std::vector<std::string> blocks = {"cleaning", "archival"};
  if (review.table().config().has_metadata_table()) blocks.emplace_back("metadata compaction");
  // A rollback would leave its plan, which fails the job's updates to its files.
  std::string command;
  if (write.has_plan && instant.action != Action::kCompaction) command = ClusterCommand(review);
  return {.id = FindingId::kDeadWrite,
          .severity = Severity::kWaste,
          .table = review.table().uri(),
          .usd_per_month = review.pricing.Usd(files),
          .summary =
              fmt::format("The {} {} never finished, and has been idle for {}. It left {} ({}), "
                          "and it stops Hudi from {}.{}",
                          Name(instant.action), instant.time, FormatDuration(age),
                          Counted(files.objects(), "file"), FormatBytes(files.bytes()),
                          review.table().config().has_metadata_table()
                              ? "cleaning, archiving old commits and compacting its metadata table"
                              : "cleaning and from archiving old commits",
                          VersioningCaveat(review)),
          .evidence = {{"instant", instant.time},
                       {"action", Name(instant.action)},
                       {"state", Name(instant.state)},
                       {"last_active", FormatTime(write.last_active)},
                       {"age_hours", age / std::chrono::hours(1)},
                       {"heartbeat", write.heartbeat ? Json(FormatTime(*write.heartbeat)) : Json()},
                       {"files", files.objects()},
                       {"bytes", files.bytes()},
                       {"blocks", blocks}},
          .fix = {.command = command.empty() ? RollbackCommand(review) : command,
                  .advice = "Roll the write back. A job that is the table's only writer can do so "
                            "when it next starts. Do not just delete the write's entry in .hoodie, "
                            "or queries will see its half-written rows.",
                  .hudi_options = {{review.table().config().has_completion_times()
                                        ? "hoodie.clean.failed.writes.policy"
                                        : "hoodie.cleaner.policy.failed.writes",
                                    "EAGER"}}}};
}

}  // namespace

Findings CheckDeadWrites(const TableReview& review) {
  Findings findings;
  for (const PendingWrite& write : review.pending) {
    if (write.liveness == Liveness::kDead) findings.push_back(DeadWrite(review, write));
  }
  return findings;
}

}  // namespace lowtide
