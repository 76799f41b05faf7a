#include "hudi/table/metadata/look_up.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

#include "base/parallel.h"
#include "base/text.h"
#include "hudi/table/metadata/group_reader.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/metadata/records.h"

namespace lowtide {
namespace {

constexpr size_t kGroupsAtOnce = 8;

// What a look-up also tells of the records that were replaced or deleted.
struct PastRecords {
  RecordVisitor visit;
  bool some_are_gone = false;  // A file group that was read has been compacted.
};

// Visits one record at a time. `keys` has a set for each group, and an empty one skips it.
Result<> ReadGroups(const MetadataTable& metadata, const std::vector<IndexGroup>& groups,
                    const std::vector<KeySet>& keys, const RecordVisitor& visit,
                    PastRecords* past = nullptr) {
  std::mutex mutex;
  const auto in_turn = [&](const RecordVisitor& one) -> RecordVisitor {
    return [&](const std::string& key, const AvroValue& record) {
      const std::scoped_lock lock(mutex);
      return one(key, record);
    };
  };
  return ParallelFor(groups.size(), kGroupsAtOnce, [&](size_t i) -> Result<> {
    if (keys[i].texts().empty()) return {};
    const FileSlice& slice = groups[i].slice;
    if (past == nullptr) return ReadMergedRecords(metadata, slice, keys[i], in_turn(visit));
    // A deltacommit writes a base file only when it builds the index.
    if (slice.base && !metadata.table().timeline().Find(slice.base_instant, Action::kDeltaCommit)) {
      const std::scoped_lock lock(mutex);
      past->some_are_gone = true;
    }
    return ReadMergedRecords(metadata, slice, keys[i], in_turn(visit), in_turn(past->visit));
  });
}

// Calls `visit` with the position of each of `keys` that `index` has.
Result<> LookUp(const MetadataTable& metadata, std::string_view index,
                const std::vector<std::string>& keys,
                const std::function<Result<>(size_t, const AvroValue&)>& visit,
                PastRecords* past = nullptr) {
  if (!metadata.Has(index)) return {};
  const std::vector<IndexGroup> groups = LT_TRY(metadata.GroupsToRead(index));
  if (groups.empty()) return {};
  std::unordered_multimap<std::string_view, size_t> positions;
  std::vector<std::vector<std::string>> by_group(groups.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    positions.emplace(keys[i], i);
    by_group[GroupOf(keys[i], groups.size())].push_back(keys[i]);
  }
  std::vector<KeySet> sets;
  sets.reserve(by_group.size());
  for (std::vector<std::string>& some : by_group) sets.push_back(KeySet::Exactly(std::move(some)));
  return ReadGroups(
      metadata, groups, sets,
      [&](const std::string& key, const AvroValue& record) -> Result<> {
        for (auto [at, end] = positions.equal_range(key); at != end; ++at) {
          LT_TRY(visit(at->second, record));
        }
        return {};
      },
      past);
}

// An absent `files` would read as an empty table.
Result<> RequireFiles(const MetadataTable& metadata) {
  if (metadata.Has(kFilesIndex) && !metadata.Groups(kFilesIndex).empty()) return {};
  return Fail(ErrorKind::kCorrupt, "{} has no files index", metadata.table().uri());
}

// The names become paths that a clean may delete, so none may lead elsewhere.
Result<> AddFiles(const MetadataTable& metadata, std::string_view partition,
                  const AvroValue& record, std::vector<ObjectInfo>& files) {
  for (const auto& [name, info] : record["filesystemMetadata"].entries()) {
    std::string path = JoinPath(partition, name);
    if (name.contains('/') || std::ranges::contains(Split(path, '/'), "..")) {
      return Fail(ErrorKind::kCorrupt, "the files index in {} holds the path '{}'",
                  metadata.table().uri(), path);
    }
    files.push_back({.key = std::move(path), .size = info["size"].AsLong()});
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> LookUpPartitions(const MetadataTable& metadata) {
  LT_TRY(RequireFiles(metadata));
  std::vector<std::string> partitions;
  LT_TRY(LookUp(metadata, kFilesIndex, {std::string(kAllPartitionsKey)},
                [&](size_t, const AvroValue& record) -> Result<> {
                  for (const auto& [key, info] : record["filesystemMetadata"].entries()) {
                    partitions.emplace_back(PartitionOfKey(key));
                  }
                  return {};
                }));
  std::ranges::sort(partitions);
  return partitions;
}

Result<std::vector<ObjectInfo>> LookUpFiles(const MetadataTable& metadata,
                                            std::span<const std::string> partitions) {
  LT_TRY(RequireFiles(metadata));
  std::vector<std::string> keys;
  for (const std::string& partition : partitions) keys.push_back(PartitionKey(partition));
  keys = KeySet::Exactly(std::move(keys)).texts();
  std::vector<ObjectInfo> files;
  LT_TRY(LookUp(metadata, kFilesIndex, keys, [&](size_t i, const AvroValue& record) {
    return AddFiles(metadata, PartitionOfKey(keys[i]), record, files);
  }));
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

Result<std::vector<ObjectInfo>> LookUpFiles(const MetadataTable& metadata) {
  LT_TRY(RequireFiles(metadata));
  const std::vector<IndexGroup> groups = LT_TRY(metadata.GroupsToRead(kFilesIndex));
  std::vector<ObjectInfo> files;
  LT_TRY(ReadGroups(metadata, groups, std::vector(groups.size(), KeySet::All()),
                    [&](const std::string& key, const AvroValue& record) -> Result<> {
                      if (key == kAllPartitionsKey) return {};
                      return AddFiles(metadata, PartitionOfKey(key), record, files);
                    }));
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

Result<StatsGrid> LookUpColumnStats(const MetadataTable& metadata,
                                    std::span<const std::string> paths,
                                    std::span<const std::string> columns) {
  StatsGrid grid(paths.size(), std::vector<std::optional<StoredStats>>(columns.size()));
  LT_TRY(VisitColumnStats(
      metadata, paths, columns,
      [&](size_t path, size_t column, const StoredStats& stats) { grid[path][column] = stats; }));
  return grid;
}

Result<> VisitColumnStats(const MetadataTable& metadata, std::span<const std::string> paths,
                          std::span<const std::string> columns,
                          const std::function<void(size_t, size_t, const StoredStats&)>& visit) {
  std::vector<std::string> keys;
  for (const std::string& path : paths) {
    const std::string file_key = FileKey(path);
    for (const std::string& column : columns) keys.push_back(ColumnKey(column) + file_key);
  }
  return LookUp(metadata, kColumnStatsIndex, keys, [&](size_t i, const AvroValue& record) {
    visit(i / columns.size(), i % columns.size(), StoredStats{record["ColumnStatsMetadata"]});
    return Result<>();
  });
}

Result<StatsGrid> LookUpPartitionStats(const MetadataTable& metadata,
                                       std::span<const std::string> partitions,
                                       std::span<const std::string> columns) {
  std::vector<std::string> keys;
  for (const std::string& partition : partitions) {
    for (const std::string& column : columns) keys.push_back(PartitionStatsKey(column, partition));
  }
  StatsGrid grid(partitions.size(), std::vector<std::optional<StoredStats>>(columns.size()));
  LT_TRY(LookUp(metadata, kPartitionStatsIndex, keys, [&](size_t i, const AvroValue& record) {
    grid[i / columns.size()][i % columns.size()] = StoredStats{record["ColumnStatsMetadata"]};
    return Result<>();
  }));
  return grid;
}

Result<KeysByGroup> LookUpPlaces(const MetadataTable& metadata,
                                 const std::vector<std::string>& keys, bool* moved) {
  KeysByGroup places;
  std::map<std::string, std::set<FileGroupId>> former;  // By key.
  PastRecords past{[&](const std::string& key, const AvroValue& record) {
    former[key].insert(PlaceOf(record));
    return Result<>();
  }};
  const auto place = [&](size_t i, const AvroValue& record) -> Result<> {
    const FileGroupId group = PlaceOf(record);
    places[group].push_back(static_cast<uint32_t>(i));
    if (moved != nullptr) former[keys[i]].erase(group);
    return {};
  };
  LT_TRY(LookUp(metadata, kRecordIndex, keys, place, moved != nullptr ? &past : nullptr));
  if (moved != nullptr) {
    *moved = past.some_are_gone ||
             std::ranges::any_of(former, [](const auto& key) { return !key.second.empty(); });
  }
  for (auto& [group, positions] : places) {
    if (std::ranges::contains(Split(JoinPath(group.partition, group.file_id), '/'), "..")) {
      return Fail(ErrorKind::kCorrupt, "the record index in {} holds the path '{}'",
                  metadata.table().uri(), JoinPath(group.partition, group.file_id));
    }
    std::ranges::sort(positions);
  }
  return places;
}

Result<> LookUpBloomFilters(const MetadataTable& metadata, std::span<const std::string> paths,
                            const std::function<void(size_t, const BloomFilter&)>& visit) {
  std::vector<std::string> keys;
  for (const std::string& path : paths) keys.push_back(FileKey(path));
  return LookUp(
      metadata, kBloomFiltersIndex, keys, [&](size_t i, const AvroValue& record) -> Result<> {
        const Result<BloomFilter> filter =
            BloomFilter::Parse(record["BloomFilterMetadata"]["bloomFilter"].AsString());
        if (!filter) {
          return At(fmt::format("{}, for {}", metadata.table().uri(), paths[i]), filter.error());
        }
        visit(i, *filter);
        return {};
      });
}

}  // namespace lowtide
