#include "commands/table_flags.h"

#include <algorithm>

#include "base/enums.h"
#include "base/text.h"
#include "hudi/table/commit/refusals.h"
#include "hudi/table/job/known_options.h"

namespace lowtide {
namespace {

Result<std::optional<Keep>> ReadKeep(const Arguments& arguments) {
  const Flags given = arguments.Strongest(KeepFlags());
  if (given.empty()) return std::nullopt;
  if (given.size() > 1) {
    return Fail(ErrorKind::kInvalid, "--{} and --{} are different policies; give one",
                given[0].name, given[1].name);
  }
  const CleanPolicy policy = given[0].name == flag::kKeepCommits.name    ? CleanPolicy::kCommits
                             : given[0].name == flag::kKeepVersions.name ? CleanPolicy::kVersions
                                                                         : CleanPolicy::kHours;
  const int least = policy == CleanPolicy::kHours ? 0 : 1;
  return Keep{policy, static_cast<int>(*LT_TRY(arguments.Integer(given[0], least)))};
}

// A value for the whole location does not undercut the one in the table's section.
Result<std::optional<int>> ReadLimit(const Arguments& arguments, const Flag& flag, int least) {
  std::optional<int64_t> limit = LT_TRY(arguments.Integer(flag, least));
  if (!arguments.Switch(flag::kShortenRetention)) {
    const std::optional<int64_t> own = LT_TRY(arguments.TableAlone().Integer(flag, least));
    limit = std::max(limit, own);
  }
  return limit ? std::optional(static_cast<int>(*limit)) : std::nullopt;
}

}  // namespace

Flags KeepFlags() { return {flag::kKeepCommits, flag::kKeepVersions, flag::kKeepHours}; }

Flags RetentionFlags() {
  return {flag::kKeepCommits, flag::kKeepVersions,     flag::kKeepHours, flag::kMinCommits,
          flag::kMaxCommits,  flag::kShortenRetention, flag::kHudiConfig};
}

Flags AgeFlags() { return {flag::kDeadAfter, flag::kOrphansAfter, flag::kHudiConfig}; }

Flags DeletionFlags() { return {flag::kMaxDeleteBytes, flag::kJournal}; }

Flags ChangeFlags() {
  Flags flags = {flag::kWriters, flag::kWait, flag::kTimelineZone, flag::kSseKmsKeyId};
  flags.append_range(DeletionFlags());
  return flags;
}

Result<RetentionRequest> ReadRetentionRequest(const Arguments& arguments) {
  RetentionRequest request{.for_location = arguments.IsForLocation(KeepFlags()),
                           .may_shorten = arguments.Switch(flag::kShortenRetention)};
  request.keep = LT_TRY(ReadKeep(arguments));
  if (!request.keep || !request.for_location || request.may_shorten) return request;
  const std::optional<Keep> own = LT_TRY(ReadKeep(arguments.TableAlone()));
  if (own && own->policy == request.keep->policy) {
    request.keep->count = std::max(request.keep->count, own->count);
    request.for_location = false;
  } else {
    request.table_keep = own;
  }
  return request;
}

Result<std::optional<HudiConfig>> ReadHudiConfig(const Arguments& arguments) {
  if (!arguments.Has(flag::kHudiConfig)) return std::nullopt;
  const Arguments alone = arguments.TableAlone();
  const Arguments& source = alone.Has(flag::kHudiConfig) ? alone : arguments;
  const std::string text = LT_TRY(source.File(flag::kHudiConfig, 16 * kMiB));
  return LT_TRY(HudiConfig::Parse(text, source.Text(flag::kHudiConfig)));
}

Result<RetentionOptions> ReadRetentionFlags(const Arguments& arguments) {
  RetentionOptions options;
  static_cast<RetentionRequest&>(options) = LT_TRY(ReadRetentionRequest(arguments));
  options.min_commits = LT_TRY(ReadLimit(arguments, flag::kMinCommits, 1));
  options.max_commits = LT_TRY(ReadLimit(arguments, flag::kMaxCommits, 2));
  options.limits_for_location =
      arguments.IsForLocation({flag::kMinCommits}) || arguments.IsForLocation({flag::kMaxCommits});
  options.job = LT_TRY(ReadHudiConfig(arguments));
  options.job_for_location = !arguments.TableAlone().Has(flag::kHudiConfig);
  // One limit alone may yet agree with the other that a table of ours has recorded.
  if (options.job || options.min_commits.has_value() == options.max_commits.has_value()) {
    LT_TRY(ResolveRetention(options));
  }
  return options;
}

Result<Ages> ReadAgeFlags(const Arguments& arguments) {
  Ages ages;
  ages.dead_after = LT_TRY(arguments.Period(flag::kDeadAfter)).value_or(ages.dead_after);
  ages.orphans_after = LT_TRY(arguments.Period(flag::kOrphansAfter)).value_or(ages.orphans_after);
  if (const std::optional<HudiConfig> job = LT_TRY(ReadHudiConfig(arguments))) {
    ages.heartbeat_timeout = LT_TRY(HeartbeatTimeoutOf(*job));
  }
  return ages;
}

Result<std::optional<TimelineZone>> ReadZone(const Arguments& arguments) {
  if (!arguments.Has(flag::kTimelineZone)) return std::nullopt;
  return LT_TRY(
      At(flag::kTimelineZone.spelled(), TimelineZone::Parse(arguments.Text(flag::kTimelineZone))));
}

Result<ChangeOptions> ReadChangeFlags(const Arguments& arguments,
                                      std::shared_ptr<Journal> journal) {
  ChangeOptions options{.journal = std::move(journal)};
  if (const auto writers = LT_TRY(arguments.Choice(flag::kWriters))) {
    options.writers = FromName<Writers>(*writers);
  }
  const std::optional<Duration> wait = LT_TRY(arguments.Period(flag::kWait));
  options.job_wait = wait.value_or(options.job_wait);
  if (wait || options.writers == Writers::kLock) options.lock_wait = options.job_wait;
  options.zone = LT_TRY(ReadZone(arguments));
  options.ages = LT_TRY(ReadAgeFlags(arguments));
  if (const std::optional<HudiConfig> job = LT_TRY(ReadHudiConfig(arguments))) {
    LT_TRY(CheckOptions(*job, OptionSubject::kLiveness));
    if (options.writers == Writers::kStorageLock) LT_TRY(CheckTakesStorageLock(*job));
    options.job_lock = ReadJobLock(*job);
  }
  options.max_delete_bytes = LT_TRY(arguments.Size(flag::kMaxDeleteBytes));
  return options;
}

Result<ClusterOptions> ReadClusterFlags(const Arguments& arguments) {
  ClusterOptions options;
  options.target_bytes = LT_TRY(arguments.Size(flag::kTargetSize)).value_or(options.target_bytes);
  if (options.target_bytes < kKiB || options.target_bytes > 4 * kGiB) {
    return Fail(ErrorKind::kInvalid, "--target-size: give a size from 1KB to 4GB, such as 120MB");
  }
  options.sort_by = LT_TRY(arguments.List(flag::kSortBy));
  options.names_s3a =
      arguments.Text(arguments.Has("TABLE") ? "TABLE" : "LOCATION").starts_with("s3a://");
  options.job = LT_TRY(ReadHudiConfig(arguments));
  return options;
}

Result<ChangeOptions> ReadChangeFlags(const Invocation& invocation) {
  ChangeOptions options = LT_TRY(ReadChangeFlags(invocation.arguments, OpenJournal(invocation)));
  options.connector = &invocation.connector;
  return options;
}

std::shared_ptr<Journal> OpenJournal(const Invocation& invocation) {
  return std::make_shared<Journal>(invocation.arguments.Text(flag::kJournal), invocation.clock);
}

Result<> WithJournal(const Journal& journal, Result<> result) {
  const std::optional<std::string> path = journal.path();
  if (!result && path) result.error().message += fmt::format(" (journal: {})", *path);
  return result;
}

void ReportJournal(const Journal& journal, Outcome& outcome) {
  const std::optional<std::string> path = journal.path();
  outcome.json["journal"] = OrNull(path);
  if (path) outcome.text += fmt::format("Deletions are recorded in {}\n", Printable(*path));
}

Result<Outcome> ReportRewrite(const Table& table, const ChangeOptions& change, Outcome outcome,
                              bool applied, bool has_work) {
  const Prerequisites needs = applied ? Prerequisites() : LT_TRY(MissingFlags(table, change));
  Json json = {{"table", table.uri()}};
  json.update(outcome.json);
  json["needs"] = needs;
  outcome.json = std::move(json);
  if (!applied && has_work) outcome.text += HowToApply(needs);
  ReportJournal(*change.journal, outcome);
  return outcome;
}

}  // namespace lowtide
