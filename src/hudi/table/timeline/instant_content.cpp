#include "hudi/table/timeline/instant_content.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/avro/container.h"
#include "hudi/format/file_names.h"

namespace lowtide {
namespace {

std::unexpected<Error> Lacks(const Table& table, const Instant& instant, State state) {
  return Fail(ErrorKind::kCorrupt, "{}: {} {} has no {} file", table.uri(), Name(instant.action),
              instant.time, Name(state));
}

// Old plans hold whole paths, and newer ones bare names.
std::string BareName(const AvroValue& path) { return std::string(BaseName(path.AsString())); }

}  // namespace

size_t InstantsAtOnce(std::span<const Instant> instants) {
  // Each takes several times its size while it is parsed.
  constexpr int64_t kBytesAtOnce = 16 * kMiB;
  constexpr size_t kFewest = 4;
  int64_t bytes = 1;
  for (const Instant& instant : instants) bytes += instant.completed ? instant.completed->size : 0;
  return std::clamp<size_t>(kBytesAtOnce * std::ssize(instants) / bytes, kFewest, kRequestThreads);
}

Result<AvroValue> ReadInstantRecord(const Table& table, const Instant& instant, State state,
                                    std::span<const std::string_view> skipped) {
  const std::optional<ObjectInfo>& file = instant.File(state);
  if (!file) return Lacks(table, instant, state);
  const std::string bytes = LT_TRY(table.ReadTimelineFile(*file));
  if (bytes.empty()) return Fail(ErrorKind::kCorrupt, "{} is empty", table.root().Uri(file->key));
  return At(table.root().Uri(file->key), ReadAvroRecord(bytes, skipped));
}

Result<CommitMetadata> ReadCommitMetadata(const Table& table, const Instant& write) {
  const std::optional<ObjectInfo>& file = write.completed ? write.completed : write.inflight;
  if (!file) return CommitMetadata{};
  const std::string bytes = LT_TRY(table.ReadTimelineFile(*file));
  return At(table.root().Uri(file->key), ParseCommitMetadata(bytes));
}

Result<std::vector<CompactionOperation>> ReadCompactionPlan(const Table& table,
                                                            const Instant& compaction) {
  const AvroValue plan = LT_TRY(ReadInstantRecord(table, compaction, State::kRequested));
  std::vector<CompactionOperation> operations;
  for (const AvroValue& entry : plan["operations"].items()) {
    CompactionOperation operation{.partition = entry["partitionPath"].AsString(),
                                  .file_id = entry["fileId"].AsString(),
                                  .base_instant = entry["baseInstantTime"].AsString(),
                                  .base_file = BareName(entry["dataFilePath"])};
    for (const AvroValue& log : entry["deltaFilePaths"].items()) {
      operation.log_files.push_back(BareName(log));
    }
    operations.push_back(std::move(operation));
  }
  return operations;
}

Result<std::optional<std::vector<FileGroupId>>> ReadClusteringPlan(const Table& table,
                                                                   const Instant& instant) {
  if (CompletedAs(instant.action) != Action::kReplaceCommit || !instant.requested ||
      instant.requested->size == 0) {
    return std::nullopt;
  }
  const AvroValue requested = LT_TRY(ReadInstantRecord(table, instant, State::kRequested));
  const AvroValue& plan = requested["clusteringPlan"];
  if (plan.IsNull()) return std::nullopt;
  std::vector<FileGroupId> groups;
  for (const AvroValue& input : plan["inputGroups"].items()) {
    for (const AvroValue& slice : input["slices"].items()) {
      groups.push_back({slice["partitionPath"].AsString(), slice["fileId"].AsString()});
    }
  }
  return groups;
}

Result<std::vector<std::string>> ReadSavepointedFiles(const Table& table,
                                                      const Instant& savepoint) {
  const AvroValue record = LT_TRY(ReadInstantRecord(table, savepoint, State::kCompleted));
  std::vector<std::string> paths;
  for (const auto& [partition, files] : record["partitionMetadata"].entries()) {
    for (const AvroValue& name : files["savepointDataFile"].items()) {
      // Hudi also names the logs of commits that came after it, which a restore then deletes.
      const std::optional<DataFileName> file = ParseDataFileName(BareName(name));
      const bool undone = file && file->instant > savepoint.time &&
                          table.timeline().FindWrite(file->instant) == nullptr &&
                          !table.timeline().BeforeStart(file->instant);
      if (!undone) paths.push_back(JoinPath(partition, BareName(name)));
    }
  }
  return paths;
}

Result<CleanSummary> ReadCleanSummary(const Table& table, const Instant& clean) {
  constexpr std::array<std::string_view, 1> kRepeated = {"successDeleteFiles"};
  const AvroValue record = LT_TRY(ReadInstantRecord(table, clean, State::kCompleted, kRepeated));
  CleanSummary summary{.earliest_retained = record["earliestCommitToRetain"].AsString(),
                       .last_completed_commit = record["lastCompletedCommitTimestamp"].AsString()};
  for (const auto& [partition, result] : record["partitionMetadata"].entries()) {
    summary.policy = result["policy"].AsString();
    if (result["isPartitionDeleted"].AsBool()) summary.partitions_deleted.push_back(partition);
    for (const AvroValue& name : result["deletePathPatterns"].items()) {
      summary.deleted.push_back(JoinPath(partition, BareName(name)));
    }
  }
  for (const auto& [key, value] : record["extraMetadata"].entries()) {
    summary.extra[key] = value.AsString();
  }
  return summary;
}

}  // namespace lowtide
