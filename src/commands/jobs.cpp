#include "report/jobs.h"

#include "audit/log_findings.h"
#include "commands/commands.h"
#include "commands/log_command.h"
#include "usage/jobs/pruning.h"

namespace lowtide {
namespace {

Result<Outcome> RunJobs(const Invocation& invocation) {
  const TimeSpan window = LT_TRY(WindowOf(invocation, flag::kSince, flag::kUntil));
  const LogFiles files =
      LT_TRY(FindLogFiles(invocation.connector, invocation.arguments.Text("LOCATION")));
  const Prices prices = LT_TRY(invocation.prices());
  JobLogs logs = LT_TRY(ReadJobLogs(files, invocation.progress, window));
  JudgePruning(logs);
  Outcome outcome{.json = ToJson(logs, prices), .text = ToText(logs, prices)};
  FinishLogOutcome(FindJobFaults(logs, prices), logs.input, prices, outcome,
                   logs.UnknownScans().empty());
  return outcome;
}

}  // namespace

Command JobsCommand() {
  return {.name = "jobs",
          .summary = "Show what Spark and Athena queries read, and which read every partition",
          .example = "lowtide jobs s3://logs/spark-events/",
          .positionals = {{"LOCATION",
                           "Spark event logs or Athena's query history: a file, a "
                           "folder, or an S3 prefix"}},
          .flags = {WindowFlags()},
          .run = RunJobs};
}

}  // namespace lowtide
