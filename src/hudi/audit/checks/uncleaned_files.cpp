#include "base/units.h"
#include "cost/index_model.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/services/upkeep.h"

namespace lowtide {
namespace {

// A job that cleans in the background is always a commit behind. One that cleans every few commits
// is as many behind as lay between its last two cleans.
bool CleanerKeepsUp(const TableReview& review) {
  const Timeline& timeline = review.table().timeline();
  if (review.retention.source == RetentionSource::kLastCommit) {
    return CleanCanWait(timeline, review.retention, review.cleanable_bytes.bytes());
  }
  if (review.retention.source != RetentionSource::kLastClean) return false;
  const auto commits_after = [&](const std::string& time) {
    return std::ranges::count_if(timeline.Commits(),
                                 [&](const Instant* commit) { return commit->time > time; });
  };
  const auto behind = commits_after(review.shape.last_clean);
  const auto cleans = timeline.Completed(Action::kClean);
  if (behind <= 1 || cleans.size() < 2) return behind == 1;
  const auto interval = commits_after(cleans[cleans.size() - 2]->time) - behind;
  return behind <= interval && interval <= kCommitsPerClean;
}

}  // namespace

Findings CheckUncleanedFiles(const TableReview& review) {
  const StoredBytes& cleanable = review.cleanable_bytes;
  if (cleanable.objects() == 0 || CleanerKeepsUp(review)) return {};
  const Retention& retention = review.retention;
  const std::string& last_clean = review.shape.last_clean;
  const std::optional<TimePoint>& cleaned_at = review.shape.last_clean_at;
  return {
      {.id = FindingId::kUncleanedFiles,
       .severity = Severity::kWaste,
       .table = review.table().uri(),
       .usd_per_month = review.pricing.Usd(cleanable),
       .summary = fmt::format(
           "The table holds {} ({}) that can go while {}. {}{}",
           Counted(cleanable.objects(), "old file"), FormatBytes(cleanable.bytes()),
           Describe(retention),
           cleaned_at ? fmt::format("Its last clean was on {}.", FormatDate(*cleaned_at))
                      : "Its recent history shows no clean.",
           VersioningCaveat(review)),
       .evidence = {{"files", cleanable.objects()},
                    {"bytes", cleanable.bytes()},
                    {"retention", ToJson(retention)},
                    {"assumed", !retention.known()},
                    {"last_clean", TextOrNull(last_clean)},
                    {"first_active_commit", review.table().timeline().Commits().front()->time},
                    {"last_commit", review.shape.last_commit}},
       .fix = {.command = CleanCommand(review),
               .advice = retention.known() ? "Clean the table, and turn cleaning on in its job."
                                           : "Check that this much history is enough. Then clean "
                                             "the table, and turn cleaning on in its job.",
               .hudi_options = JobOptions(review)}}};
}

}  // namespace lowtide
