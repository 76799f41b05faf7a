#include "commands/audit_output.h"

#include <algorithm>
#include <filesystem>

#include "audit/bill.h"
#include "audit/cold/findings.h"
#include "base/files.h"
#include "base/text.h"
#include "commands/borrowers.h"
#include "commands/formats.h"
#include "commands/log_command.h"
#include "commands/pasting.h"
#include "commands/table_flags.h"
#include "report/audit.h"
#include "report/bill.h"
#include "report/bill_comparison.h"
#include "report/csv.h"
#include "report/history/words.h"
#include "report/html/page.h"
#include "report/next_steps.h"
#include "report/prometheus.h"
#include "spread/tasks.h"

namespace lowtide {
namespace {

constexpr int64_t kMaxBaselineBytes = 256 * kMiB;

Result<StatedUse> ReadStatedUse(const Arguments& arguments) {
  StatedUse use;
  use.queries_per_day = LT_TRY(arguments.Number(flag::kQueriesPerDay));
  if (const std::optional<HudiConfig> job = LT_TRY(ReadRetentionFlags(arguments)).job) {
    use.bloom_lookups =
        Upper(LT_TRY(job->Text({"hoodie.index.type"})).value_or("")).ends_with("BLOOM");
  }
  return use;
}

Result<AuditSummary> ReadBaseline(const std::string& path) {
  const std::string text = LT_TRY(ReadUserFile(path, kMaxBaselineBytes));
  return At(path, ParseJson(text).and_then(SummariseAudit));
}

Result<> CheckFolderOf(const Arguments& arguments, std::string_view flag) {
  if (!arguments.Has(flag)) return {};
  const std::filesystem::path file = arguments.Text(flag);
  std::error_code ignored;
  if (is_directory(absolute(file, ignored).parent_path(), ignored) && !is_directory(file, ignored))
    return {};
  return Fail(ErrorKind::kInvalid,
              "--{}: cannot write '{}'; name a file in a local folder that exists", flag,
              file.string());
}

}  // namespace

Flags BillFlags() {
  return {flag::kAccessLogs,
          flag::kSince.WithHelp("Start of the window of the logs: 2026-01-15, or 7d (ago)"),
          flag::kUntil.WithHelp("End of that window"),
          flag::kEventLogs,
          flag::kBill,
          flag::kQueriesPerDay,
          flag::kHtml,
          flag::kCsv,
          flag::kPrometheus,
          flag::kHistory.WithHelp("Add this audit to a local or S3 folder, and report the trend"),
          flag::kBaseline,
          flag::kFailOver,
          flag::kFailOnDanger};
}

Result<AuditOutput> AuditOutput::Prepare(const Invocation& invocation,
                                         std::span<const Location> locations) {
  const Arguments& arguments = invocation.arguments;
  AuditOutput output(invocation);
  output.fail_over_ = LT_TRY(arguments.Number(flag::kFailOver));
  output.window_ = LT_TRY(WindowOf(invocation, flag::kSince, flag::kUntil));
  LT_TRY(ReadStatedUse(arguments));
  LT_TRY(CheckFolderOf(arguments, flag::kHtml));
  LT_TRY(CheckFolderOf(arguments, flag::kCsv));
  LT_TRY(CheckFolderOf(arguments, flag::kPrometheus));
  if (arguments.Has(flag::kHistory)) {
    output.history_ = LT_TRY(At(flag::kHistory.spelled(), AuditHistory::Read(invocation)));
  }
  if (arguments.Has(flag::kBaseline))
    output.baseline_ = LT_TRY(ReadBaseline(arguments.Text(flag::kBaseline)));
  if (arguments.Has(flag::kAccessLogs)) {
    output.access_logs_ =
        LT_TRY(FindLogFiles(invocation.connector, arguments.Text(flag::kAccessLogs)));
  }
  if (arguments.Has(flag::kEventLogs)) {
    output.event_logs_ =
        LT_TRY(FindLogFiles(invocation.connector, arguments.Text(flag::kEventLogs)));
  }
  if (arguments.Has(flag::kBill)) output.billed_ = LT_TRY(BilledAudit::Read(invocation, locations));
  return output;
}

Result<BillSources> AuditOutput::ReadBillSources(const AccountAudit& account) const {
  BillSources sources;
  for (const LocationAudit& each : account.locations) {
    for (const TableAudit& table : each.report.tables) {
      sources.stated_use.push_back(
          LT_TRY(ReadStatedUse(invocation_.arguments.ForTable(table.uri))));
    }
  }
  if (access_logs_) {
    AccessLogOptions options = AccessLogOptionsFor(account, window_);
    options.place = LT_TRY(FormatsFor(invocation_)).Placing();
    options.progress = invocation_.progress;
    for (const LocationAudit& each : account.locations) KeepReadsFor(each.report, options);
    if (invocation_.cluster) SpreadAccessLogs(*invocation_.cluster, options);
    sources.access_logs = LT_TRY(ReadAccessLogs(*access_logs_, options));
  }
  if (event_logs_)
    sources.job_logs = LT_TRY(ReadJobLogs(*event_logs_, invocation_.progress, window_));
  return sources;
}

// What a check has found outranks an audit that is incomplete.
void AuditOutput::Judge(const AccountAudit& account, Outcome& outcome) const {
  if (!account.complete() || account.AnyLogUnreadable() || (history_ && !history_->is_whole())) {
    outcome.status = ExitStatus::kFailed;
  }
  if (const double avoidable = account.charges().avoidable; fail_over_ && avoidable > *fail_over_) {
    outcome.status = ExitStatus::kFound;
    outcome.text += fmt::format("{} a month is avoidable, which is over the limit of {}.\n",
                                FormatUsd(avoidable), FormatUsd(*fail_over_));
  }
  int64_t dangers = 0;
  for (const LocationAudit& each : account.locations) {
    dangers += std::ranges::count(each.report.findings, Severity::kDanger, &Finding::severity);
  }
  if (dangers > 0 && invocation_.arguments.Switch(flag::kFailOnDanger)) {
    outcome.status = ExitStatus::kFound;
    outcome.text +=
        fmt::format("The run fails, as it found {} to data.\n", Counted(dangers, "danger"));
  }
}

Result<Outcome> AuditOutput::Finish(AccountAudit account) {
  const Arguments& arguments = invocation_.arguments;
  BillSources sources = LT_TRY(ReadBillSources(account));
  const bool has_reads = sources.access_logs && sources.access_logs->reads;
  for (LocationAudit& each : account.locations) {
    AddColdData(each.report, has_reads ? &*sources.access_logs->reads : nullptr, account.selection);
  }
  ExplainBills(account, std::move(sources));
  std::optional<BillComparison> comparison;
  if (billed_) comparison = billed_->Compare(account);
  for (LocationAudit& each : account.locations) {
    NameBorrowers(each.report);
    AddConnectionFlags(arguments, each.report.findings);
  }

  const bool everything = arguments.Switch(flag::kAll);
  Outcome outcome{.json = ToJson(account),
                  .text = BillText(account, everything) + ToText(account, everything)};
  outcome.json["next_steps"] = ToJson(NextSteps(account.Findings()));
  outcome.json["aws_bill"] = comparison ? ToJson(*comparison) : Json();
  if (comparison) outcome.text += '\n' + ToText(*comparison, everything) + '\n';
  std::optional<AuditChanges> changes;
  if (baseline_) {
    changes.emplace(*baseline_, LT_TRY(SummariseAudit(outcome.json)));
    outcome.text += '\n' + changes->ToText(everything) + '\n';
  }
  outcome.json["baseline"] = changes ? changes->ToJson() : Json();
  outcome.json["history"] = nullptr;
  std::optional<Trend> past;
  if (history_) {
    AuditRecord record = RecordOf(outcome.json);
    record.time = account.time();
    past = history_->Add(record);
    outcome.json.update(ToJson(*past));
    outcome.text += '\n' + ToText(*past, everything) + '\n';
  }
  if (comparison && !comparison->unchecked.empty()) outcome.status = ExitStatus::kFailed;
  Judge(account, outcome);

  const Trend* trend = past ? &*past : nullptr;
  if (arguments.Has(flag::kHtml)) {
    LT_TRY(WriteUserFile(arguments.Text(flag::kHtml),
                         ToHtml(account, changes ? changes->Summary() : "", trend,
                                comparison ? &*comparison : nullptr)));
  }
  if (arguments.Has(flag::kCsv)) LT_TRY(WriteUserFile(arguments.Text(flag::kCsv), ToCsv(account)));
  if (arguments.Has(flag::kPrometheus))
    LT_TRY(WriteUserFile(arguments.Text(flag::kPrometheus), ToPrometheus(account, trend)));
  return outcome;
}

}  // namespace lowtide
