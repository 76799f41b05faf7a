#include "usage/jobs/job_logs.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "usage/input/file_kind.h"
#include "usage/input/log_reader.h"
#include "usage/jobs/application_builder.h"

namespace lowtide {
namespace {

/// Each may hold a line of kMaxEventBytes.
constexpr size_t kLogsAtOnce = 8;

/// One file, or the parts of a rolled log by their numbers.
struct LogGroup {
  std::string uri;
  std::map<int64_t, LogFile> parts;
  bool rolled = false;
};

/// The 2 of "events_2_application_1_0001.zstd".
std::optional<int64_t> PartNumber(std::string_view key) {
  const std::vector<std::string_view> words = Split(BaseName(key), '_');
  return words.size() > 2 && words[0] == "events" ? ParseInteger(words[1]) : std::nullopt;
}

/// The history server's compaction rewrites the parts up to one of them as a single file.
void DropCompactedParts(LogGroup& group) {
  for (const auto& [number, part] : group.parts | std::views::reverse) {
    if (!part.key.ends_with(".compact")) continue;
    group.parts.erase(group.parts.begin(), group.parts.find(number));
    return;
  }
}

std::vector<LogGroup> GroupLogs(const std::vector<LogFile>& files) {
  std::vector<LogGroup> groups;
  std::map<std::string, size_t> rolled;
  for (const LogFile& file : files) {
    const std::optional<int64_t> number = PartNumber(file.key);
    if (!number) {
      groups.push_back({file.uri(), {{1, file}}});
      continue;
    }
    const std::string folder(ParentPath(file.uri()));
    const std::string_view name = BaseName(file.key).substr(std::string_view("events_").size());
    const std::string_view application =
        name.substr(name.find('_'), name.find('.') - name.find('_'));
    const auto [entry, added] =
        rolled.try_emplace(folder + std::string(application), groups.size());
    if (added) groups.push_back({.uri = folder, .rolled = true});
    // In key order, a part's ".compact" file follows the part itself.
    groups[entry->second].parts[*number] = file;
  }
  std::ranges::for_each(groups, DropCompactedParts);
  return groups;
}

struct GroupResult {
  std::optional<SparkApplication> application;
  std::vector<AthenaExecution> athena;
  InputReport input;
};

void NoteMissingParts(const LogGroup& group, InputReport& input) {
  const auto& [first, first_part] = *group.parts.begin();
  const bool compacted = first_part.key.ends_with(".compact");
  const int64_t missing =
      group.parts.rbegin()->first - (compacted ? first - 1 : 0) - std::ssize(group.parts);
  if (compacted) {
    input.problems.push_back({group.uri, FileFault::kIncomplete,
                              "the history server compacted it, which drops finished queries"});
  } else if (missing > 0) {
    input.problems.push_back({group.uri, FileFault::kIncomplete,
                              fmt::format("the rolled log lacks {}", Counted(missing, "part"))});
  }
}

GroupResult ReadGroup(const LogGroup& group) {
  GroupResult result;
  ApplicationBuilder builder;
  LineBlock block;
  for (const auto& [number, file] : group.parts) {
    LogReader reader(file, "a Spark event log", kMaxEventBytes);
    if (!group.rolled && IsAthenaHistory(reader.head())) {
      result.input = ReadAthenaHistory(file, result.athena);
      return result;
    }
    while (reader.Next(block)) {
      for (const Line& line : block.lines) {
        if (const auto added = builder.Add(line.text); !added) reader.Reject(line, added.error());
      }
    }
    result.input += reader.Finish();
  }
  if (result.input.files == 0) return result;
  NoteMissingParts(group, result.input);
  result.application = std::move(builder).Finish();
  result.application->log = group.uri;
  return result;
}

/// A folder may hold one log twice, such as packed and unpacked. The longer copy stays.
void SortAndDropCopies(std::vector<SparkApplication>& applications) {
  std::ranges::stable_sort(applications, [](const SparkApplication& a, const SparkApplication& b) {
    return std::tie(a.start, a.id, b.last_event) < std::tie(b.start, b.id, a.last_event);
  });
  const auto copies = std::ranges::unique(applications, [](const auto& a, const auto& b) {
    return a.id && a.start && a.id == b.id && a.start == b.start;
  });
  applications.erase(copies.begin(), copies.end());
}

}  // namespace

TimeSpan JobLogs::SparkSpan() const {
  TimeSpan span = TimeSpan::None();
  for (const SparkApplication& application : applications) {
    if (application.start) span.Cover(*application.start);
    if (application.last_event) span.Cover(*application.last_event);
  }
  return span;
}

std::optional<double> JobLogs::CoreHours() const {
  std::optional<double> sum;
  for (const SparkApplication& application : applications) {
    if (application.core_hours) sum = sum.value_or(0) + *application.core_hours;
  }
  return sum;
}

Result<JobLogs> ReadJobLogs(const LogFiles& files, const Progress& progress) {
  const std::vector<LogGroup> groups = GroupLogs(files.files);
  std::atomic<int64_t> done = 0;
  const size_t threads = files.remote() ? kLogsAtOnce : std::min(CpuThreads(), kLogsAtOnce);
  std::vector<GroupResult> results =
      LT_TRY(ParallelMap(groups, threads, [&](const LogGroup& group) -> Result<GroupResult> {
        GroupResult result = ReadGroup(group);
        progress(fmt::format("Read {} of {}", ++done, Counted(std::ssize(groups), "job log")));
        return result;
      }));

  JobLogs logs;
  std::vector<AthenaExecution> athena;
  for (GroupResult& result : results) {
    logs.input += result.input;
    athena.append_range(result.athena | std::views::as_rvalue);
    if (result.application) logs.applications.push_back(std::move(*result.application));
  }
  LT_TRY(logs.input.Finish(files.location));
  SortAndDropCopies(logs.applications);
  logs.athena = GroupAthenaQueries(athena);
  return logs;
}

std::optional<int64_t> DaysCovered(const TimeSpan& span) {
  constexpr double kMinHours = 20;
  if (span.hours() < kMinHours) return std::nullopt;
  return static_cast<int64_t>(std::ceil(span.hours() / 24));
}

std::optional<double> PerMonth(std::optional<double> value, const TimeSpan& span) {
  const std::optional<int64_t> days = DaysCovered(span);
  if (!value || !days) return std::nullopt;
  return *value * kDaysPerMonth / static_cast<double>(*days);
}

double CoreUsd(const Prices& prices, Duration task_time) {
  return Hours(task_time) * prices.emr_vcpu_hour;
}

}  // namespace lowtide
