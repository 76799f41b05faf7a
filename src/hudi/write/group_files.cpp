#include "hudi/write/group_files.h"

#include <atomic>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "base/text.h"
#include "hudi/write/group_file.h"

namespace lowtide {

std::vector<Marker> MarkersOf(const WritePlan& plan, const std::string& instant) {
  const TableConfig& config = plan.basis.config();
  std::vector<Marker> markers;
  for (const PartitionWrite& partition : plan.partitions) {
    for (const GroupWrite& group : partition.groups) {
      Marker& marker = markers.emplace_back(PathOf(config, partition.path, group, instant));
      if (group.kind == GroupWrite::Kind::kRewrite) marker.type = MarkerType::kMerge;
      if (group.kind == GroupWrite::Kind::kAppend && config.logs_name_their_slice())
        marker.type = MarkerType::kAppend;
    }
  }
  return markers;
}

std::vector<WriteStat> ProfileOf(const WritePlan& plan) {
  std::vector<WriteStat> stats;
  for (const PartitionWrite& partition : plan.partitions) {
    for (const GroupWrite& group : partition.groups) {
      // A group's first log has the counts of all.
      if (&group != partition.groups.data() && stats.back().file_id == group.file_id) continue;
      WriteStat& stat = stats.emplace_back(StatOf(partition.path, group));
      stat.inserts = group.inserts;
      stat.updates = group.updates + group.deletes;
    }
  }
  return stats;
}

Result<std::vector<WrittenFile>> WriteGroupFiles(const Table& table, const WritePlan& plan,
                                                 const Batch& batch, const std::string& instant,
                                                 KeyPlaces* keys, const Progress& progress) {
  FileSchema file_schema = LT_TRY(FileSchema::Of(batch.schema.avro));
  const WriteContext write{
      table,   batch.job.rule, SchemaAfter(batch),           std::move(file_schema),
      instant, keys,           batch.rows.memory_bytes() / 2};
  std::vector<size_t> first_task = {0};
  for (const PartitionWrite& partition : plan.partitions)
    first_task.push_back(first_task.back() + partition.groups.size());
  std::vector<WrittenFile> files(first_task.back());
  std::atomic<int64_t> done = 0;
  MemoryBudget memory(kFileMemoryBytes);
  LT_TRY(ParallelFor(plan.partitions.size(), kFileThreads, [&](size_t p) -> Result<> {
    const PartitionWrite& partition = plan.partitions[p];
    if (partition.is_new) LT_TRY(StorePartitionMetadata(table, partition.path, instant));
    return ParallelFor(partition.groups.size(), kFileThreads, [&](size_t g) -> Result<> {
      const size_t task = first_task[p] + g;
      const GroupWrite& group = partition.groups[g];
      const MemoryBudget::Claim writing(memory,
                                        MemoryToRewrite(group.stored, IncomingBytes(group)));
      files[task] = LT_TRY(WriteGroupFile(write, partition.path, group, task));
      progress(fmt::format("Wrote {} of {}", ++done, Counted(std::ssize(files), "file")));
      return {};
    });
  }));
  return files;
}

}  // namespace lowtide
