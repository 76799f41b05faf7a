#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/finding_words.h"
#include "base/units.h"
#include "report/audit.h"
#include "report/html/sections.h"

namespace lowtide {
namespace {

constexpr size_t kHealthRowsUnfolded = 10;

using FaultsByTable = std::map<std::string_view, std::set<std::string_view>>;

void CollectFaults(std::span<const Finding> findings, FaultsByTable& faults) {
  for (const Finding& finding : findings) {
    if (finding.table && (IsOfTimeline(finding.id) || finding.severity == Severity::kDanger)) {
      faults[*finding.table].insert(WordsFor(finding.id).title);
    }
    CollectFaults(finding.effects, faults);
  }
}

Html DayOf(const std::optional<TimePoint>& time, const std::string& name, std::string_view absent) {
  if (time) return Markup("<time>{}</time>", FormatDate(*time));
  return Markup("{}", name.empty() ? absent : std::string_view(name));
}

}  // namespace

Html HealthDetail(const PageFigures& figures) {
  const AccountAudit& account = figures.account;
  if (account.tables() == 0) return {};
  FaultsByTable faults;
  CollectFaults(figures.findings, faults);
  struct Row {
    const TableAudit* table;
    const std::set<std::string_view>* faults;
  };
  std::vector<Row> rows;
  for (const LocationAudit& each : account.locations) {
    for (const TableAudit& table : each.report.tables) {
      std::set<std::string_view>& own = faults[table.uri];
      if (table.status != TableStatus::kAudited && own.empty()) own.insert(Name(table.status));
      rows.push_back({&table, &own});
    }
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) {
    return std::pair(row.faults->size(), row.table->shape ? row.table->shape->active_commits : 0);
  });
  Grid grid({{"Table"},
             {"State"},
             {"Last commit", Grid::Kind::kText, Grid::Show::kIfWide},
             {"Last clean", Grid::Kind::kText, Grid::Show::kIfWide},
             {"Commits", Grid::Kind::kCount, Grid::Show::kIfWide},
             {"Unfinished", Grid::Kind::kCount, Grid::Show::kIfWide}});
  int64_t healthy = 0;
  for (const auto& [table, own] : rows) {
    healthy += own->empty() ? 1 : 0;
    const TableShape shape = table->shape.value_or(TableShape());
    grid.Add({ShortName(table->uri, account),
              own->empty()
                  ? Markup("Healthy")
                  : Markup(R"(<span class="hot">{}</span>)", fmt::to_string(fmt::join(*own, "; "))),
              DayOf(shape.last_commit_at, shape.last_commit, table->shape ? "none" : "unknown"),
              DayOf(shape.last_clean_at, shape.last_clean, table->shape ? "none seen" : "unknown"),
              shape.active_commits, shape.pending_instants});
  }
  return Markup(
      R"(<p class="quiet">Healthy: {} of {}. The audit found no danger in those, and no fault in their history of commits.</p>{})",
      FormatCount(healthy), Counted(std::ssize(rows), "table"), grid.Folded(kHealthRowsUnfolded));
}

}  // namespace lowtide
