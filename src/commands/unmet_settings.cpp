#include "commands/unmet_settings.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "commands/table_flags.h"
#include "report/amounts.h"

namespace lowtide {
namespace {

// Without what people add or change by mistake when they write a path.
std::string LooseSpelling(std::string_view path) {
  std::string text = WithS3Scheme(Lower(Trim(path)));
  std::ranges::replace(text, '\\', '/');
  std::string loose;
  for (const std::string_view part : Split(text, '/')) {
    if (!part.empty() && part != "." && part != ".." && part != "s3:" && part != "file:") {
      loose = JoinPath(loose, part);
    }
  }
  if (loose.ends_with("/*") || loose.ends_with("/**")) loose.erase(loose.rfind('/'));
  return loose;
}

// One letter added, left out or changed, or two swapped.
bool DiffersByALetter(std::string_view a, std::string_view b) {
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  if (a.size() == 2 && b.size() == 2) return a[0] == b[1] && a[1] == b[0];
  return a.size() <= 1 && b.size() <= 1;
}

// Whether `glob` names the table or a folder above it, but for a slip. Both are in LooseSpelling.
bool NearlyNames(const std::string& glob, std::string_view table) {
  if (MatchesPath(glob, table) || MatchesPath(glob + "/*", table)) return true;
  const size_t wildcard = std::min(glob.find_first_of("*?["), glob.size());
  const std::string_view name = std::string_view(glob).substr(0, wildcard);
  const std::string rest = glob.substr(wildcard);
  // With a letter changed, too short a name would match nearly any table.
  if (name.size() < (rest.empty() ? 2U : 4U)) return false;
  for (size_t start = 0; start < table.size();) {
    const std::string_view tail = table.substr(start);
    for (size_t size = name.size() - 1; size <= std::min(name.size() + 1, tail.size()); ++size) {
      if (!DiffersByALetter(name, tail.substr(0, size))) continue;
      const std::string_view after = tail.substr(size);
      if (MatchesGlob(rest, after) || MatchesGlob(rest + "/*", after)) return true;
    }
    start += std::min(tail.find('/'), tail.size()) + 1;
  }
  return false;
}

std::string NearMiss(std::string_view glob, std::string_view table) {
  return fmt::format(
      "The settings' section [table.\"{}\"] matches no table here, but nearly matches {}, which "
      "has "
      "no section and would get the general settings. Correct the name, or give that table a "
      "section of its own, which can be empty.",
      glob, table);
}

}  // namespace

Result<std::string> CheckSectionsOfTable(const Arguments& arguments, const std::string& uri,
                                         bool acts) {
  if (arguments.has_section()) return "";
  const Flags policies = KeepFlags();
  const bool keep_given =
      std::ranges::any_of(policies, [&](const Flag& flag) { return arguments.IsGiven(flag); });
  const auto is_overridden = [&](const auto& setting) {
    return arguments.IsGiven(setting.first) ||
           (keep_given &&
            std::ranges::contains(policies, std::string_view(setting.first), &Flag::name));
  };
  for (const Settings::ForTables& section : arguments.sections()) {
    if (std::ranges::all_of(section.values, is_overridden) ||
        !NearlyNames(LooseSpelling(section.glob), LooseSpelling(uri))) {
      continue;
    }
    const std::string note = NearMiss(section.glob, uri);
    if (acts) return Fail(ErrorKind::kRefused, "{}", note);
    return Paragraphs(std::vector{note}, "Note: ");
  }
  return "";
}

Result<> ReportUnmetSettings(const Arguments& arguments, std::span<const std::string> tables,
                             Outcome& outcome) {
  const auto matches = [&](const std::string& glob) {
    return std::ranges::any_of(tables,
                               [&](const std::string& uri) { return MatchesPath(glob, uri); });
  };
  std::vector<std::string> unsafe;
  std::vector<std::string> notes;
  const std::vector<std::string>& excludes = arguments.All(flag::kExclude);
  const auto nearly_excluded = [&](const std::string& glob) {
    return std::ranges::find_if(tables, [&, loose = LooseSpelling(glob)](const std::string& uri) {
      const auto names_it = [&](const std::string& each) { return MatchesPath(each, uri); };
      return NearlyNames(loose, LooseSpelling(uri)) && std::ranges::none_of(excludes, names_it);
    });
  };
  for (const std::string& glob : excludes) {
    if (matches(glob)) continue;
    if (std::ranges::any_of(SplitList(glob), matches)) {
      unsafe.push_back(
          fmt::format("--exclude {} is one glob, and matches no table; give --exclude for each.",
                      ShellQuote(glob)));
    } else if (const auto meant = nearly_excluded(glob); meant != tables.end()) {
      unsafe.push_back(fmt::format(
          "--exclude {} matches no table, but nearly matches {}; correct it or leave it out.",
          ShellQuote(glob), *meant));
    } else if (arguments.IsGiven(flag::kExclude)) {
      notes.push_back(fmt::format("--exclude {} matches no table.", ShellQuote(glob)));
    }
  }
  for (const std::string& glob : arguments.All(flag::kInclude)) {
    if (matches(glob)) continue;
    const std::string loose = LooseSpelling(glob);
    const auto meant = std::ranges::find_if(
        tables, [&](const std::string& uri) { return NearlyNames(loose, LooseSpelling(uri)); });
    if (meant == tables.end()) {
      notes.push_back(fmt::format("--include {} matches no table.", ShellQuote(glob)));
    } else {
      unsafe.push_back(fmt::format(
          "--include {} matches no table, but nearly matches {}; correct it or leave it out.",
          ShellQuote(glob), *meant));
    }
  }
  std::vector<std::pair<std::string, std::string>> without_section;  // In LooseSpelling, as is.
  for (const std::string& uri : tables) {
    const auto names_it = [&](const auto& section) { return MatchesPath(section.glob, uri); };
    if (std::ranges::none_of(arguments.sections(), names_it)) {
      without_section.emplace_back(LooseSpelling(uri), uri);
    }
  }
  for (const Settings::ForTables& section : arguments.sections()) {
    if (section.values.empty()) continue;
    if (!matches(section.glob)) {
      const std::string glob = LooseSpelling(section.glob);
      const auto meant = std::ranges::find_if(
          without_section, [&](const auto& table) { return NearlyNames(glob, table.first); });
      if (meant != without_section.end()) {
        unsafe.push_back(NearMiss(section.glob, meant->second));
      } else {
        notes.push_back(fmt::format("The settings' section [table.\"{}\"] matches no table here.",
                                    section.glob));
      }
      continue;
    }
    for (const auto& [name, values] : section.values) {
      if (AllFlags().at(name).scope != flag::Scope::kLocation || values == arguments.All(name) ||
          arguments.IsGiven(name))
        continue;
      unsafe.push_back(
          fmt::format("The settings give {} for the table '{}', but it holds for a whole run. Move "
                      "it to the general keys, or give it on the command line.",
                      name, section.glob));
    }
  }
  if (!unsafe.empty() && arguments.Switch(flag::kApply))
    return Fail(ErrorKind::kRefused, "{}", unsafe.front());
  notes.append_range(unsafe);
  outcome.text = Paragraphs(notes, "Note: ") + outcome.text;
  outcome.json["unmet_settings"] = notes;
  return {};
}

}  // namespace lowtide
