#include "report/html/figures.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "audit/teams.h"
#include "report/audit.h"
#include "report/findings.h"

namespace lowtide {
namespace {

constexpr std::string_view kOfNoLocation = "Other Spark and Athena work";

std::string KindOfHolding(const Holding& holding) {
  if (holding.dataset != nullptr) return fmt::format("Folder ({})", holding.dataset->kind);
  if (holding.table == nullptr) return "Deleted table";
  return holding.table->kind.empty() ? "Table" : holding.table->kind;
}

/// A line for each holding, one for the rest of each location, and one for the rest of the jobs.
std::vector<CostLine> LinesOfAccount(const AccountAudit& account) {
  std::vector<CostLine> lines;
  std::map<const LocationAudit*, std::pair<Charges, PricedStorage>> held;
  for (const Holding& holding : account.Holdings()) {
    lines.push_back({.name = std::string(ShortName(holding.uri, account)),
                     .kind = KindOfHolding(holding),
                     .team = OwnerOf(account.teams, holding.uri),
                     .location = holding.location->report.location,
                     .uri = holding.uri,
                     .storage = holding.Priced(),
                     .exact = holding.charges});
    held[holding.location].first += holding.charges;
    held[holding.location].second += lines.back().storage;
  }
  Charges all_held;
  for (const LocationAudit& each : account.locations) {
    const auto [charges, storage] = held[&each];
    all_held += charges;
    CostLine rest{.name = "Other files and requests",
                  .kind = "Other",
                  .team = kNobody,
                  .location = each.report.location,
                  .storage = {each.report.storage, each.report.pricing},
                  .exact = RestOf(each.bill.charges, charges)};
    rest.storage -= storage;
    if (rest.storage.Sum().objects == 0) rest.name = "Requests outside tables";
    if (account.several()) rest.name += " in " + each.report.location;
    rest.exact.spark = rest.exact.athena = std::nullopt;
    if (rest.exact.total() + rest.exact.avoidable > 0 || rest.storage.Sum().bytes > 0)
      lines.push_back(std::move(rest));
  }
  const Charges rest = RestOf(account.charges(), all_held);
  if (rest.spark > 0 || rest.athena > 0) {
    lines.push_back({.name = std::string(kOfNoLocation),
                     .kind = "Other",
                     .team = kNobody,
                     .exact = {.spark = rest.spark, .athena = rest.athena}});
  }
  return lines;
}

struct CostColumn {
  double (*usd)(const Charges&);
  Cents Costs::* cents;
};

constexpr std::array<CostColumn, 4> kPartsOfBill = {{
    {[](const Charges& of) { return of.storage; }, &Costs::storage},
    {[](const Charges& of) { return of.requests.value_or(0); }, &Costs::requests},
    {[](const Charges& of) { return of.spark.value_or(0); }, &Costs::spark},
    {[](const Charges& of) { return of.athena.value_or(0); }, &Costs::athena},
}};
constexpr CostColumn kAvoidablePart = {[](const Charges& of) { return of.avoidable; },
                                       &Costs::avoidable};

enum class ShareAmong { kTeams, kLocations, kLines };

/// From the top down, so that a team of many cheap tables is still right to a cent. `lines` are
/// sorted by team and location.
void ShareCents(Cents total, std::span<CostLine> lines, const CostColumn& column,
                ShareAmong among) {
  std::vector<std::span<CostLine>> runs;
  std::vector<double> usd;
  std::vector<Cents> most;
  const auto together = [&](const CostLine& a, const CostLine& b) {
    return among == ShareAmong::kTeams
               ? a.team == b.team
               : among == ShareAmong::kLocations && a.location == b.location;
  };
  for (const auto run : lines | std::views::chunk_by(together)) {
    runs.emplace_back(run);
    usd.push_back(0);
    most.push_back(0);
    for (const CostLine& line : run) {
      usd.back() += column.usd(line.exact);
      most.back() += line.costs.total();
    }
  }
  if (column.cents != &Costs::avoidable) most.clear();
  const std::vector<Cents> shares = Apportion(total, usd, most);
  for (size_t i = 0; i < runs.size(); ++i) {
    if (among == ShareAmong::kLines) {
      runs[i].front().costs.*column.cents = shares[i];
    } else {
      ShareCents(shares[i], runs[i], column,
                 among == ShareAmong::kTeams ? ShareAmong::kLocations : ShareAmong::kLines);
    }
  }
}

void RoundLines(const Charges& all, std::span<CostLine> lines) {
  std::ranges::stable_sort(
      lines, {}, [](const CostLine& line) { return std::pair(line.team, line.location); });
  std::array<double, kPartsOfBill.size()> usd{};
  for (size_t i = 0; i < usd.size(); ++i) usd[i] = kPartsOfBill[i].usd(all);
  const std::vector<Cents> parts = Apportion(ToCents(all.total()), usd);
  for (size_t i = 0; i < usd.size(); ++i) {
    ShareCents(parts[i], lines, kPartsOfBill[i], ShareAmong::kTeams);
  }
  ShareCents(ToCents(all.avoidable), lines, kAvoidablePart, ShareAmong::kTeams);
}

std::vector<Remedy> RemediesOf(std::span<const Finding> findings, Cents avoidable) {
  std::vector<Remedy> remedies;
  for (const FindingGroup& group : GroupFindings(findings)) {
    Remedy& remedy = remedies.emplace_back();
    for (const Finding& finding : findings) {
      if (finding.id == group.worst->id) remedy.cases.push_back({&finding});
    }
  }
  std::vector<std::vector<double>> each;
  std::vector<double> sums;
  for (const Remedy& remedy : remedies) {
    each.emplace_back();
    sums.push_back(0);
    for (const Remedy::Case& one : remedy.cases) {
      sums.back() += each.back().emplace_back(one.finding->counted_usd);
    }
  }
  const std::vector<Cents> saves = Apportion(avoidable, sums);
  for (size_t i = 0; i < remedies.size(); ++i) {
    remedies[i].saves = saves[i];
    const std::vector<Cents> shares = Apportion(saves[i], each[i]);
    for (auto [one, cents] : std::views::zip(remedies[i].cases, shares)) {
      one.saves = cents;
      one.uncounted = ToCents(TotalUsd(*one.finding) - one.finding->counted_usd);
    }
  }
  return remedies;
}

}  // namespace

Costs& Costs::operator+=(const Costs& other) {
  for (const CostColumn& part : kPartsOfBill) this->*part.cents += other.*part.cents;
  avoidable += other.avoidable;
  bytes += other.bytes;
  return *this;
}

PageFigures::PageFigures(const AccountAudit& audited)
    : account(audited),
      charges(audited.charges()),
      findings(audited.Findings()),
      lines(LinesOfAccount(audited)) {
  RoundLines(charges, lines);
  for (CostLine& line : lines) {
    line.costs.bytes = line.storage.Sum().bytes;
    sum += line.costs;
  }
  std::ranges::stable_sort(lines, std::greater(), [](const CostLine& line) {
    return std::pair(line.costs.total(), line.exact.total());
  });
  double due_usd = 0;
  for (const auto& [report, bill] : account.locations) due_usd += report.pricing.Usd(report.Due());
  due = std::min(ToCents(due_usd), std::max<Cents>(sum.total() - sum.avoidable, 0));
  remedies = RemediesOf(findings, sum.avoidable);
}

std::vector<CostGroup> PageFigures::GroupBy(std::string (*name_of)(const CostLine&)) const {
  std::map<std::string, CostGroup> by_name;
  for (const CostLine& line : lines) {
    CostGroup& group = by_name[name_of(line)];
    group.lines.push_back(&line);
    group.costs += line.costs;
  }
  std::vector<CostGroup> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) groups.emplace_back(std::move(group)).name = name;
  std::ranges::stable_sort(groups, std::greater(), [](const CostGroup& group) {
    return std::pair(group.costs.total(), group.costs.bytes);
  });
  return groups;
}

std::vector<CostGroup> PageFigures::ByTeam() const {
  return GroupBy([](const CostLine& line) { return std::string(line.team); });
}

std::vector<CostGroup> PageFigures::ByLocation() const {
  return GroupBy([](const CostLine& line) {
    return std::string(line.location.empty() ? kOfNoLocation : line.location);
  });
}

}  // namespace lowtide
