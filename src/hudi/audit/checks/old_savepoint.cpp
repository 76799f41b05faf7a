#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {
namespace {

constexpr auto kOld = std::chrono::days(7);

}  // namespace

Findings CheckOldSavepoints(const TableReview& review) {
  std::vector<const SavepointRecord*> old;
  PathSet still_pinned;
  for (const SavepointRecord& savepoint : review.savepoints) {
    if (review.now - savepoint.made > kOld) {
      old.push_back(&savepoint);
    } else {
      still_pinned.insert_range(savepoint.paths);
    }
  }
  if (old.empty()) return {};
  StoredBytes pinned;
  for (const DataFile& file : review.pinned) {
    if (!still_pinned.contains(file.path)) review.state.Count(file.path, pinned);
  }
  const SavepointRecord& oldest = *old.front();
  const auto describe = [&](const SavepointRecord* savepoint) {
    return Json{{"instant", savepoint->time},
                {"age_days", (review.now - savepoint->made) / std::chrono::days(1)}};
  };
  return {
      {.id = FindingId::kOldSavepoint,
       .severity = pinned.objects() > 0 ? Severity::kWaste : Severity::kAdvice,
       .table = review.table().uri(),
       .usd_per_month = review.pricing.Usd(pinned),
       .summary = fmt::format(
           "The savepoint of commit {} is {} old{}. That keeps {} in {} from being cleaned, and "
           "later commits from being archived.",
           oldest.time, FormatDuration(review.now - oldest.made),
           old.size() > 1 ? fmt::format(", and {} more are over a week old", old.size() - 1) : "",
           FormatBytes(pinned.bytes()), Counted(pinned.objects(), "old file")),
       .evidence = {{"savepoints", FirstFew(old, describe)},
                    {"pinned_files", pinned.objects()},
                    {"pinned_bytes", pinned.bytes()}},
       .fix = {.command = CommandFor("savepoint", review.table().uri(),
                                     fmt::format("{} {}", Setting::kDelete, oldest.time)),
               .advice = "If nobody will restore the table to that commit, delete the savepoint "
                         "(delete_savepoint in Spark SQL), and then clean the table."}}};
}

}  // namespace lowtide
