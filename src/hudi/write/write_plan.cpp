#include "hudi/write/write_plan.h"

#include <algorithm>
#include <ranges>

#include "base/memory_budget.h"
#include "base/parallel.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/metadata/update.h"
#include "hudi/table/timeline/instant_content.h"
#include "hudi/table/write/conflicts.h"
#include "hudi/table/write/new_files.h"
#include "hudi/write/locate_global.h"
#include "hudi/write/partition_plan.h"

namespace lowtide {
namespace {

using Kind = GroupWrite::Kind;

int NextLogVersion(const FileGroup& group) {
  int version = 0;
  for (const DataFile& log : group.slices.back().logs)
    version = std::max(version, log.name.log_version);
  return version + 1;
}

std::optional<GroupWrite> Describe(const FileGroup& group, const TableConfig& config) {
  std::optional<FileSlice> stored = SnapshotSlice(group);
  if (!stored) return std::nullopt;
  return GroupWrite{.kind = config.type == TableType::kMergeOnRead ? Kind::kAppend : Kind::kRewrite,
                    .file_id = group.file_id,
                    .stored = *std::move(stored),
                    .base_instant = group.slices.back().base_instant,
                    .log_version = config.logs_name_their_slice() ? NextLogVersion(group) : 1};
}

Result<std::vector<TouchedPartition>> FindTouched(const Table& table, const MetadataTable* metadata,
                                                  const StagedRows& rows,
                                                  const std::optional<Routes>& routes) {
  std::map<std::string, TouchedPartition> touched;
  if (routes) {
    for (const auto& [path, routed] : *routes) touched[path] = {.path = path, .routed = &routed};
  } else {
    for (const auto& [path, staged] : rows.partitions()) touched[path] = {path, &staged};
  }
  const auto paths = touched | std::views::keys | std::ranges::to<std::vector>();
  for (const FileGroup& group : LT_TRY(ReadFileGroups(table, metadata, paths))) {
    TouchedPartition& partition = touched.at(group.partition);
    if (auto write = Describe(group, table.config())) {
      partition.is_new = false;
      partition.groups.push_back(*std::move(write));
    }
  }
  return touched | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
}

}  // namespace

Result<WritePlan> PlanWrite(const Table& table, const MetadataTable* metadata, const Batch& batch,
                            bool count_rows) {
  if (metadata != nullptr)
    LT_TRY(At(table.uri(), CheckIndexesAllow(*metadata, ChangeKind::kWrite)));
  WritePlan plan{table};
  RowStore store(batch.rows.memory_bytes());
  std::optional<Routes> routes;
  if (batch.job.global) {
    routes = LT_TRY(RouteBatch(table, metadata, batch, store));
  } else if (metadata != nullptr && metadata->Has(kRecordIndex)) {
    const bool follows = MayUseRecordIndex(batch.job);
    routes = LT_TRY(RouteWithinPartitions(*metadata, batch, follows ? &store : nullptr));
    if (!follows) routes.reset();
  }
  std::vector<TouchedPartition> touched = LT_TRY(FindTouched(table, metadata, batch.rows, routes));
  const std::set<FileGroupId> clustering = LT_TRY(GroupsBeingClustered(table));
  const PlanContext context{table, batch, store, count_rows, clustering};
  std::vector<std::string> files;
  for (const TouchedPartition& partition : touched) {
    if (!NeedsLookUp(context, partition)) continue;
    for (const GroupWrite& group : partition.groups) {
      if (group.stored.base) files.push_back(group.stored.base->path);
      for (const DataFile& log : group.stored.logs) files.push_back(log.path);
    }
  }
  const Locator locator =
      LT_TRY(Locator::Open(table, metadata, SchemaAfter(batch), batch.job.rule, files));
  plan.partitions.resize(touched.size());
  MemoryBudget memory(kFileMemoryBytes);
  LT_TRY(ParallelFor(touched.size(), kFileThreads, [&](size_t i) -> Result<> {
    const RowRun& rows = routes ? touched[i].routed->inserts : *touched[i].staged;
    const MemoryBudget::Claim claim(memory, std::min(2 * BytesIn(rows), kMostMemoryOfFile));
    plan.partitions[i] = LT_TRY(PlanPartition(context, std::move(touched[i]), locator));
    return {};
  }));
  std::erase_if(plan.partitions,
                [](const PartitionWrite& partition) { return partition.groups.empty(); });
  return plan;
}

}  // namespace lowtide
