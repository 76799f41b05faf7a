#include "audit/teams.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/units.h"

namespace lowtide {
namespace {

bool Owns(const Team& team, std::string_view uri) {
  return std::ranges::any_of(team.paths, [&](std::string_view glob) {
    // "sales/*" also means the files directly in sales, whose dataset is that folder itself.
    if (glob.ends_with("/*") || glob.ends_with("/**")) glob = ParentPath(glob);
    glob = glob.substr(0, glob.find_last_not_of('/') + 1);
    return MatchesPath(glob, uri) || MatchesPath(fmt::format("{}/*", glob), uri);
  });
}

}  // namespace

std::string_view OwnerOf(std::span<const Team> teams, std::string_view uri) {
  for (const Team& team : std::views::reverse(teams)) {
    if (Owns(team, uri)) return team.name;
  }
  return kNobody;
}

std::vector<TeamAudit> SumByTeam(const AccountAudit& account) {
  if (account.teams.empty()) return {};
  std::map<std::string_view, TeamAudit> by_name;
  for (const Team& team : account.teams) by_name[team.name].name = team.name;
  TeamAudit nobody{.name = std::string(kNobody), .storage = account.storage()};
  TeamAudit owned;
  for (const Holding& holding : account.Holdings()) {
    const std::string_view owner = OwnerOf(account.teams, holding.uri);
    TeamAudit& team = owner == kNobody ? nobody : by_name[owner];
    team.tables += holding.table != nullptr ? 1 : 0;
    team.datasets += holding.dataset != nullptr ? 1 : 0;
    if (owner == kNobody) continue;
    for (TeamAudit* sum : {&team, &owned}) {
      sum->storage += holding.Priced();
      sum->charges += holding.charges;
      sum->avoidable_storage_usd += holding.avoidable_storage_usd;
    }
  }
  nobody.storage -= owned.storage;
  nobody.charges = RestOf(account.charges(), owned.charges);
  nobody.avoidable_storage_usd =
      RestOfUsd(account.avoidable_storage_usd(), owned.avoidable_storage_usd);
  auto teams = std::ranges::to<std::vector>(std::views::values(by_name));
  std::ranges::stable_sort(teams, std::greater(),
                           [](const TeamAudit& team) { return team.charges.total(); });
  teams.push_back(std::move(nobody));
  return teams;
}

std::vector<std::string> TeamNotes(const AccountAudit& account) {
  if (account.teams.empty()) return {};
  std::set<std::string_view> idle;
  for (const Team& team : account.teams) idle.insert(team.name);
  std::vector<std::string_view> contested;
  for (const Holding& holding : account.Holdings()) {
    int owners = 0;
    for (const Team& team : account.teams) {
      if (!Owns(team, holding.uri)) continue;
      idle.erase(team.name);
      if (++owners == 2) contested.push_back(holding.uri);
    }
  }
  std::vector<std::string> notes;
  if (!idle.empty()) {
    notes.push_back(fmt::format("No table or dataset here matches the paths of the {} {}.",
                                idle.size() == 1 ? "team" : "teams", fmt::join(idle, ", ")));
  }
  if (!contested.empty()) {
    notes.push_back(fmt::format(
        "The paths of several teams match {}, such as {}. Each counts under the team that comes "
        "last in the settings.",
        Counted(std::ssize(contested), "table or dataset", "tables or datasets"),
        contested.front()));
  }
  return notes;
}

}  // namespace lowtide
