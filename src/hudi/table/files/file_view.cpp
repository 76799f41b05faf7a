#include "hudi/table/files/file_view.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"

namespace lowtide {

struct FileView::Facts {
  struct Compaction {
    std::string time;
    std::string base_instant;
    bool starts_slice = false;  // A log compaction does not.
  };

  std::map<FileGroupId, std::string> replaced;
  std::map<FileGroupId, Compaction> compactions;
};

namespace {

bool IsCompaction(const Instant& instant) {
  return instant.action == Action::kCompaction || instant.action == Action::kLogCompaction;
}

// Hudi's order: by instant, version, then write token, a longer token being a later attempt.
auto MergeOrder(const DataFile& file) {
  const DataFileName& name = file.name;
  return std::tuple(name.kind != FileKind::kBase, std::string_view(name.instant), name.log_version,
                    name.write_token.size(), std::string_view(name.write_token));
}

}  // namespace

FileView::FileView(Table table, std::shared_ptr<Facts> facts)
    : table_(std::move(table)), facts_(std::move(facts)) {}

const std::map<FileGroupId, std::string>& FileView::replaced() const { return facts_->replaced; }

Result<FileView> FileView::Load(const Table& table) {
  std::vector<const Instant*> instants = table.timeline().Completed(Action::kReplaceCommit);
  for (const Instant* pending : table.timeline().PendingWrites()) {
    if (IsCompaction(*pending)) instants.push_back(pending);
  }
  auto facts = std::make_shared<Facts>();
  std::mutex mutex;
  LT_TRY(ParallelFor(instants.size(), kRequestThreads, [&](size_t i) -> Result<> {
    const Instant& instant = *instants[i];
    if (IsCompaction(instant)) {
      const auto plan = LT_TRY(ReadCompactionPlan(table, instant));
      const std::scoped_lock lock(mutex);
      for (const CompactionOperation& operation : plan) {
        Facts::Compaction& known = facts->compactions[{operation.partition, operation.file_id}];
        if (known.starts_slice) continue;
        known = {instant.time, operation.base_instant, instant.action == Action::kCompaction};
      }
      return {};
    }
    if (instant.completed->size == 0) {
      return Fail(ErrorKind::kCorrupt, "{} is empty, so which files it replaced is unknown",
                  table.root().Uri(instant.completed->key));
    }
    const CommitMetadata commit = LT_TRY(ReadCommitMetadata(table, instant));
    const std::scoped_lock lock(mutex);
    for (const auto& [partition, file_ids] : commit.replaced) {
      for (const std::string& file_id : file_ids) {
        std::string& time = facts->replaced[{partition, file_id}];
        if (time.empty() || instant.time < time) time = instant.time;
      }
    }
    return {};
  }));
  return FileView(table, std::move(facts));
}

Result<std::vector<FileGroup>> FileView::Group(std::span<const ObjectInfo> files) const {
  const GroupedFiles grouped(files);
  std::vector<FileGroup> groups;
  groups.reserve(grouped.groups().size());
  for (const GroupedFiles::Group& group : grouped.groups()) {
    groups.push_back(LT_TRY(Assemble(group)));
  }
  return groups;
}

Result<FileGroup> FileView::Assemble(const GroupedFiles::Group& listed) const {
  std::vector<DataFile> files;
  files.reserve(listed.files.size());
  for (const ObjectInfo* file : listed.files) {
    files.emplace_back(file->key, *ParseDataFileName(BaseName(file->key)), file->size,
                       file->modified);
  }
  const FileGroupId id{std::string(listed.partition), std::string(listed.file_id)};
  FileGroup group{.partition = id.partition, .file_id = id.file_id};
  std::map<std::string, FileSlice> slices;
  if (const auto found = facts_->replaced.find(id); found != facts_->replaced.end()) {
    group.replaced_at = found->second;
  }
  if (const auto found = facts_->compactions.find(id); found != facts_->compactions.end()) {
    group.compaction_at = found->second.time;
    group.compaction_base = found->second.base_instant;
    if (found->second.starts_slice) slices.try_emplace(group.compaction_at);
  }

  const bool logs_name_their_slice = table_.config().logs_name_their_slice();
  std::ranges::sort(files, {}, MergeOrder);
  for (DataFile& file : files) {
    const std::string& instant = file.name.instant;
    const bool is_base = file.name.kind == FileKind::kBase;
    if (table_.timeline().AmongSavepoints(instant)) {
      const ArchivedTimes& archived = *LT_TRY(table_.ReadArchivedTimes());
      group.unsure |= !archived.whole && !archived.completion_times.contains(instant);
    }
    const bool after_plan = !is_base && logs_name_their_slice && slices.contains(instant);
    if (!after_plan && !LT_TRY(table_.IsVisible(instant))) {
      group.uncommitted.push_back(std::move(file));
    } else if (is_base) {
      FileSlice& slice = slices[instant];
      LT_TRY(AddBaseFile(slice, std::move(file)));
    } else {
      std::string base_instant = instant;
      if (!logs_name_their_slice && !slices.empty()) {
        const std::optional<std::string> time = LT_TRY(SliceTime(file, slices.rbegin()->first));
        if (!time) group.unplaced_logs.push_back(file.path);
        const auto later = slices.upper_bound(time.value_or(instant));
        if (later != slices.begin()) base_instant = std::prev(later)->first;
      }
      FileSlice& slice = slices[base_instant];
      (file.name.kind == FileKind::kLog ? slice.logs : slice.change_logs)
          .push_back(std::move(file));
    }
  }
  group.slices.reserve(slices.size());
  while (!slices.empty()) {
    auto slice = slices.extract(slices.begin());
    group.slices.emplace_back(std::move(slice.mapped())).base_instant = std::move(slice.key());
  }
  return group;
}

// Of twins, the base file is the one that the commit names or, with the commit archived, the
// larger.
Result<> FileView::AddBaseFile(FileSlice& slice, DataFile file) const {
  if (!slice.base) {
    slice.base = std::move(file);
    return {};
  }
  bool wins = file.size > slice.base->size;
  if (const Instant* write = table_.timeline().FindWrite(file.name.instant)) {
    const CommitMetadata commit = LT_TRY(ReadCommitMetadata(table_, *write));
    const auto named = [&](const DataFile& twin) {
      return std::ranges::contains(commit.writes, twin.path, &WriteStat::path);
    };
    wins = named(file) || (wins && !named(*slice.base));
  }
  if (wins) std::swap(file, *slice.base);
  slice.twins.push_back(std::move(file));
  return {};
}

// From table version 8 a log belongs to the newest slice that began before its write completed.
// Null if the archive has lost that time.
Result<std::optional<std::string>> FileView::SliceTime(const DataFile& log,
                                                       const std::string& newest_base) const {
  const std::string& instant = log.name.instant;
  if (instant >= newest_base) return instant;
  if (const Instant* write = table_.timeline().FindWrite(instant)) {
    return std::max(instant, write->completion_time);
  }
  const ArchivedTimes& archived = *LT_TRY(table_.ReadArchivedTimes());
  const auto found = archived.completion_times.find(instant);
  if (found != archived.completion_times.end()) return std::max(instant, found->second);
  // An archive that was deleted starts again with no sign of a gap.
  const bool reaches_back =
      archived.completion_times.begin() != archived.completion_times.upper_bound(instant);
  return archived.whole && reaches_back ? std::optional(instant) : std::nullopt;
}

}  // namespace lowtide
