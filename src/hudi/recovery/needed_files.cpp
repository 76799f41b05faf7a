#include "hudi/recovery/needed_files.h"

#include <algorithm>

#include "base/text.h"
#include "hudi/table/files/file_view.h"
#include "hudi/table/files/listing.h"
#include "lake/deleted_files.h"

namespace lowtide {
namespace {

// Tells whether one of `files` lies outside .hoodie and outside every partition.
auto OutsideTable(std::span<const ObjectInfo> files) {
  std::set<std::string, std::less<>> partitions;
  for (const ObjectInfo& file : files) {
    if (IsPartitionMetadataName(BaseName(file.key))) partitions.emplace(ParentPath(file.key));
  }
  return [partitions = std::move(partitions)](const ObjectInfo& file) {
    return !file.key.starts_with(".hoodie/") && !partitions.contains(ParentPath(file.key));
  };
}

}  // namespace

std::vector<ObjectInfo> HudiFiles(std::vector<ObjectInfo> files) {
  std::erase_if(files, OutsideTable(files));
  return files;
}

bool HasLookalikes(std::span<const ObjectInfo> files) {
  const auto is_outside = OutsideTable(files);
  return std::ranges::any_of(files, [&](const ObjectInfo& file) {
    return is_outside(file) &&
           (ViewDataFileName(BaseName(file.key)) || file.key.contains("/.hoodie/"));
  });
}

std::optional<std::string> BootstrapSource(const TableConfig& config) {
  const std::string source = lake::FileUri(config.Get("hoodie.bootstrap.base.path"));
  if (source.empty()) return std::nullopt;
  return source.ends_with('/') ? source : source + '/';
}

bool ShowsMetadataBootstrap(std::span<const ObjectInfo> files) {
  return std::ranges::any_of(files, [](const ObjectInfo& file) {
    const std::string_view name = BaseName(file.key);
    if (file.key.starts_with(kBootstrapIndexFolder)) return name.ends_with(".hfile");
    if (file.key.starts_with(kMetadataTableFolder)) return false;
    const std::optional<DataFileName> data = ParseDataFileName(name);
    return (data ? std::string_view(data->instant) : name.substr(0, name.find_first_of("._"))) ==
           kMetadataBootstrapTime;
  });
}

Result<Table> OpenListed(const Location& root, std::span<const ObjectInfo> files) {
  TableConfig config = LT_TRY(ReadTableConfig(root));
  LT_TRY(At(root.Uri(), CheckLayoutKnown(config)));
  std::vector<ObjectInfo> timeline;
  for (const ObjectInfo& file : files) {
    if (ParentPath(file.key) == config.timeline_folder) timeline.push_back(file);
  }
  return Table(root, std::move(config), timeline);
}

Result<std::set<std::string>> SnapshotPaths(const Table& table, std::span<const ObjectInfo> files) {
  const FileView view = LT_TRY(FileView::Load(table));
  const std::vector<FileGroup> groups = LT_TRY(view.Group(KeepDataFiles(files)));
  return std::set<std::string>(std::from_range, SnapshotPaths(groups));
}

bool IsScratchPath(std::string_view path) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{".hoodie/.temp/", ".hoodie/.heartbeat/",
                                              ".hoodie/.locks/", ".hoodie/.aux/ckp_meta"},
      [&](std::string_view folder) { return path.contains(folder); });
}

Result<Needed> NeededFiles(const Location& root, std::span<const ObjectInfo> files) {
  const Table table = LT_TRY(OpenListed(root, files));
  Needed needed;
  for (const std::string& path : LT_TRY(SnapshotPaths(table, files))) {
    needed.emplace(path, lake::Need::kLive);
  }
  for (const Instant* savepoint : table.timeline().Completed(Action::kSavepoint)) {
    for (const std::string& path : LT_TRY(ReadSavepointedFiles(table, *savepoint))) {
      needed.emplace(path, lake::Need::kRetained);
    }
  }
  std::set<std::string_view> partitions;
  for (const auto& [path, need] : needed) partitions.insert(ParentPath(path));

  const std::string metadata = fmt::format("{}/", kMetadataTableFolder);
  for (const ObjectInfo& file : files) {
    const std::string& path = file.key;
    if (path.starts_with(".hoodie/")
            ? !path.starts_with(metadata) && !IsScratchPath(path)
            : IsPartitionMetadataName(BaseName(path)) && partitions.contains(ParentPath(path))) {
      needed.emplace(path, lake::Need::kMetadata);
    }
  }
  if (table.config().has_metadata_table()) {
    for (const auto& [path, need] :
         LT_TRY(NeededFiles(root.Child(metadata), FilesUnder(files, metadata)))) {
      needed.emplace(metadata + path, lake::Need::kMetadata);
    }
  }
  return needed;
}

}  // namespace lowtide
