#include "hudi/audit/checks/evidence.h"

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "hudi/cluster/cluster.h"
#include "hudi/table/metadata/update.h"
#include "hudi/table/read/merge_rule.h"

namespace lowtide {

std::string CommandFor(std::string_view verb, std::string_view uri, std::string_view flags) {
  return fmt::format("lowtide {} {}{}{}", verb, ShellQuote(uri), flags.empty() ? "" : " ", flags);
}

// A flag for one table overrides all that the table says, so none is given for what it says itself.
std::string RetentionCommand(std::string_view verb, const TableReview& review,
                             std::string_view more_flags) {
  const Retention& retention = review.retention;
  const auto is_given = [](RetentionSource source) {
    return source == RetentionSource::kFlags || source == RetentionSource::kHudiConfig;
  };
  const bool given = is_given(retention.source) ||
                     std::ranges::any_of(retention.also, is_given, &SourcedKeep::source);
  if (!retention.doubt.empty() || (given && !retention.also.empty())) return {};
  const bool needs_flag = given || (verb == "clean" && !retention.known());
  const std::string flags = (needs_flag ? AsFlag(retention) : "") + std::string(more_flags);
  return CommandFor(verb, review.table().uri(), Trim(flags));
}

std::string CleanCommand(const TableReview& review, std::string_view more_flags) {
  return RetentionCommand("clean", review, more_flags);
}

std::string CompactCommand(const TableReview& review) {
  return MergeRuleOf(review.table().config()) ? CommandFor("compact", review.table().uri()) : "";
}

namespace {

std::string WithDeadAfter(std::string_view verb, const TableReview& review) {
  const Duration after = review.ages.dead_after;
  return CommandFor(verb, review.table().uri(),
                    after == Ages().dead_after
                        ? ""
                        : fmt::format("{} {}s", Setting::kDeadAfter, after.count() / 1000));
}

}  // namespace

std::string RollbackCommand(const TableReview& review) { return WithDeadAfter("rollback", review); }

std::string ClusterCommand(const TableReview& review) {
  const bool allowed =
      !review.has_buckets && (!review.state.metadata ||
                              CheckIndexesAllow(*review.state.metadata, ChangeKind::kClustering));
  return allowed ? WithDeadAfter("cluster", review) : "";
}

std::map<std::string, std::string> JobOptions(const TableReview& review) {
  return AsHudiOptions(review.retention, review.table().config().version);
}

Duration AgeOf(const PendingWrite& write, TimePoint now) {
  constexpr auto kFarthestEast = std::chrono::hours(14);
  const TimePoint named = ParseInstantTime(write.instant.time).value_or(write.last_active);
  return std::max(now - std::max(write.last_active, named - kFarthestEast), Duration(0));
}

std::string_view VersioningCaveat(const TableReview& review) {
  if (review.versioning.value_or(Versioning::kOff) == Versioning::kOff) return {};
  return " The bucket is versioned, so deleted files stay billed until their old versions expire.";
}

}  // namespace lowtide
