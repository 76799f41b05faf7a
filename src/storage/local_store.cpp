#include "storage/local_store.h"

#include <array>
#include <cerrno>
#include <ctime>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "storage/descriptor.h"
#include "storage/folder_walk.h"

namespace lowtide {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxPausedWalks = 256;
constexpr int kMaxFolderRaces = 100;
constexpr mode_t kFileMode = 0666;

// Fails if `status`, from a system call just made, says so.
Result<> Checked(int64_t status, const fs::path& path) {
  if (status < 0) return FileError(path, errno);
  return {};
}

std::string Etag(const struct stat& status) {
  return fmt::format("\"{:x}-{:x}-{:x}.{:x}\"", status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void RemoveHadoopChecksum(const Descriptor& folder, std::string_view name) {
  ::unlinkat(folder.get(), fmt::format(".{}.crc", name).c_str(), 0);
}

bool IsName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !name.contains('\0');
}

// Fills a new file and returns its ETag. Errors name `target`.
Result<std::string> WriteDraft(const fs::path& draft, std::string_view bytes,
                               const fs::path& target) {
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode));
  LT_TRY(Checked(file.get(), target));
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    LT_TRY(Checked(written, target));
    bytes.remove_prefix(written);
  }
  // The kernel's own stamp is coarse, so with a reused inode two versions could share an ETag.
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::futimens(file.get(), std::array{now, now}.data());
  struct stat status{};
  LT_TRY(Checked(::fsync(file.get()), target));
  LT_TRY(Checked(::fstat(file.get(), &status), target));
  return Etag(status);
}

// Every write takes the folder's lock, so none comes between the check and the rename.
Result<> Publish(const fs::path& draft, const fs::path& target, const PutCondition& condition) {
  const Descriptor folder(::open(target.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  LT_TRY(Checked(folder.get(), target));
  LT_TRY(Checked(::flock(folder.get(), LOCK_EX), target));
  struct stat status{};
  const bool exists = ::stat(target.c_str(), &status) == 0;
  if (condition.if_absent && exists) {
    return Fail(ErrorKind::kConflict, "{}: already exists", target.string());
  }
  if (!condition.if_match.empty() && (!exists || Etag(status) != condition.if_match)) {
    return Fail(ErrorKind::kConflict, "{}: changed since it was read", target.string());
  }
  RemoveHadoopChecksum(folder, target.filename().native());
  LT_TRY(Checked(::rename(draft.c_str(), target.c_str()), target));
  ::flock(folder.get(), LOCK_UN);
  return Checked(::fsync(folder.get()), target);
}

class LocalStore final : public ObjectStore {
 public:
  explicit LocalStore(fs::path root) : root_(std::move(root)) {}

  std::string Uri(std::string_view key) const override { return root_ / key; }
  std::string Region() const override { return {}; }
  // There is no latency to hide, and each range would read the folders again.
  bool SplitsListings() const override { return false; }

  Result<ListPage> List(const ListRequest& request) override {
    if (const std::string_view folder = ParentPath(request.prefix); !folder.empty()) {
      LT_TRY(PathOf(folder));
    }
    FolderWalk walk = Resume(request);
    ListPage page;
    std::string last;
    for (int count = 0; const ObjectInfo* entry = LT_TRY(walk.Peek()); ++count) {
      if (count == request.max_keys) {
        page.next = {last, Pause(std::move(walk))};
        break;
      }
      last = entry->key;
      ObjectInfo taken = walk.Pop();
      if (last.ends_with('/')) {
        page.prefixes.push_back(last);
      } else {
        page.objects.push_back(std::move(taken));
        if (request.versions) page.objects.back().version_id = "null";
      }
    }
    return page;
  }

  Result<Object> Get(const std::string& key, const GetOptions& options) override {
    const fs::path path = LT_TRY(PathOf(key));
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    LT_TRY(Checked(file.get(), path));
    LT_TRY(Checked(::fstat(file.get(), &status), path));
    if (!S_ISREG(status.st_mode)) return FileError(path, ENOENT);
    const int64_t size = status.st_size;
    const ByteRange range = options.range.value_or(ByteRange{0, size}).Within(size);
    std::string bytes(range.length, '\0');
    for (int64_t done = 0; done < range.length;) {
      const ssize_t got =
          ::pread(file.get(), bytes.data() + done, range.length - done, range.offset + done);
      LT_TRY(Checked(got, path));
      if (got == 0) return Fail(ErrorKind::kTransient, "{}: shrank while read", path.string());
      done += got;
    }
    return Object{std::move(bytes), size, Etag(status), DescribeFile({}, status).modified};
  }

  Result<ObjectInfo> Head(const std::string& key) override {
    const fs::path path = LT_TRY(PathOf(key));
    struct stat status{};
    LT_TRY(Checked(::stat(path.c_str(), &status), path));
    if (!S_ISREG(status.st_mode)) return FileError(path, ENOENT);
    return DescribeFile(key, status);
  }

  Result<VersionStatus> GetStatus(const ObjectId& object) override {
    const ObjectInfo file = LT_TRY(Head(object.key));
    return VersionStatus{.size = file.size};
  }

  Result<std::string> Put(const std::string& key, std::string_view bytes,
                          const PutCondition& condition) override {
    const fs::path path = LT_TRY(PathToChange(key));
    const fs::path draft = path.parent_path() / (std::string(kDraftPrefix) + RandomUuid());
    // A deletion elsewhere can remove the folder until the draft is in it.
    for (int attempt = 1;; ++attempt) {
      std::error_code error;
      fs::create_directories(path.parent_path(), error);
      Result<std::string> etag =
          error ? FileError(path, error.value()) : WriteDraft(draft, bytes, path);
      const Result<> published =
          etag ? Publish(draft, path, condition) : std::unexpected(etag.error());
      if (published) return etag;
      ::unlink(draft.c_str());
      if (!FailedWith(published, ErrorKind::kNotFound)) {
        RemoveEmptyFoldersAbove(key);
        return std::unexpected(published.error());
      }
      if (attempt == kMaxFolderRaces) return Fail(ErrorKind::kIo, "{}", published.error().message);
    }
  }

  Result<std::vector<DeleteFailure>> Delete(std::span<const ObjectId> objects) override {
    std::vector<DeleteFailure> failures;
    const auto share_folder = [](const ObjectId& a, const ObjectId& b) {
      // A key that starts with a slash has the root's ParentPath, and must still be refused.
      return ParentPath(a.key) == ParentPath(b.key) && a.key.contains('/') == b.key.contains('/');
    };
    for (const std::span<const ObjectId> some : objects | std::views::chunk_by(share_folder)) {
      Descriptor folder;
      for (const ObjectId& object : some) {
        if (Result<> deleted = DeleteFile(object.key, folder); !deleted) {
          failures.push_back({object, std::move(deleted.error())});
        }
      }
      if (folder.get() >= 0) RemoveEmptyFoldersAbove(some.front().key);
    }
    return failures;
  }

  Result<> Restore(const ObjectId& /*version*/) override { return Lacks("noncurrent versions"); }
  Result<std::vector<Tag>> GetTags(const ObjectId& /*object*/) override { return {}; }
  Result<UploadPage> ListUploads(const std::string& /*prefix*/,
                                 const std::optional<ListCursor>& /*cursor*/) override {
    return Lacks("uploads");
  }
  Result<PartPage> ListParts(const Upload& /*upload*/,
                             const std::optional<ListCursor>& /*cursor*/) override {
    return Lacks("uploads");
  }
  Result<> AbortUpload(const Upload& /*upload*/) override { return Lacks("uploads"); }
  Result<Upload> StartUpload(const std::string& /*key*/,
                             const std::map<std::string, std::string>& /*metadata*/,
                             const std::vector<Tag>& /*tags*/) override {
    return Lacks("uploads");
  }
  Result<std::string> PutPart(const Upload& /*upload*/, int /*number*/,
                              const PartSource& /*source*/) override {
    return Lacks("uploads");
  }
  Result<std::string> CompleteUpload(const Upload& /*upload*/,
                                     std::span<const std::string> /*etags*/,
                                     const PutCondition& /*condition*/) override {
    return Lacks("uploads");
  }
  Result<Versioning> GetVersioning() override { return Versioning::kOff; }
  Result<std::optional<LifecycleDocument>> GetLifecycle() override {
    return Lacks("lifecycle rules");
  }
  Result<> PutLifecycle(const LifecycleDocument& /*document*/) override {
    return Lacks("lifecycle rules");
  }
  Result<std::optional<std::string>> GetConfiguration(
      const ConfigurationRequest& /*request*/) override {
    return std::nullopt;
  }

 private:
  std::unexpected<Error> Lacks(std::string_view what) const {
    return Fail(ErrorKind::kUnsupported, "{}: a local folder has no {}", root_.string(), what);
  }

  Result<fs::path> PathOf(std::string_view key) const {
    for (const std::string_view name : Split(key, '/')) {
      if (!IsName(name)) {
        return Fail(ErrorKind::kRefused, "{}: '{}' is not a path inside this folder",
                    root_.string(), key);
      }
    }
    return root_ / key;
  }

  Result<fs::path> PathToChange(std::string_view key) const {
    fs::path path = LT_TRY(PathOf(key));
    for (std::string_view folder = ParentPath(key); !folder.empty(); folder = ParentPath(folder)) {
      if (std::error_code ignored; fs::is_symlink(root_ / folder, ignored)) {
        return Fail(ErrorKind::kRefused,
                    "{}: lies behind the symbolic link {}; name the link's target to change it",
                    path.string(), Uri(folder));
      }
    }
    return path;
  }

  // `folder` is unset, or the key's. The path to it is checked once, as it is opened.
  Result<> DeleteFile(const std::string& key, Descriptor& folder) const {
    const std::string_view name = BaseName(key);
    if (folder.get() < 0 || !IsName(name)) {
      const fs::path path = LT_TRY(PathToChange(key));
      const int opened = ::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
      if (opened < 0) return UnlessGone(key, errno);
      folder = Descriptor(opened);
    }
    if (::unlinkat(folder.get(), &key[key.size() - name.size()], 0) != 0) {
      LT_TRY(UnlessGone(key, errno));
    }
    RemoveHadoopChecksum(folder, name);
    return {};
  }

  Result<> UnlessGone(std::string_view key, int code) const {
    Result<> failed = FileError(root_ / key, code);
    return FailedWith(failed, ErrorKind::kNotFound) ? Result<>() : std::move(failed);
  }

  void RemoveEmptyFoldersAbove(std::string_view key) const {
    std::string_view folder = ParentPath(key);
    while (!folder.empty() && ::rmdir((root_ / folder).c_str()) == 0) folder = ParentPath(folder);
  }

  // A walk waits here between pages, or each page would read its folders again.
  std::string Pause(FolderWalk walk) {
    walk.Rest();
    const std::scoped_lock lock(mutex_);
    if (paused_.size() == kMaxPausedWalks) paused_.erase(paused_.begin());
    return paused_.emplace(fmt::format("{:020}", ++pauses_), std::move(walk)).first->first;
  }

  FolderWalk Resume(const ListRequest& request) {
    const ListCursor from = request.cursor.value_or(ListCursor{request.start_after});
    const std::scoped_lock lock(mutex_);
    if (auto paused = paused_.extract(from.id_marker)) return std::move(paused.mapped());
    return {root_, request.prefix, from.marker, request.delimited};
  }

  fs::path root_;
  std::mutex mutex_;
  int64_t pauses_ = 0;
  std::map<std::string, FolderWalk> paused_;
};

}  // namespace

std::shared_ptr<ObjectStore> OpenLocalStore(fs::path root) {
  return std::make_shared<LocalStore>(std::move(root));
}

}  // namespace lowtide
