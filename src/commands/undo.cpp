#include "commands/undo.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "bucket/census.h"
#include "commands/pasting.h"
#include "storage/journal.h"

namespace lowtide {
namespace {

constexpr size_t kUndoCommandsShown = 5;

struct Undo {
  std::string note;
  std::optional<TimePoint> until;
  std::vector<std::string> commands;
};

// As `undelete --run` decides.
bool CanComeBack(const JournalEntry& entry) {
  switch (entry.reason) {
    case DeleteReason::kSavepoint:
      return true;
    case DeleteReason::kClean:
    case DeleteReason::kOrphans:
      return !entry.uri.contains("/.hoodie/");
    case DeleteReason::kRollback:
    case DeleteReason::kRestore:
    case DeleteReason::kArchive:
    case DeleteReason::kMarkers:
    case DeleteReason::kIndex:
    case DeleteReason::kMetadata:
    case DeleteReason::kPurge:
      break;
  }
  return false;
}

std::set<std::string> TablesOfRun(const Json& outcome) {
  std::set<std::string> tables;
  const auto add = [&](const Json& part) {
    if (const Json table = part.value("table", Json()); table.is_string()) {
      tables.insert(table.get<std::string>());
    }
  };
  add(outcome);
  if (outcome.contains("steps")) std::ranges::for_each(outcome["steps"], add);
  return tables;
}

// What undoing needs, and cannot do, in the formats of the tables that the run changed.
std::string LimitsOfUndo(const Json& outcome) {
  bool hudi = false, snapshots = false;
  const auto add = [&](const Json& part) {
    if (!part.contains("delete") || part["delete"].empty()) return;
    const Json format = part.value("format", Json("hudi"));
    hudi = hudi || format == "hudi";
    snapshots = snapshots || (format == "iceberg" && !part.value("snapshots", Json()).empty());
  };
  add(outcome);
  if (outcome.contains("steps")) {
    for (const Json& step : outcome["steps"]) {
      if (step.value("status", Json()) == "applied") add(step);
    }
  }
  std::string text;
  if (snapshots) {
    text +=
        "In an Iceberg table only the files come back: its expired snapshots stay expired, and "
        "cannot be queried again. ";
  }
  if (hudi) {
    text += fmt::format(
        "In a Hudi table, undoing needs the job paused ({0} paused) or its lock ({0} lock), even "
        "if you cleaned with {0} running. ",
        Setting::kWriters);
  }
  return text;
}

std::optional<TimePoint> FirstExpiry(std::span<const JournalEntry> entries, const Census& census,
                                     const ObjectStore& store) {
  const RuleEvaluator rules(census.rules.value_or(LifecycleRules()), Versioning::kEnabled,
                            census.taken, Assume::kMost);
  const size_t key_start = store.Uri("").size();
  std::optional<TimePoint> first;
  std::vector<Schedule> schedules;
  for (const JournalEntry& entry : entries) {
    const std::string key = entry.uri.substr(key_start);
    const std::array versions = {
        ObjectInfo{.key = key, .modified = entry.time, .is_delete_marker = true},
        ObjectInfo{.key = key, .size = entry.bytes, .modified = entry.time, .is_latest = false}};
    rules.Evaluate(versions, schedules);
    if (const std::optional<Due>& due = schedules[1].removed) {
      first = std::min(first.value_or(due->at), due->at);
    }
  }
  return first;
}

Result<Undo> FindUndoIn(const Invocation& invocation, const Location& location,
                        std::span<const JournalEntry> entries, const std::string& journal,
                        const Json& outcome) {
  Census census{.taken = invocation.clock.Now()};
  LT_TRY(ReadBucketSettings(location.store(), census));
  if (census.versioning && census.versioning != Versioning::kEnabled) {
    return Undo{"Deleting those files cannot be undone: versioning is not enabled there."};
  }

  Undo undo{.until = FirstExpiry(entries, census, location.store())};
  std::string when = "for as long as no lifecycle rule or purge removes their old versions";
  if (undo.until) {
    when =
        fmt::format("until {} 00:00 UTC, when a lifecycle rule starts to remove their old versions",
                    FormatDate(*undo.until));
  } else if (census.rules_error) {
    when = "until a lifecycle rule removes their old versions (the rules could not be read)";
  }
  undo.note = fmt::format("{} deleted files can be brought back {}.",
                          census.versioning ? "The" : "If the bucket keeps versions, the", when);
  const std::set<std::string> tables = TablesOfRun(outcome);
  std::set<std::string> touched;
  for (const JournalEntry& entry : entries) {
    std::string_view folder = entry.uri;
    while (!folder.empty() && !tables.contains(std::string(folder))) folder = ParentPath(folder);
    touched.emplace(folder.empty() ? location.Uri() : std::string(folder));
  }
  for (const std::string& table : touched) {
    undo.commands.push_back(fmt::format("lowtide undelete {} --run {}{}", ShellQuote(table),
                                        ShellQuote(journal),
                                        ConnectionFlags(invocation.arguments)));
  }
  return undo;
}

Result<Undo> FindUndo(const Invocation& invocation, TimePoint started, const std::string& journal,
                      const Json& outcome) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(journal, ignored)) {
    return Fail(ErrorKind::kInvalid, "the journal {} is not a file", journal);
  }
  std::vector<JournalEntry> entries = LT_TRY(ReadJournal(journal));
  std::erase_if(entries, [&](const JournalEntry& entry) {
    return entry.time < std::chrono::floor<std::chrono::seconds>(started);
  });
  // Every write removes its own markers, and tidies the metadata table.
  if (std::ranges::all_of(entries, [](const JournalEntry& entry) {
        return entry.reason == DeleteReason::kMarkers || entry.reason == DeleteReason::kMetadata;
      })) {
    return Undo{};
  }
  if (std::ranges::contains(entries, DeleteReason::kRestore, &JournalEntry::reason)) {
    return Undo{
        "A restore cannot be undone: write again what is still wanted of the later commits."};
  }
  const std::string purged =
      std::ranges::contains(entries, DeleteReason::kPurge, &JournalEntry::reason)
          ? "What was purged is gone for good. "
          : "";
  std::erase_if(entries, std::not_fn(CanComeBack));
  if (entries.empty()) {
    return Undo{purged.empty() ? "The deleted files cannot be brought back, but no committed row "
                                 "was in them."
                               : std::string(Trim(purged))};
  }
  std::vector<std::string> uris = {invocation.arguments.Text("TABLE")};
  if (outcome.contains("locations")) outcome["locations"].get_to(uris);
  Undo all{.note = purged};
  std::map<std::string, std::vector<std::string>> by_note;
  for (const std::string& uri : uris) {
    const Location location = LT_TRY(invocation.connector.OpenExisting(uri));
    const auto others = std::ranges::partition(
        entries, [folder = location.Uri()](auto& entry) { return IsWithin(entry.uri, folder); });
    const std::span own(entries.begin(), others.begin());
    if (own.empty()) continue;
    const Undo undo = LT_TRY(FindUndoIn(invocation, location, own, journal, outcome));
    by_note[undo.note].push_back(uri);
    if (undo.until) all.until = std::min(*undo.until, all.until.value_or(*undo.until));
    all.commands.append_range(undo.commands);
  }
  for (const auto& [note, places] : by_note) {
    if (by_note.size() > 1) all.note += fmt::format("In {}: ", fmt::join(places, ", "));
    all.note += note + ' ';
  }
  if (!all.commands.empty()) all.note += LimitsOfUndo(outcome);
  all.note = std::string(Trim(all.note));
  return all;
}

}  // namespace

std::string WarningIfFinal(const Result<Versioning>& versioning) {
  if (versioning && *versioning == Versioning::kEnabled) return "";
  return Paragraph(versioning || FailedWith(versioning, ErrorKind::kUnsupported)
                       ? "This deletion cannot be undone: versioning is not enabled there."
                       : "This deletion cannot be undone unless versioning is enabled, and that "
                         "setting could not be read.",
                   "Warning: ");
}

void ReportUndo(const Command& command, const Invocation& invocation, TimePoint started,
                Outcome& outcome) {
  const Json journal = outcome.json.value("journal", Json());
  if (!journal.is_string()) return;
  // A purge's journal can be too long to read back, and says nothing new.
  const Result<Undo> found =
      command.name == "purge"
          ? Result<Undo>(Undo{"What was purged is gone for good."})
          : FindUndo(invocation, started, journal.get<std::string>(), outcome.json);
  const Undo undo =
      found ? *found
            : Undo{"Whether the deletion can be undone is unknown: " + found.error().message};
  if (undo.note.empty()) return;
  outcome.json["undo"] = {{"until", undo.until ? Json(FormatTime(*undo.until)) : Json()},
                          {"commands", undo.commands},
                          {"note", undo.note}};
  outcome.text += Paragraph(undo.note);
  for (const std::string& line : undo.commands | std::views::take(kUndoCommandsShown)) {
    outcome.text += fmt::format("  {}\n", Printable(line));
  }
  if (undo.commands.size() > kUndoCommandsShown) {
    outcome.text += fmt::format("  and likewise for {} more\n",
                                FormatCount(std::ssize(undo.commands) - kUndoCommandsShown));
  }
}

}  // namespace lowtide
