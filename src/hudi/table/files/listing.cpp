#include "hudi/table/files/listing.h"

#include <algorithm>
#include <unordered_set>

#include "base/parallel.h"
#include "base/text.h"
#include "hudi/format/file_names.h"

namespace lowtide {
namespace {

using Folders = std::unordered_set<std::string_view>;

bool IsTableFile(std::string_view path) {
  const std::string_view name = BaseName(path);
  return IsPartitionMetadataName(name) || ViewDataFileName(name).has_value();
}

bool IsWithinAny(std::string_view folder, const Folders& outer) {
  for (; !folder.empty(); folder = ParentPath(folder)) {
    if (outer.contains(folder)) return true;
  }
  return false;
}

}  // namespace

std::vector<const ObjectInfo*> DataFilesIn(std::span<const ObjectInfo> tree) {
  Folders partitions;
  Folders foreign = {kHoodieFolder};
  for (const ObjectInfo& file : tree) {
    const std::string_view path = file.key;
    if (IsPartitionMetadataName(BaseName(path))) partitions.insert(ParentPath(path));
    const size_t nested = path.find("/.hoodie/");
    if (nested != std::string_view::npos) foreign.insert(path.substr(0, nested));
  }
  std::erase_if(partitions, [&](std::string_view folder) { return IsWithinAny(folder, foreign); });

  std::vector<const ObjectInfo*> kept;
  kept.reserve(tree.size());
  for (const ObjectInfo& file : tree) {
    if (partitions.contains(ParentPath(file.key)) && IsTableFile(file.key)) kept.push_back(&file);
  }
  return kept;
}

std::vector<ObjectInfo> KeepDataFiles(std::span<const ObjectInfo> tree) {
  std::vector<ObjectInfo> kept;
  for (const ObjectInfo* file : DataFilesIn(tree)) kept.push_back(*file);
  return kept;
}

Result<std::vector<ObjectInfo>> ListDataFiles(const Table& table) {
  std::vector<ObjectInfo> tree = LT_TRY(table.root().ListTree(""));
  size_t kept = 0;
  for (const ObjectInfo* file : DataFilesIn(tree))
    std::swap(tree[kept++], tree[file - tree.data()]);
  tree.resize(kept);
  return tree;
}

Result<std::vector<ObjectInfo>> ListDataFiles(const Table& table,
                                              std::span<const std::string> partitions) {
  auto listings =
      LT_TRY(ParallelMap(partitions, kRequestThreads, [&](const std::string& partition) {
        return table.root().ListFolder(partition);
      }));
  std::vector<ObjectInfo> files;
  for (Location::Listing& listing : listings) {
    for (ObjectInfo& file : listing.files) {
      if (IsTableFile(file.key)) files.push_back(std::move(file));
    }
  }
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

}  // namespace lowtide
