#include "hudi/scan/find_keys.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "hudi/table/job/marks.h"
#include "hudi/table/metadata/file_groups.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/metadata/record_index.h"
#include "storage/lister.h"

namespace lowtide {
namespace {

using SlicesIfSure = std::optional<std::vector<PlannedSlice>>;

/// How the names of a file group's base files and logs start.
std::vector<std::string> PrefixesOf(const TableConfig& config, const FileGroupId& id) {
  std::vector<std::string> prefixes = {JoinPath(id.partition, id.file_id + "_")};
  if (config.type == TableType::kMergeOnRead) {
    prefixes.push_back(JoinPath(id.partition, "." + id.file_id + "_"));
  }
  return prefixes;
}

Result<std::vector<ObjectInfo>> ListPrefixes(const Location& root,
                                             const std::vector<std::string>& prefixes) {
  std::mutex mutex;
  std::vector<ObjectInfo> files;
  const ListSink keep = [&](ListBatch& batch) {
    const std::scoped_lock lock(mutex);
    files.append_range(batch.entries);
    return Result<>();
  };
  for (const std::string& prefix : prefixes)
    LT_TRY(ListAll(root.store(), root.Key(prefix), {}, keep));
  for (ObjectInfo& file : files) file.key.erase(0, root.prefix().size());
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

/// One file group is listed by its name, unless the files index takes no more requests.
Result<std::vector<ObjectInfo>> FilesAround(const MetadataTable& metadata,
                                            const KeysByGroup& places) {
  const Table& table = metadata.data();
  const std::vector<std::string> prefixes = PrefixesOf(table.config(), places.begin()->first);
  if (places.size() == 1 && metadata.RequestsFor(kFilesIndex) > std::ssize(prefixes)) {
    return ListPrefixes(table.root(), prefixes);
  }
  return LookUpFiles(metadata, PartitionsOf(places));
}

/// Hudi 0.x takes a key out of the index when it logs a delete, even one that loses to a log
/// record.
Result<bool> MayLackLiveKeys(const Table& table) {
  return table.config().version < 8 && table.config().type == TableType::kMergeOnRead &&
         !LT_TRY(IsOursAlone(table));
}

/// Whether another writer may have stored a key twice. The index holds one place for each key, but
/// Spark's inserts store a key again without looking, which shows as if the key had `moved`.
Result<bool> MayBeDoubled(const Table& table, const CommitMetadata& last, bool moved) {
  if (LT_TRY(IsOursAlone(table))) return false;
  const bool inserts = last.operation == "INSERT" || last.operation == "BULK_INSERT";
  return moved || (inserts && table.timeline().Commits().size() > 1);
}

Result<SlicesIfSure> FindPlaces(const FileView& view, const CommitMetadata& last,
                                const MetadataTable& metadata, const std::vector<std::string>& keys,
                                const PartitionFilter& partitions) {
  bool moved = false;
  const KeysByGroup places = LT_TRY(LookUpPlaces(metadata, keys, &moved));
  size_t found = 0;
  for (const auto& [id, positions] : places) {
    // A job whose index is not global can have stored the key in the wanted partition as well.
    if (!partitions.MayMatch(id.partition)) return std::nullopt;
    found += positions.size();
  }
  if (found < keys.size() && LT_TRY(MayLackLiveKeys(view.table()))) return std::nullopt;
  if (LT_TRY(MayBeDoubled(view.table(), last, moved))) return std::nullopt;
  std::vector<PlannedSlice> slices;
  if (places.empty()) return slices;
  const std::vector<FileGroup> groups = LT_TRY(view.Group(LT_TRY(FilesAround(metadata, places))));
  for (const FileGroupId& id : places | std::views::keys) {
    slices.emplace_back(id.partition, LT_TRY(SliceOfPlace(view.table(), groups, id)));
  }
  return slices;
}

}  // namespace

std::optional<std::vector<PlannedSlice>> FindByRecordIndex(const FileView& view,
                                                           const CommitMetadata& last,
                                                           const std::vector<std::string>& keys,
                                                           const PartitionFilter& partitions,
                                                           LazyIndex& index) {
  const MetadataTable* metadata = index.Offers(kRecordIndex) ? index.Open() : nullptr;
  if (metadata == nullptr || !HasGlobalRecordIndex(*metadata)) return std::nullopt;
  Result<SlicesIfSure> slices = FindPlaces(view, last, *metadata, keys, partitions);
  if (!slices) index.SetAside(slices.error());
  return std::move(slices).value_or(std::nullopt);
}

}  // namespace lowtide
