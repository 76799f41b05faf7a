#include "hudi/audit/table_state.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/job/last_clean.h"
#include "hudi/table/metadata/look_up.h"

namespace lowtide {
namespace {

using Sizes = std::map<std::string, int64_t>;

Sizes CommittedFiles(std::span<const FileGroup> groups) {
  Sizes sizes;
  for (const FileGroup& group : groups) {
    for (const FileSlice& slice : group.slices) {
      if (slice.base) sizes[slice.base->path] = slice.base->size;
      for (const DataFile& log : slice.logs) sizes[log.path] = log.size;
    }
  }
  return sizes;
}

// Only what the latest snapshot reads.
std::set<std::string> LivePaths(std::span<const FileGroup> groups) {
  std::set<std::string> paths;
  for (const FileGroup& group : groups) {
    for (DataFile& file : SnapshotSlice(group).value_or(FileSlice()).Files()) {
      paths.insert(std::move(file.path));
    }
  }
  return paths;
}

bool HasPending(const Table& table, Action action) {
  return std::ranges::contains(table.timeline().Pending(), action, &Instant::action);
}

void NoteMissing(Accounts& accounts, const std::string& path, const std::string& instant) {
  const auto at = std::ranges::lower_bound(accounts.missing, path, {}, &MissingFile::path);
  if (at == accounts.missing.end() || at->path != path)
    accounts.missing.insert(at, {path, instant});
}

// A clean beside a job tells the index first, and deletes its files last.
Result<> ForgetFilesBeingCleaned(const Table& table, std::vector<std::string>& paths) {
  for (const Instant* clean : table.timeline().Completed(Action::kClean) | std::views::reverse) {
    if (paths.empty()) break;
    Result<CleanSummary> read = ReadCleanSummary(table, *clean);
    if (FailedWith(read, ErrorKind::kCorrupt)) continue;
    const CleanSummary summary = LT_TRY(std::move(read));
    if (!summary.extra.contains(kDeletesAfterwardsKey)) continue;
    const std::set<std::string_view> named(summary.deleted.begin(), summary.deleted.end());
    std::erase_if(paths, [&](const std::string& path) { return named.contains(path); });
  }
  return {};
}

Result<> CompareIndex(TableState& state) {
  LT_TRY(state.metadata->CheckCurrent());
  const std::vector<ObjectInfo> indexed_files = LT_TRY(LookUpFiles(*state.metadata));
  // Only a file group whose files differ can have other slices.
  const GroupedFiles in_index(indexed_files);
  const std::vector<FileGroup> indexed_groups =
      LT_TRY(state.view.Group(in_index.DifferingFrom(state.data_files)));
  const Sizes indexed = CommittedFiles(indexed_groups);
  const std::set<std::string> live = LivePaths(indexed_groups);
  // A clean deletes files first and tells the index last.
  const bool cleaning = HasPending(state.table, Action::kClean);
  for (const auto& [path, size] : indexed) {
    const ObjectInfo* listed = state.Find(path);
    if (listed == nullptr && live.contains(path)) {
      NoteMissing(state.accounts, path, ParseDataFileName(BaseName(path))->instant);
    } else if (listed == nullptr && !cleaning) {
      state.mismatch.only_in_index.push_back(path);
    } else if (listed != nullptr && listed->size != size && !BaseName(path).starts_with('.')) {
      state.mismatch.wrong_size.push_back(path);  // Logs can be appended to, so only base files.
    }
  }
  Sizes listed = CommittedFiles(LT_TRY(state.view.Group(state.data_files.DifferingFrom(in_index))));
  for (const Orphan& orphan : state.accounts.orphans) listed.erase(orphan.file.path);
  for (const std::string& path : state.accounts.unnamed_logs) listed.erase(path);
  for (const auto& [path, size] : listed) {
    if (!indexed.contains(path)) state.mismatch.only_in_listing.push_back(path);
  }
  return ForgetFilesBeingCleaned(state.table, state.mismatch.only_in_listing);
}

Result<> ReadIndex(TableState& state) {
  const TableConfig& config = state.table.config();
  if (!config.HasIndex(kFilesIndex) || !CheckSupported(config)) return {};
  const std::string folder = fmt::format("{}/", kMetadataTableFolder);
  std::vector<ObjectInfo> objects;
  for (const ObjectInfo& file : state.files) {
    if (file.key.starts_with(folder)) objects.emplace_back(file).key.erase(0, folder.size());
  }
  state.metadata.emplace(state.table, std::move(objects));
  const Result<> compared = CompareIndex(state);
  if (!FailedWith(compared, ErrorKind::kCorrupt)) return compared;
  state.mismatch.unusable = compared.error().message;
  return {};
}

// Without its metadata file a partition is hidden, though its other files are all there.
void BlamePartitionMetadata(TableState& state) {
  std::vector<MissingFile> missing = std::exchange(state.accounts.missing, {});
  for (MissingFile& file : missing) {
    if (state.Find(file.path) != nullptr) {
      file.path = JoinPath(ParentPath(file.path), kPartitionMetadataName);
    }
  }
  std::ranges::stable_sort(missing, {}, &MissingFile::path);
  std::ranges::unique_copy(missing, std::back_inserter(state.accounts.missing), {},
                           &MissingFile::path);
}

Result<> FindTwins(TableState& state) {
  for (const GroupedFiles::Group& listed : state.data_files.groups()) {
    if (!listed.has_twins) continue;
    FileGroup group = LT_TRY(state.view.Assemble(listed));
    for (FileSlice& slice : group.slices) {
      if (!slice.twins.empty()) state.twinned.push_back(std::move(slice));
    }
  }
  return {};
}

Result<TableState> Examine(const Table& table, std::span<const ObjectInfo> files) {
  const FileView view = LT_TRY(FileView::Load(table));
  TableState state{
      .table = table, .view = view, .files = files, .data_files = GroupedFiles(DataFilesIn(files))};
  LT_TRY(FindTwins(state));
  state.accounts = LT_TRY(AccountForFiles(view, state.data_files, files));
  BlamePartitionMetadata(state);
  LT_TRY(ReadIndex(state));
  return state;
}

Result<TableState> ExamineAndKeep(const Table& table, std::vector<ObjectInfo> files) {
  auto kept = std::make_unique<const std::vector<ObjectInfo>>(std::move(files));
  Result<TableState> state = Examine(table, *kept);
  if (state) state->own_files = std::move(kept);
  return state;
}

}  // namespace

bool IndexMismatch::empty() const {
  return unusable.empty() && only_in_index.empty() && only_in_listing.empty() && wrong_size.empty();
}

const ObjectInfo* TableState::Find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files, path, std::less<>(), &ObjectInfo::key);
  return found != files.end() && found->key == path ? &*found : nullptr;
}

void TableState::Count(std::string_view path, StoredBytes& total) const {
  if (const ObjectInfo* file = Find(path)) total.AddObject(file->storage_class, file->size);
}

Result<TableState> ReadTableState(const Location& root, TableConfig config,
                                  std::span<const ObjectInfo> files) {
  std::vector<ObjectInfo> timeline_files;
  std::ranges::copy_if(files, std::back_inserter(timeline_files), [&](const ObjectInfo& file) {
    return ParentPath(file.key) == config.timeline_folder;
  });
  return Examine(Table(root, std::move(config), timeline_files), files);
}

Result<TableState> ReadTableStateNow(const Location& root, std::vector<ObjectInfo> files) {
  const Table table = LT_TRY(Table::Open(root));
  std::erase_if(files, [](const ObjectInfo& file) { return file.key.starts_with(".hoodie/"); });
  files.append_range(LT_TRY(root.ListTree(kHoodieFolder)));
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return ExamineAndKeep(table, std::move(files));
}

Result<TableState> ReadTableState(const Location& root) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    const Table table = LT_TRY(Table::Open(root));
    std::vector<ObjectInfo> files = LT_TRY(root.ListTree(""));
    Result<TableState> state = ExamineAndKeep(table, std::move(files));
    const bool suspect = state ? !state->mismatch.empty() || !state->accounts.missing.empty()
                               : state.error().kind == ErrorKind::kNotFound;
    if (!suspect || attempt == kAttempts) return state;
    // A clean or an archival that began after we read the timeline would explain it.
    const Table later = LT_TRY(table.Reload());
    if (std::ranges::equal(later.timeline().Files(), table.timeline().Files(), {}, &ObjectInfo::key,
                           &ObjectInfo::key)) {
      return state;
    }
  }
}

}  // namespace lowtide
