#include "usage/input/log_files.h"

#include <filesystem>

#include "base/text.h"

namespace lowtide {
namespace {

/// Hadoop, Spark and desktops leave these beside logs.
bool IsSideFile(std::string_view key) {
  const std::string_view name = BaseName(key);
  return name.starts_with('.') || name.starts_with("appstatus_") || name == "_SUCCESS";
}

Result<std::vector<ObjectInfo>> FileOrNamePrefix(ObjectStore& store, const std::string& key) {
  std::vector<ObjectInfo> objects;
  ListRequest request{.prefix = key, .delimited = true};
  do {
    ListPage page = LT_TRY(store.List(request));
    if (!page.objects.empty() && page.objects[0].key == key) return std::vector{page.objects[0]};
    objects.append_range(page.objects);
    request.cursor = page.next;
  } while (request.cursor);
  return objects;
}

}  // namespace

Result<LogFiles> FindLogFiles(const Location& location) {
  const std::string& prefix = location.prefix();
  std::vector<ObjectInfo> objects = LT_TRY(location.ListTree(""));
  for (ObjectInfo& object : objects) object.key = location.Key(object.key);
  if (objects.empty() && !prefix.empty()) {
    objects = LT_TRY(FileOrNamePrefix(location.store(), prefix.substr(0, prefix.size() - 1)));
  }

  std::vector<LogFile> files;
  for (ObjectInfo& object : objects) {
    if (IsSideFile(object.key)) continue;
    files.push_back({location.shared_store(), std::move(object.key), object.size});
  }
  if (files.empty()) {
    return Fail(ErrorKind::kInvalid,
                "{}: no log files there; name a file, a folder or the start of the files' names",
                location.Uri());
  }
  return LogFiles{location.Uri(), std::move(files)};
}

Result<LogFiles> FindLogFiles(Connector& connector, std::string_view text) {
  const Location location = LT_TRY(connector.Open(text));
  const std::filesystem::path path = location.Uri();
  std::error_code ignored;
  if (path.native().contains("://") || is_directory(path, ignored)) return FindLogFiles(location);
  if (!is_regular_file(path, ignored)) {
    return Fail(ErrorKind::kInvalid, "{}: no such file or folder; for S3, write s3://bucket/prefix",
                text);
  }
  const Location folder = LT_TRY(connector.Open(path.parent_path().native()));
  const ObjectInfo file = LT_TRY(folder.store().Head(path.filename()));
  return LogFiles{path, {{folder.shared_store(), path.filename(), file.size}}};
}

}  // namespace lowtide
