#include "hudi/table/table.h"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "hudi/table/timeline/archive_reader.h"

namespace lowtide {
namespace {

constexpr int64_t kMaxPropertiesBytes = 16 * kMiB;
constexpr int64_t kMaxTimelineFileBytes = kGiB;
constexpr int64_t kCacheBytes = 16 * kMiB;

Result<TableConfig> ReadConfigFile(const Location& root, std::string_view path) {
  const Object file = LT_TRY(root.Read(path, {0, kMaxPropertiesBytes}));
  Result<TableConfig> config =
      file.size <= kMaxPropertiesBytes
          ? ParseTableConfig(file.bytes)
          : Fail(ErrorKind::kCorrupt, "it is larger than {}", FormatBytes(kMaxPropertiesBytes));
  if (config) return config;
  return Fail(ErrorKind::kCorrupt,
              "{} is damaged: {}; restore an earlier version of it, or run hudi-cli's "
              "'table recover-configs'",
              root.Uri(path), config.error().message);
}

bool IsMissingOrDamaged(const Result<TableConfig>& config) {
  return FailedWith(config, ErrorKind::kNotFound) || FailedWith(config, ErrorKind::kCorrupt);
}

Result<TableConfig> ReadConfigOrBackup(const Location& root) {
  Result<TableConfig> config = ReadConfigFile(root, kPropertiesPath);
  if (!IsMissingOrDamaged(config)) return config;
  config = ReadConfigFile(root, kPropertiesBackupPath);
  if (config) return config;
  // Hudi may have finished its update, and removed the backup, between our two reads.
  config = ReadConfigFile(root, kPropertiesPath);
  if (!FailedWith(config, ErrorKind::kNotFound)) return config;
  return Fail(ErrorKind::kNotFound,
              "{} is not a Hudi table: it has no {}; name the table's own folder", root.Uri(),
              kPropertiesPath);
}

}  // namespace

struct Table::Cache {
  std::mutex mutex;
  std::unordered_map<std::string, std::string> files;
  int64_t bytes = 0;
};

struct Table::Archive {
  std::mutex mutex;
  std::optional<ArchivedTimes> times;
};

Result<TableConfig> ReadTableConfig(const Location& root) {
  TableConfig config = LT_TRY(ReadConfigOrBackup(root));
  if (config.has_bootstrap_index) {
    config.has_bootstrap_index = !LT_TRY(root.ListTree(ParentPath(kBootstrapIndexFolder))).empty();
  }
  // Hudi 0.12 can use a metadata table that its properties do not list.
  if (config.has_old_metadata_table) {
    const std::string folder = JoinPath(kMetadataTableFolder, kHoodieFolder);
    config.has_old_metadata_table = !LT_TRY(root.ListFolder(folder)).files.empty();
  }
  return config;
}

Result<Table> Table::Open(const Location& root) {
  TableConfig config = LT_TRY(ReadTableConfig(root));
  LT_TRY(At(root.Uri(), CheckLayoutKnown(config)));
  return Table(root, std::move(config), {}).Reload();
}

Table::Table(Location root, TableConfig config, std::span<const ObjectInfo> timeline_files)
    : root_(std::move(root)),
      config_(std::make_shared<TableConfig>(std::move(config))),
      timeline_(std::make_shared<Timeline>(timeline_files)),
      cache_(std::make_shared<Cache>()),
      archive_(std::make_shared<Archive>()) {}

Result<Table> Table::Reload() const {
  const Location::Listing listing = LT_TRY(root_.ListFolder(config_->timeline_folder));
  return With(listing.files);
}

Table Table::With(TableConfig config) const {
  Table table = *this;
  table.config_ = std::make_shared<TableConfig>(std::move(config));
  return table;
}

Table Table::With(std::span<const ObjectInfo> timeline_files) const {
  Table table = *this;
  table.timeline_ = std::make_shared<Timeline>(timeline_files);
  table.archive_ = std::make_shared<Archive>();
  return table;
}

Result<std::string> Table::ReadTimelineFile(const ObjectInfo& file) const {
  if (file.size == 0) return "";
  if (file.size > kMaxTimelineFileBytes) {
    return Fail(ErrorKind::kCorrupt, "{} is larger than the limit of {}", root_.Uri(file.key),
                FormatBytes(kMaxTimelineFileBytes));
  }
  {
    const std::scoped_lock lock(cache_->mutex);
    const auto known = cache_->files.find(file.key);
    if (known != cache_->files.end() && std::ssize(known->second) == file.size)
      return known->second;
  }
  std::string bytes = LT_TRY(root_.Read(file.key));
  RememberTimelineFile(file.key, bytes);
  return bytes;
}

void Table::RememberTimelineFile(const std::string& path, const std::string& bytes) const {
  const std::scoped_lock lock(cache_->mutex);
  if (std::ssize(bytes) > kCacheBytes) {
    cache_->files.erase(path);
    return;
  }
  if (cache_->bytes > kCacheBytes) {
    cache_->files.clear();
    cache_->bytes = 0;
  }
  cache_->files[path] = bytes;
  cache_->bytes += std::ssize(bytes);
}

Result<const ArchivedTimes*> Table::ReadArchivedTimes() const {
  const std::scoped_lock lock(archive_->mutex);
  if (!archive_->times) {
    ArchivedTimes times;
    const auto add = [&](ArchivedInstant old) {
      if (old.action == Action::kSavepoint) return;
      times.completion_times[std::move(old.time)] = std::move(old.completion_time);
    };
    times.whole = LT_TRY(ReadArchive(*this, ArchiveDetail::kTimes, add)).gap.empty();
    archive_->times = std::move(times);
  }
  return &*archive_->times;
}

Result<bool> Table::IsVisible(std::string_view time) const {
  if (!timeline_->AmongSavepoints(time)) return timeline_->IsCommitted(time);
  const ArchivedTimes& archived = *LT_TRY(ReadArchivedTimes());
  return archived.completion_times.contains(time) || !archived.whole;
}

}  // namespace lowtide
