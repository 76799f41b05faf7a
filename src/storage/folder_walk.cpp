#include "storage/folder_walk.h"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include <dirent.h>
#include <fcntl.h>

namespace lowtide {
namespace {

namespace fs = std::filesystem;

bool IsAbsent(int code) { return code == ENOENT || code == ENOTDIR; }

// Follows a symbolic link.
bool IsFolder(DIR* folder, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status{};
  return ::fstatat(::dirfd(folder), entry.d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

ObjectInfo DescribeFile(std::string key, const struct stat& status) {
  const auto modified =
      std::chrono::seconds(status.st_mtim.tv_sec) +
      std::chrono::floor<Duration>(std::chrono::nanoseconds(status.st_mtim.tv_nsec));
  return {std::move(key), status.st_size, TimePoint(modified)};
}

std::unexpected<Error> FileError(const fs::path& path, int code) {
  ErrorKind kind = ErrorKind::kIo;
  if (IsAbsent(code)) kind = ErrorKind::kNotFound;
  if (code == EACCES || code == EPERM || code == EROFS) kind = ErrorKind::kDenied;
  return Fail(kind, "{}: {}", path.string(), std::generic_category().message(code));
}

FolderWalk::FolderWalk(fs::path root, std::string prefix, std::string after, bool delimited)
    : root_(std::move(root)),
      prefix_(std::move(prefix)),
      after_(std::move(after)),
      delimited_(delimited) {}

Result<const ObjectInfo*> FolderWalk::Peek() {
  if (!std::exchange(started_, true)) LT_TRY(Enter(prefix_.substr(0, prefix_.rfind('/') + 1)));
  while (!next_ && !open_.empty()) {
    if (open_.back().keys.empty()) {
      open_.pop_back();
      Rest();
      continue;
    }
    std::string key = std::move(open_.back().keys.back());
    open_.back().keys.pop_back();
    struct stat status{};
    if (key.ends_with('/')) {
      if (!delimited_) {
        LT_TRY(Enter(key));
      } else if (key != after_) {
        next_ = ObjectInfo{std::move(key)};
      }
    } else if (Stat(key, status) == 0) {
      if (S_ISREG(status.st_mode)) next_ = DescribeFile(std::move(key), status);
    } else if (const int code = errno; !IsAbsent(code) && code != ELOOP) {
      return FileError(root_ / key, code);
    }
  }
  return next_ ? &*next_ : nullptr;
}

// The kernel then looks up one name for each file, and not its whole path.
int FolderWalk::Stat(const std::string& key, struct stat& status) {
  const size_t name = key.rfind('/') + 1;
  if (folder_.get() < 0) {
    const fs::path path = root_ / key.substr(0, name);
    const int opened = ::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0) return opened;
    folder_ = Descriptor(opened);
  }
  return ::fstatat(folder_.get(), key.c_str() + name, &status, 0);
}

Result<> FolderWalk::Enter(const std::string& folder) {
  const fs::path path = root_ / folder;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    const int code = errno;
    return IsAbsent(code) ? Result<>() : FileError(path, code);
  }
  const bool cycle = std::ranges::any_of(open_, [&](const Folder& above) {
    return above.device == status.st_dev && above.inode == status.st_ino;
  });
  if (cycle) return {};

  const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(path.c_str()), ::closedir);
  std::vector<std::string> keys;
  while (entries) {
    errno = 0;
    const dirent* entry = ::readdir(entries.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    const std::string_view end = IsFolder(entries.get(), *entry) ? "/" : "";
    std::string key;
    key.reserve(folder.size() + name.size() + end.size());
    key.append(folder).append(name).append(end);
    const bool due = key > after_ || (key.ends_with('/') && after_.starts_with(key));
    if (due && key.starts_with(prefix_) && !name.starts_with(kDraftPrefix)) {
      keys.push_back(std::move(key));
    }
  }
  if (const int code = errno; code != 0 && !IsAbsent(code)) return FileError(path, code);
  Rest();
  std::ranges::sort(keys, std::greater());
  open_.push_back({status.st_dev, status.st_ino, std::move(keys)});
  return {};
}

}  // namespace lowtide
