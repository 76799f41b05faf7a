#include "hudi/table/metadata/metadata_table.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <tuple>

#include "base/setting.h"
#include "base/text.h"
#include "hudi/table/metadata/extent_cache.h"
#include "hudi/table/timeline/archive_reader.h"

namespace lowtide {
namespace {

constexpr size_t kInstantDigits = 17;

// The instants with which Hudi starts an index when it has no data instant to name it after.
bool IsInitial(std::string_view time) { return time.starts_with("0000000000"); }

Table EmptyTable(const Table& data) {
  const std::string text = FormatTableConfig(MetadataTableProperties(data.config()));
  return {data.root().Child(kMetadataTableFolder), ParseTableConfig(text).value(), {}};
}

// The data table's own instant at `time`. A savepoint only borrows its commit's.
const Instant* DataInstantAt(const Timeline& timeline, std::string_view time) {
  for (const Instant& instant :
       std::ranges::equal_range(timeline.instants(), time, std::less<>(), &Instant::time)) {
    if (instant.action != Action::kSavepoint) return &instant;
  }
  return nullptr;
}

const std::string& CompletionOrder(const Instant& instant) {
  return instant.completion_time.empty() ? instant.time : instant.completion_time;
}

}  // namespace

struct MetadataTable::ArchivedCompletions {
  std::mutex mutex;
  std::map<std::string, std::string, std::less<>> by_time;  // Empty if the archive lacks it.
};

Properties MetadataTableProperties(const TableConfig& data) {
  Properties properties = {
      {"hoodie.table.name", data.name + "_metadata"},
      {"hoodie.table.type", "MERGE_ON_READ"},
      {"hoodie.table.version", std::to_string(data.version)},
      {"hoodie.table.base.file.format", "HFILE"},
      {"hoodie.table.recordkey.fields", "key"},
      {"hoodie.populate.meta.fields", "false"},
      {"hoodie.compaction.payload.class", "org.apache.hudi.metadata.HoodieMetadataPayload"},
      {"hoodie.datasource.write.drop.partition.columns", "false"}};
  if (data.has_completion_times()) {
    properties.insert({{"hoodie.table.initial.version", std::to_string(data.version)},
                       {"hoodie.table.keygenerator.type", "HOODIE_TABLE_METADATA"},
                       {"hoodie.record.merge.mode", "CUSTOM"},
                       {"hoodie.record.merge.strategy.id", "00000000-0000-0000-0000-000000000000"},
                       {"hoodie.timeline.layout.version", "2"},
                       {"hoodie.timeline.path", "timeline"},
                       {"hoodie.timeline.history.path", "history"},
                       {"hoodie.archivelog.folder", "history"}});
  } else {
    properties.insert(
        {{"hoodie.table.keygenerator.class",
          "org.apache.hudi.metadata.HoodieTableMetadataKeyGenerator"},
         {"hoodie.compaction.record.merger.strategy", "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"},
         {"hoodie.timeline.layout.version", "1"},
         {"hoodie.archivelog.folder", "archived"}});
  }
  // Hudi takes the zone of a whole process from the last table that it opened.
  if (data.utc_timeline) properties["hoodie.table.timeline.timezone"] = "UTC";
  return properties;
}

Result<MetadataTable> MetadataTable::Open(const Table& data) {
  if (!data.config().has_metadata_table()) {
    return Fail(ErrorKind::kNotFound, "{} has no metadata table", data.uri());
  }
  MetadataTable metadata(data, {});
  LT_TRY(metadata.Reload(data));
  return metadata;
}

MetadataTable::MetadataTable(const Table& data, std::vector<ObjectInfo> objects)
    : data_(data),
      table_(EmptyTable(data)),
      cache_(std::make_shared<ExtentCache>(table_.root())),
      archived_(std::make_shared<ArchivedCompletions>()) {
  Adopt(std::move(objects));
}

Result<> MetadataTable::Reload(const Table& data) {
  std::vector<ObjectInfo> objects = LT_TRY(table_.root().ListTree(""));
  // A write that was undone and run again reuses its files' names.
  const std::vector<ObjectInfo> before = std::move(objects_);
  data_ = data;
  definitions_.reset();
  Adopt(std::move(objects));
  for (const ObjectInfo& old : before) {
    const auto now = std::ranges::lower_bound(objects_, old.key, {}, &ObjectInfo::key);
    const bool same = now != objects_.end() && now->key == old.key && now->size == old.size &&
                      (now->modified == old.modified || remembered_.contains(old.key));
    if (!same) cache_->Remove(old.key);
  }
  remembered_.clear();
  return {};
}

void MetadataTable::Adopt(std::vector<ObjectInfo> objects) {
  std::vector<ObjectInfo> timeline_files;
  objects_.clear();
  for (ObjectInfo& object : objects) {
    const bool is_instant = ParentPath(object.key) == table_.config().timeline_folder &&
                            ParseInstantFileName(BaseName(object.key));
    (is_instant ? timeline_files : objects_).push_back(std::move(object));
  }
  std::ranges::sort(objects_, {}, &ObjectInfo::key);
  table_ = table_.With(timeline_files);
}

Result<> MetadataTable::CheckCurrent() const {
  const auto stale = [&](std::string_view why) {
    return Fail(
        ErrorKind::kCorrupt,
        "the metadata table of {} is out of date: {}; rebuild it with 'lowtide index {} {} files'",
        data_.uri(), why, ShellQuote(data_.uri()), Setting::kBuild);
  };
  std::string covered_from;  // Commits that completed before this went in by a listing.
  for (const Instant* commit : table_.timeline().Commits()) {
    const std::string& order = CompletionOrder(*commit);
    if (covered_from.empty() || order < covered_from) covered_from = order;
  }
  if (covered_from.empty()) return stale("it has no completed instant");
  for (const std::string& index : data_.config().metadata_partitions) {
    if (Groups(index).empty()) return stale(fmt::format("the index {} has no files", index));
  }
  for (const Instant* commit : data_.timeline().Commits()) {
    const Instant* delta = table_.timeline().FindWrite(commit->time);
    if (delta != nullptr ? !delta->is_completed() : CompletionOrder(*commit) > covered_from) {
      return stale(fmt::format("it lacks the commit {}", commit->time));
    }
  }
  return {};
}

int64_t MetadataTable::RequestsFor(std::string_view index) const {
  int64_t requests = 0;
  for (const IndexGroup& group : Groups(index)) {
    for (const DataFile& file : group.slice.Files()) {
      if (!HoldsNothing(file)) requests += cache_->RequestsFor(file);
    }
  }
  return requests;
}

// Unlike Timeline::IsCommitted, it looks past the initial instants: Hudi 1.x uses their times again
// for an index that is added after the first ones were archived.
bool MetadataTable::IsCommitted(std::string_view time) const {
  if (const Instant* write = table_.timeline().FindWrite(time)) return write->is_completed();
  for (const Instant& instant : table_.timeline().instants()) {
    if (instant.is_write() && instant.is_completed() && !IsInitial(instant.time)) {
      return time < instant.time;
    }
  }
  return table_.timeline().BeforeStart(time);
}

bool MetadataTable::Counts(std::string_view time) const {
  if (!IsCommitted(time)) return false;
  const Timeline& timeline = data_.timeline();
  if (const Instant* instant = DataInstantAt(timeline, time)) return instant->is_completed();
  if (IsInitial(time) || timeline.BeforeStart(time)) return true;
  // The metadata table's own instants: with a suffix up to version 6, and then with fresh times.
  if (!data_.config().has_completion_times() && time.size() > kInstantDigits) return true;
  const Instant* write = table_.timeline().FindWrite(time);
  if (write != nullptr && write->planned_as == Action::kLogCompaction) return true;
  // Archival takes cleans and rollbacks by a count of their own. What is newer than the data
  // table's timeline was committed since that was listed.
  return !timeline.instants().empty() && time < timeline.instants().back().time;
}

// A clean or rollback can begin before a compaction, complete after it, and then have its
// deltacommit archived. The data table tells when it completed or, once that has archived it too,
// the archive.
std::string MetadataTable::CompletedAt(std::string_view time) const {
  if (const Instant* write = table_.timeline().FindWrite(time)) return CompletionOrder(*write);
  const Instant* service = DataInstantAt(data_.timeline(), time);
  if (service != nullptr && !service->is_write()) return CompletionOrder(*service);
  const std::scoped_lock lock(archived_->mutex);
  const auto found = archived_->by_time.find(time);
  return std::string(found == archived_->by_time.end() || found->second.empty() ? time
                                                                                : found->second);
}

// As a rule a log was stored about as long before the compaction began as their names say, which
// spares a look at the archive. That does not hold for one that outlasted it, nor in a copy.
bool MetadataTable::MayHaveOutlasted(const DataFile& log, const DataFile& base) const {
  const std::string& time = log.name.instant;
  if (time >= base.name.instant || IsInitial(time) || HoldsNothing(log) || !IsCommitted(time) ||
      table_.timeline().FindWrite(time) || DataInstantAt(data_.timeline(), time)) {
    return false;
  }
  const Instant* compaction = table_.timeline().FindWrite(base.name.instant);
  const TimePoint began = compaction ? compaction->Files().front().modified : base.modified;
  const std::optional<TimePoint> from = ParseInstantTime(time);
  const std::optional<TimePoint> to = ParseInstantTime(base.name.instant);
  return !from || !to || 2 * (began - log.modified) < *to - *from;
}

FileSlice MetadataTable::LatestSlice(std::vector<DataFile> files) const {
  const bool logs_name_their_slice = data_.config().logs_name_their_slice();
  std::map<std::string, std::string> times;  // By path.
  for (const DataFile& file : files) {
    const bool by_completion = file.name.kind == FileKind::kLog && !logs_name_their_slice;
    times[file.path] = by_completion ? CompletedAt(file.name.instant) : file.name.instant;
  }
  std::ranges::sort(files, {}, [&](const DataFile& file) {
    const bool is_base = file.name.kind == FileKind::kBase;
    return std::tuple(std::string_view(times.at(file.path)), !is_base,
                      is_base ? file.size : file.name.log_version, file.name.write_token.size(),
                      std::string_view(file.name.write_token));
  });
  FileSlice slice;
  for (DataFile& file : files) {
    const bool committed = IsCommitted(file.name.instant);
    if (file.name.kind == FileKind::kBase) {
      if (committed) slice = {.base_instant = file.name.instant, .base = std::move(file)};
    } else if (committed || (logs_name_their_slice && !slice.base_instant.empty())) {
      if (slice.base_instant.empty()) slice.base_instant = file.name.instant;
      slice.logs.push_back(std::move(file));
    }
  }
  return slice;
}

MetadataTable::FilesByGroup MetadataTable::FilesOfIndex(std::string_view index) const {
  const std::string folder = fmt::format("{}/", index);
  FilesByGroup by_id;
  for (auto object = std::ranges::lower_bound(objects_, folder, {}, &ObjectInfo::key);
       object != objects_.end() && object->key.starts_with(folder); ++object) {
    const auto name = ParseDataFileName(BaseName(object->key));
    if (!name || ParentPath(object->key) != index) continue;
    by_id[name->file_id].push_back({object->key, *name, object->size, object->modified});
  }
  return by_id;
}

Result<std::vector<IndexGroup>> MetadataTable::GroupsToRead(std::string_view index) const {
  if (data_.config().logs_name_their_slice()) return Groups(index);
  std::set<std::string> in_doubt;
  for (const auto& [file_id, files] : FilesOfIndex(index)) {
    const std::optional<DataFile> base = LatestSlice(files).base;
    for (const DataFile& file : files) {
      if (base && file.name.kind == FileKind::kLog && MayHaveOutlasted(file, *base)) {
        in_doubt.insert(file.name.instant);
      }
    }
  }
  {
    const std::scoped_lock lock(archived_->mutex);
    auto& known = archived_->by_time;
    if (!std::ranges::all_of(in_doubt, [&](const auto& time) { return known.contains(time); })) {
      LT_TRY(ReadArchive(table_, objects_, ArchiveDetail::kTimes, [&](const ArchivedInstant& old) {
        if (IsWrite(old.action)) known[old.time] = old.completion_time;
      }));
      for (const std::string& time : in_doubt) known.try_emplace(time);
    }
  }
  return Groups(index);
}

std::vector<IndexGroup> MetadataTable::Groups(std::string_view index) const {
  std::vector<IndexGroup> groups;
  for (auto& [file_id, files] : FilesOfIndex(index)) {
    FileSlice slice = LatestSlice(std::move(files));
    if (slice.base_instant.empty()) continue;
    groups.push_back({.index = std::string(index), .file_id = file_id, .slice = std::move(slice)});
  }
  return groups;
}

void MetadataTable::RememberSize(const std::string& path, int64_t size, TimePoint modified) {
  auto place = std::ranges::lower_bound(objects_, path, {}, &ObjectInfo::key);
  if (place == objects_.end() || place->key != path) place = objects_.emplace(place);
  *place = {.key = path, .size = size, .modified = modified};
  remembered_.insert(path);
  cache_->Remove(path);
}

void MetadataTable::Remember(const std::string& path, std::string bytes, TimePoint modified) {
  RememberSize(path, std::ssize(bytes), modified);
  cache_->Add(path, 0, std::move(bytes));
}

void MetadataTable::Forget(std::span<const ObjectInfo> files) {
  std::set<std::string> keys;
  for (const ObjectInfo& file : files) keys.insert(file.key);
  for (const std::string& key : keys) cache_->Remove(key);
  std::erase_if(objects_, [&](const ObjectInfo& object) { return keys.contains(object.key); });
}

Result<std::optional<MetadataTable>> OpenCurrentMetadata(const Table& table) {
  if (!table.config().has_metadata_table()) return std::nullopt;
  MetadataTable metadata = LT_TRY(MetadataTable::Open(table));
  if (const Result<> current = metadata.CheckCurrent(); !current) {
    return Fail(ErrorKind::kRefused, "{}", current.error().message);
  }
  return metadata;
}

bool HoldsNothing(const DataFile& file) {
  constexpr int64_t kEmptyBlockBytes = 83;  // With a time of 20 digits. One key takes more.
  // Any other log that is this short has been truncated.
  return file.name.kind == FileKind::kLog && file.size <= kEmptyBlockBytes &&
         file.name.log_version == 1 && file.name.write_token == "0-0-0";
}

}  // namespace lowtide
