#include "audit/lifecycle_review.h"

#include <algorithm>
#include <ranges>

#include "base/setting.h"
#include "base/units.h"
#include "bucket/archived_files.h"
#include "bucket/lifecycle/expired_datasets.h"

namespace lowtide {
namespace {

Result<RuleEvaluator> EvaluatorFor(const Location& location, const Census& census,
                                   const ReviewOptions& options) {
  LifecycleRules rules = options.rules ? *options.rules : LT_TRY(RulesOf(census, location));
  return RuleEvaluator(std::move(rules), census.versioning.value_or(Versioning::kEnabled),
                       census.taken);
}

std::vector<std::string> GapsOf(const Census& census) {
  std::vector<std::string> gaps;
  gaps.reserve(census.gaps.size());
  for (const ListGap& gap : census.gaps) gaps.push_back(gap.error.message);
  if (census.versions_error) gaps.push_back(census.versions_error->message);
  return gaps;
}

bool ActsOnCurrentObjects(const LifecycleRule& rule, const Location& location) {
  return rule.enabled && (rule.expiration || !rule.transitions.empty()) &&
         PrefixesOverlap(rule.filter.prefix, location.prefix());
}

std::vector<std::string> SkippedTables(const Survey& survey, const TableSelection& selects,
                                       const LifecyclePlan& plan) {
  std::vector<std::string> skipped;
  if (survey.census.versioning == Versioning::kOff) return skipped;
  for (const FoundTable& table : survey.census.tables) {
    const std::string uri = survey.RootOf(table).Uri();
    const auto covers = [&](auto& window) { return table.prefix.starts_with(window.prefix); };
    if (HoldsTable(table) && (!selects || selects(uri)) &&
        !std::ranges::contains(plan.shared_folders, table.prefix) &&
        std::ranges::none_of(plan.windows, covers)) {
      skipped.push_back(uri);
    }
  }
  return skipped;
}

LifecycleRules ExpiryRules(std::span<const Expiry> expire) {
  LifecycleRules rules;
  for (const Expiry& expiry : expire) rules.rules.push_back(ExpiryRule(expiry, {}));
  return rules;
}

Result<StoredBytes> AlreadyExpired(const Census& census, std::span<const Expiry> expire) {
  StoredBytes expired;
  for (const Expiry& expiry : expire) {
    LT_TRY(census.objects->ForEachUnder(expiry.prefix, [&](const ObjectInfo& object) {
      const auto first = std::ranges::find_if(expire, [&](const Expiry& each) {
        return object.key.starts_with(each.prefix) &&
               census.taken - object.modified >= std::chrono::hours(int64_t{each.days} * 24);
      });
      if (std::to_address(first) == &expiry) expired.AddObject(object.storage_class, object.size);
    }));
  }
  return expired;
}

}  // namespace

Result<LifecycleOverview> ShowLifecycle(const Location& location, const ReviewOptions& options) {
  std::optional<CoverageCounter> counter;
  CensusOptions hooks{.progress = options.progress};
  hooks.on_start = [&](const Census& census) -> Result<> {
    counter.emplace(LT_TRY(EvaluatorFor(location, census, options)));
    return {};
  };
  hooks.on_batch = [&](const ListBatch& batch) {
    counter.value().Add(batch);
    return Result<>();
  };
  const Census census = LT_TRY(TakeCensus(location, options.formats, options.now, hooks));
  const Tally total = census.Total();
  LifecycleOverview overview{.location = location.Uri(),
                             .whole = total.leftovers.Sum(),
                             .coverage = counter.value().Finish(location, census),
                             .gaps = GapsOf(census)};
  overview.whole += total.current;
  overview.gaps.append_range(options.unknown_rules);
  overview.prices = LT_TRY(options.prices());
  if (census.uploads_error) overview.gaps.push_back(census.uploads_error->message);
  return overview;
}

CensusOptions LifecycleChecker::Hooks() {
  CensusOptions hooks{.progress = options_.progress};
  hooks.on_start = [this](const Census& census) -> Result<> {
    rules_ = LT_TRY(EvaluatorFor(location_, census, options_)).rules();
    prices_ = LT_TRY(options_.prices());
    const Versioning versioning = census.versioning.value_or(Versioning::kEnabled);
    std::optional<Holds> holds;
    // Replication and Object Lock both need versioning.
    if (versioning != Versioning::kOff && !rules_.rules.empty()) {
      holds = LT_TRY(Holds::Read(location_.store(), census.taken));
    }
    const int locked_days = holds ? holds->lock().default_days : 0;
    forecaster_.emplace(
        RuleEvaluator(rules_, versioning, census.taken, Assume::kLeast, locked_days), prices_,
        std::move(holds));
    return {};
  };
  hooks.on_batch = [this](const ListBatch& batch) {
    forecaster_.value().Add(batch);
    return Result<>();
  };
  return hooks;
}

Result<LifecycleCheck> LifecycleChecker::Finish(const Survey& survey) {
  const Location& location = location_;
  const LifecycleRules& rules = rules_;
  LifecycleCheck check{.location = location.Uri(), .prices = prices_};
  const Census& census = survey.census;
  check.rules = std::ssize(rules.rules);
  check.tables = std::ranges::count_if(census.tables, HoldsTable);
  check.forecast = forecaster_.value().Finish(census);
  check.gaps = GapsOf(census);
  check.dangers = FindRuleDangers(location, census, rules, options_.max_tag_reads);
  check.dangers.unknown.append_range(options_.unknown_rules);
  FindExpiringCopies(survey, rules, check.dangers);
  check.expired_datasets = LT_TRY(FindExpiredDatasets(location, census, rules));
  const ArchivedFiles archived = LT_TRY(FindArchivedFiles(location, census, rules));
  check.dangers.findings.append_range(archived.findings);
  if (archived.error) check.dangers.unknown.push_back(archived.error->message);

  std::vector<std::string>& unknown = check.not_forecast;
  unknown = forecaster_.value().Notes();
  unknown.append_range(options_.notes_on_rules);
  if (census.uploads_error) {
    unknown.push_back("The forecast leaves out unfinished uploads: " +
                      census.uploads_error->message);
  }
  const auto any_rule = [&](const auto& test) { return std::ranges::any_of(rules.rules, test); };
  if (any_rule([](auto& rule) { return rule.enabled && !rule.filter.tags.empty(); })) {
    unknown.emplace_back(
        "The forecast leaves out rules that filter by tag: listings give no tags.");
  }
  if (any_rule([&](auto& rule) { return ActsOnCurrentObjects(rule, location); })) {
    if (const std::optional<std::string> table = LT_TRY(FindEnclosingTable(survey))) {
      check.gaps.push_back(fmt::format("{} is only part of the table at {}; check that instead",
                                       location.Uri(), location.store().Uri(*table)));
    }
  }
  return check;
}

LifecycleProposer::LifecycleProposer(Location location, ReviewOptions options,
                                     LifecycleOptions wanted)
    : location_(std::move(location)),
      options_(std::move(options)),
      wanted_(std::move(wanted)),
      expiries_(ExpiryRules(wanted_.expire)),
      reach_(RuleEvaluator(expiries_, Versioning::kEnabled, options_.now)) {
  for (const Expiry& expiry : wanted_.expire) {
    if (!wanted_.allow_data) finders_.emplace_back(expiry.prefix);
  }
}

CensusOptions LifecycleProposer::Hooks() {
  CensusOptions hooks{.progress = options_.progress};
  hooks.on_start = [this](const Census& census) -> Result<> {
    LifecycleRules rules = LT_TRY(EvaluatorFor(location_, census, options_)).rules();
    rules.rules.append_range(expiries_.rules);
    ephemeral_.Start({.taken = census.taken, .versioning = census.versioning, .rules = rules});
    return {};
  };
  hooks.on_batch = [this](const ListBatch& batch) {
    ephemeral_.Add(batch);
    for (DataFinder& finder : finders_) finder.Add(batch);
    if (!expiries_.rules.empty()) reach_.Add(batch);
    return Result<>();
  };
  return hooks;
}

Result<LifecycleProposal> LifecycleProposer::Finish(const Survey& survey,
                                                    const LifecyclePlan* earlier) {
  const Location& location = location_;
  const ReviewOptions& options = options_;
  LifecycleOptions& wanted = wanted_;
  wanted.rules = earlier != nullptr ? std::optional(earlier->after) : options.rules;
  std::vector<std::string> notes;
  for (auto [expiry, finder] : std::views::zip(wanted.expire, finders_)) {
    const DataFinder::Found found = finder.Finish(location.store());
    expiry.data = found.data;
    if (found.unopened == 0) continue;
    notes.push_back(fmt::format(
        "No name under {} is that of a data file, and no file opened is one. {} more were not "
        "opened.",
        location.store().Uri(expiry.prefix), FormatCount(found.unopened)));
  }
  LifecycleProposal proposal;
  LifecyclePlan& plan = proposal.plan = LT_TRY(PlanLifecycleFor(survey, wanted));
  for (const Coverage::OfRule& covered : reach_.Finish(location, survey.census).rules) {
    plan.notes.push_back(fmt::format(
        "{} holds {} ({}). The rule of {} covers these, and all that is put there later.",
        location.store().Uri(covered.rule.filter.prefix),
        Counted(covered.stored.objects(), "object"), FormatBytes(covered.stored.bytes()),
        Setting::kExpire));
  }
  plan.notes.append_range(notes);
  proposal.findings =
      FindRuleDangers(location, survey.census, plan.before, options.max_tag_reads).findings;
  for (const Finding& danger : proposal.findings) {
    if (options.rules) plan.refusals.push_back(danger.table.value_or("") + ": " + danger.summary);
  }
  proposal.pricing.prices = LT_TRY(options.prices());
  proposal.pricing.whole = Storage(survey.census.Total()).Sum();
  plan.notes.append_range(options.notes_on_rules);
  if (options.tier) {
    proposal.tiering =
        LT_TRY(AddTierRules(survey, wanted.selects, proposal.pricing, *options.tier, plan));
  }
  proposal.expired = LT_TRY(AlreadyExpired(survey.census, wanted.expire));
  proposal.skipped = SkippedTables(survey, wanted.selects, plan);
  // An expiry that is proposed here gives no table a rule that this plan would not.
  RuleAdvisor::Scope scope;
  for (const FoundTable& table : survey.census.tables) {
    const auto covers = [&](auto& window) { return table.prefix.starts_with(window.prefix); };
    if (survey.census.versioning == Versioning::kOff || !HoldsTable(table) ||
        (plan.refusals.empty() && std::ranges::any_of(plan.windows, covers))) {
      continue;
    }
    scope = {.selects = [](const std::string&) { return false; },
             .selection_flags = fmt::format(" {} '*'", Setting::kExclude)};
  }
  const RuleAdvisor advisor(location, survey.census, plan.before, std::move(scope));
  proposal.findings.append_range(
      ephemeral_.Findings(location, survey.census, proposal.pricing, advisor));
  SortFindings(proposal.findings);
  return proposal;
}

}  // namespace lowtide
