#include "bucket/lifecycle/request.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "bucket/losses.h"
#include "bucket/opened_tables.h"
#include "bucket/table_folder.h"

namespace lowtide {
namespace {

// Asks the store which folders hold only tables, as a census keeps nothing of other keys.
class TableFolderFinder {
 public:
  TableFolderFinder(ObjectStore& store, const RuleRequest& request)
      : store_(store), tables_(request.tables.begin(), request.tables.end()) {}

  Result<std::vector<std::string>> TableOnlyFolders(const std::string& location) && {
    LT_TRY(HoldsOnlyTables(location));
    return std::move(found_);
  }

 private:
  Result<bool> HoldsOnlyTables(const std::string& folder) {
    const auto next = tables_.lower_bound(folder);
    if (next == tables_.end() || !next->starts_with(folder)) return false;
    if (*next == folder) return true;
    std::set<std::string> children;
    for (auto table = next; table != tables_.end() && table->starts_with(folder); ++table) {
      children.insert(table->substr(0, table->find('/', folder.size()) + 1));
    }
    bool pure = true;
    for (const std::string& child : children) pure = LT_TRY(HoldsOnlyTables(child)) && pure;

    ListRequest request{.prefix = folder, .delimited = true, .versions = true};
    while (pure) {
      ListPage page = LT_TRY(store_.List(request));
      pure =
          std::ranges::all_of(page.objects, IsFolderObject, &ObjectInfo::key) &&
          std::ranges::all_of(page.prefixes, [&](auto& name) { return children.contains(name); });
      if (!page.next) break;
      request.cursor = std::move(page.next);
    }
    if (pure) found_.push_back(folder);
    return pure;
  }

  ObjectStore& store_;
  std::set<std::string> tables_;
  std::vector<std::string> found_;
};

// Returns notes on the tables that get no rule.
std::vector<std::string> AddTables(const Survey& survey, const TableSelection& selects,
                                   RuleRequest& request, std::vector<std::string>& shared_folders) {
  std::vector<const FoundTable*> with_versions;
  std::vector<std::string> notes;
  std::set<std::string, std::less<>> shared;
  if (!request.options.all_objects && request.versioning != Versioning::kOff) {
    shared = FindSharedFolders(survey.location, survey.census, survey.versions.get());
  }
  for (const FoundTable& table : survey.census.tables) {
    if (selects && !selects(survey.RootOf(table).Uri())) {
      request.spared_tables.push_back(table.prefix);
    } else if (HoldsTable(table) && shared.contains(table.prefix)) {
      request.spared_tables.push_back(table.prefix);
      notes.push_back(
          fmt::format("{} gets no new rule: its folder also holds data that is not the table's, "
                      "and a rule cannot tell them apart. `lowtide purge` can, and {} covers both.",
                      survey.RootOf(table).Uri(), Setting::kAllObjects));
      shared_folders.push_back(table.prefix);
    } else if (table.tally.leftovers.noncurrent.objects() > 0) {
      with_versions.push_back(&table);
    } else if (HoldsTable(table)) {
      request.tables.push_back(table.prefix);
    }
  }
  const std::vector<Result<Losses>> found = FindLosses(survey, with_versions);
  for (const auto& [table, losses] : std::views::zip(with_versions, found)) {
    std::string why;
    if (!losses) {
      why = losses.error().message;
    } else if (!losses->damage.empty()) {
      why = losses->damage.front();
    } else if (!HoldsTable(*table) && losses->has_copies()) {
      why = "it has been deleted, and its noncurrent versions are all that is left of it";
    } else if (!losses->doubtful.empty() && losses->essential.empty()) {
      why = fmt::format("its commits no longer tell whether it needs the deleted file {}",
                        losses->doubtful.front().copy.key);
    }
    (why.empty() ? request.tables : request.spared_tables).push_back(table->prefix);
    if (!why.empty()) {
      notes.push_back(fmt::format("{} gets no new rule: {}.", survey.RootOf(*table).Uri(), why));
    }
    if (!losses) continue;
    for (const DeletedFile& file : losses->Restorable()) {
      request.last_copies.push_back(table->prefix + file.copy.key);
    }
  }
  std::ranges::sort(request.tables);
  return notes;
}

// Refuses rules over data files in no table, while a table that could not be read may need them.
Result<> RequireKnownReferences(const Survey& survey, const LifecycleOptions& wanted,
                                LifecyclePlan& plan) {
  if (wanted.expire.empty() && !wanted.options.all_objects) return {};
  const Census& census = survey.census;
  if (wanted.allow_data && !wanted.expire.empty()) {
    std::vector<std::string> unknown = OpenTables(survey.location, census)->unknown;
    for (const ListGap& gap : census.gaps) unknown.push_back(gap.error.message + ".");
    if (!unknown.empty()) {
      plan.refusals.push_back(fmt::format(
          "A table may need the data files that would expire. {} Fix that, or name a narrower "
          "location.",
          unknown.front()));
      return {};
    }
  }
  const DoubtfulCopies copies = LT_TRY(FindDoubtfulCopies(survey));
  const auto is_taken = [&](const std::string& key) {
    return wanted.options.all_objects || std::ranges::any_of(wanted.expire, [&](const Expiry& e) {
             return key.starts_with(e.prefix);
           });
  };
  if (std::ranges::any_of(copies.keys, is_taken)) {
    plan.refusals.push_back(
        copies.why + " A rule would destroy last copies. Fix that, or name a narrower location.");
  }
  return {};
}

// A shorter window deletes old versions as a purge does, and so has the same condition.
void RequireTablesInReach(const Survey& survey, const TableSelection& selects,
                          LifecyclePlan& plan) {
  const auto shortens = [](const RecoveryWindow& window) {
    return window.days_after && window.days_after < window.days_before.value_or(INT32_MAX);
  };
  if (survey.census.Total().leftovers.noncurrent.objects() > 0 &&
      std::ranges::any_of(plan.windows, shortens)) {
    plan.refusals.append_range(OpenTables(survey.location, survey.census)->OutOfReach(selects));
  }
}

Result<std::optional<RecentVersions>> FindRecentVersions(const Survey& survey,
                                                         const LifecyclePlan& plan, int days) {
  std::set<std::string> prefixes;
  for (const RecoveryWindow& window : plan.windows) {
    if (days > 1 && window.days_after == days) prefixes.insert(window.prefix);
  }
  if (prefixes.empty()) return std::nullopt;
  RecentVersions recent{.days = days};
  const TimePoint since = survey.census.taken - std::chrono::hours(int64_t{days} * 24);
  std::optional<std::string> outer;
  for (const std::string& prefix : prefixes) {
    if (outer && prefix.starts_with(*outer)) continue;
    outer = prefix;
    LT_TRY(survey.versions->ForEachUnder(prefix, [&](std::span<const ObjectInfo> versions) {
      for (size_t i = 1; i < versions.size() && versions[i - 1].modified > since; ++i) {
        if (versions[i].is_delete_marker) continue;
        recent.stored.AddObject(versions[i].storage_class, versions[i].size);
      }
    }));
  }
  return recent;
}

}  // namespace

Result<LifecycleRules> RulesOf(const Census& census, const Location& location) {
  if (census.rules) return *census.rules;
  if (census.rules_error) return std::unexpected(*census.rules_error);
  return Fail(ErrorKind::kUnsupported, "{} is in a store that has no lifecycle rules",
              location.Uri());
}

Result<LifecyclePlan> PlanLifecycleFor(const Survey& survey, const LifecycleOptions& wanted) {
  const Census& census = survey.census;
  LifecycleRules existing = wanted.rules.value_or(LifecycleRules());
  if (!wanted.rules) existing = LT_TRY(RulesOf(census, survey.location));
  RuleRequest request{.location = survey.location.prefix(),
                      .versioning = census.versioning.value_or(Versioning::kEnabled),
                      .options = wanted.options,
                      .expire = wanted.expire};
  for (const ListGap& gap : census.gaps) request.unseen.push_back(gap.prefix);
  if (census.versions_error) request.unseen.push_back(request.location);
  std::vector<std::string> shared;
  const std::vector<std::string> notes = AddTables(survey, wanted.selects, request, shared);

  for (const LostReference& lost : LT_TRY(FindLostReferences(survey))) {
    request.last_copies.push_back(lost.file.copy.key);
  }
  std::vector<std::string> unknown;
  for (const Expiry& expiry : wanted.expire) {
    const OpenedTables& opened = *OpenTables(survey.location, census);
    request.borrowed.merge(opened.ReferencesAround(expiry.prefix));
    unknown = opened.unknown;
  }

  std::optional<std::string> enclosing;
  if (wanted.options.all_objects || !wanted.expire.empty()) {
    enclosing = LT_TRY(FindEnclosingTable(survey));
  }
  // Their metadata may have expired long ago, but their rows are still there.
  if (!wanted.expire.empty()) request.spared_tables.append_range(survey.stray_partitions);
  LifecyclePlan plan = PlanLifecycle(existing, request);
  if (plan.after.rules.size() > kMaxLifecycleRules) {
    request.table_only_folders = LT_TRY(
        TableFolderFinder(survey.location.store(), request).TableOnlyFolders(request.location));
    plan = PlanLifecycle(existing, request);
  }
  plan.notes.append_range(notes);
  plan.notes.append_range(unknown);
  plan.shared_folders = std::move(shared);
  plan.recent = LT_TRY(FindRecentVersions(survey, plan, wanted.options.noncurrent_days));
  LT_TRY(RequireKnownReferences(survey, wanted, plan));
  RequireTablesInReach(survey, wanted.selects, plan);
  if (enclosing) {
    plan.refusals.push_back(
        fmt::format("{} is part of the table at {}, so a rule there may delete files that the "
                    "table needs. Name the table's folder, or one beside it.",
                    survey.location.Uri(), survey.location.store().Uri(*enclosing)));
  }
  return plan;
}

Result<Expiry> ParseExpiry(std::string_view text, const Location& location) {
  const size_t equals = text.rfind('=');
  std::string_view days = equals == std::string_view::npos ? "" : Trim(text.substr(equals + 1));
  if (days.ends_with('d')) days.remove_suffix(1);
  const std::optional<int64_t> count = ParseInteger(days);
  if (!count || *count < 1 || *count > INT32_MAX || equals == 0) {
    return Fail(ErrorKind::kInvalid,
                "{} {}: expected PREFIX=DAYS with at least 1 day, such as emr-logs/=30",
                Setting::kExpire, text);
  }
  std::string folder = WithS3Scheme(text.substr(0, equals));
  if (folder.size() > 1 && folder.ends_with('*')) {
    folder.pop_back();
  } else if (!folder.ends_with('/')) {
    folder += '/';
  }
  const std::string base = location.Uri() + "/";
  if (folder.starts_with(base)) {
    folder.erase(0, base.size());
  } else if (folder.contains("://") || folder.starts_with('/') ||
             std::ranges::contains(Split(folder, '/'), "..")) {
    return Fail(ErrorKind::kInvalid, "{} {}: expected a folder inside {}", Setting::kExpire, text,
                base);
  } else if (!location.prefix().empty() && folder.starts_with(location.prefix())) {
    return Fail(ErrorKind::kInvalid, "{} {}: this could mean {}{} or {}{}; give the whole URI",
                Setting::kExpire, text, base, folder, base,
                folder.substr(location.prefix().size()));
  }
  if (folder.contains('*')) {
    return Fail(ErrorKind::kInvalid, "{} {}: a * can only end a prefix, as in logs/2025*=30",
                Setting::kExpire, text);
  }
  return Expiry{location.prefix() + folder, static_cast<int>(*count)};
}

}  // namespace lowtide
