#include "hudi/table/files/file_group.h"

#include <algorithm>

namespace lowtide {

std::vector<DataFile> FileSlice::Files() const {
  std::vector<DataFile> files;
  ForEachFile([&](const DataFile& file) { files.push_back(file); });
  return files;
}

std::optional<FileSlice> SnapshotSlice(const FileGroup& group, std::string_view as_of) {
  const auto by_then = [&](std::string_view time) { return as_of.empty() || time <= as_of; };
  if (!group.replaced_at.empty() && by_then(group.replaced_at)) return std::nullopt;

  auto first = group.slices.end();
  for (auto slice = group.slices.begin(); slice != group.slices.end(); ++slice) {
    const bool awaits_compaction = !slice->base && slice->base_instant == group.compaction_at;
    if (by_then(slice->base_instant) && !(awaits_compaction && first != group.slices.end())) {
      first = slice;
    }
  }
  if (first == group.slices.end()) return std::nullopt;

  FileSlice snapshot = *first;
  // From table version 8, a later slice can hold a log that was started before that slice was.
  for (auto later = first + 1; later != group.slices.end(); ++later) {
    snapshot.logs.append_range(later->logs);
    if (by_then(later->base_instant)) snapshot.change_logs.append_range(later->change_logs);
  }
  std::erase_if(snapshot.logs, [&](const DataFile& log) { return !by_then(log.name.instant); });
  if (!snapshot.base && snapshot.logs.empty()) return std::nullopt;
  return snapshot;
}

}  // namespace lowtide
