#include "storage/folder_walk.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace lowtide {
namespace {

namespace fs = std::filesystem;

bool IsAbsent(int code) { return code == ENOENT || code == ENOTDIR; }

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
    } else if (::stat((root_ / key).c_str(), &status) == 0) {
      if (S_ISREG(status.st_mode)) next_ = DescribeFile(std::move(key), status);
    } else if (const int code = errno; !IsAbsent(code) && code != ELOOP) {
      return FileError(root_ / key, code);
    }
  }
  return next_ ? &*next_ : nullptr;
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

  std::vector<std::string> keys;
  std::error_code error;
  for (fs::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    const std::string name = at->path().filename();
    std::error_code ignored;
    std::string key = folder + name + (at->is_directory(ignored) ? "/" : "");
    const bool due = key > after_ || (key.ends_with('/') && after_.starts_with(key));
    if (due && key.starts_with(prefix_) && !name.starts_with(kDraftPrefix)) {
      keys.push_back(std::move(key));
    }
  }
  if (error && !IsAbsent(error.value())) return FileError(path, error.value());
  std::ranges::sort(keys, std::greater());
  open_.push_back({status.st_dev, status.st_ino, std::move(keys)});
  return {};
}

}  // namespace lowtide
