#include "iceberg/fixes.h"

#include <algorithm>
#include <utility>

#include "base/setting.h"
#include "base/text.h"
#include "iceberg/plan.h"

namespace lowtide::iceberg {
namespace {

bool IsControl(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

// A Hadoop table is named after its folder, and so is a catalog's as a rule.
std::string SqlName(const State& state) {
  const std::string& location = state.current().location;
  const std::vector<std::string> parts =
      state.versions.entry ? state.versions.entry->name()
                           : std::vector{std::string(
                                 BaseName(location.substr(0, location.find_last_not_of('/') + 1)))};
  std::string name;
  for (const std::string& part : parts) {
    name += name.empty() ? "`" : ".`";
    for (const char c : part) name.append(c == '`' ? 2 : 1, c);
    name += '`';
  }
  return name;
}

// Spark replaces ${...} and its shell splits at ";" before the statement is parsed.
std::string SqlText(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    const bool special = IsControl(c) || std::string_view("'\\$;").contains(c);
    literal += special ? fmt::format("\\u{:04X}", static_cast<int>(c)) : std::string(1, c);
  }
  return literal + "'";
}

std::string Procedure(std::string_view name, const State& state, std::string_view arguments = {}) {
  return fmt::format("CALL system.{}(table => {}{})", name, SqlText(SqlName(state)), arguments);
}

std::string OlderThan(const State& state, Duration age) {
  const TimePoint now = state.site.now;
  return fmt::format(", older_than => TIMESTAMP '{}'",
                     FormatTime(now - std::min(age, now.time_since_epoch())));
}

// Null if no flag keeps as much.
std::optional<std::string> KeepFlag(const Retention& retention) {
  switch (retention.source) {
    case Retention::Source::kProperties:
      return "";
    case Retention::Source::kBoth:
      return std::nullopt;
    case Retention::Source::kAssumed:
    case Retention::Source::kFlags:
      if (retention.max_age == Duration(0) && retention.max_staged_age > Duration(0)) {
        return fmt::format(" {} {}", Setting::kKeepCommits, retention.min_snapshots);
      }
      return fmt::format(" {} {}", Setting::kKeepHours, retention.max_age / std::chrono::hours(1));
  }
  std::unreachable();
}

std::string_view InSpark(const State& state) {
  return state.versions.entry ? "In Spark, first USE the table's catalog."
                              : "In Spark, first USE the table's catalog and namespace.";
}

Fix CleanFix(const State& state, const Retention& retention, std::string_view action,
             std::string_view more_flags, bool has_sql = true) {
  Fix fix{.advice = has_sql ? fmt::format("{} {}", action, InSpark(state)) : std::string(action)};
  const std::optional<std::string> keep = KeepFlag(retention);
  if (state.versions.authority == Authority::kNobody) {
    fix.advice += fmt::format(" For lowtide to do it, audit again with {}.", Setting::kCatalog);
  } else if (keep && WhyNotCleaned(state).empty()) {
    fix.command =
        fmt::format("lowtide clean {}{}{}", ShellQuote(state.site.root.Uri()), *keep, more_flags);
    if (state.versions.entry)
      fix.command += fmt::format(" {} ", Setting::kCatalog) + ShellQuote(state.catalog->spelled());
  }
  return fix;
}

}  // namespace

Fix ExpiryFix(const State& state, const Retention& retention, bool old_snapshots,
              bool old_metadata_files) {
  Fix fix = CleanFix(state, retention,
                     old_snapshots ? "Expire the old snapshots, which deletes their files."
                                   : "Clean the table, which deletes these files.",
                     "", old_snapshots || old_metadata_files);
  std::string arguments;
  if (retention.source != Retention::Source::kProperties) {
    arguments = fmt::format("{}, retain_last => {}", OlderThan(state, retention.max_age),
                            retention.min_snapshots);
  }
  if (old_snapshots) fix.sql.push_back(Procedure("expire_snapshots", state, arguments));
  // An identifier has no escapes.
  const std::string name = SqlName(state);
  if (old_metadata_files && !name.contains('$') && !name.contains(';') &&
      std::ranges::none_of(name, IsControl)) {
    fix.sql.push_back(fmt::format(
        "ALTER TABLE {} SET TBLPROPERTIES ('write.metadata.delete-after-commit.enabled' = 'true')",
        name));
  }
  return fix;
}

Fix OrphansFix(const State& state, const Retention& retention, Duration orphans_after) {
  std::string flags = fmt::format(" {}", Setting::kOrphans);
  if (orphans_after != Ages().orphans_after) {
    flags += fmt::format(" {} {}s", Setting::kOrphansAfter, orphans_after.count() / 1000);
  }
  Fix fix = CleanFix(state, retention,
                     "Delete the orphaned files. Spark's remove_orphan_files also deletes other "
                     "jobs' files in the folder, which lowtide leaves.",
                     flags);
  // Spark refuses less than a day.
  fix.sql.push_back(Procedure("remove_orphan_files", state,
                              OlderThan(state, std::max(orphans_after, kRecentUse))));
  return fix;
}

Fix MergeFix(const State& state) {
  return {.advice = fmt::format("Merge the small files into large ones. {}", InSpark(state)),
          .sql = {Procedure("rewrite_data_files", state)}};
}

}  // namespace lowtide::iceberg
