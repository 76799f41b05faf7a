#include "hudi/services/clean_records.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/avro/container.h"
#include "hudi/format/hudi_schemas.h"
#include "hudi/services/files.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

constexpr int kRecordVersion = 2;
// Hudi cannot resume a plan that names no file, so such a plan names this one, which never exists.
constexpr std::string_view kNoFile = ".lowtide_nothing_to_delete";

// Hudi takes a clean's policy and bounds from its partitions, so each that it touches has an entry.
std::map<std::string_view, std::vector<std::string_view>> PathsByPartition(const CleanRun& run) {
  std::map<std::string_view, std::vector<std::string_view>> by_partition;
  for (const std::string& partition : run.partitions) by_partition[partition];
  if (run.idle_partition) by_partition[*run.idle_partition];
  for (const ObjectInfo& file : run.files) by_partition[ParentPath(file.key)].push_back(file.key);
  for (const std::string& path : run.already_gone) by_partition[ParentPath(path)].push_back(path);
  return by_partition;
}

// Adds a partition to `map`, the value of `field`. It is encoded at once, which takes far less
// room.
Result<> AddEncoded(const AvroField& field, std::string_view partition, const AvroValue& value,
                    AvroValue& map) {
  std::string bytes = LT_TRY(EncodeAvro(*field.type->WithoutNull().items, value));
  map.Add(std::string(partition), AvroValue::Encoded(std::move(bytes)));
  return {};
}

}  // namespace

Result<std::string> EncodeCleanerPlan(const Table& table, const CleanRun& run) {
  const AvroSchema& schema = HudiSchema(HudiRecord::kCleanerPlan, table.config().version);
  const AvroField& field = *schema.root().Field("filePathsToBeDeletedPerPartition");
  AvroValue files = AvroValue::Map();
  for (auto& [partition, paths] : PathsByPartition(run)) {
    const std::string no_file = JoinPath(partition, kNoFile);
    if (partition == run.idle_partition) paths.push_back(no_file);
    AvroValue entries = AvroValue::Array();
    for (const std::string_view path : paths) {
      entries.Append(AvroValue::Record(
          {{"filePath", table.root().Uri(path)}, {"isBootstrapBaseFile", false}}));
    }
    LT_TRY(AddEncoded(field, partition, entries, files));
  }
  AvroValue plan = AvroValue::Record({{"lastCompletedCommitTimestamp", run.last_commit},
                                      {"policy", run.policy},
                                      {"filesToBeDeletedPerPartition", AvroValue::Map()},
                                      {"version", kRecordVersion},
                                      {"partitionsToBeDeleted", run.partitions},
                                      {"extraMetadata", run.extra}});
  plan.Add(field.name, std::move(files));
  if (!run.earliest_retained.empty()) {
    plan.Add("earliestInstantToRetain", AvroValue::Record({{"timestamp", run.earliest_retained},
                                                           {"action", run.earliest_action},
                                                           {"state", "COMPLETED"}}));
  }
  return WriteAvroRecord(schema, plan);
}

Result<std::string> EncodeCleanMetadata(const Table& table, const CleanRun& run, Duration took) {
  const std::set<std::string_view> dropped(run.partitions.begin(), run.partitions.end());
  const AvroSchema& schema = HudiSchema(HudiRecord::kCleanMetadata, table.config().version);
  const AvroField& field = *schema.root().Field("partitionMetadata");
  AvroValue partitions = AvroValue::Map();
  for (const auto& [partition, paths] : PathsByPartition(run)) {
    AvroValue names = AvroValue::Array();
    for (const std::string_view path : paths) names.Append(BaseName(path));
    const AvroValue entry =
        AvroValue::Record({{"partitionPath", partition},
                           {"policy", run.policy},
                           {"deletePathPatterns", names},
                           {"successDeleteFiles", names},
                           {"failedDeleteFiles", AvroValue::Array()},
                           {"isPartitionDeleted", dropped.contains(partition)}});
    LT_TRY(AddEncoded(field, partition, entry, partitions));
  }
  AvroValue result =
      AvroValue::Record({{"startCleanTime", run.time},
                         {"timeTakenInMillis", took.count()},
                         {"totalFilesDeleted", run.files.size() + run.already_gone.size()},
                         {"earliestCommitToRetain", run.earliest_retained},
                         {"lastCompletedCommitTimestamp", run.last_commit},
                         {"version", kRecordVersion},
                         {"bootstrapPartitionMetadata", AvroValue::Map()},
                         {"extraMetadata", run.extra}});
  result.Add(field.name, std::move(partitions));
  return WriteAvroRecord(schema, result);
}

Result<CleanRun> ReadPendingClean(const Table& table, const Instant& clean) {
  CleanRun run{.time = clean.time, .resumed = true};
  if (!clean.requested || clean.requested->size == 0) return run;
  const AvroValue plan = LT_TRY(ReadInstantRecord(table, clean, State::kRequested));
  run.policy = plan["policy"].AsString();
  run.earliest_retained = plan["earliestInstantToRetain"]["timestamp"].AsString();
  run.earliest_action = plan["earliestInstantToRetain"]["action"].AsString();
  run.last_commit = plan["lastCompletedCommitTimestamp"].AsString();
  run.partitions = plan["partitionsToBeDeleted"].AsStrings();
  std::erase(run.partitions, "");
  for (const auto& [key, value] : plan["extraMetadata"].entries())
    run.extra[key] = value.AsString();
  for (const char* field : {"filePathsToBeDeletedPerPartition", "filesToBeDeletedPerPartition"}) {
    for (const auto& [partition, files] : plan[field].entries()) {
      for (const AvroValue& file : files.items()) {
        const std::string_view name =
            BaseName((file.IsString() ? file : file["filePath"]).AsString());
        if (name == kNoFile) run.idle_partition = partition;
        if (file["isBootstrapBaseFile"].AsBool() || !ParseDataFileName(name)) continue;
        run.already_gone.push_back(JoinPath(partition, name));
      }
    }
  }
  return run;
}

Result<std::string> CleanedBefore(const Table& table) {
  const Instant* last = table.timeline().Last(Action::kClean);
  if (last == nullptr) return "";
  const Result<CleanSummary> summary = ReadCleanSummary(table, *last);
  if (FailedWith(summary, ErrorKind::kCorrupt)) return last->time;
  const std::string earliest = LT_TRY(summary).earliest_retained;
  return earliest.empty() ? last->time : earliest;
}

}  // namespace lowtide
