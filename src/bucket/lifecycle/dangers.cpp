#include "bucket/lifecycle/dangers.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "bucket/lifecycle/describe.h"
#include "bucket/losses.h"
#include "bucket/needed_objects.h"
#include "bucket/opened_tables.h"
#include "bucket/sites.h"
#include "bucket/version_history.h"
#include "storage/bucket_settings.h"

namespace lowtide {
namespace {

constexpr size_t kTablesAtOnce = 16;

bool Archives(const RuleAction& action) { return NeedsRestore(action.storage_class); }

bool CanHarm(const LifecycleRule& rule) {
  return rule.expiration || std::ranges::any_of(rule.transitions, Archives);
}

template <typename Test>
std::vector<const LifecycleRule*> RulesOver(const LifecycleRules& rules, std::string_view prefix,
                                            const Test& test) {
  std::vector<const LifecycleRule*> found;
  for (const LifecycleRule& rule : rules.rules) {
    if (rule.enabled && PrefixesOverlap(rule.filter.prefix, prefix) && test(rule)) {
      found.push_back(&rule);
    }
  }
  return found;
}

// When a current file stops being readable, in either way.
struct Harm {
  std::optional<Due> deleted;
  std::optional<Due> archived;

  static TimePoint When(const std::optional<Due>& due) { return due ? due->at : TimePoint::max(); }
  TimePoint first() const { return std::min(When(deleted), When(archived)); }
  bool IsWorseThan(const Harm& other) const {
    return When(deleted) < When(other.deleted) || When(archived) < When(other.archived);
  }
};

Harm HarmTo(const ObjectInfo& file, const RuleEvaluator& evaluator,
            const std::vector<Tag>* tags = nullptr) {
  thread_local std::vector<Schedule> schedules;
  evaluator.Evaluate({&file, 1}, schedules, tags);
  Harm harm{.deleted = schedules[0].expired};
  for (const Schedule::Move& move : schedules[0].moves) {
    if (!NeedsRestore(move.storage_class) || move.due.at > Harm::When(harm.deleted)) continue;
    harm.archived = move.due;
    break;
  }
  return harm;
}

// The files that one kind of harm takes.
struct HarmedFiles {
  std::optional<Due> first;
  std::string first_path;
  TimePoint first_written;
  int64_t files = 0;
  int64_t bytes = 0;
  std::set<std::string> rules;

  void Add(std::string_view path, const ObjectInfo& file, const std::optional<Due>& due) {
    if (!due) return;
    ++files;
    bytes += file.size;
    rules.insert(RuleName(*due->rule));
    // Of the files that go in one pass, the oldest is as a rule the one that defines the table.
    if (first && std::tuple(first->at, first_written) <= std::tuple(due->at, file.modified)) return;
    first = due;
    first_path = path;
    first_written = file.modified;
  }
};

Finding ToFinding(FindingId id, const std::string& uri, const HarmedFiles& harmed, const Due& first,
                  std::string_view what, TimePoint now) {
  const bool overdue = first.at <= now;
  return {.id = id,
          .severity = Severity::kDanger,
          .table = uri,
          .summary = fmt::format(
              "Lifecycle rule {} {} {} ({}) that the table needs. The first is {}, {}.",
              RuleName(*first.rule), what, Counted(harmed.files, "file"), FormatBytes(harmed.bytes),
              harmed.first_path, overdue ? "which is due already" : "on " + FormatDate(first.at)),
          .evidence = {{"rule", first.rule->id},
                       {"rule_in_words", Describe(*first.rule)},
                       {"first_file", harmed.first_path},
                       {"date", FormatDate(first.at)},
                       {"overdue", overdue},
                       {"files", harmed.files},
                       {"bytes", harmed.bytes},
                       {"rules", harmed.rules}}};
}

std::string ClassesReadAtOnce(const Location& root) {
  const Result<std::vector<ArchiveTiering>> tiers = ReadArchiveTiering(root.store());
  if (!tiers) return "GLACIER_IR.";
  for (const ArchiveTiering& tier : *tiers) {
    if (!PrefixesOverlap(tier.prefix, root.prefix())) continue;
    return fmt::format(
        "GLACIER_IR. Not INTELLIGENT_TIERING: its configuration '{}' archives files here.",
        tier.id);
  }
  return "INTELLIGENT_TIERING or GLACIER_IR.";
}

class TableChecker {
 public:
  /// For a table in another location, `root` is the location that holds the files.
  TableChecker(std::string uri, const Location& root, const RuleEvaluator& least,
               const RuleEvaluator& most, std::function<bool(std::string_view)> is_scratch)
      : uri_(std::move(uri)),
        root_(root),
        least_(least),
        most_(most),
        is_scratch_(std::move(is_scratch)) {}

  /// `files` have whole keys.
  RuleDangers Check(const std::vector<ObjectInfo>& files, int max_tag_reads) && {
    std::vector<std::pair<TimePoint, const ObjectInfo*>> by_tags;
    for (const ObjectInfo& file : files) {
      const Harm sure = HarmTo(file, least_);
      if (const Harm possible = HarmTo(file, most_); possible.IsWorseThan(sure)) {
        by_tags.emplace_back(possible.first(), &file);
      } else {
        Count(file, sure);
      }
    }
    std::ranges::sort(by_tags);
    SettleByTags(std::ranges::to<std::vector>(std::views::values(by_tags)), max_tag_reads);
    Report();
    return std::move(dangers_);
  }

 private:
  std::string PathOf(const ObjectInfo& file) const {
    const bool inside = is_own_root_ && file.key.starts_with(root_.prefix());
    return inside ? file.key.substr(root_.prefix().size()) : root_.store().Uri(file.key);
  }

  void Count(const ObjectInfo& file, const Harm& harm) {
    deleted_.Add(PathOf(file), file, harm.deleted);
    archived_.Add(PathOf(file), file, harm.archived);
  }

  void SettleByTags(const std::vector<const ObjectInfo*>& files, size_t max_reads) {
    std::vector<std::optional<std::vector<Tag>>> tags(files.size());
    const Result<> read =
        ParallelFor(std::min(files.size(), max_reads), kRequestThreads, [&](size_t i) -> Result<> {
          tags[i] = LT_TRY(root_.store().GetTags({files[i]->key}));
          return {};
        });
    HarmedFiles unread;
    for (const auto& [file, its_tags] : std::views::zip(files, tags)) {
      Count(*file, HarmTo(*file, least_, its_tags ? &*its_tags : nullptr));
      if (its_tags) continue;
      const Harm harm = HarmTo(*file, most_);
      unread.Add(PathOf(*file), *file,
                 harm.first() == Harm::When(harm.deleted) ? harm.deleted : harm.archived);
    }
    if (!unread.first) return;
    dangers_.unknown.push_back(
        fmt::format("Whether rule {} deletes or archives {} that {} needs, from {} on, depends on "
                    "tags that were not read ({}).",
                    RuleName(*unread.first->rule), Counted(unread.files, "file"), uri_,
                    FormatDate(unread.first->at),
                    read ? fmt::format("`lifecycle check {}` reads more", Setting::kMaxTagReads)
                         : read.error().message));
  }

  void Report() {
    if (deleted_.first) {
      Finding finding = ToFinding(FindingId::kLifecycleDeletesLiveData, uri_, deleted_,
                                  *deleted_.first, "expires", least_.now());
      finding.fix.advice =
          "Take the expiration out of the rule, or narrow its prefix to leave the table out: a "
          "file's age says nothing of whether a table needs it. `lowtide clean` removes old data, "
          "and "
          "`lowtide undelete` brings back what a versioned bucket has already lost.";
      dangers_.findings.push_back(std::move(finding));
    }
    if (archived_.first) {
      Finding finding = ToFinding(FindingId::kLifecycleArchivesLiveData, uri_, archived_,
                                  *archived_.first, "archives", least_.now());
      finding.fix.advice =
          "Narrow the rule's prefix to leave the table out, or move to a class that is read at "
          "once, such as " +
          ClassesReadAtOnce(root_);
      dangers_.findings.push_back(std::move(finding));
    }
    if (!is_own_root_ || !dangers_.findings.empty() || !dangers_.unknown.empty()) return;
    for (const LifecycleRule* rule : RulesOver(least_.rules(), root_.prefix(), CanHarm)) {
      if (is_scratch_(rule->filter.prefix + "/")) continue;
      dangers_.unknown.push_back(
          fmt::format("Rule {} touches none of the files that {} needs today, but may delete or "
                      "archive later ones.",
                      RuleName(*rule), uri_));
    }
  }

  const std::string uri_;
  const Location& root_;
  const bool is_own_root_ = uri_ == root_.Uri();
  const RuleEvaluator& least_;
  const RuleEvaluator& most_;
  const std::function<bool(std::string_view)> is_scratch_;
  HarmedFiles deleted_;
  HarmedFiles archived_;
  RuleDangers dangers_;
};

// What each table needs beyond its own files, as far as a harmful rule reaches it.
std::map<size_t, std::vector<ObjectInfo>> FindBorrowed(const Location& location,
                                                       const Census& census,
                                                       const OpenedTables& opened,
                                                       const LifecycleRules& rules,
                                                       std::vector<std::string>& unknown) {
  std::map<size_t, std::vector<ObjectInfo>> borrowed;
  std::set<size_t> beyond;
  const Result<std::vector<ObjectInfo>> referenced =
      FindReferencedObjects(census, opened.references);
  if (!referenced) unknown.push_back(referenced.error().message);
  for (const ObjectInfo& object : referenced.value_or(std::vector<ObjectInfo>())) {
    if (RulesOver(rules, object.key, CanHarm).empty()) continue;
    for (const Reference& reference : opened.references.Of(object.key)) {
      if (reference.need != lake::Need::kUntilCleaned) borrowed[reference.table].push_back(object);
    }
  }
  for (const References::ByKey* references :
       {&opened.references.files(), &opened.references.folders()}) {
    for (const auto& [key, of_key] : *references) {
      if (key.starts_with(location.prefix())) continue;
      const std::vector<const LifecycleRule*> over = RulesOver(rules, key, CanHarm);
      if (over.empty() || !beyond.insert(of_key.front().table).second) continue;
      unknown.push_back(fmt::format(
          "Rule {} covers {}, which {} needs and which is outside this location. Check the whole "
          "bucket.",
          RuleName(*over.front()), location.store().Uri(key), opened.NameOf(of_key.front())));
    }
  }
  unknown.append_range(opened.unknown);
  return borrowed;
}

HarmedFiles HarmedCopies(const std::string& prefix, std::span<const DeletedFile> files,
                         const RuleEvaluator& evaluator) {
  HarmedFiles harmed;
  std::vector<Schedule> schedules;
  for (const auto& [copy, deleted, markers] : files) {
    std::array<ObjectInfo, 2> versions = {
        ObjectInfo{.key = prefix + copy.key, .modified = deleted, .is_delete_marker = true}, copy};
    evaluator.Evaluate(versions, schedules);
    harmed.Add(copy.key, copy, schedules[1].removed);
  }
  return harmed;
}

// A right to read old versions may be lacking. Then what went with the last metadata or after it
// stands for what the table needs.
std::vector<DeletedFile> RemainsOf(const Survey& survey, const FoundTable& table) {
  if (const Result<Losses> losses = FindLosses(survey, table)) return losses->Restorable();
  VersionHistory past =
      ReadVersionHistory(*survey.versions, table.prefix).value_or(VersionHistory());
  TimePoint last = TimePoint::min();
  for (const DeletedFile& file : past.deleted) {
    if (survey.census.formats.RootOf(file.copy.key)) last = std::max(last, file.deleted);
  }
  if (last == TimePoint::min()) return {};
  const TimePoint since = last - std::chrono::hours(1);
  std::erase_if(past.deleted, [&](const DeletedFile& file) { return file.deleted < since; });
  return std::move(past.deleted);
}

}  // namespace

bool MayBeDeletedTable(const FoundTable& table) {
  return !HoldsTable(table) && table.tally.metadata_markers > 0 &&
         table.tally.leftovers.noncurrent.objects() > 0;
}

std::optional<Finding> CheckDeletedTable(const Survey& survey, const FoundTable& table,
                                         const std::optional<LifecycleRules>& rules) {
  if (!MayBeDeletedTable(table)) return std::nullopt;
  const std::vector<DeletedFile> remains = RemainsOf(survey, table);
  if (remains.empty()) return std::nullopt;
  const RuleEvaluator most(rules.value_or(LifecycleRules()), Versioning::kEnabled,
                           survey.census.taken, Assume::kMost);
  const std::optional<Due> first = HarmedCopies(table.prefix, remains, most).first;
  const TimePoint deleted = std::ranges::max(remains, {}, &DeletedFile::deleted).deleted;
  int64_t bytes = 0;
  for (const DeletedFile& file : remains) bytes += file.copy.size;
  std::string schedule = rules ? "No rule deletes them, so they stay billed."
                               : "The lifecycle rules could not be read, and one may delete them.";
  if (first) {
    schedule = fmt::format(
        "Rule {} deletes them for good, {}.", RuleName(*first->rule),
        first->at <= most.now() ? "which is due already" : "starting on " + FormatDate(first->at));
  }
  const std::string uri = survey.RootOf(table).Uri();
  return Finding{.id = FindingId::kDeletedTable,
                 .severity = first || !rules ? Severity::kDanger : Severity::kAdvice,
                 .table = uri,
                 .summary = fmt::format("The table was deleted on {}. Old (noncurrent) versions of "
                                        "{} ({}) are all that is left. {}",
                                        FormatDate(deleted), Counted(std::ssize(remains), "file"),
                                        FormatBytes(bytes), schedule),
                 .evidence = {{"deleted", FormatTime(deleted)},
                              {"files", remains.size()},
                              {"bytes", bytes},
                              {"rule", first ? Json(first->rule->id) : Json()},
                              {"date", first ? Json(FormatDate(first->at)) : Json()}},
                 .fix = {.command = "lowtide undelete " + ShellQuote(uri),
                         .advice = "If that was a mistake, bring the table back by copying each "
                                   "file's newest old version over its key. If it was meant, let a "
                                   "lifecycle rule expire those versions."}};
}

RuleDangers FindRuleDangers(const Location& location, const Census& census,
                            const LifecycleRules& rules, int max_tag_reads) {
  const Versioning versioning = census.versioning.value_or(Versioning::kEnabled);
  const RuleEvaluator least(rules, versioning, census.taken, Assume::kLeast);
  const RuleEvaluator most(rules, versioning, census.taken, Assume::kMost);
  RuleDangers all;
  for (const LifecycleRule* rule :
       RulesOver(rules, location.prefix(), [](auto& rule) { return !rule.unknown.empty(); })) {
    all.unknown.push_back(fmt::format("Rule {} has {}, whose effect lowtide does not know.",
                                      RuleName(*rule), rule->unknown.front()));
  }
  if (RulesOver(rules, "", CanHarm).empty()) return all;
  OpenedTables& opened = *OpenTables(location, census);
  std::map<size_t, std::vector<ObjectInfo>> borrowed =
      FindBorrowed(location, census, opened, rules, all.unknown);
  const auto check = [&](const FoundTable& table) -> Result<RuleDangers> {
    const size_t index = &table - census.tables.data();
    OpenedTables::Root& root = opened.roots[index];
    std::vector<ObjectInfo> files;
    std::vector<std::string> unknown;
    if (HoldsTable(table) && !RulesOver(rules, table.prefix, CanHarm).empty()) {
      files = NeededInRoot(root, unknown);
    }
    if (borrowed.contains(index)) files.append_range(borrowed.at(index));
    if (!HoldsTable(table) || (files.empty() && unknown.empty())) return {};
    SortByKey(files);
    const auto is_scratch = [&](std::string_view prefix) {
      return std::ranges::any_of(table.formats, [&](size_t format) {
        return census.formats.all[format]->IsScratch(prefix);
      });
    };
    RuleDangers dangers = TableChecker(opened.UriOf(index), root.site.root, least, most, is_scratch)
                              .Check(files, max_tag_reads);
    if (!unknown.empty()) dangers.unknown = std::move(unknown);
    return dangers;
  };
  std::vector<RuleDangers> by_table = ParallelMap(census.tables, kTablesAtOnce, check).value();
  for (auto& [table, files] : borrowed) {
    if (!opened.IsNeighbour(table)) continue;
    SortByKey(files);
    by_table.push_back(
        TableChecker(opened.UriOf(table), location, least, most, {}).Check(files, max_tag_reads));
  }
  for (const RuleDangers& found : by_table) {
    all.findings.append_range(found.findings);
    all.unknown.append_range(found.unknown);
  }
  return all;
}

void FindExpiringCopies(const Survey& survey, const LifecycleRules& rules, RuleDangers& dangers) {
  const auto takes_copies = [](const LifecycleRule& rule) {
    return rule.noncurrent_expiration.has_value();
  };
  std::vector<const FoundTable*> tables;
  for (const FoundTable& table : survey.census.tables) {
    const Tally& tally = table.tally;
    if (MayBeDeletedTable(table) && !RulesOver(rules, table.prefix, takes_copies).empty()) {
      std::optional<Finding> deleted = CheckDeletedTable(survey, table, rules);
      if (deleted && deleted->severity == Severity::kDanger) {
        dangers.findings.push_back(std::move(*deleted));
      }
    }
    if (HoldsTable(table) && tally.leftovers.delete_markers.objects() > tally.lone_markers &&
        !RulesOver(rules, table.prefix, takes_copies).empty()) {
      tables.push_back(&table);
    }
  }
  const RuleEvaluator most(rules, Versioning::kEnabled, survey.census.taken, Assume::kMost);
  std::map<std::string, std::vector<DeletedFile>> lost;  // By table, with whole keys.
  const std::vector<Result<Losses>> found = FindLosses(survey, tables);
  for (const auto& [table, losses] : std::views::zip(tables, found)) {
    const std::string uri = survey.RootOf(*table).Uri();
    if (!losses) {
      dangers.unknown.push_back(fmt::format(
          "Whether {} needs any noncurrent version is unknown: {}.", uri, losses.error().message));
      continue;
    }
    const HarmedFiles doubtful = HarmedCopies(table->prefix, losses->doubtful, most);
    if (doubtful.first) {
      dangers.unknown.push_back(fmt::format(
          "Rule {} deletes the last copy of {}, and the commits that would tell whether {} needs "
          "it are gone.",
          RuleName(*doubtful.first->rule), doubtful.first_path, uri));
    }
    for (DeletedFile file : losses->Restorable()) {
      file.copy.key.insert(0, table->prefix);
      lost[uri].push_back(std::move(file));
    }
  }
  if (!RulesOver(rules, survey.location.prefix(), takes_copies).empty()) {
    const Result<std::vector<LostReference>> references = FindLostReferences(survey);
    if (!references) dangers.unknown.push_back(references.error().message);
    for (const auto& [uri, file] : references.value_or(std::vector<LostReference>())) {
      lost[uri].push_back(file);
    }
  }
  const std::string bucket = survey.location.store().Uri("");
  for (auto& [uri, files] : lost) {
    const auto key = [](const DeletedFile& file) { return std::string_view(file.copy.key); };
    std::ranges::sort(files, {}, key);
    files.erase(std::ranges::unique(files, {}, key).begin(), files.end());
    HarmedFiles harmed = HarmedCopies("", files, most);
    if (!harmed.first) continue;
    harmed.first_path.insert(0, bucket);
    if (harmed.first_path.starts_with(uri + "/")) harmed.first_path.erase(0, uri.size() + 1);
    Finding finding = ToFinding(FindingId::kLifecycleDeletesLiveData, uri, harmed, *harmed.first,
                                "deletes the last copies of", most.now());
    finding.evidence["last_copies"] = true;
    finding.fix.command = "lowtide undelete " + ShellQuote(uri);
    finding.fix.advice =
        "Bring these files back before the rule acts. They are deleted already, and only their old "
        "versions remain.";
    dangers.findings.push_back(std::move(finding));
  }
}

}  // namespace lowtide
