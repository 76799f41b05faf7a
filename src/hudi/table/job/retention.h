#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "hudi/table/job/hudi_config.h"
#include "hudi/table/job/last_clean.h"
#include "hudi/table/table.h"
#include "lake/options.h"

namespace lowtide {

/// Hudi's word: "KEEP_LATEST_COMMITS", ...
std::string_view Name(CleanPolicy policy);
std::optional<CleanPolicy> ParseCleanPolicy(std::string_view hudi_name);

/// As a printed command gives it.
std::string AsFlag(const Keep& keep);

enum class RetentionSource {
  kFlags,
  kHudiConfig,
  kLastCommit,  ///< Recorded in a table that only lowtide has written to.
  kLastClean,
  kAssumed,  ///< Unknown: Hudi's defaults, good for an estimate but not for deleting.
};

/// "flags", "hudi-config", "last-commit", "last-clean" or "assumed".
std::string_view Name(RetentionSource source);

struct SourcedKeep {
  Keep keep;
  RetentionSource source = RetentionSource::kAssumed;
};

struct Retention {
  Keep keep;
  int min_commits = 20;  ///< Archival leaves this many...
  int max_commits = 30;  ///< ...once there are more than this many.
  /// The deltacommits that make the job schedule a compaction, which archival must leave.
  int compaction_delta_commits = 5;
  RetentionSource source = RetentionSource::kAssumed;  ///< Of `keep`.

  /// Other policies, whose files stay as well. `keep` is the first of hours, commits and versions.
  std::vector<SourcedKeep> also;
  /// What was asked for, if the table's own retention keeps more under the same policy.
  std::optional<Keep> overruled;
  /// Why nothing may be cleaned or archived. The source is then kAssumed.
  std::string doubt;

  /// No value was given for this table, so archival leaves what the last clean retains...
  bool yields_to_last_clean = false;
  /// ...which is the commits from this one on. See WithoutCleaning.
  std::string retained_from;
  /// The archival limits come from a flag or the job's options.
  bool limits_given = false;
  /// Nothing says what the job keeps, so no commit is archived. See WithoutCleaning.
  bool keeps_every_commit = false;

  /// What outlasts this run: our commits record `own`, and our cleans `job`.
  std::optional<Keep> own;
  JobRetention job;

  bool known() const { return source != RetentionSource::kAssumed; }
  /// `keep` and `also`.
  std::vector<Keep> Keeps() const;
};

/// "keeping 10 commits, as the flags say"
std::string Describe(const Retention& retention);
/// For a table's cell: "3 commits, as the job's options say".
std::string InWords(const Retention& retention);
/// A clause that says what was not followed and how to have it followed. Empty if all was.
std::string DescribeOverruled(const Retention& retention);
/// The flag that keeps `retention` in a command on that one table. Empty for several policies,
/// which leaves the command with the table's own.
std::string AsFlag(const Retention& retention);

/// policy ("commits", "versions" or "hours"), keep, min_commits, max_commits, source and, where
/// there are any, also and overruled.
Json ToJson(const Retention& retention);

/// The options that make a job keep `retention`, named for the releases that write `table_version`.
std::map<std::string, std::string> AsHudiOptions(const Retention& retention, int table_version);

/// The Retention flags.
struct RetentionOptions : RetentionRequest {
  std::optional<int> min_commits;
  std::optional<int> max_commits;
  std::optional<HudiConfig> job;
  bool limits_for_location = false;
  bool job_for_location = false;
};

/// From the flags and the job's options alone, for a table that does not exist yet. Bad values and
/// limits that contradict each other are kInvalid.
Result<Retention> ResolveRetention(const RetentionOptions& options);

/// The same, with the table's own retention: that of its last commit, if only lowtide has written
/// to it, or else that of its job's cleans. Only a value given for this table can keep less.
Result<Retention> ResolveRetention(const Table& table, const RetentionOptions& options);

/// `retention` for an archival that no clean precedes.
Result<Retention> WithoutCleaning(const Table& table, Retention retention);

/// kRefused, naming the cause or the flags, unless `retention` is known.
Result<> CheckKnown(const Table& table, const Retention& retention);

/// What Hudi derives for the metadata table of a table with `data`.
Retention MetadataTableRetention(const Retention& data);

}  // namespace lowtide
