#include "hudi/table/metadata/index_records.h"

#include <algorithm>
#include <set>

#include <arrow/type.h>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/metadata/records.h"
#include "hudi/table/read/schema.h"

namespace lowtide {
namespace {

bool IsBaseFile(std::string_view path) {
  const std::optional<DataFileName> name = ParseDataFileName(BaseName(path));
  return name && name->kind == FileKind::kBase;
}

// Up to table version 6 a tombstone record, and from 8 a delete.
AvroValue Removal(const TableConfig& data, AvroValue tombstone) {
  return data.has_completion_times() ? AvroValue() : std::move(tombstone);
}

AvroValue StatsTombstone(std::string_view path, const std::string& column) {
  return StatsRecord(RecordType::kColumnStats, AvroValue::Record({{"fileName", BaseName(path)},
                                                                  {"columnName", column},
                                                                  {"valueCount", -1},
                                                                  {"nullCount", -1},
                                                                  {"totalSize", 0},
                                                                  {"totalUncompressedSize", 0},
                                                                  {"isDeleted", true}}));
}

using ColumnsByName = std::map<std::string, std::vector<const ColumnSummary*>>;

std::map<std::string, ColumnsByName> ByPartition(const FileChanges& changes,
                                                 const StatsDefinition& definition) {
  std::map<std::string, ColumnsByName> partitions;
  for (const IndexedFile& file : changes.added) {
    for (const ColumnSummary* summary : definition.Choose(file.columns)) {
      if (summary->values == 0) continue;
      partitions[std::string(ParentPath(file.path))][summary->column].push_back(summary);
    }
  }
  return partitions;
}

// `stored` in the column's present type, so that it can merge. Null if that cannot hold it.
std::optional<ColumnSummary> Restate(const StoredStats& stored, const ColumnSummary& now) {
  ColumnSummary summary{.column = now.column,
                        .type = now.type,
                        .min = DecodeBound(stored.record, "minValue", *now.type),
                        .max = DecodeBound(stored.record, "maxValue", *now.type),
                        .values = stored.values().value_or(0),
                        .nulls = stored.nulls().value_or(0),
                        .bytes = stored.record["totalSize"].AsLong(),
                        .uncompressed_bytes = stored.record["totalUncompressedSize"].AsLong()};
  const bool lost = (!summary.min && !stored.record["minValue"].IsNull()) ||
                    (!summary.max && !stored.record["maxValue"].IsNull());
  return lost ? std::nullopt : std::optional(std::move(summary));
}

// `earlier_rows` are the partition's, which are null in a column that has nothing stored.
std::optional<AvroValue> Widened(const std::optional<StoredStats>& stored, int64_t earlier_rows,
                                 std::span<const ColumnSummary* const> added,
                                 std::string_view partition, StatsEncoding encoding) {
  const ColumnSummary& first = *added.front();
  const std::optional<ColumnSummary> before =
      stored ? Restate(*stored, first)
             : ColumnSummary{first.column, first.type, {}, {}, earlier_rows, earlier_rows};
  std::optional<AvroValue> total =
      before ? EncodeStats(*before, partition, encoding) : std::nullopt;
  for (const ColumnSummary* summary : added) {
    std::optional<AvroValue> stats = EncodeStats(*summary, partition, encoding);
    if (!total || !stats) return std::nullopt;
    total = MergeStats(*total, std::move(*stats));
  }
  total->Set("isTightBound", true);  // It replaces the stored record, whose type may differ.
  return total;
}

}  // namespace

Records FileListRecords(const FileChanges& changes) {
  std::map<std::string, NameList> lists;
  NameList partitions;
  for (const IndexedFile& file : changes.added) {
    const std::string key = PartitionKey(ParentPath(file.path));
    lists[key][std::string(BaseName(file.path))] = file.size;
    partitions[key] = 0;
  }
  for (const std::string& path : changes.deleted) {
    if (IsPartitionMetadataName(BaseName(path))) continue;
    lists[PartitionKey(ParentPath(path))][std::string(BaseName(path))] = std::nullopt;
  }
  for (const std::string& partition : changes.deleted_partitions) {
    partitions[PartitionKey(partition)] = std::nullopt;
  }
  Records records;
  for (const auto& [key, names] : lists) records[key] = ListRecord(RecordType::kFileList, names);
  if (!partitions.empty()) {
    records[std::string(kAllPartitionsKey)] = ListRecord(RecordType::kPartitionList, partitions);
  }
  return records;
}

Result<> BloomFilterRecords(const FileChanges& changes, const TableConfig& data,
                            const RecordSink& add) {
  for (const std::string& path : changes.deleted) {
    if (IsBaseFile(path))
      LT_TRY(add(FileKey(path), Removal(data, BloomRecord("", changes.time, ""))));
  }
  for (const IndexedFile& file : changes.added) {
    if (file.bloom_filter.empty()) continue;
    const std::string filter = LT_TRY(file.bloom_filter.Read());
    LT_TRY(add(FileKey(file.path), BloomRecord(file.bloom_filter_type, changes.time, filter)));
  }
  return {};
}

Records ColumnStatsRecords(const IndexedFile& file, const StatsDefinition& definition) {
  const std::string file_key = FileKey(file.path);
  Records records;
  for (const ColumnSummary* summary : definition.Choose(file.columns)) {
    auto stats = EncodeStats(*summary, BaseName(file.path), definition.encoding);
    if (!stats) return {};
    records[ColumnKey(summary->column) + file_key] =
        StatsRecord(RecordType::kColumnStats, std::move(*stats));
  }
  return records;
}

Result<> DeletedStatsRecords(const FileChanges& changes, const Table& data,
                             const StatsDefinition& definition, const RecordSink& add) {
  if (changes.deleted.empty()) return {};
  std::set<std::string> columns(definition.columns.begin(), definition.columns.end());
  // Statistics left behind mislead no one, so a schema that we cannot follow does not stop a clean.
  if (Result<TableSchema> schema = ReadTableSchema(data);
      !FailedWith(schema, ErrorKind::kUnsupported)) {
    const std::vector<ColumnSummary> flat = FlatColumns(*LT_TRY(std::move(schema)).arrow);
    for (const ColumnSummary* summary : definition.Choose(flat)) columns.insert(summary->column);
  }
  for (const std::string& path : changes.deleted) {
    if (IsPartitionMetadataName(BaseName(path))) continue;
    const std::string file_key = FileKey(path);
    for (const std::string& column : columns) {
      LT_TRY(
          add(ColumnKey(column) + file_key, Removal(data.config(), StatsTombstone(path, column))));
    }
  }
  return {};
}

Result<Records> PartitionStatsRecords(const FileChanges& changes, const MetadataTable& metadata,
                                      const StatsDefinition& definition) {
  const std::map<std::string, ColumnsByName> added = ByPartition(changes, definition);
  std::vector<std::string> partitions;
  std::set<std::string> names;
  for (const auto& [partition, by_name] : added) {
    partitions.push_back(partition);
    for (const auto& [name, summaries] : by_name) names.insert(name);
  }
  const std::vector<std::string> columns(names.begin(), names.end());
  const StatsGrid stored = LT_TRY(LookUpPartitionStats(metadata, partitions, columns));
  const SchemaHistory history = LT_TRY(ReadTableSchema(metadata.data())).history;
  Records records;
  for (size_t p = 0; p < partitions.size(); ++p) {
    int64_t earlier_rows = 0;
    for (const std::optional<StoredStats>& stats : stored[p]) {
      if (stats) earlier_rows = std::max(earlier_rows, stats->values().value_or(0));
    }
    for (const auto& [name, summaries] : added.at(partitions[p])) {
      // What is stored under the name need not cover older files. With nothing, readers scan all.
      if (!history.NameHoldsSince("", name)) {
        records[PartitionStatsKey(name, partitions[p])] = AvroValue();
        continue;
      }
      const size_t c = std::ranges::lower_bound(columns, name) - columns.begin();
      auto stats =
          Widened(stored[p][c], earlier_rows, summaries, partitions[p], definition.encoding);
      if (!stats) {
        return Fail(ErrorKind::kUnsupported,
                    "partition_stats cannot hold the values of the column {}; remove it with "
                    "'lowtide index {} {} partition_stats'",
                    name, ShellQuote(metadata.data().uri()), Setting::kDrop);
      }
      records[PartitionStatsKey(name, partitions[p])] =
          StatsRecord(RecordType::kPartitionStats, std::move(*stats));
    }
  }
  return records;
}

}  // namespace lowtide
