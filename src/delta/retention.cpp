#include "delta/retention.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace lowtide::delta {
namespace {

// One demand on what is kept. Where there are several, all hold.
struct Limit {
  Keep keep;
  RetentionSource source;
  Duration span;  // How far back it reaches now.
};

Limit ForDuration(Duration duration, RetentionSource source) {
  const auto hours = static_cast<int>(std::chrono::ceil<std::chrono::hours>(duration).count());
  return {{CleanPolicy::kHours, hours}, source, duration};
}

// One short VACUUM is an exception that somebody made, and no policy.
std::optional<Limit> OwnLimit(const Log& log) {
  const std::optional<Duration> property = log.properties.file_retention;
  const Commit* vacuum = log.LastVacuum();
  if (vacuum != nullptr && vacuum->vacuum_retention >= kDefaultFileRetention &&
      vacuum->vacuum_retention > property) {
    return ForDuration(*vacuum->vacuum_retention, RetentionSource::kLastVacuum);
  }
  if (!property) return std::nullopt;
  return ForDuration(*property, RetentionSource::kProperty);
}

int64_t OldestVersion(const Log& log, const Keep& keep) {
  return log.version() - std::max(keep.count, 1) + 1;
}

std::optional<Limit> AskedLimit(const Log& log, const std::optional<Keep>& keep, TimePoint now) {
  if (!keep) return std::nullopt;
  switch (keep->policy) {
    case CleanPolicy::kHours:
      return ForDuration(std::chrono::hours(keep->count), RetentionSource::kFlags);
    case CleanPolicy::kCommits:
      return Limit{*keep, RetentionSource::kFlags,
                   std::max(Duration(), now - log.TimeOf(OldestVersion(log, *keep)))};
    case CleanPolicy::kVersions:
      return std::nullopt;
  }
  std::unreachable();
}

Result<std::vector<Limit>> LimitsOf(const Log& log, const RetentionRequest& request,
                                    TimePoint now) {
  const std::optional<Limit> asked = AskedLimit(log, request.keep, now);
  const std::optional<Limit> for_table = AskedLimit(log, request.table_keep, now);
  if ((request.keep && !asked && !request.for_location) || (request.table_keep && !for_table)) {
    return Fail(ErrorKind::kInvalid,
                "a Delta table has no versions of single files to keep: give a number of commits "
                "or of hours");
  }
  std::vector<Limit> limits;
  if (asked) limits.push_back(*asked);
  if (for_table) {
    limits.push_back(*for_table);
  } else if (!asked || (request.for_location && !request.may_shorten)) {
    // Delta itself refuses to keep less than its default, so that counts as the table's own too.
    const RetentionSource source = asked ? RetentionSource::kDefault : RetentionSource::kAssumed;
    limits.push_back(OwnLimit(log).value_or(ForDuration(kDefaultFileRetention, source)));
  }
  return limits;
}

}  // namespace

Result<Retention> Retention::Of(const Log& log, const lake::TableOptions& options, TimePoint now) {
  const std::vector<Limit> limits = LT_TRY(LimitsOf(log, options.retention, now));
  const Limit& longest = *std::ranges::max_element(limits, {}, &Limit::span);
  Retention retention;
  retention.keep_ = longest.keep;
  retention.source_ = longest.source;
  retention.span_ = longest.span;
  std::optional<Duration> duration;
  for (const Limit& limit : limits) {
    if (limit.keep.policy == CleanPolicy::kHours) {
      duration = std::max(duration.value_or(Duration()), limit.span);
    } else {
      retention.oldest_version_ =
          std::min(retention.oldest_version_, OldestVersion(log, limit.keep));
    }
  }

  const bool paused = options.writers == Writers::kPaused;
  retention.needs_pause_ = !paused && limits.size() == 1 && duration == Duration() &&
                           longest.source == RetentionSource::kFlags;
  // A plan that will need the pause shows what it will do once it has it.
  const Duration grace = paused || retention.needs_pause_ ? Duration() : kGracePeriod;
  retention.quiet_since_ = now - grace;
  // To keep nothing needs no clock, and so holds even if a writer's is ahead of ours.
  const Duration kept = std::max(duration.value_or(Duration()), grace);
  if (kept > Duration()) retention.removed_before_ = now - kept;

  retention.orphan_age_ = options.ages.orphans_after;
  if (grace > Duration()) {
    const std::optional<Limit> own = OwnLimit(log);
    retention.orphan_age_ = std::max(
        {retention.orphan_age_, kept, own ? own->span : duration.value_or(kDefaultFileRetention)});
  }
  return retention;
}

bool Retention::Keeps(const LastUse& use) const {
  return use.version >= oldest_version_ || use.time > removed_before_;
}

Json Retention::ToJson() const {
  const char* source = [&] {
    switch (source_) {
      case RetentionSource::kFlags:
        return "flags";
      case RetentionSource::kProperty:
        return "table-property";
      case RetentionSource::kLastVacuum:
        return "last-vacuum";
      case RetentionSource::kDefault:
        return "default";
      case RetentionSource::kAssumed:
        return "assumed";
    }
    std::unreachable();
  }();
  return {{"policy", keep_.policy == CleanPolicy::kHours ? "hours" : "commits"},
          {"keep", keep_.count},
          {"source", source}};
}

std::string Retention::InWords() const {
  const std::string_view source = [&]() -> std::string_view {
    switch (source_) {
      case RetentionSource::kFlags:
        return "as you asked";
      case RetentionSource::kProperty:
        return "as delta.deletedFileRetentionDuration says";
      case RetentionSource::kLastVacuum:
        return "as the last VACUUM did";
      case RetentionSource::kDefault:
        return "as Delta's default is longer than you asked";
      case RetentionSource::kAssumed:
        return "by Delta's default (the table sets none)";
    }
    std::unreachable();
  }();
  return fmt::format("{}, {}", Describe(keep_), source);
}

}  // namespace lowtide::delta
