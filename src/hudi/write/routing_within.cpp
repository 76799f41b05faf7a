// Routes rows by the record index, for a job whose own index is not global.

#include <optional>
#include <vector>

#include <arrow/api.h>

#include "base/setting.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/write/base_file.h"
#include "hudi/write/routing.h"

namespace lowtide {
namespace {

std::unexpected<Error> RefuseSecondPartition(const Table& table, std::string_view key,
                                             std::string_view first, std::string_view second) {
  return Fail(ErrorKind::kRefused,
              "{}: the key '{}' would be in the partitions '{}' and '{}', but the table's record "
              "index holds one place for each key; to keep one row, set "
              "hoodie.index.type=RECORD_INDEX in {}, or to keep both, run 'lowtide index {} {}'",
              table.uri(), key, first, second, Setting::kHudiConfig, Setting::kDrop, kRecordIndex);
}

/// Routes a range of keys. `part` has staged rows after their paths, in order of keys.
Result<> RouteByRecordIndex(const MetadataTable& metadata, std::span<const BatchPtr> part,
                            RowStore* store, Routes& routes) {
  struct Incoming {
    RowRef row;
    std::string_view path;
    bool is_delete = false;
    bool is_stored = false;
  };
  std::vector<std::string> keys;
  std::vector<Incoming> incoming;
  std::optional<size_t> written;  // The last row that is no delete.
  for (uint32_t batch = 0; batch < part.size(); ++batch) {
    const arrow::ArrayVector& columns = part[batch]->columns();
    const auto& paths = static_cast<const arrow::StringArray&>(*columns.front());
    const auto& deletes = static_cast<const arrow::BooleanArray&>(*columns.back());
    const arrow::BinaryArray& texts = kStagedKey.In(*part[batch]);
    for (uint32_t row = 0; row < texts.length(); ++row) {
      keys.emplace_back(texts.GetView(row));
      incoming.push_back({{batch, row}, paths.GetView(row), deletes.Value(row)});
      if (deletes.Value(row)) continue;
      if (written && keys[*written] == keys.back()) {
        return RefuseSecondPartition(metadata.data(), keys.back(), incoming[*written].path,
                                     paths.GetView(row));
      }
      written = keys.size() - 1;
    }
  }
  std::vector<BatchPtr> staged;
  staged.reserve(part.size());
  for (const BatchPtr& rows : part) staged.push_back(LT_ARROW(rows->RemoveColumn(0)));

  for (const auto& [id, positions] : LT_TRY(LookUpPlaces(metadata, keys))) {
    std::vector<RowRef> refs;
    int64_t deletes = 0;
    for (const uint32_t i : positions) {
      if (incoming[i].path == id.partition) {
        incoming[i].is_stored = true;
        refs.push_back(incoming[i].row);
        if (incoming[i].is_delete) ++deletes;
      } else if (!incoming[i].is_delete) {
        return RefuseSecondPartition(metadata.data(), keys[i], id.partition, incoming[i].path);
      }
    }
    if (store == nullptr || refs.empty()) continue;
    RoutedRows& route = routes[id.partition].groups[id.file_id];
    route.deletes += deletes;
    LT_TRY(store->Keep(staged, refs, route.rows));
  }
  if (store == nullptr) return {};
  std::map<std::string_view, std::vector<RowRef>> inserts;
  for (const Incoming& one : incoming) {
    if (!one.is_stored && !one.is_delete) inserts[one.path].push_back(one.row);
  }
  for (const auto& [path, refs] : inserts)
    LT_TRY(store->Keep(staged, refs, routes[std::string(path)].inserts));
  return {};
}

}  // namespace

Result<Routes> RouteWithinPartitions(const MetadataTable& metadata, const Batch& batch,
                                     RowStore* store) {
  Routes routes;
  RowSorter sorter(StagedKeysOf);
  const int own_columns = batch.schema.columns->num_fields();
  const std::vector<int> columns =
      store != nullptr ? std::vector<int>() : std::vector{own_columns, own_columns + 1};
  for (const auto& [path, run] : batch.rows.partitions()) {
    routes.try_emplace(path);
    for (const RowChunk& chunk : run) {
      const ArrayPtr paths = LT_TRY(RepeatedText(path, chunk.rows()));
      const BatchPtr rows = LT_TRY(chunk.Load(columns));
      LT_TRY(sorter.Add(LT_ARROW(rows->AddColumn(0, "", paths))));
    }
  }
  const auto sorted = LT_TRY(sorter.Finish());
  while (!sorted->at_end()) {
    const auto part = LT_TRY(sorted->NextPart(2 * batch.rows.memory_bytes(), kBytesToRouteRow));
    LT_TRY(RouteByRecordIndex(metadata, part, store, routes));
  }
  return routes;
}

}  // namespace lowtide
