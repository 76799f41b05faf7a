#include "hudi/table/job/retention.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/table/job/known_options.h"
#include "hudi/table/job/marks.h"

namespace lowtide {
namespace {

struct PolicyWords {
  CleanPolicy policy;
  Setting setting;
  std::string_view hudi_name;
  std::string_view noun;
  std::string_view old_key;  // Hudi 1.x reads both keys.
  std::string_view new_key;
  int default_count;
  int flink_count;
};

constexpr PolicyWords kByCommits = {CleanPolicy::kCommits,
                                    Setting::kKeepCommits,
                                    "KEEP_LATEST_COMMITS",
                                    "commit",
                                    "hoodie.cleaner.commits.retained",
                                    "hoodie.clean.commits.retained",
                                    10,
                                    30};
constexpr PolicyWords kByVersions = {CleanPolicy::kVersions,
                                     Setting::kKeepVersions,
                                     "KEEP_LATEST_FILE_VERSIONS",
                                     "version",
                                     "hoodie.cleaner.fileversions.retained",
                                     "hoodie.clean.fileversions.retained",
                                     3,
                                     5};
constexpr PolicyWords kByHours = {CleanPolicy::kHours,
                                  Setting::kKeepHours,
                                  "KEEP_LATEST_BY_HOURS",
                                  "hour",
                                  "hoodie.cleaner.hours.retained",
                                  "hoodie.clean.hours.retained",
                                  24,
                                  24};
constexpr std::array kPolicies = {kByCommits, kByVersions, kByHours};

const PolicyWords& WordsOf(CleanPolicy policy) {
  switch (policy) {
    case CleanPolicy::kCommits:
      return kByCommits;
    case CleanPolicy::kVersions:
      return kByVersions;
    case CleanPolicy::kHours:
      return kByHours;
  }
  std::unreachable();
}

// With no policy named, a Spark job takes the one whose count is the only one given.
Result<CleanPolicy> PolicyOf(const HudiConfig& job) {
  if (const auto named = LT_TRY(job.Text({"hoodie.cleaner.policy", "hoodie.clean.policy"}))) {
    if (const std::optional<CleanPolicy> policy = ParseCleanPolicy(Upper(*named))) return *policy;
    return Fail(ErrorKind::kInvalid,
                "{}: the cleaner's policy is \"{}\", and must be KEEP_LATEST_COMMITS, "
                "KEEP_LATEST_FILE_VERSIONS or KEEP_LATEST_BY_HOURS",
                job.file_name(), *named);
  }
  std::vector<CleanPolicy> counted;
  for (const PolicyWords& words : kPolicies) {
    if (LT_TRY(job.Text({words.old_key, words.new_key}))) counted.push_back(words.policy);
  }
  return counted.size() == 1 && !job.is_flink() ? counted[0] : CleanPolicy::kCommits;
}

struct JobCleaner {
  SourcedKeep kept;
  bool stated = false;  // The count is in the file, and not Hudi's default.
  bool runs = false;
};

Result<JobCleaner> CleanerOf(const HudiConfig& job) {
  const PolicyWords& words = WordsOf(LT_TRY(PolicyOf(job)));
  const auto count = LT_TRY(job.Integer({words.old_key, words.new_key}, 1));
  const bool off = LT_TRY(job.Boolean({"hoodie.clean.automatic"})) == false ||
                   LT_TRY(job.Boolean({"hoodie.table.services.enabled"})) == false;
  const int otherwise = job.is_flink() ? words.flink_count : words.default_count;
  const Keep keep{words.policy, static_cast<int>(count.value_or(otherwise))};
  return JobCleaner{{keep, RetentionSource::kHudiConfig}, count.has_value(), !off};
}

// Keeps what any of `keeps` keeps. On a tie, the first names the source.
void KeepAllOf(const std::vector<SourcedKeep>& keeps, Retention& retention) {
  std::vector<SourcedKeep> longest;
  for (const auto policy : {CleanPolicy::kHours, CleanPolicy::kCommits, CleanPolicy::kVersions}) {
    const SourcedKeep* most = nullptr;
    for (const SourcedKeep& each : keeps) {
      if (each.keep.policy != policy) continue;
      if (!most || each.keep.count > most->keep.count) most = &each;
    }
    if (most) longest.push_back(*most);
  }
  if (longest.empty()) return;
  retention.keep = longest.front().keep;
  retention.source = longest.front().source;
  retention.also.assign(longest.begin() + 1, longest.end());
}

// `retention` comes with what the table records and shows.
Result<> ChooseKeep(const RetentionOptions& options, Retention& retention) {
  const JobCleaner cleaner = options.job ? LT_TRY(CleanerOf(*options.job)) : JobCleaner();
  std::optional<SourcedKeep> asked;
  if (cleaner.runs) asked = cleaner.kept;
  if (options.keep) asked = SourcedKeep{*options.keep, RetentionSource::kFlags};

  // What was given for this one table stands in for what the table records and shows.
  std::optional<SourcedKeep> given;
  if (cleaner.runs && cleaner.stated && !options.job_for_location) given = cleaner.kept;
  if (options.table_keep) given = SourcedKeep{*options.table_keep, RetentionSource::kFlags};
  const bool flag_holds = options.keep && !options.for_location;
  if (flag_holds) given = asked;
  if (given) retention.own = given->keep;

  std::vector<SourcedKeep> keeps;
  if (asked) keeps.push_back(*asked);
  if (!flag_holds && !(asked && options.may_shorten)) {
    if (given) {
      keeps.push_back(*given);
    } else {
      retention.yields_to_last_clean = true;
      if (retention.own) keeps.push_back({*retention.own, RetentionSource::kLastCommit});
      for (const Keep& keep : retention.job.keeps) {
        keeps.push_back({keep, RetentionSource::kLastClean});
      }
      // A job that leaves cleaning to another can still say what that one keeps.
      const bool known = retention.known() || !keeps.empty();
      if (known && cleaner.stated && !cleaner.runs) keeps.push_back(cleaner.kept);
    }
  }
  KeepAllOf(keeps, retention);
  if (asked && !std::ranges::contains(retention.Keeps(), asked->keep)) {
    retention.overruled = asked->keep;
  }
  return {};
}

Result<> ChooseLimits(const RetentionOptions& options, Retention& retention) {
  struct Limits {
    int min = 0;
    int max = 0;
  };
  const Retention defaults;
  Limits limits{retention.min_commits, retention.max_commits};
  Limits own;
  if (limits.min != defaults.min_commits || limits.max != defaults.max_commits) own = limits;
  if (const std::optional<HudiConfig>& job = options.job) {
    const auto min = LT_TRY(job->Integer({"hoodie.keep.min.commits"}, 1));
    const auto max = LT_TRY(job->Integer({"hoodie.keep.max.commits"}, 1));
    limits = {static_cast<int>(min.value_or(job->is_flink() ? 40 : defaults.min_commits)),
              static_cast<int>(max.value_or(job->is_flink() ? 50 : defaults.max_commits))};
    retention.limits_given = min || max;
    if (retention.limits_given && !options.job_for_location) own = limits;
    retention.compaction_delta_commits = static_cast<int>(
        LT_TRY(job->Integer({"hoodie.compact.inline.max.delta.commits"}, 1)).value_or(5));
  }
  const auto choose = [&](std::optional<int> flag, int otherwise, int least) {
    const bool holds = options.may_shorten || (flag && !options.limits_for_location);
    return std::max(flag.value_or(otherwise), holds ? 0 : least);
  };
  if (options.min_commits || options.max_commits) retention.limits_given = true;
  retention.min_commits = choose(options.min_commits, limits.min, own.min);
  retention.max_commits = choose(options.max_commits, limits.max, own.max);
  if (retention.min_commits < retention.max_commits) return {};
  return Fail(ErrorKind::kInvalid,
              "{} ({}) must be less than {} ({}); they default to hoodie.keep.min.commits and "
              "hoodie.keep.max.commits, or else to 20 and 30",
              Setting::kMinCommits, retention.min_commits, Setting::kMaxCommits,
              retention.max_commits);
}

Result<Retention> Choose(const RetentionOptions& options, Retention retention) {
  LT_TRY(ChooseKeep(options, retention));
  LT_TRY(ChooseLimits(options, retention));
  if (retention.yields_to_last_clean && retention.job.unreadable) {
    retention.doubt = fmt::format(
        "its job has cleaned it, but that clean does not show how much the job keeps; give {}, {} "
        "or {} for this one table, or add {} to a value for the whole location",
        Setting::kKeepCommits, Setting::kKeepVersions, Setting::kKeepHours,
        Setting::kShortenRetention);
  }
  if (options.job) {
    const Result<> followed = CheckOptions(*options.job, OptionSubject::kRetention);
    if (!followed) retention.doubt = followed.error().message;
  }
  if (!retention.doubt.empty()) retention.source = RetentionSource::kAssumed;
  return retention;
}

std::string_view AsWhoSays(RetentionSource source) {
  switch (source) {
    case RetentionSource::kFlags:
      return "as you asked";
    case RetentionSource::kHudiConfig:
      return "as the job's options say";
    case RetentionSource::kLastCommit:
      return "as the last commit records";
    case RetentionSource::kLastClean:
      return "as the job's last clean did";
    case RetentionSource::kAssumed:
      return "which is Hudi's default (the table does not record its own)";
  }
  std::unreachable();
}

Json KeepJson(const Keep& keep) {
  return {{"policy", fmt::format("{}s", WordsOf(keep.policy).noun)}, {"keep", keep.count}};
}

}  // namespace

std::string_view Name(CleanPolicy policy) { return WordsOf(policy).hudi_name; }

std::optional<CleanPolicy> ParseCleanPolicy(std::string_view hudi_name) {
  const auto found = std::ranges::find(kPolicies, hudi_name, &PolicyWords::hudi_name);
  return found == kPolicies.end() ? std::nullopt : std::optional(found->policy);
}

std::string AsFlag(const Keep& keep) {
  return fmt::format("{} {}", WordsOf(keep.policy).setting, keep.count);
}

std::string AsFlag(const Retention& retention) {
  return retention.also.empty() ? AsFlag(retention.keep) : "";
}

std::string_view Name(RetentionSource source) {
  switch (source) {
    case RetentionSource::kFlags:
      return "flags";
    case RetentionSource::kHudiConfig:
      return "hudi-config";
    case RetentionSource::kLastCommit:
      return "last-commit";
    case RetentionSource::kLastClean:
      return "last-clean";
    case RetentionSource::kAssumed:
      return "assumed";
  }
  return {};
}

std::vector<Keep> Retention::Keeps() const {
  std::vector<Keep> keeps = {keep};
  for (const SourcedKeep& other : also) keeps.push_back(other.keep);
  return keeps;
}

std::string Describe(const Retention& retention) {
  std::string text =
      fmt::format("keeping {}, {}", Describe(retention.keep), AsWhoSays(retention.source));
  for (const auto& [keep, source] : retention.also) {
    text += fmt::format(", and {}, {}", Describe(keep), AsWhoSays(source));
  }
  return text;
}

std::string InWords(const Retention& retention) {
  if (!retention.known()) return "unknown; Hudi's default is " + Describe(retention.keep);
  return fmt::format("{}, {}", Describe(retention.keep), AsWhoSays(retention.source));
}

std::string DescribeOverruled(const Retention& retention) {
  if (!retention.overruled) return {};
  return fmt::format(
      "the table's own retention holds, as it is longer ({}); to keep only {}, add {}",
      Describe(retention), Describe(*retention.overruled), Setting::kShortenRetention);
}

Json ToJson(const Retention& retention) {
  Json json = KeepJson(retention.keep);
  json["min_commits"] = retention.min_commits;
  json["max_commits"] = retention.max_commits;
  json["source"] = Name(retention.source);
  for (const auto& [keep, source] : retention.also) {
    json["also"].push_back(KeepJson(keep));
    json["also"].back()["source"] = Name(source);
  }
  if (retention.overruled) json["overruled"] = KeepJson(*retention.overruled);
  return json;
}

std::map<std::string, std::string> AsHudiOptions(const Retention& retention, int table_version) {
  // A job has one policy, so of several it is left with its own.
  Keep keep = retention.keep;
  if (!retention.also.empty() && !retention.job.keeps.empty()) keep = retention.job.keeps.front();
  if (!retention.also.empty() && retention.own) keep = *retention.own;
  const PolicyWords& words = WordsOf(keep.policy);
  const bool renamed = table_version >= 8;
  return {{"hoodie.clean.automatic", "true"},
          {renamed ? "hoodie.clean.policy" : "hoodie.cleaner.policy", std::string(words.hudi_name)},
          {std::string(renamed ? words.new_key : words.old_key), std::to_string(keep.count)},
          {"hoodie.archive.automatic", "true"},
          {"hoodie.keep.min.commits", std::to_string(retention.min_commits)},
          {"hoodie.keep.max.commits", std::to_string(retention.max_commits)}};
}

Result<Retention> ResolveRetention(const RetentionOptions& options) { return Choose(options, {}); }

Result<Retention> ResolveRetention(const Table& table, const RetentionOptions& options) {
  for (const std::optional<Keep>& keep : {options.keep, options.table_keep}) {
    if (!keep || keep->count > 0) continue;
    // Other tables of a location may take it.
    return Fail(options.for_location ? ErrorKind::kRefused : ErrorKind::kInvalid,
                "{}: a Hudi table needs {} of 1 or more", table.uri(), Setting::kKeepHours);
  }
  // Our own tables keep their times in UTC, so most others need not be asked.
  if (table.config().utc_timeline) {
    if (const auto recorded = LT_TRY(RecordedRetention(table))) return Choose(options, *recorded);
  }
  JobRetention job = LT_TRY(ReadJobRetention(table));
  return Choose(options, {.job = std::move(job)});
}

Result<Retention> WithoutCleaning(const Table& table, Retention retention) {
  if (!retention.doubt.empty()) LT_TRY(CheckKnown(table, retention));
  if (!retention.yields_to_last_clean) return retention;
  retention.retained_from = LT_TRY(RetainedByLastClean(table));
  retention.keeps_every_commit =
      !retention.known() && !retention.limits_given && retention.retained_from.empty();
  return retention;
}

Result<> CheckKnown(const Table& table, const Retention& retention) {
  if (retention.known()) return {};
  if (!retention.doubt.empty()) {
    return Fail(ErrorKind::kRefused, "{}: {}", table.uri(), retention.doubt);
  }
  return Fail(
      ErrorKind::kRefused,
      "{}: the table does not record what its job retains, so lowtide cannot tell which old files "
      "may go; say how much history to keep with {}, {} or {}, or give the job's options with {}",
      table.uri(), Setting::kKeepCommits, Setting::kKeepVersions, Setting::kKeepHours,
      Setting::kHudiConfig);
}

Retention MetadataTableRetention(const Retention& data) {
  const auto capped = [](int64_t count) {
    return static_cast<int>(std::min<int64_t>(count, INT32_MAX));
  };
  const auto derived = [&](const Keep& keep) {
    const int least = keep.policy == CleanPolicy::kCommits    ? 20
                      : keep.policy == CleanPolicy::kVersions ? 2
                                                              : 1;
    return Keep{keep.policy, std::max(least, capped(int64_t{keep.count} * 6 / 5))};
  };
  Retention retention{.keep = derived(data.keep),
                      .min_commits = data.min_commits + 1,
                      .max_commits = capped(int64_t{data.max_commits} + 1),
                      .compaction_delta_commits = 10,
                      .source = data.source};
  for (const auto& [keep, source] : data.also) retention.also.push_back({derived(keep), source});
  return retention;
}

}  // namespace lowtide
