#include "audit/cold/findings.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "audit/checks/bucket_checks.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/units.h"
#include "lake/findings.h"

namespace lowtide {
namespace {

Json LoggedJson(const TimeSpan& logged) {
  if (logged.empty()) return nullptr;
  return {{"days", WholeDays(logged)},
          {"since", FormatTime(logged.since)},
          {"until", FormatTime(logged.until)}};
}

Json FirstYearJson(const TierForecast& forecast) {
  return {{"net_usd", forecast.net()},
          {"storage_saved_usd", forecast.storage},
          {"transition_usd", forecast.transitions},
          {"monitoring_usd", forecast.monitoring},
          {"read_usd", forecast.reads},
          {"early_deletion_usd", forecast.early_deletion},
          {"net_usd_by_month", forecast.by_month}};
}

// " (day=1 to day=9)"
std::string PartitionsOf(const TierMove& move) {
  std::string_view first;
  std::string_view last;
  for (const TierRange& range : move.ranges) {
    if (range.first.empty()) continue;
    if (first.empty()) first = range.first;
    last = range.last;
  }
  if (first.empty()) return "";
  return first == last ? fmt::format(" ({})", first) : fmt::format(" ({} to {})", first, last);
}

std::string ColdSummary(const TierMove& move, const TierPlan& plan) {
  const TierSums& sums = move.sums();
  const TierForecast& forecast = sums.forecast;
  std::string summary = fmt::format(
      "{} in {}{} is over {} days old, and would cost {} a month less in {}{}. The move costs {} "
      "once, and pays back in month {}. {}",
      FormatBytes(sums.bytes), Counted(sums.files, "file"), PartitionsOf(move), kColdDays,
      FormatUsd(forecast.settled), Name(move.to),
      move.to == ColdClass::kIntelligentTiering ? ", from the fourth month on" : "",
      FormatUsd(forecast.transitions + forecast.early_deletion),
      forecast.PaysBackIn().value_or(kForecastMonths), ReadsSentence(plan));
  if (!plan.doubt.empty() && move.usd_if_read) {
    summary += fmt::format(" If all of it is read, it costs {} a month more than now.",
                           FormatUsd(*move.usd_if_read));
  }
  return summary;
}

Finding ColdFinding(const TierMove& move, const TierPlan& plan, const ColdFiles& cold,
                    std::string_view selection_flags) {
  Finding finding{.id = FindingId::kColdData,
                  .severity = Severity::kWaste,
                  .table = move.uri,
                  .usd_per_month = move.sums().forecast.settled,
                  .summary = ColdSummary(move, plan),
                  .evidence = ToJson(move, plan)};
  const auto more = std::ssize(move.ranges) - 1;
  finding.fix.advice = fmt::format(
      "Add a lifecycle rule that moves objects over {} to {} after {} days, for the prefix {}{}. "
      "They stay readable at once. A rule for the whole folder could move a table's metadata.",
      FormatBytes(move.larger_than), Name(move.to), kColdDays,
      std::string_view(move.ranges.front().prefix)
          .substr(cold.bucket.empty() ? cold.prefix.size() : 0),
      more > 0 ? " and " + Counted(more, "other") : "");
  if (!cold.rules) return finding;
  finding.fix.command = fmt::format("lowtide optimize {} {} tier{}", ShellQuote(cold.location),
                                    Setting::kOnly, selection_flags);
  if (cold.is_old) return finding;
  LifecycleRules rules = *cold.rules;
  AddRulesOf(move, rules);
  finding.fix.lifecycle = ToCliJson(std::move(rules));
  return finding;
}

Finding UnusedFinding(const OldFolder& folder, const LoggedReads& reads,
                      const AuditReport& report) {
  const auto idle = (report.time - folder.last_written) / std::chrono::days(1);
  const double usd = report.pricing.Usd(folder.stored);
  const TimeSpan& logged = reads.covered();
  return {.id = FindingId::kUnusedDataset,
          .table = folder.uri,
          .summary = fmt::format(
              "Nobody has written to this {} for {}, and nobody read its data in the {} that the "
              "access logs cover ({} to {}). Its {} cost {} a month.",
              folder.is_table ? "table" : "dataset", Counted(idle, "day"),
              Counted(reads.days(), "day"), FormatDate(logged.since), FormatDate(logged.until),
              FormatBytes(folder.stored.bytes()), FormatUsd(usd)),
          .evidence = {{"last_written", FormatTime(folder.last_written)},
                       {"days_unwritten", idle},
                       {"logs", LoggedJson(logged)},
                       {"objects", folder.stored.objects()},
                       {"bytes", folder.stored.bytes()},
                       {"costs_usd_per_month", usd}},
          .fix = {.advice = "Ask its owner whether it is still needed, as a job that runs rarely "
                            "may not show in these logs. lowtide never deletes it."}};
}

}  // namespace

std::string ReadsSentence(const TierPlan& plan) {
  if (plan.doubt.empty()) {
    return fmt::format("This estimate assumes that reads go on as in the {} of access logs.",
                       Counted(WholeDays(plan.logged), "day"));
  }
  return fmt::format("This estimate assumes that nobody reads the old files, as {}.", plan.doubt);
}

Json ToJson(const TierMove& move, const TierPlan& plan) {
  Json ranges = Json::array();
  for (const TierRange& range : move.ranges | std::views::take(lake::kMaxNamed)) {
    ranges.push_back({{"prefix", range.prefix},
                      {"first_partition", TextOrNull(range.first)},
                      {"last_partition", TextOrNull(range.last)},
                      {"files", range.sums().files},
                      {"bytes", range.sums().bytes},
                      {"usd_per_month", range.sums().forecast.settled}});
  }
  Json classes = Json::object();
  for (const auto& [to, sums] : std::views::zip(kColdClasses, move.by_class)) {
    const bool is_known = plan.doubt.empty() || to == move.to;
    classes[Name(to)] = is_known ? Json(sums.forecast.net()) : Json();
  }
  const TierSums& sums = move.sums();
  return {{"storage_class", Name(move.to)},
          {"after_days", kColdDays},
          {"larger_than", move.larger_than},
          {"files", sums.files},
          {"bytes", sums.bytes},
          {"files_read", plan.logged.empty() ? Json() : Json(sums.files_read)},
          {"files_soon_deleted", sums.files_leaving},
          {"pays_back_in_month", OrNull(sums.forecast.PaysBackIn())},
          {"usd_per_month_if_read", OrNull(move.usd_if_read)},
          {"first_year", FirstYearJson(sums.forecast)},
          {"first_year_usd_by_class", std::move(classes)},
          {"logs", LoggedJson(plan.logged)},
          {"rules", move.ranges.size()},
          {"ranges", std::move(ranges)}};
}

Json ToJson(const TierPlan& plan) {
  Json moves = Json::array();
  for (const TierMove& move : plan.moves) {
    moves.push_back({{"uri", move.uri}, {"usd_per_month", move.sums().forecast.settled}});
    moves.back().update(ToJson(move, plan));
  }
  const TierForecast total = plan.Total();
  return {{"usd_per_month", total.settled},
          {"first_year", FirstYearJson(total)},
          {"moves", std::move(moves)}};
}

void KeepReadsFor(const AuditReport& report, AccessLogOptions& options) {
  if (!report.cold || report.cold->folders.empty() || options.reads == ReadsBy::kPathEnd) return;
  options.reads = LoggedReads::KeptFor(report.location);
}

void AddColdData(AuditReport& report, const FileReads* reads, const Selection& selection) {
  const std::shared_ptr<const ColdFiles> found = std::exchange(report.cold, nullptr);
  if (!found) return;
  const ColdFiles& cold = *found;
  const LoggedReads logged(cold, reads);
  const Result<TierPlan> plan =
      PlanTiering(cold, cold.rules.value_or(LifecycleRules()), report.pricing, logged);
  if (!plan) return report.gaps.push_back({"archives", report.location, plan.error().message});
  if (!cold.archives && !std::ranges::contains(report.gaps, "archives", &AuditGap::kind)) {
    report.gaps.push_back({"archives", report.location,
                           "Whether cold data can go to Intelligent-Tiering is unknown: " +
                               cold.archives.error().message});
  }
  report.notes.append_range(plan->notes);
  for (const TierMove& move : plan->moves) {
    report.findings.push_back(ColdFinding(move, *plan, cold, AsFlags(selection)));
    report.avoidable_usd += move.sums().forecast.settled;
    const auto table = std::ranges::find(report.tables, move.uri, &TableAudit::uri);
    if (table != report.tables.end()) table->avoidable_usd += move.sums().forecast.settled;
    const auto dataset = std::ranges::find(report.datasets, move.uri, &DatasetAudit::uri);
    if (dataset != report.datasets.end()) dataset->avoidable_usd += move.sums().forecast.settled;
  }
  bool has_idle = false;
  for (const OldFolder& folder : cold.folders) {
    if (!folder.stands_alone || DueTime(folder.last_written, kColdDays) > cold.taken) continue;
    has_idle = true;
    if (logged.doubt().empty() && logged.covered().until > folder.last_written &&
        !logged.AnyIn(folder)) {
      report.findings.push_back(UnusedFinding(folder, logged, report));
    }
  }
  if (has_idle && reads != nullptr && !logged.doubt().empty()) {
    report.notes.push_back(
        fmt::format("lowtide cannot tell which data is unused: {}.", logged.doubt()));
  }
}

}  // namespace lowtide
