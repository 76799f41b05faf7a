#include "bucket/ephemeral.h"

#include <algorithm>
#include <ranges>

#include "base/message.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "bucket/lifecycle/plan.h"

namespace lowtide {
namespace {

constexpr int kProposedDays = 30;
constexpr size_t kMostPrefixes = 48;  // Each takes one of the bucket's 1,000 rules.
constexpr std::string_view kUuid = "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF";
constexpr size_t kNone = std::string_view::npos;

// Takes the start of `text` if it fits `pattern`, in which '9' is a digit, 'F' a lower-case hex
// digit, 'Z' a capital or a digit, and '+' repeats the character before it.
bool Take(std::string_view& text, std::string_view pattern) {
  const auto fits = [](char c, char wanted) {
    const bool digit = c >= '0' && c <= '9';
    if (wanted == '9') return digit;
    if (wanted == 'F') return digit || (c >= 'a' && c <= 'f');
    if (wanted == 'Z') return digit || (c >= 'A' && c <= 'Z');
    return c == wanted;
  };
  size_t at = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '+') {
      while (at < text.size() && fits(text[at], pattern[i - 1])) ++at;
    } else if (at == text.size() || !fits(text[at], pattern[i])) {
      return false;
    } else {
      ++at;
    }
  }
  text.remove_prefix(at);
  return true;
}

bool TakeAny(std::string_view& text, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](auto pattern) { return Take(text, pattern); });
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return text.starts_with(start.front()) && text.starts_with(start);  // Mostly without a call.
  });
}

bool SkipSegment(std::string_view& text) {
  const size_t slash = text.find('/');
  text.remove_prefix(slash == kNone ? text.size() : slash + 1);
  return slash != kNone;
}

// On EC2, Serverless, and on EKS.
bool IsEmrLog(std::string_view rest) {
  if (Take(rest, "j-ZZZZZZZZ+/")) {
    return StartsWithAny(rest, {"steps/", "node/", "containers/", "hadoop-mapreduce/", "em/"});
  }
  const bool serverless = Take(rest, "applications/");
  if (!SkipSegment(rest) || !Take(rest, "jobs/") || !SkipSegment(rest)) return false;
  if (!serverless) return StartsWithAny(rest, {"containers/spark-", "control-logs/"});
  Take(rest, "attempts/9+/");
  return StartsWithAny(rest, {"SPARK_DRIVER/", "SPARK_EXECUTOR/", "sparklogs/", "HIVE_DRIVER/",
                              "TEZ_TASK/", "job-metadata.log"});
}

// Named after the application by YARN, a standalone master, local mode, Kubernetes or Glue.
bool IsEventLog(std::string_view rest) {
  if (Take(rest, "eventlog_v2_"))
    return SkipSegment(rest) && StartsWithAny(rest, {"events_", "appstatus_"});
  if (!TakeAny(rest,
               {"application_9999999999999_9+", "app-99999999999999-9+", "local-9999999999999",
                "spark-FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF", "spark-application-9+"})) {
    return false;
  }
  Take(rest, "_9+");
  TakeAny(rest, {".lz4", ".lzf", ".snappy", ".zstd"});
  return rest.empty() || rest == ".inprogress";
}

std::optional<EphemeralKey> AsAthenaResult(std::string_view whole, std::string_view folder) {
  std::string_view name = whole.substr(folder.size());
  if (name.size() < 36 || name[8] != '-') return std::nullopt;  // Most names, quickly.
  // The data of a CREATE TABLE AS goes to tables/, under the same IDs.
  if (!Take(name, kUuid) || folder == "tables/" || folder.ends_with("/tables/"))
    return std::nullopt;
  const bool plain = name == ".csv" || name == ".txt";
  if (!plain && name != ".csv.metadata" && name != ".txt.metadata" && name != ".metadata" &&
      name != "-manifest.csv") {
    return std::nullopt;
  }
  EphemeralKey key{EphemeralKind::kAthenaResults, folder, whole.substr(0, folder.size() + 1),
                   !plain};
  // The console adds the query's name and the date.
  constexpr std::string_view kDate = "/9999/99/99/";
  std::string_view end = folder.substr(folder.size() - std::min(folder.size(), kDate.size()));
  if (Take(end, kDate)) {
    const std::string_view named = folder.substr(0, folder.size() - kDate.size());
    const bool unsaved = BaseName(named) == "Unsaved";
    key.folder = folder.substr(0, unsaved ? named.rfind('/') + 1 : named.size() + 1);
    key.telling = key.telling || unsaved;
  }
  return key;
}

struct KindWords {
  std::string_view id;
  std::string_view name;
  std::string_view layout;
};

KindWords WordsFor(EphemeralKind kind) {
  if (kind == EphemeralKind::kEmrLogs) {
    return {"emr-logs", "EMR logs", "folders named after EMR clusters or jobs"};
  }
  if (kind == EphemeralKind::kAthenaResults) {
    return {"athena-results", "Athena query results",
            "files named after query IDs, with .metadata"};
  }
  return {"spark-event-logs", "Spark event logs", "files named after Spark applications"};
}

void KeepLeast(std::string& kept, std::string_view key) {
  if (!key.empty() && (kept.empty() || key < kept)) kept = key;
}

template <typename Keys>
std::string_view FirstUnder(const Keys& sorted, std::string_view folder) {
  const auto key = std::ranges::lower_bound(sorted, folder, std::less<>());
  return key != sorted.end() && key->starts_with(folder) ? std::string_view(*key) : "";
}

// For each stem, the shortest prefix of it, from `folder` down, that holds no other key.
std::vector<std::pair<std::string, StoredBytes>> SafePrefixes(
    const std::string& folder, const std::map<std::string, StoredBytes>& by_stem,
    std::span<const std::string_view> other_keys) {
  std::map<std::string, StoredBytes> safe;
  for (const auto& [stem, stored] : by_stem) {
    for (size_t end = folder.size();; end = std::min(stem.find('/', end), stem.size() - 1) + 1) {
      const std::string prefix = end == folder.size() ? folder : stem.substr(0, end);
      if (FirstUnder(other_keys, prefix).empty()) {
        safe[prefix] += stored;
        break;
      }
      if (end >= stem.size()) break;
    }
  }
  std::vector<std::pair<std::string, StoredBytes>> largest;
  for (const auto& [prefix, stored] : safe) {
    if (!largest.empty() && prefix.starts_with(largest.back().first)) {
      largest.back().second += stored;
    } else if (!prefix.contains('*')) {
      largest.emplace_back(prefix, stored);
    }
  }
  std::ranges::stable_sort(largest, std::greater(), [](auto& each) { return each.second.bytes(); });
  largest.resize(std::min(largest.size(), kMostPrefixes));
  std::ranges::sort(largest, {}, [](auto& each) { return std::string_view(each.first); });
  return largest;
}

// Of an unbroken run of other keys: its two ends, and the first in each folder that goes on past
// it.
void AddEdges(std::span<const std::string_view> run, std::vector<std::string>& edges) {
  if (run.empty()) return;
  edges.emplace_back(run.front());
  const std::string_view last = run.back();
  for (size_t end = last.find('/'); end != std::string_view::npos; end = last.find('/', end + 1)) {
    const std::string_view first = FirstUnder(run, last.substr(0, end + 1));
    if (first != edges.back()) edges.emplace_back(first);
  }
  if (last != edges.back()) edges.emplace_back(last);
}

std::string ExpireFlag(const Location& location, const std::string& prefix) {
  const std::string relative = prefix.substr(location.prefix().size());
  const bool plain = !relative.empty() && !relative.starts_with('-') &&
                     !relative.starts_with('/') &&
                     (location.prefix().empty() || !relative.starts_with(location.prefix()));
  const bool is_folder = prefix.empty() || prefix.ends_with('/');
  return fmt::format(" {} ", Setting::kExpire) +
         ShellQuote(fmt::format("{}{}={}", plain ? relative : location.store().Uri(prefix),
                                is_folder ? "" : "*", kProposedDays));
}

}  // namespace

std::optional<EphemeralKey> RecogniseEphemeral(std::string_view key) {
  const bool has_jobs = key.contains("/jobs/");
  for (std::string_view rest = key;;) {
    const std::string_view folder = key.substr(0, key.size() - rest.size());
    if ((has_jobs || rest.starts_with("j-")) && IsEmrLog(rest)) {
      const size_t stem = rest.starts_with("j-") ? 2 : rest.find('/') + 1;
      return EphemeralKey{EphemeralKind::kEmrLogs, folder, key.substr(0, folder.size() + stem)};
    }
    if (StartsWithAny(rest, {"app", "eventlog", "local-", "spark-"}) && IsEventLog(rest)) {
      const size_t stem = rest.find_first_of("0123456789") + 1;
      return EphemeralKey{EphemeralKind::kSparkEventLogs, folder,
                          key.substr(0, folder.size() + stem)};
    }
    if (!SkipSegment(rest)) return AsAthenaResult(key, folder);
  }
}

bool IsAthenaTableFile(std::string_view key) {
  std::string_view name = BaseName(key);
  if (Take(name, "99999999_999999_99999_")) return true;
  for (std::string_view rest = key;;) {
    if (std::string_view after = rest;
        Take(after, "tables/") && Take(after, kUuid) && after.starts_with('/')) {
      return true;
    }
    if (!SkipSegment(rest)) return false;
  }
}

CensusOptions EphemeralFinder::Watch(Progress progress) {
  return {.progress = std::move(progress),
          .on_start =
              [this](const Census& census) {
                Start(census);
                return Result<>();
              },
          .on_batch =
              [this](const ListBatch& batch) {
                Add(batch);
                return Result<>();
              }};
}

void EphemeralFinder::Start(const Census& census) {
  evaluator_.emplace(census.rules.value_or(LifecycleRules()),
                     census.versioning.value_or(Versioning::kEnabled), census.taken);
}

void EphemeralFinder::Add(const ListBatch& batch) {
  if (!evaluator_) return;
  Folders found;
  std::vector<std::string> other_keys;
  std::vector<std::string_view> run;  // Of other keys, up to this one.
  std::vector<Schedule> schedules;
  for (const ObjectInfo& entry : batch.entries) {
    if (!entry.is_latest || entry.is_delete_marker) continue;
    const std::optional<EphemeralKey> key = RecogniseEphemeral(entry.key);
    if (!key) {
      if (!IsFolderObject(entry.key)) run.push_back(entry.key);
      continue;
    }
    AddEdges(std::exchange(run, {}), other_keys);
    Folder& folder = found[{std::string(key->folder), key->kind}];
    KeepLeast(folder.first, entry.key);
    if (key->telling) KeepLeast(folder.example, entry.key);
    evaluator_->Evaluate({&entry, 1}, schedules);
    if (schedules[0].expired) continue;
    const auto age = std::chrono::floor<std::chrono::days>(evaluator_->now() - entry.modified);
    const auto older = std::ranges::upper_bound(kAgeDays, age.count()) - kAgeDays.begin();
    folder.by_age[std::max<ptrdiff_t>(older - 1, 0)].AddObject(entry.storage_class, entry.size);
    StoredBytes& old = folder.old_by_stem[std::string(key->stem)];
    if (age.count() >= kProposedDays) old.AddObject(entry.storage_class, entry.size);
  }
  AddEdges(run, other_keys);
  Add(found, std::move(other_keys));
}

void EphemeralFinder::Add(const Folders& found, std::vector<std::string> other_keys) {
  const std::scoped_lock lock(mutex_);
  other_keys_.append_range(other_keys | std::views::as_rvalue);
  for (const auto& [name, part] : found) {
    Folder& folder = folders_[name];
    for (auto [total, more] : std::views::zip(folder.by_age, part.by_age)) total += more;
    KeepLeast(folder.example, part.example);
    KeepLeast(folder.first, part.first);
    for (const auto& [stem, old] : part.old_by_stem) folder.old_by_stem[stem] += old;
  }
}

std::string EphemeralFinder::Save() { return Pack(folders_, other_keys_); }

Result<> EphemeralFinder::Merge(std::string_view saved) {
  Folders found;
  std::vector<std::string> other_keys;
  LT_TRY(Unpack(saved, found, other_keys));
  Add(found, std::move(other_keys));
  return {};
}

std::vector<Finding> EphemeralFinder::Findings(const Location& location, const Census& census,
                                               const Pricing& pricing,
                                               const RuleAdvisor& advisor) const {
  std::vector<std::string_view> other_keys(other_keys_.begin(), other_keys_.end());
  for (const auto& [name, folder] : folders_) {
    if (folder.example.empty()) other_keys.emplace_back(folder.first);
  }
  std::ranges::sort(other_keys);
  std::vector<Finding> findings;
  for (const auto& [name, folder] : folders_) {
    if (folder.example.empty() || TableOf(census.tables, folder.example) != nullptr ||
        folder.old_by_stem.empty()) {
      continue;
    }
    auto within = name;
    if (!name.first.starts_with(location.prefix())) within.first = location.prefix();
    findings.push_back(Describe(location, census, pricing, advisor, within, folder, other_keys));
  }
  return findings;
}

Finding EphemeralFinder::Describe(const Location& location, const Census& census,
                                  const Pricing& pricing, const RuleAdvisor& advisor,
                                  const Folders::key_type& name, const Folder& folder,
                                  std::span<const std::string_view> other_keys) const {
  const auto& [prefix, kind] = name;
  const KindWords words = WordsFor(kind);
  StoredBytes all;
  StoredBytes old;
  Json ages = Json::array();
  for (const auto& [from_days, part] : std::views::zip(kAgeDays, folder.by_age)) {
    all += part;
    if (from_days >= kProposedDays) old += part;
    ages.push_back(
        {{"from_days", from_days}, {"objects", part.objects()}, {"bytes", part.bytes()}});
  }
  const std::string uri = location.store().Uri(prefix);
  const std::string other_key(FirstUnder(other_keys, prefix));
  Finding finding{
      .id = FindingId::kEphemeralData,
      .severity = Severity::kWaste,
      .usd_per_month = pricing.Usd(old),
      .summary = fmt::format(
          "{} holds {} of {} that no lifecycle rule expires. Of that, {} is over {} days old.", uri,
          FormatBytes(all.bytes()), words.name, FormatBytes(old.bytes()), kProposedDays),
      .evidence = {{"prefix", prefix},
                   {"kind", words.id},
                   {"recognised_by", words.layout},
                   {"example", folder.example},
                   {"objects", all.objects()},
                   {"bytes", all.bytes()},
                   {"by_age", ages},
                   {"other_key", TextOrNull(other_key)}},
      .folder = Location(location.shared_store(), prefix).Uri()};

  const bool holds_table = std::ranges::any_of(
      census.tables, [&](const FoundTable& table) { return table.prefix.starts_with(prefix); });
  if (!census.WhollyListed(prefix)) {
    finding.fix.advice =
        "Audit again with the right to list all of the folder. Until then, a rule could expire "
        "other data in it.";
    return finding;
  }
  const auto safe = SafePrefixes(prefix, folder.old_by_stem, other_keys);
  if (holds_table || safe.empty() ||
      (prefix.empty() && (!other_key.empty() || !sees_other_keys_))) {
    finding.fix.advice =
        "Give the service a folder of its own, and expire that. A rule for this folder would "
        "expire other data too.";
    return finding;
  }
  if (!sees_other_keys_) {
    finding.fix = {.command = "lowtide lifecycle plan " + ShellQuote(uri),
                   .advice =
                       "List the folder before you expire it. An audit from an inventory "
                       "does not see what else is there, and a rule would expire that too."};
    return finding;
  }
  std::vector<Expiry> expire;
  std::string flags;
  StoredBytes reached;
  for (const auto& [narrow, stored] : safe) {
    expire.push_back({narrow, kProposedDays});
    flags += ExpireFlag(location, narrow);
    reached += stored;
  }
  finding.usd_per_month = pricing.Usd(reached);
  finding.fix = advisor.ForExpiry(std::move(expire), flags);
  if (finding.fix.command.empty()) return finding;
  finding.fix.advice =
      other_key.empty()
          ? "If nobody reads these files later, add a lifecycle rule that expires the folder by "
            "age."
          : fmt::format(
                "Expire only these prefixes, if nobody reads them later. The folder holds "
                "other objects too, such as {}.",
                other_key);
  if (kind == EphemeralKind::kAthenaResults) {
    finding.fix.advice +=
        " From then on, give each CREATE TABLE AS an external_location elsewhere: Athena keeps a "
        "table's data among the results by default.";
  }
  return finding;
}

}  // namespace lowtide
