#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "audit/teams.h"
#include "base/names.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "lake/byte_class_words.h"
#include "report/audit.h"
#include "report/findings.h"
#include "report/inventory.h"
#include "report/next_steps.h"

namespace lowtide {
namespace {

// What fits a screen.
constexpr size_t kLocationsShown = 10;
constexpr size_t kTablesShown = 5;
constexpr size_t kGapsShown = 3;

std::string Headline(const AccountAudit& account) {
  const Amount all = account.storage().Sum();
  std::string text = fmt::format(
      "{}{}: {}{} in {}, with {}. Storage costs {} a month.", account.Title(),
      account.selection.takes_all() ? "" : ", as selected", account.complete() ? "" : "at least ",
      FormatBytes(all.bytes), Counted(all.objects, "object"), Counted(account.tables(), "table"),
      FormatUsd(all.usd));
  if (const double avoidable = account.avoidable_storage_usd(); avoidable > 0) {
    text += fmt::format(" Of that, {} ({:.0f}%) is avoidable.", FormatUsd(avoidable),
                        100 * avoidable / all.usd);
  }
  return Paragraph(text) + InventoriesText(account);
}

// A location that could not be read at all is always named.
std::string Gaps(const AccountAudit& account, bool everything) {
  const std::vector<AuditGap> gaps = account.Gaps();
  const size_t most = everything ? gaps.size() : account.unread.size() + kGapsShown;
  std::string text;
  for (const AuditGap& gap : gaps | std::views::take(most)) {
    text += Paragraph(gap.cause, "Incomplete: ");
  }
  if (gaps.size() > most)
    text += fmt::format("Incomplete: and {} more, which {} lists.\n", gaps.size() - most,
                        Setting::kAll);
  return text;
}

std::string LocationRows(const AccountAudit& account, size_t most) {
  if (!account.several()) return "";
  TextTable text(
      {account.locations.size() > most ? fmt::format("Costliest {} locations", most) : "Location",
       "Region of prices", ">Tables", ">Size", ">A month", ">Avoidable storage"});
  const std::vector<const LocationAudit*> locations = DearestLocationsFirst(account);
  for (const LocationAudit* each : locations | std::views::take(most)) {
    const AuditReport& report = each->report;
    text.Add({report.location, report.pricing.prices.region, FormatCount(std::ssize(report.tables)),
              FormatBytes(report.storage.Sum().bytes()), FormatUsd(report.total_usd()),
              FormatUsd(report.avoidable_usd)});
  }
  return "\n" + text.Render(2);
}

std::string TeamRows(const AccountAudit& account) {
  const Charges all = account.charges();
  const bool logs = all.requests || all.spark || all.athena;
  TextTable text({"Team", ">Tables", ">Datasets", ">Size", ">A month", ">Avoidable storage",
                  logs ? ">With requests and jobs" : ""});
  std::string note;
  for (const TeamAudit& team : SumByTeam(account)) {
    if (team.name == kNobody && team.charges.total() > 0) {
      note = Paragraph(
          fmt::format("{} is all that no team's paths cover{}.", kNobody,
                      logs ? ", with the requests and jobs that belong to no team's data" : ""),
          "  ");
    }
    text.Add({team.name, FormatCount(team.tables), FormatCount(team.datasets),
              FormatBytes(team.storage.Sum().bytes), FormatUsd(team.charges.storage),
              FormatUsd(team.avoidable_storage_usd), logs ? FormatUsd(team.charges.total()) : ""});
  }
  return text.empty() ? "" : "\n" + text.Render(2) + note;
}

std::string Classes(const AccountAudit& account) {
  const PricedStorage storage = account.storage();
  TextTable table({"What is stored", ">Objects", ">Size", ">A month"});
  for (const ByteClass each : kByteClasses) {
    const Amount& stored = storage[each];
    if (stored.objects == 0) continue;
    table.Add({std::string(WordsFor(each).title), FormatCount(stored.objects),
               FormatBytes(stored.bytes), FormatUsd(stored.usd)});
  }
  return table.empty() ? "" : "\n" + table.Render(2);
}

std::string DueToGo(const AccountAudit& account) {
  const std::string sentence = DueSentence(account);
  return sentence.empty() ? "" : "\n" + Paragraph(sentence);
}

std::string Tables(const AccountAudit& account, size_t most) {
  std::vector<Holding> rows = WorstTablesFirst(account);
  std::ranges::stable_sort(rows, std::greater(), [](const Holding& row) {
    return std::pair(row.table->avoidable_usd, row.charges.storage);
  });
  TextTable text({rows.size() > most ? fmt::format("{} most wasteful tables", most) : "Table",
                  "Format", ">Size", ">A month", ">Avoidable storage", "History that it keeps"});
  for (const Holding& row : rows | std::views::take(most)) {
    const TableAudit& table = *row.table;
    text.Add({std::string(ShortName(row.uri, account)), table.kind,
              FormatBytes(table.storage.Sum().bytes()), FormatUsd(row.charges.storage),
              FormatUsd(table.avoidable_usd),
              table.retention_in_words.empty()
                  ? fmt::format("unknown: the table is {}", Name(table.status))
                  : table.retention_in_words});
  }
  return text.empty() ? "" : "\n" + text.Render(2);
}

std::string Datasets(const AccountAudit& account, size_t most) {
  const std::vector<Holding> rows = DearestDatasetsFirst(account);
  TextTable text({rows.size() > most ? fmt::format("Costliest {} datasets (not tables)", most)
                                     : "Dataset (not a table)",
                  "Kind", ">Files", ">Size", ">Over 90 days old", ">A month"});
  for (const Holding& row : rows | std::views::take(most)) {
    const DatasetAudit& dataset = *row.dataset;
    int64_t old = 0;
    for (const auto& [days, part] : std::views::zip(lake::kAgeDays, dataset.by_age)) {
      old += days >= 90 ? part.bytes() : 0;
    }
    text.Add({std::string(ShortName(row.uri, account)), dataset.kind, FormatCount(dataset.files),
              FormatBytes(dataset.storage.Sum().bytes()), FormatBytes(old),
              FormatUsd(row.charges.storage)});
  }
  return text.empty() ? "" : "\n" + text.Render(2);
}

// A fix names no value for the writers, which only the user knows.
std::string HowToFix(std::span<const Finding> findings) {
  const auto any_runs = [&](std::string_view start) {
    return std::ranges::any_of(
        findings, [&](const Finding& finding) { return finding.fix.command.starts_with(start); });
  };
  if (!any_runs("lowtide ")) return "";
  std::string text =
      fmt::format(" Each command below only prints a plan, until you add {}.", Setting::kApply);
  if (any_runs("lowtide clean ")) {
    text += fmt::format(" To clean a Hudi table while its job writes, also add {} running.",
                        Setting::kWriters);
  }
  return text;
}

// The kinds of finding that are not among `steps`.
std::string OtherFindings(std::span<const Finding> findings, std::span<const NextStep> steps) {
  TextTable table({steps.empty() ? "Found" : "Also found", "", ">Times", ">A month"});
  for (const FindingGroup& group : GroupFindings(findings)) {
    const FindingId id = group.worst->id;
    if (std::ranges::any_of(steps, [&](const NextStep& step) { return step.first.id == id; })) {
      continue;
    }
    table.Add({std::string(Name(group.worst->severity)), Titled(id), FormatCount(group.count),
               group.usd > 0 ? FormatUsd(group.usd) : ""});
  }
  return table.empty() ? "" : "\n" + table.Render(2);
}

std::string StepsToTake(std::span<const Finding> findings, std::span<const NextStep> steps) {
  if (steps.empty()) {
    return fmt::format("\nNothing needs doing now. {} explains each finding.\n", Setting::kAll);
  }
  std::string text =
      "\n" + Paragraph(fmt::format(
                 "The {} most worth doing.{} {} shows every finding, with job options and SQL.",
                 steps.size() == 1 ? "thing" : fmt::format("{} things", steps.size()),
                 HowToFix(findings), Setting::kAll));
  int number = 0;
  for (const NextStep& step : steps) {
    text +=
        fmt::format("\n{}. {}", ++number, BriefText(step.first, step.count, step.usd_per_month));
  }
  return text + "\n";
}

// One sentence for the regions whose prices have the same source.
std::vector<std::string> PriceNotes(const AccountAudit& account) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> regions;
  std::vector<std::string> notes, caveats;
  for (const LocationAudit& each : account.locations) {
    const Prices& prices = each.report.pricing.prices;
    regions[{prices.source, prices.date}].insert(prices.region);
    caveats.append_range(prices.notes);
  }
  notes.reserve(regions.size() + caveats.size());
  for (const auto& [list, names] : regions) {
    notes.push_back(fmt::format("Prices: {}, for {}, as of {}.", list.first, fmt::join(names, ", "),
                                list.second));
  }
  notes.append_range(caveats);
  return notes;
}

}  // namespace

std::string_view ShortName(std::string_view uri, const AccountAudit& account) {
  return account.several() ? uri : ShortName(uri, account.locations.front().report.location);
}

std::vector<const LocationAudit*> DearestLocationsFirst(const AccountAudit& account) {
  std::multimap<double, const LocationAudit*, std::greater<>> by_price;
  for (const LocationAudit& each : account.locations)
    by_price.emplace(each.report.total_usd(), &each);
  return std::ranges::to<std::vector>(std::views::values(by_price));
}

std::vector<Holding> WorstTablesFirst(const AccountAudit& account) {
  std::vector<Holding> rows = account.Holdings();
  std::erase_if(rows, [](const Holding& row) { return row.table == nullptr; });
  std::ranges::stable_sort(rows, std::greater(), [](const Holding& row) {
    return std::pair(row.charges.avoidable, row.charges.total());
  });
  return rows;
}

std::vector<Holding> DearestDatasetsFirst(const AccountAudit& account) {
  std::vector<Holding> rows = account.Holdings();
  std::erase_if(rows, [](const Holding& row) { return row.dataset == nullptr; });
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Holding& row) { return row.charges.storage; });
  return rows;
}

std::string InventoriesText(const AccountAudit& account) {
  std::vector<std::string> texts;
  for (const LocationAudit& each : account.locations) {
    if (each.report.inventory) texts.push_back(ToText(*each.report.inventory));
  }
  return fmt::format("{}", fmt::join(texts, ""));
}

std::string DueSentence(const AccountAudit& account) {
  Amount due;
  std::set<std::string> dates;
  for (const auto& [report, bill] : account.locations) {
    due += Amount(report.Due(), report.pricing);
    for (const auto& [time, bytes] : report.removals) dates.insert(FormatDate(time));
  }
  if (dates.empty()) return "";
  std::string when = fmt::format("from {} to {}", *dates.begin(), *dates.rbegin());
  if (dates.size() == 1) when = "on " + *dates.rbegin();
  if (!account.selection.takes_all()) when = "by " + *dates.rbegin();
  return fmt::format(
      "Lifecycle rules will already remove {} in {}, {}. That alone lowers the bill to {} a month.",
      FormatBytes(due.bytes), Counted(due.objects, "object"), when,
      FormatUsd(std::max(account.charges().total() - due.usd, 0.0)));
}

std::vector<std::string> AuditNotes(const AccountAudit& account) {
  std::vector<std::string> notes = PriceNotes(account);
  Amount left_out;
  int64_t tables = 0;
  for (const auto& [report, bill] : account.locations) {
    notes.append_range(report.notes);
    left_out += Amount(report.left_out, report.pricing);
    tables += report.tables_left_out;
  }
  if (left_out.objects > 0) {
    notes.push_back(fmt::format(
        "The selection leaves out {} and {} in all, which cost {} a month and are in no figure "
        "here.",
        Counted(tables, "table"), FormatBytes(left_out.bytes), FormatUsd(left_out.usd)));
  }
  notes.append_range(account.notes);
  notes.append_range(TeamNotes(account));
  return Distinct(std::move(notes));
}

std::string ToText(const AccountAudit& account, bool everything) {
  const auto shown = [&](size_t most) { return everything ? size_t{INT32_MAX} : most; };
  std::string text = Headline(account) + Gaps(account, everything) +
                     LocationRows(account, shown(kLocationsShown)) + TeamRows(account) +
                     Classes(account) + DueToGo(account) + Tables(account, shown(kTablesShown)) +
                     Datasets(account, shown(kTablesShown));
  const std::vector<Finding> findings = account.Findings();
  const std::string notes =
      "\n" + Paragraph(fmt::format("{}", fmt::join(AuditNotes(account), " ")));
  if (findings.empty()) {
    return text + notes +
           (account.complete() ? "\nNo findings.\n"
                               : "\nNothing was found in the part that could be read.\n");
  }
  if (everything) {
    const std::string count = Counted(std::ssize(findings), "finding");
    return text + notes + "\n" + Paragraph(count + "." + HowToFix(findings)) + "\n" +
           ToText(findings) + "\n";
  }
  const std::vector<NextStep> steps = NextSteps(findings);
  return text + OtherFindings(findings, steps) + notes + StepsToTake(findings, steps);
}

}  // namespace lowtide
