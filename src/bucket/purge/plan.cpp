#include <algorithm>
#include <ranges>

#include "base/setting.h"
#include "base/units.h"
#include "bucket/losses.h"
#include "bucket/opened_tables.h"
#include "bucket/purge/held.h"
#include "bucket/purge/purge.h"
#include "bucket/purge/verdict.h"
#include "bucket/table_folder.h"

namespace lowtide {
namespace {

using std::chrono::hours;

std::optional<TimePoint> DaysBefore(TimePoint now, int days) {
  if (days == 0) return std::nullopt;  // Whatever the two clocks say.
  return now - hours(int64_t{days} * 24);
}

// A rule of ours that keeps no more than our default is no sign that anyone chose a window.
LifecycleRules WithOursAtOnce(LifecycleRules rules) {
  for (LifecycleRule& rule : rules.rules) {
    const std::string& prefix = rule.filter.prefix;
    const std::optional<int> expiry = rule.expiration.transform([](auto& a) { return a.days; });
    const int days = rule.noncurrent_expiration.value_or(RuleAction()).days;
    if (SameRule(rule, TidyRule(prefix, 1))) {
      rule.abort_days = 0;
    } else if (days <= kDefaultNoncurrentDays &&
               (SameRule(rule, NoncurrentRule(prefix, days)) ||
                (expiry && SameRule(rule, ExpiryRule({prefix, *expiry}, days))))) {
      rule.noncurrent_expiration = RuleAction();
    }
  }
  return rules;
}

class PurgePlanner {
 public:
  PurgePlanner(const Survey& survey, const PurgeOptions& wanted)
      : survey_(survey), census_(survey.census), wanted_(wanted), options_(wanted.options) {}

  Result<PurgePlan> Plan() && {
    if (census_.versions_error) return std::unexpected(*census_.versions_error);
    plan_.noncurrent_before = DaysBefore(census_.taken, options_.noncurrent_days);
    CloseGaps();
    ReadTables();
    LT_TRY(KeepLostReferences());
    if (options_.all_objects) {
      LT_TRY(WidenToLocation());
    } else {
      plan_.shared = FindSharedFolders(survey_.location, census_, survey_.versions.get());
      LeaveTablesKeptLonger();
    }
    std::vector<std::string> outermost;
    for (const std::string& prefix : open_) {
      if (outermost.empty() || !prefix.starts_with(outermost.back())) outermost.push_back(prefix);
    }
    LT_TRY(FindHeldVersions(survey_, outermost, plan_));
    for (const std::string& prefix : outermost) LT_TRY(ChooseVersions(prefix));
    if (plan_.purged.noncurrent.objects() > 0) {
      plan_.refusals.append_range(
          OpenTables(survey_.location, census_)->OutOfReach(wanted_.selects));
    }
    ChooseUploads();
    plan_.out_of_scope = census_.Total().leftovers.Sum();
    for (const StoredBytes& part :
         {plan_.purged.Sum(), plan_.too_young, plan_.last_copies, plan_.held}) {
      plan_.out_of_scope -= part;
    }
    if (const Result<> fits =
            CheckDeleteLimit(plan_.purged.Sum().bytes(), wanted_.max_delete_bytes);
        !fits) {
      plan_.refusals.push_back(fits.error().message);
    }
    return std::move(plan_);
  }

 private:
  void CloseGaps() {
    for (const ListGap& gap : census_.gaps) {
      plan_.closed.insert(gap.prefix.substr(0, gap.prefix.rfind('/') + 1));
      Incomplete(gap.error.message);
    }
    if (census_.uploads_error) Incomplete(census_.uploads_error->message);
    if (census_.versioning != Versioning::kOff && census_.versioning != Versioning::kEnabled) {
      plan_.notes.emplace_back(
          "Versioning is not known to be enabled, so entries with the version ID \"null\" stay: a "
          "new write would take that ID.");
    }
  }

  void Incomplete(std::string note) {
    plan_.notes.push_back(std::move(note));
    plan_.complete = false;
  }

  void Skip(const FoundTable& table, std::string reason) {
    plan_.closed.insert(table.prefix);
    plan_.skipped.push_back({survey_.RootOf(table).Uri(), std::move(reason)});
    plan_.complete = false;
  }

  // A table that is left out is not read, so all of it is closed, with any table nested in it.
  void ReadTables() {
    std::vector<const FoundTable*> to_read;
    for (const FoundTable& table : census_.tables) {
      if (wanted_.selects && !wanted_.selects(survey_.RootOf(table).Uri())) {
        plan_.closed.insert(table.prefix);
        continue;
      }
      open_.insert(table.prefix);
      if (HasVersions(table) || !census_.WhollyListed(table.prefix)) to_read.push_back(&table);
    }
    const std::vector<Result<Losses>> found = FindLosses(survey_, to_read);
    for (const auto& [table, losses] : std::views::zip(to_read, found)) {
      if (!losses) {
        Skip(*table, losses.error().message);
      } else if (!losses->damage.empty()) {
        Skip(*table, losses->damage.front());
      } else {
        Keep(*table, *losses);
      }
    }
  }

  // One table's longer window does not hold up the others. If all have one, the plan is refused.
  void LeaveTablesKeptLonger() {
    std::vector<std::pair<std::string, std::string>> longer;
    for (const std::string& prefix : open_) {
      const std::vector<std::string> reasons = ShortenedWindows(rules_, prefix, options_);
      if (!reasons.empty()) longer.emplace_back(prefix, reasons.front());
    }
    if (longer.size() == open_.size()) return;
    for (const auto& [prefix, reason] : longer) {
      plan_.closed.insert(prefix);
      plan_.notes.push_back(fmt::format("{} is left as it is. {}",
                                        Location(survey_.location.shared_store(), prefix).Uri(),
                                        reason));
    }
  }

  bool HasVersions(const FoundTable& table) const {
    for (const FoundTable& inner : std::span(&table, std::to_address(census_.tables.end()))) {
      if (!inner.prefix.starts_with(table.prefix)) break;
      if (inner.tally.leftovers.noncurrent.objects() > 0) return true;
    }
    return false;
  }

  void Keep(const FoundTable& table, const Losses& losses) {
    for (const auto* files : {&losses.essential, &losses.history, &losses.doubtful}) {
      for (const DeletedFile& file : *files) plan_.kept.insert(table.prefix + file.copy.key);
    }
    if (losses.has_copies()) NoteLosses(survey_.RootOf(table).Uri());
  }

  void NoteLosses(const std::string& uri) {
    plan_.notes.push_back(fmt::format(
        "{} has lost files that it needs, or may need. Their last copies stay; see `lowtide "
        "undelete`.",
        uri));
  }

  Result<> KeepLostReferences() {
    std::set<std::string> borrowers;
    for (const LostReference& lost : LT_TRY(FindLostReferences(survey_))) {
      if (plan_.kept.insert(lost.file.copy.key).second) borrowers.insert(lost.table);
    }
    for (const std::string& uri : borrowers) NoteLosses(uri);
    if (!wanted_.options.all_objects) return {};
    const DoubtfulCopies doubtful = LT_TRY(FindDoubtfulCopies(survey_));
    plan_.kept.insert_range(doubtful.keys);
    if (!doubtful.keys.empty())
      Incomplete(doubtful.why + " The last copy of each deleted file is kept.");
    return {};
  }

  Result<> WidenToLocation() {
    open_.insert(survey_.location.prefix());
    if (const std::optional<std::string> table = LT_TRY(FindEnclosingTable(survey_))) {
      plan_.refusals.push_back(fmt::format(
          "{} is part of the table at {}, and only all of a table shows what it needs. Name the "
          "table's folder.",
          survey_.location.Uri(), survey_.location.store().Uri(*table)));
    }
    // A folder that could not be listed may be the metadata of a table that we have not seen.
    for (const ListGap& gap : census_.gaps) {
      if (const auto owner = census_.formats.MetadataOwner(gap.prefix))
        plan_.closed.emplace(*owner);
    }
    return {};
  }

  Result<> ChooseVersions(const std::string& prefix) {
    const int64_t versions_before = plan_.purged.noncurrent.objects();
    std::vector<Verdict> verdicts;
    bool any = false;
    LT_TRY(survey_.versions->ForEachUnder(prefix, [&](std::span<const ObjectInfo> versions) {
      JudgeKey(survey_, plan_, versions, verdicts);
      for (const auto& [entry, verdict] : std::views::zip(versions, verdicts)) {
        any = any || verdict == Verdict::kGoes;
        if (entry.is_delete_marker) {
          if (verdict == Verdict::kGoes) plan_.purged.delete_markers.AddDeleteMarker(entry.key);
          if (verdict != Verdict::kGoes && !IsOutOfScope(survey_, plan_, entry.key)) {
            Verdict why = std::ranges::contains(verdicts, Verdict::kHeld) ? Verdict::kHeld
                                                                          : Verdict::kTooYoung;
            if (plan_.kept.contains(entry.key)) why = Verdict::kLastCopy;
            TotalFor(why).AddDeleteMarker(entry.key);
          }
        } else if (verdict != Verdict::kStays) {
          TotalFor(verdict).AddObject(entry.storage_class, entry.size);
          if (verdict != Verdict::kGoes) continue;
          plan_.early.Add(entry.storage_class, entry.size, census_.taken - entry.modified);
        }
      }
    }));
    if (any) plan_.scopes.insert(prefix);
    if (plan_.purged.noncurrent.objects() > versions_before)
      RequireConsent(prefix, ShortenedWindows);
    return {};
  }

  StoredBytes& TotalFor(Verdict verdict) {
    if (verdict == Verdict::kGoes) return plan_.purged.noncurrent;
    if (verdict == Verdict::kHeld) return plan_.held;
    return verdict == Verdict::kLastCopy ? plan_.last_copies : plan_.too_young;
  }

  void ChooseUploads() {
    const std::optional<TimePoint> before = DaysBefore(census_.taken, options_.abort_days);
    for (const Upload& upload : census_.uploads) {
      if (!IsUnderAny(upload.key, open_) || IsOutOfScope(survey_, plan_, upload.key)) continue;
      // A server that does not say when an upload began leaves that time at zero.
      const bool young = before && (upload.initiated > *before || upload.initiated == TimePoint());
      (young ? plan_.too_young : plan_.purged.uploads).AddUpload(upload.storage_class, upload.size);
      if (young) continue;
      plan_.uploads.push_back(upload);
      RequireConsent(upload.key, ShortenedAborts);
    }
  }

  void RequireConsent(std::string_view prefix, decltype(&ShortenedWindows) shortened) {
    std::vector<std::string> refusals = shortened(rules_, prefix, options_);
    if (census_.rules_error && !options_.shorten_recovery) {
      refusals.push_back(
          fmt::format("The bucket's lifecycle rules could not be read ({}), so how long they keep "
                      "old versions is unknown. Allow reading them, or add {}.",
                      census_.rules_error->message, Setting::kShortenRecovery));
    }
    for (std::string& why : refusals) {
      if (!std::ranges::contains(plan_.refusals, why)) plan_.refusals.push_back(std::move(why));
    }
  }

  const Survey& survey_;
  const Census& census_;
  const PurgeOptions& wanted_;
  const RuleOptions& options_;
  const LifecycleRules rules_ = WithOursAtOnce(census_.rules.value_or(LifecycleRules()));
  std::set<std::string, std::less<>> open_;
  PurgePlan plan_;
};

}  // namespace

Result<PurgePlan> PlanPurge(const Survey& survey, const PurgeOptions& wanted) {
  return PurgePlanner(survey, wanted).Plan();
}

}  // namespace lowtide
