#include "bucket/lifecycle/plan.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "base/setting.h"
#include "base/units.h"
#include "bucket/lifecycle/validate.h"

namespace lowtide {
namespace {

// The ID depends on the prefix alone, so that a later run finds the rule, and a run on another
// location never does. IDs travel in HTTP headers: what is not plain ASCII goes into a hash.
std::string RuleId(std::string_view kind, std::string_view prefix) {
  constexpr size_t kReadableBytes = 200;
  std::string readable(prefix.substr(0, kReadableBytes));
  std::ranges::replace_if(
      readable,
      [](unsigned char c) {
        return c >= 0x80 || (std::isalnum(c) == 0 && !std::string_view("/-_.=").contains(c));
      },
      '_');
  if (readable != prefix) {
    uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const unsigned char c : prefix) hash = (hash ^ c) * 0x100000001b3;
    readable += fmt::format(":{:016x}", hash);
  }
  return fmt::format("lowtide-{}{}{}", kind, prefix.empty() ? "" : ":", readable);
}

std::optional<int> NoncurrentDays(const LifecycleRule& rule) {
  return rule.noncurrent_expiration.transform([](const RuleAction& action) { return action.days; });
}

bool IsOurNoncurrentRule(const LifecycleRule& rule) {
  const std::optional<int> days = NoncurrentDays(rule);
  return days && SameRule(rule, NoncurrentRule(rule.filter.prefix, *days));
}

// Whether `old` differs from `ours` in nothing but its days, or in an action that servers drop.
bool IsAsWeWroteIt(LifecycleRule old, const LifecycleRule& ours) {
  if (old.expiration && ours.expiration) {
    old.expiration->days = ours.expiration->days;
    if (!old.noncurrent_expiration) old.noncurrent_expiration = ours.noncurrent_expiration;
  }
  if (old.noncurrent_expiration && ours.noncurrent_expiration) {
    old.noncurrent_expiration->days = ours.noncurrent_expiration->days;
  }
  if (ours.abort_days) old.abort_days = ours.abort_days;
  return SameRule(old, ours);
}

bool CoversAll(const LifecycleRule& rule, std::string_view prefix) {
  return rule.enabled && prefix.starts_with(rule.filter.prefix) && rule.filter.prefix_only() &&
         rule.unknown.empty();
}

// The days after which a rule has acted on everything under `prefix`.
template <typename DaysOf>
std::optional<int> Limit(const LifecycleRules& rules, std::string_view prefix,
                         const DaysOf& days_of) {
  std::optional<int> least;
  for (const LifecycleRule& rule : rules.rules) {
    if (!CoversAll(rule, prefix)) continue;
    const std::optional<int> days = days_of(rule);
    if (days && (!least || *days < *least)) least = days;
  }
  return least;
}

std::optional<int> Window(const LifecycleRules& rules, std::string_view prefix) {
  return Limit(rules, prefix, [](const LifecycleRule& rule) {
    const bool spares =
        rule.noncurrent_expiration && rule.noncurrent_expiration->newer_versions > 0;
    return spares ? std::nullopt : NoncurrentDays(rule);
  });
}

std::optional<int> AbortLimit(const LifecycleRules& rules, std::string_view prefix) {
  return Limit(rules, prefix, [](const LifecycleRule& rule) { return rule.abort_days; });
}

bool Within(std::optional<int> limit, int days) { return limit && *limit <= days; }

// What `rule` keeps that an expiry after `days` would take; empty if nothing.
std::string WhatItKeeps(const LifecycleRule& rule, int days) {
  if (const std::optional<RuleAction>& expiry = rule.noncurrent_expiration) {
    if (expiry->newer_versions > 0) {
      return fmt::format("keeps the newest {}",
                         Counted(expiry->newer_versions, "noncurrent version"));
    }
    if (expiry->days <= days) return {};
    return fmt::format("keeps noncurrent versions for {}", Counted(expiry->days, "day"));
  }
  if (rule.noncurrent_transitions.empty()) return {};
  return "keeps noncurrent versions in " + rule.noncurrent_transitions.back().storage_class;
}

std::string Named(std::string_view prefix) {
  return prefix.empty() ? "the whole bucket" : std::string(prefix);
}

// XML 1.0 has no way to write most control characters.
bool FitsXml(std::string_view text) {
  return std::ranges::none_of(
      text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

class Planner {
 public:
  Planner(const LifecycleRules& existing, const RuleRequest& request)
      : request_(request), options_(request.options), plan_{existing, existing} {}

  LifecyclePlan Plan() && {
    PlanTidying();
    for (const Expiry& expiry : request_.expire) PlanExpiry(expiry);
    if (versioned()) {
      PlanNoncurrent();
    } else {
      plan_.notes.emplace_back("Versioning is off, so no rule for noncurrent versions is needed.");
    }
    SettleStyle();
    return std::move(plan_);
  }

 private:
  bool versioned() const { return request_.versioning != Versioning::kOff; }
  std::vector<LifecycleRule>& rules() { return plan_.after.rules; }

  template <typename... Args>
  void Refuse(fmt::format_string<Args...> format, Args&&... args) {
    plan_.refusals.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void Put(LifecycleRule rule) {
    if (const Result<> valid = ValidateRule(rule); !valid) {
      return Refuse("S3 would reject the rule {}: {}", rule.id, valid.error().message);
    }
    if (!FitsXml(rule.filter.prefix)) {
      return Refuse("A rule cannot name {}, which holds a control character. Leave it out.",
                    rule.filter.prefix);
    }
    const auto old = std::ranges::find(rules(), rule.id, &LifecycleRule::id);
    if (old == rules().end()) {
      rules().push_back(std::move(rule));
    } else if (!IsAsWeWroteIt(*old, rule)) {
      Refuse("Someone has disabled or edited lowtide's rule {}. Restore, rename or delete it.",
             rule.id);
    } else if (!SameRule(*old, rule)) {
      *old = std::move(rule);
    }
  }

  void PlanTidying() {
    const std::string& location = request_.location;
    const LifecycleRule ours = TidyRule(location, options_.abort_days);
    const LifecycleRule* old = plan_.before.Find(ours.id);
    if (old != nullptr && !old->abort_days && IsAsWeWroteIt(*old, ours)) {
      plan_.notes.push_back(fmt::format(
          "Rule {} is stored without its action that aborts uploads, as MinIO stores it. "
          "`lowtide purge` aborts them.",
          ours.id));
      return;
    }
    const bool has_markers = std::ranges::any_of(rules(), [&](const LifecycleRule& rule) {
      return rule.removes_lone_markers && CoversAll(rule, location);
    });
    const bool has_abort = Within(AbortLimit(plan_.before, location), options_.abort_days);
    if (old != nullptr || !has_markers || !has_abort) {
      Put(ours);
      for (std::string& why : ShortenedAborts(plan_.before, location, options_)) Keep(why);
    }
    plan_.notes.push_back(fmt::format(
        "A multipart upload to {} that is held open longer than {} will fail.",
        location.empty() ? "the bucket" : location,
        Counted(AbortLimit(plan_.after, location).value_or(options_.abort_days), "day")));
  }

  void PlanExpiry(const Expiry& expiry) {
    const auto overlaps = [&](const std::string& other) {
      return PrefixesOverlap(expiry.prefix, other);
    };
    if (!expiry.prefix.starts_with(request_.location)) {
      return Refuse("{} {} is outside the location.", Setting::kExpire, Named(expiry.prefix));
    }
    for (const auto* tables : {&request_.tables, &request_.spared_tables}) {
      const auto table = std::ranges::find_if(*tables, overlaps);
      if (table == tables->end()) continue;
      return Refuse(
          "Expiring {} would delete live files of the table at {}, as a rule cannot tell them from "
          "old ones. Name a prefix beside the table, and use `lowtide clean` inside it.",
          Named(expiry.prefix), Named(*table));
    }
    for (const auto& [key, table] : request_.borrowed) {
      if (!key.starts_with(expiry.prefix) && !(key.ends_with('/') && overlaps(key))) continue;
      return Refuse(
          "Expiring {} would delete files that {} needs, such as {}. Name another prefix.",
          Named(expiry.prefix), table, key);
    }
    if (!expiry.data.empty()) {
      return Refuse(
          "Expiring {} would delete data files, which a table may read: {}. Name a narrower "
          "prefix, or add {} if they may go.",
          Named(expiry.prefix), expiry.data, Setting::kAllowData);
    }
    RequireSeen(expiry.prefix);
    LifecycleRule rule =
        ExpiryRule(expiry, versioned() ? std::optional(options_.noncurrent_days) : std::nullopt);
    const LifecycleRule* old = plan_.before.Find(rule.id);
    if (versioned() && old != nullptr && old->noncurrent_expiration) {
      RequireConsent(expiry.prefix);
    } else if (versioned() && !LeaveIfKeptLonger(expiry.prefix).empty()) {
      rule.noncurrent_expiration.reset();
    }
    if (rule.noncurrent_expiration) RequireNoLastCopy(expiry.prefix);
    Put(std::move(rule));
  }

  // Returns why `prefix` gets no rule for its noncurrent versions; nothing if it may have one.
  std::vector<std::string> LeaveIfKeptLonger(const std::string& prefix) {
    std::vector<std::string> reasons = ShortenedWindows(plan_.before, prefix, options_);
    if (!reasons.empty()) {
      plan_.notes.push_back(fmt::format("The old versions under {} are left as they are. {}",
                                        Named(prefix), reasons.front()));
    }
    return reasons;
  }

  void PlanNoncurrent() {
    const std::vector<std::string> targets =
        options_.all_objects ? std::vector{request_.location} : request_.tables;
    LengthenOurs(targets);
    std::set<std::string> uncovered;
    for (const std::string& prefix : targets) {
      RequireSeen(prefix);
      RequireNoLastCopy(prefix);
      if (!Within(Window(plan_.after, prefix), options_.noncurrent_days)) uncovered.insert(prefix);
    }
    // One table's longer window does not hold up the others. If all have one, the plan is refused.
    if (std::ranges::any_of(targets, [&](const std::string& prefix) {
          return ShortenedWindows(plan_.before, prefix, options_).empty();
        })) {
      std::erase_if(uncovered, [&](auto& prefix) { return !LeaveIfKeptLonger(prefix).empty(); });
    }
    Join(uncovered);
    for (const std::string& prefix : uncovered) {
      RequireNoSparedTable(prefix);
      RequireConsent(prefix);
      Put(NoncurrentRule(prefix, options_.noncurrent_days));
    }
    for (const std::string& prefix : targets) {
      plan_.windows.push_back({prefix, Window(plan_.before, prefix), Window(plan_.after, prefix)});
    }
    if (std::ranges::any_of(plan_.windows, [&](const RecoveryWindow& window) {
          return Within(window.days_after, options_.noncurrent_days - 1);
        })) {
      plan_.notes.emplace_back(
          fmt::format("An existing rule expires noncurrent versions sooner than {} asks, and the "
                      "earliest expiry wins.",
                      Setting::kNoncurrentDays));
    }
  }

  // The earliest expiry wins, so a longer window has to be written into each of our rules.
  void LengthenOurs(const std::vector<std::string>& targets) {
    for (LifecycleRule& rule : rules()) {
      const std::string prefix = rule.filter.prefix;
      if (Within(NoncurrentDays(rule), options_.noncurrent_days - 1) &&
          prefix.starts_with(request_.location) && IsOurNoncurrentRule(rule) &&
          std::ranges::any_of(targets,
                              [&](auto& other) { return PrefixesOverlap(prefix, other); })) {
        rule = NoncurrentRule(prefix, options_.noncurrent_days);
      }
    }
  }

  // Replaces the rules of tables with one for their folder, the deepest first, until all fit.
  void Join(std::set<std::string>& uncovered) {
    std::set<std::string> ours = uncovered;
    size_t others = 0;
    for (const LifecycleRule& rule : rules()) {
      if (IsOurNoncurrentRule(rule)) {
        ours.insert(rule.filter.prefix);
      } else {
        ++others;
      }
    }
    std::vector<std::string> folders = request_.table_only_folders;
    std::ranges::sort(folders, std::greater(), [](const std::string& folder) {
      return std::pair(std::ranges::count(folder, '/'), std::string_view(folder));
    });
    std::set<std::string> joined;
    for (const std::string& folder : folders) {
      if (others + ours.size() <= kMaxLifecycleRules) break;
      const auto inside = [&](const std::string& prefix) { return prefix.starts_with(folder); };
      if (!folder.starts_with(request_.location) || std::ranges::count_if(ours, inside) < 2)
        continue;
      for (std::set<std::string>* prefixes : {&ours, &uncovered, &joined}) {
        std::erase_if(*prefixes, inside);
        prefixes->insert(folder);
      }
      std::erase_if(rules(), [&](const LifecycleRule& rule) {
        return inside(rule.filter.prefix) && IsOurNoncurrentRule(rule);
      });
    }
    if (joined.empty()) return;
    plan_.notes.push_back(fmt::format(
        "To stay within S3's 1,000 rules, tables share a rule in {} that hold only tables, such as "
        "{}. It will also cover whatever else is put there.",
        Counted(std::ssize(joined), "folder"), Named(*joined.begin())));
  }

  void Keep(std::string& refusal) {
    if (!std::ranges::contains(plan_.refusals, refusal))
      plan_.refusals.push_back(std::move(refusal));
  }

  void RequireConsent(const std::string& prefix) {
    for (std::string& why : ShortenedWindows(plan_.before, prefix, options_)) Keep(why);
  }

  void RequireSeen(const std::string& prefix) {
    for (const std::string& unseen : request_.unseen) {
      if (!PrefixesOverlap(prefix, unseen)) continue;
      return Refuse(
          "A rule for {} may reach files that a table needs, as {} could not be read in full. Fix "
          "that, or name a narrower location.",
          Named(prefix), Named(unseen));
    }
  }

  void RequireNoLastCopy(const std::string& prefix) {
    const auto inside = [&](const std::string& key) { return key.starts_with(prefix); };
    const auto first = std::ranges::find_if(request_.last_copies, inside);
    if (first == request_.last_copies.end()) return;
    Refuse(
        "A rule for {} would destroy the last copy of {} that a table needs, such as {}: only "
        "noncurrent versions are left. Run `lowtide undelete` on the table first, or leave it out "
        "with {}.",
        Named(prefix), Counted(std::ranges::count_if(request_.last_copies, inside), "file"), *first,
        Setting::kExclude);
  }

  void RequireNoSparedTable(const std::string& prefix) {
    for (const std::string& table : request_.spared_tables) {
      if (!table.starts_with(prefix)) continue;
      return Refuse(
          "A rule for {} would also cover the table at {}, which is left out, and rules have no "
          "exceptions. Name a narrower location{}.",
          Named(prefix), Named(table),
          options_.all_objects ? fmt::format(", or drop {}", Setting::kAllObjects) : "");
    }
  }

  // S3 rejects a mix of the two styles, and the old one lets no two like actions overlap.
  void SettleStyle() {
    if (plan_.Changes().empty()) return;
    if (rules().size() > kMaxLifecycleRules) {
      return Refuse(
          "The bucket would have {} rules, and S3 allows 1,000. Use {}, or cover fewer tables with "
          "{}.",
          FormatCount(std::ssize(rules())), Setting::kAllObjects, Setting::kInclude);
    }
    const auto& existing = plan_.before.rules;
    if (existing.empty() || !std::ranges::all_of(existing, &LifecycleRule::old_style)) return;
    for (LifecycleRule& rule : rules()) rule.old_style = true;
    if (ValidateTogether(plan_.after)) return;
    for (LifecycleRule& rule : rules()) rule = WithFilter(std::move(rule));
    plan_.notes.emplace_back(
        "The existing rules have an old-style Prefix, under which S3 lets no rules overlap. Each "
        "gets a Filter with the same prefix, and does what it did before.");
  }

  const RuleRequest& request_;
  const RuleOptions& options_;
  LifecyclePlan plan_;
};

// The keys that both prefixes cover, if they overlap.
std::string_view Narrower(std::string_view a, std::string_view b) {
  return a.size() > b.size() ? a : b;
}

}  // namespace

std::vector<std::string> ShortenedWindows(const LifecycleRules& rules, std::string_view prefix,
                                          const RuleOptions& options) {
  std::vector<std::string> refusals;
  if (options.shorten_recovery) return refusals;
  const int days = options.noncurrent_days;
  for (const LifecycleRule& rule : rules.rules) {
    if (!rule.enabled || !PrefixesOverlap(prefix, rule.filter.prefix)) continue;
    const std::string kept = WhatItKeeps(rule, days);
    if (kept.empty() || Within(Window(rules, Narrower(prefix, rule.filter.prefix)), days)) continue;
    refusals.push_back(
        fmt::format("Rule {} {}, and this would shorten the time to undo a deletion to {}. Raise "
                    "{}, or add {}.",
                    RuleName(rule), kept, Counted(days, "day"), Setting::kNoncurrentDays,
                    Setting::kShortenRecovery));
  }
  return refusals;
}

std::vector<std::string> ShortenedAborts(const LifecycleRules& rules, std::string_view prefix,
                                         const RuleOptions& options) {
  std::vector<std::string> refusals;
  if (options.shorten_recovery) return refusals;
  const int days = options.abort_days;
  for (const LifecycleRule& rule : rules.rules) {
    if (!rule.enabled || !PrefixesOverlap(prefix, rule.filter.prefix) || !rule.abort_days ||
        *rule.abort_days <= days ||
        Within(AbortLimit(rules, Narrower(prefix, rule.filter.prefix)), days)) {
      continue;
    }
    refusals.push_back(
        fmt::format("Rule {} lets uploads stay open for {}, and this would shorten that to {}. "
                    "Raise {}, or add {}.",
                    RuleName(rule), Counted(*rule.abort_days, "day"), Counted(days, "day"),
                    Setting::kAbortDays, Setting::kShortenRecovery));
  }
  return refusals;
}

LifecycleRule NoncurrentRule(std::string_view prefix, int days) {
  return {.id = RuleId("noncurrent", prefix),
          .filter = {.prefix = std::string(prefix)},
          .noncurrent_expiration = RuleAction{.days = days}};
}

LifecycleRule TidyRule(std::string_view prefix, int abort_days) {
  return {.id = RuleId("tidy", prefix),
          .filter = {.prefix = std::string(prefix)},
          .removes_lone_markers = true,
          .abort_days = abort_days};
}

LifecycleRule TierRule(std::string_view prefix, int64_t larger_than, int days,
                       std::string_view storage_class) {
  return {.id = RuleId("tier", prefix),
          .filter = {.prefix = std::string(prefix), .larger_than = larger_than},
          .transitions = {{.days = days, .storage_class = std::string(storage_class)}}};
}

LifecycleRule ExpiryRule(const Expiry& expiry, std::optional<int> noncurrent_days) {
  LifecycleRule rule{.id = RuleId("expire", expiry.prefix),
                     .filter = {.prefix = expiry.prefix},
                     .expiration = RuleAction{.days = expiry.days}};
  if (noncurrent_days) rule.noncurrent_expiration = RuleAction{.days = *noncurrent_days};
  return rule;
}

std::vector<RuleChange> LifecyclePlan::Changes() const {
  std::vector<RuleChange> changes;
  for (const LifecycleRule& rule : before.rules) {
    if (!rule.id.empty() && after.Find(rule.id) == nullptr) changes.push_back({&rule, nullptr});
  }
  for (const LifecycleRule& rule : after.rules) {
    if (rule.id.empty()) continue;  // Not ours, so not changed.
    const LifecycleRule* old = before.Find(rule.id);
    if (old == nullptr || !SameRule(*old, rule)) changes.push_back({old, &rule});
  }
  return changes;
}

LifecyclePlan PlanLifecycle(const LifecycleRules& existing, const RuleRequest& request) {
  return Planner(existing, request).Plan();
}

}  // namespace lowtide
