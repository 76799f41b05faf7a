#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/stat.h>

#include "base/result.h"
#include "storage/descriptor.h"
#include "storage/object_store.h"

namespace lowtide {

/// Begins the name of a local file that is still being written. Listings leave it out.
inline constexpr std::string_view kDraftPrefix = ".lowtide-draft-";

ObjectInfo DescribeFile(std::string key, const struct stat& status);
/// The failure that the `errno` value `code` stands for.
std::unexpected<Error> FileError(const std::filesystem::path& path, int code);

/// Yields the files under a local folder in S3's order, and reads each folder once.
class FolderWalk {
 public:
  /// Covers the keys that begin with `prefix` and sort after `after`. If `delimited`, it yields
  /// each sub-folder, as a key that ends with "/", in place of its files.
  FolderWalk(std::filesystem::path root, std::string prefix, std::string after, bool delimited);

  /// The next entry, which stays the next until Pop. Null at the end.
  Result<const ObjectInfo*> Peek();
  ObjectInfo Pop() { return *std::exchange(next_, std::nullopt); }
  /// Gives up its descriptor until it goes on.
  void Rest() { folder_ = Descriptor(); }

 private:
  struct Folder {
    dev_t device;
    ino_t inode;
    std::vector<std::string> keys;  ///< Those still to visit, the first last.
  };

  Result<> Enter(const std::string& folder);
  /// As stat(), for a file of the innermost open folder.
  int Stat(const std::string& key, struct stat& status);

  std::filesystem::path root_;
  std::string prefix_;
  std::string after_;
  bool delimited_;
  bool started_ = false;
  std::vector<Folder> open_;
  Descriptor folder_;  ///< If set, of the last of `open_`.
  std::optional<ObjectInfo> next_;
};

}  // namespace lowtide
