#include "hudi/table/timeline/history.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/parallel.h"
#include "codec/avro/value.h"
#include "hudi/format/file_names.h"
#include "hudi/table/timeline/archive_reader.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

std::optional<Duration> Between(std::optional<TimePoint> start, std::optional<TimePoint> end) {
  if (!start || !end || *end < *start) return std::nullopt;
  return *end - *start;
}

void AddCommit(HistoryEntry& entry, const CommitMetadata& commit) {
  entry.operation = commit.operation;
  entry.files = std::ssize(commit.writes);
  WrittenTotals& totals = entry.written.emplace();
  for (const WriteStat& write : commit.writes) {
    totals.rows += write.rows_written;
    totals.inserts += write.inserts;
    totals.updates += write.updates;
    totals.deletes += write.deletes;
    totals.bytes += write.bytes_written;
  }
}

Result<> AddContent(HistoryEntry& entry, const Table& table, const Instant& instant) {
  if (instant.is_write()) {
    AddCommit(entry, LT_TRY(ReadCommitMetadata(table, instant)));
  } else if (instant.action == Action::kClean || instant.action == Action::kRollback) {
    const AvroValue result = LT_TRY(ReadInstantRecord(table, instant, State::kCompleted));
    entry.files = result["totalFilesDeleted"].AsLong();
  }
  return {};
}

Result<HistoryEntry> Describe(const Table& table, const Instant& instant) {
  HistoryEntry entry{.time = instant.time,
                     .completion_time = instant.completion_time,
                     .action = instant.action,
                     .state = instant.state};
  if (!instant.is_completed()) return entry;
  if (instant.action != Action::kSavepoint) {
    entry.duration =
        Between(ParseInstantTime(instant.time), ParseInstantTime(entry.completion_time));
  }
  // The times of our own services only count milliseconds on from the instant before.
  const bool counted =
      entry.duration && *entry.duration > Duration(0) && *entry.duration < Duration(10);
  if (instant.completion_time.empty() || counted) {
    // Both times are the store's, so the writer's zone does not matter.
    const ObjectInfo first = instant.Files().front();
    if (first.key != instant.completed->key) {
      entry.duration = Between(first.modified, instant.completed->modified);
    }
  }
  if (const Result<> read = AddContent(entry, table, instant); !read) {
    if (read.error().kind != ErrorKind::kCorrupt) return std::unexpected(read.error());
    entry.error = read.error().message;
  }
  return entry;
}

HistoryEntry Describe(const ArchivedInstant& instant) {
  HistoryEntry entry{.time = instant.time,
                     .completion_time = instant.completion_time,
                     .action = instant.action,
                     .archived = true,
                     .duration = Between(ParseInstantTime(instant.time),
                                         ParseInstantTime(instant.completion_time))};
  if (IsWrite(instant.action)) AddCommit(entry, instant.commit);
  return entry;
}

}  // namespace

bool History::damaged() const {
  return std::ranges::any_of(entries, [](const HistoryEntry& e) { return !e.error.empty(); });
}

Result<History> ReadHistory(const Table& table, bool with_archive) {
  History history{.table = table.uri()};
  std::map<std::pair<std::string, Action>, HistoryEntry> entries;
  const auto add = [&](const HistoryEntry& entry) {
    std::pair identity(entry.time, CompletedAs(entry.action));
    entries.try_emplace(std::move(identity), entry);
  };
  const std::vector<Instant>& instants = table.timeline().instants();
  auto active = LT_TRY(ParallelMap(instants, InstantsAtOnce(instants),
                                   [&](const Instant& i) { return Describe(table, i); }));
  for (const HistoryEntry& entry : active) add(entry);
  if (with_archive) {
    const auto visit = [&](const ArchivedInstant& instant) { add(Describe(instant)); };
    history.archive_gap = LT_TRY(ReadArchive(table, ArchiveDetail::kCommitMetadata, visit)).gap;
  }
  for (auto& [identity, entry] : entries) history.entries.push_back(std::move(entry));
  return history;
}

}  // namespace lowtide
