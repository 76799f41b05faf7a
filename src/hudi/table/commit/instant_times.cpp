#include "hudi/table/commit/instant_times.h"

#include <algorithm>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/format/file_names.h"

namespace lowtide {

InstantTimes::InstantTimes(const Table& table, const std::optional<TimelineZone>& given,
                           const Clock& clock)
    : clock_(clock),
      zone_(ResolveZone(table, given)),
      confirmed_(ConfirmedZone(table, given)),
      lag_(zone_ ? JobClockLag(table, *zone_) : Duration(0)) {}

void InstantTimes::SeeMetadata(const Timeline& timeline) {
  newest_ = std::max(newest_, timeline.NewestTime());
  metadata_seen_ = true;
}

Result<std::optional<TimelineZone>> InstantTimes::ZoneFor(const Table& table, Action action) const {
  switch (action) {
    case Action::kCommit:
    case Action::kDeltaCommit:
      if (zone_) return zone_;
      return Fail(
          ErrorKind::kRefused,
          "{}: the time zone of its commit times is unknown; give its job's with {}, such as UTC",
          table.uri(), Setting::kTimelineZone);
    case Action::kReplaceCommit:  // Up to version 6, a clustering.
    case Action::kCompaction:
    case Action::kClustering:
      return confirmed_;
    case Action::kLogCompaction:
    case Action::kClean:
    case Action::kRollback:
    case Action::kSavepoint:
    case Action::kRestore:
    case Action::kIndexing:
    case Action::kUnknown:
      return std::nullopt;
  }
  std::unreachable();
}

Result<std::string> InstantTimes::Next(const Table& table, Action action) {
  std::optional<TimelineZone> zone = LT_TRY(ZoneFor(table, action));
  if (table.config().has_metadata_table() && !metadata_seen_) {
    const std::string folder =
        JoinPath(kMetadataTableFolder,
                 table.config().has_completion_times() ? ".hoodie/timeline" : ".hoodie");
    SeeMetadata(Timeline(LT_TRY(table.root().ListFolder(folder)).files));
  }
  newest_ = std::max(newest_, table.timeline().NewestTime());
  chosen_at_ = clock_.Now();
  const std::optional<TimePoint> newest = ParseInstantTime(newest_);
  // With no time to follow, a clock must serve, and none is behind the westernmost.
  if (!newest && !zone) zone = zone_.value_or(TimelineZone(std::chrono::hours(-12)));
  const std::string time = std::max(newest ? FormatInstantTime(*newest + Duration(1)) : "",
                                    zone ? zone->EarliestFrom(chosen_at_ - lag_) : "");
  if (time <= newest_) {
    return Fail(ErrorKind::kCorrupt, "{}: its instant {} is no time", table.uri(), newest_);
  }
  return newest_ = time;
}

std::optional<std::string> InstantTimes::FindFuture(const std::string& time) const {
  return confirmed_ ? FindAheadOfClock(time, *confirmed_, clock_.Now()) : std::nullopt;
}

std::optional<std::string> FindAheadOfClock(const std::string& time, const TimelineZone& zone,
                                            TimePoint now) {
  if (time <= zone.LatestInstantTime(now + std::chrono::minutes(1))) return std::nullopt;
  return fmt::format("its timeline reaches {}, but in zone {} it is only {}", time, zone.Name(),
                     zone.LatestInstantTime(now));
}

}  // namespace lowtide
