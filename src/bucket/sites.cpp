#include "bucket/sites.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/parallel.h"

namespace lowtide {
namespace {

constexpr size_t kMostFolders = 1000;

std::span<const FoundTable> NestedIn(const Census& census, const FoundTable& table) {
  const std::span later(&table + 1, std::to_address(census.tables.end()));
  return {later.begin(), std::ranges::partition_point(later, [&](const FoundTable& other) {
            return other.prefix.starts_with(table.prefix);
          })};
}

Result<std::vector<ObjectInfo>> OwnFiles(const ObjectLog& objects, const std::string& prefix,
                                         std::span<const FoundTable> nested,
                                         std::string_view folder) {
  const std::string start = prefix + std::string(folder);
  // Counted first, as a vector that grows holds its items twice for a moment.
  size_t count = 0;
  LT_TRY(objects.ForEachUnder(start, [&](const ObjectInfo& /*object*/) { ++count; }));
  std::vector<ObjectInfo> files;
  files.reserve(count);
  LT_TRY(objects.ForEachUnder(start, [&](const ObjectInfo& object) {
    if (!nested.empty() && TableOf(nested, object.key) != nullptr) return;
    files.push_back(
        {object.key.substr(prefix.size()), object.size, object.modified, object.storage_class});
  }));
  SortByKey(files);
  return files;
}

}  // namespace

lake::Site SiteOf(const Location& location, const Census& census, const FoundTable& table) {
  const std::span<const FoundTable> nested = NestedIn(census, table);
  lake::Site site{.root = {location.shared_store(), table.prefix},
                  .now = census.taken,
                  .open_bucket = census.formats.open_bucket,
                  .is_shared = table.formats.size() > 1 || !nested.empty(),
                  .is_old = census.is_old(),
                  .versioning = census.versioning};
  site.files = [objects = census.objects, prefix = table.prefix,
                inner = std::vector(nested.begin(), nested.end())](std::string_view folder) {
    return OwnFiles(*objects, prefix, inner, folder);
  };
  // An inventory has kept only the tables' files.
  const std::string listed = census.is_old() ? table.prefix : location.prefix();
  site.unlisted = [objects = census.objects, store = location.shared_store(), listed](
                      const std::vector<std::string>& uris) -> Result<std::vector<std::string>> {
    const size_t bucket = store->Uri("").size();
    const std::string start = store->Uri(listed);
    std::vector<std::string> keys;
    for (const std::string& uri : uris) {
      if (uri.starts_with(start)) keys.push_back(uri.substr(bucket));
    }
    std::ranges::sort(keys);
    const std::vector<ObjectInfo> found = LT_TRY(objects->Find(keys));
    std::vector<std::string> absent;
    for (const std::string& key : keys) {
      if (!std::ranges::binary_search(found, key, {}, &ObjectInfo::key)) {
        absent.push_back(store->Uri(key));
      }
    }
    return absent;
  };
  return site;
}

Result<> SettleTables(const Location& location, Census& census) {
  const auto present = LT_TRY(ParallelMap(
      census.tables, CpuThreads(), [&](const FoundTable& table) -> Result<std::vector<size_t>> {
        const lake::Site site = SiteOf(location, census, table);
        std::vector<size_t> formats;
        for (const size_t format : table.seen) {
          if (LT_TRY(census.formats.all[format]->IsPresent(site))) formats.push_back(format);
        }
        return formats;
      }));
  for (size_t i = 0; i < present.size(); ++i) census.tables[i].formats = present[i];
  for (const FoundTable& table : census.tables) {
    if (!census.datasets.RemoveTable(table.prefix, table.tally)) continue;
    for (ObjectInfo& file : LT_TRY(SiteOf(location, census, table).files(""))) {
      file.key.insert(0, table.prefix);
      census.datasets.Remove(file);
    }
  }
  return {};
}

std::vector<std::string> FoldersOf(std::span<const std::string> keys) {
  std::set<std::string_view> folders;
  for (const std::string& key : keys) folders.insert(FolderOf(key));
  while (folders.size() > kMostFolders) {
    const size_t longest = std::ranges::max(folders, {}, &std::string_view::size).size();
    std::set<std::string_view> fewer;
    for (const std::string_view folder : folders) {
      fewer.insert(FolderOf(folder.substr(0, longest - 1)));
    }
    folders = std::move(fewer);
  }
  std::vector<std::string> outermost;
  for (const std::string_view folder : folders) {
    if (outermost.empty() || !folder.starts_with(outermost.back())) outermost.emplace_back(folder);
  }
  return outermost;
}

Result<std::vector<ObjectInfo>> FindReferencedObjects(const Census& census,
                                                      const References& references) {
  const auto keys = std::ranges::to<std::vector>(std::views::keys(references.files()));
  std::vector<std::string> all = keys;
  all.append_range(std::views::keys(references.folders()));
  std::shared_ptr<const ObjectLog> objects = census.objects;
  const auto is_kept = [&](const std::string& key) {
    return TableOf(census.tables, key) != nullptr;
  };
  if (census.is_old() && !std::ranges::all_of(all, is_kept)) {
    objects = LT_TRY(census.reread(FoldersOf(all)));
  }
  std::vector<ObjectInfo> referenced = LT_TRY(objects->Find(keys));
  for (const auto& [folder, of_folder] : references.folders()) {
    LT_TRY(objects->ForEachUnder(folder,
                                 [&](const ObjectInfo& object) { referenced.push_back(object); }));
  }
  SortByKey(referenced);
  return referenced;
}

}  // namespace lowtide
