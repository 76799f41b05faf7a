#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "hudi/services/clean.h"
#include "hudi/services/clean_choice.h"
#include "hudi/services/clean_records.h"
#include "hudi/services/files.h"
#include "hudi/table/files/listing.h"
#include "hudi/table/metadata/look_up.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

using Partitions = std::set<std::string>;

// Beyond this many commits, reading them to learn their partitions costs more than it can save.
constexpr size_t kMaxIncrementalCommits = 200;
// Beyond this many, one request first finds out whether the whole table fits in a page.
constexpr size_t kFewCommits = 2;
constexpr size_t kFewPartitions = 4;

struct Candidates {
  std::vector<ObjectInfo> files;
  std::optional<std::vector<std::string>> partitions;  // Null: the whole table.
};

// The commits whose partitions can hold files that the last clean had to keep. Null: any can.
Result<std::optional<std::vector<const Instant*>>> CommitsSinceLastClean(const Table& table,
                                                                         const Instant* earliest) {
  const Timeline& timeline = table.timeline();
  const Instant* last = timeline.Last(Action::kClean);
  if (!last || !earliest || table.config().partition_fields.empty()) return std::nullopt;
  Result<CleanSummary> summary = ReadCleanSummary(table, *last);
  if (FailedWith(summary, ErrorKind::kCorrupt)) return std::nullopt;
  if (!summary) return std::unexpected(summary.error());
  const std::string& previous = summary->earliest_retained;
  if (previous.empty() || !timeline.FindWrite(previous)) return std::nullopt;
  if (summary->extra.contains(kLeftOldFilesKey)) return std::nullopt;
  for (const std::string& time : SplitList(summary->extra[kSavepointsKey])) {
    if (!timeline.Find(time, Action::kSavepoint)) return std::nullopt;
  }
  std::vector<const Instant*> commits = timeline.Commits();
  std::erase_if(commits, [&](const Instant* commit) {
    return commit->time < previous || commit->time >= earliest->time;
  });
  const bool unreadable = std::ranges::any_of(
      commits, [](const Instant* commit) { return commit->completed->size == 0; });
  if (unreadable || commits.size() > kMaxIncrementalCommits) return std::nullopt;
  return commits;
}

Result<Partitions> PartitionsWritten(const Table& table, std::span<const Instant* const> commits) {
  Partitions partitions;
  std::mutex mutex;
  LT_TRY(ParallelFor(commits.size(), kRequestThreads, [&](size_t i) -> Result<> {
    const CommitMetadata commit = LT_TRY(ReadCommitMetadata(table, *commits[i]));
    const std::scoped_lock lock(mutex);
    for (const WriteStat& write : commit.writes) partitions.insert(write.partition);
    for (const auto& [partition, file_ids] : commit.replaced) partitions.insert(partition);
    return {};
  }));
  return partitions;
}

Result<std::optional<Candidates>> ListIfOnePage(const Table& table) {
  const Location& root = table.root();
  ListPage page = LT_TRY(root.store().List({.prefix = root.prefix()}));
  if (page.next) return std::nullopt;
  for (ObjectInfo& object : page.objects) object.key.erase(0, root.prefix().size());
  return Candidates{KeepDataFiles(page.objects)};
}

Result<Candidates> ListPartitions(const Table& table, const Partitions& partitions,
                                  const MetadataTable* index) {
  const std::vector<std::string> names(partitions.begin(), partitions.end());
  if (names.empty()) return Candidates{.partitions = names};
  auto files = LT_TRY(index ? LookUpFiles(*index, names) : ListDataFiles(table, names));
  return Candidates{std::move(files), names};
}

// `partitions` are those that pending cleans name.
Result<Candidates> ListCandidates(const Table& table, const CleanRequest& request,
                                  const Instant* earliest, Partitions partitions) {
  if (!earliest && request.retention.keep.policy != CleanPolicy::kVersions) {
    return ListPartitions(table, partitions, nullptr);
  }
  // Under several policies, the last clean can have kept files older than its earliest commit.
  const bool full = request.full || !request.retention.also.empty();
  const auto commits = full ? std::nullopt : LT_TRY(CommitsSinceLastClean(table, earliest));
  // Only a listing tells which files of a pending clean are left.
  const MetadataTable* index =
      partitions.empty() && request.from_index ? request.metadata : nullptr;
  if (!commits) {
    auto files = LT_TRY(index ? LookUpFiles(*index) : ListDataFiles(table));
    return Candidates{std::move(files)};
  }
  const bool many_commits = !index && commits->size() > kFewCommits;
  if (many_commits) {
    if (auto whole = LT_TRY(ListIfOnePage(table))) return std::move(*whole);
  }
  partitions.merge(LT_TRY(PartitionsWritten(table, *commits)));
  if (!many_commits && !index && partitions.size() > kFewPartitions) {
    if (auto whole = LT_TRY(ListIfOnePage(table))) return std::move(*whole);
  }
  return ListPartitions(table, partitions, index);
}

// The index can hold files that were removed by hand. They do harm once they are a replaced
// group's, as archival brings that back.
bool MayExpireReplacedGroups(const Timeline& timeline, const Keep& keep, const Instant* earliest) {
  const std::vector<const Instant*> replaces = timeline.Completed(Action::kReplaceCommit);
  return !replaces.empty() && (earliest ? replaces.front()->time < earliest->time
                                        : keep.policy == CleanPolicy::kVersions);
}

Result<> AddIndexed(const Table& table, const CleanRequest& request,
                    const std::optional<std::vector<std::string>>& partitions, CleanFiles& files) {
  std::optional<MetadataTable> opened;
  if (!request.metadata) opened = LT_TRY(OpenCurrentMetadata(table));
  const MetadataTable& metadata = opened ? *opened : *request.metadata;
  std::vector<ObjectInfo>& indexed = files.indexed.emplace();
  indexed = LT_TRY(partitions ? LookUpFiles(metadata, *partitions) : LookUpFiles(metadata));
  std::erase_if(indexed,
                [&](const ObjectInfo& file) { return request.deleted.contains(file.key); });
  if (partitions) return {};

  // A listing of the whole table leaves out a folder that has lost its partition metadata file.
  Partitions unlisted;
  for (const ObjectInfo& file : indexed)
    unlisted.emplace_hint(unlisted.end(), ParentPath(file.key));
  for (const ObjectInfo& file : files.listed) unlisted.erase(std::string(ParentPath(file.key)));
  for (ObjectInfo& file : LT_TRY(ListDataFiles(table, std::ranges::to<std::vector>(unlisted)))) {
    if (std::ranges::binary_search(indexed, file.key, {}, &ObjectInfo::key)) {
      files.listed.push_back(std::move(file));
    }
  }
  return {};
}

}  // namespace

Result<CleanPlan> PlanClean(const Table& table, const CleanRequest& request) {
  LT_TRY(CheckKnown(table, request.retention));
  CleanPlan plan{.basis = table, .retention = request.retention};
  Partitions named;
  for (const Instant* pending : table.timeline().Pending()) {
    if (pending->action != Action::kClean) continue;
    const CleanRun& run = plan.runs.emplace_back(LT_TRY(ReadPendingClean(table, *pending)));
    named.insert_range(run.partitions);
    for (const std::string& path : run.already_gone) named.emplace(ParentPath(path));
  }
  const Instant* earliest = EarliestRetainedByAny(table.timeline(), request.retention, request.now,
                                                  ResolveZone(table, request.zone));
  Candidates listed = request.listing ? Candidates{*request.listing}
                                      : LT_TRY(ListCandidates(table, request, earliest, named));
  std::erase_if(listed.files,
                [&](const ObjectInfo& file) { return request.deleted.contains(file.key); });
  if (listed.partitions) plan.partitions_scanned = std::ssize(*listed.partitions);
  CleanFiles files{std::move(listed.files)};
  CleanPlan by_listing = LT_TRY(ChooseFilesToClean(plan, earliest, files, request.needed_by));
  const bool from_index = request.from_index && named.empty();
  if (from_index || !table.config().HasIndex(kFilesIndex) || plan.partitions_scanned == 0) {
    return by_listing;
  }
  if (by_listing.empty() && !request.full &&
      !MayExpireReplacedGroups(table.timeline(), request.retention.keep, earliest)) {
    return by_listing;
  }
  by_listing.runs.clear();
  LT_TRY(AddIndexed(table, request, listed.partitions, files));
  return ChooseFilesToClean(plan, earliest, files, request.needed_by);
}

std::vector<std::string> CleanPlan::AlreadyGone() const {
  std::vector<std::string> paths;
  for (const CleanRun& run : runs) paths.append_range(run.already_gone);
  std::ranges::sort(paths);
  return paths;
}

std::vector<ObjectInfo> CleanPlan::Files() const {
  std::vector<ObjectInfo> files;
  for (const CleanRun& run : runs) {
    files.append_range(run.files);
    files.append_range(run.partition_files);
  }
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

int64_t CleanPlan::bytes() const {
  int64_t total = 0;
  for (const CleanRun& run : runs) total += BytesOf(run.files) + BytesOf(run.partition_files);
  return total;
}

Json ToJson(const CleanPlan& plan) {
  Json resumed = Json::array();
  Json earliest;
  for (const CleanRun& run : plan.runs) {
    if (run.resumed) resumed.push_back(run.time);
    if (!run.earliest_retained.empty()) earliest = run.earliest_retained;
  }
  std::vector<std::string_view> paths;
  for (const CleanRun& run : plan.runs) {
    paths.append_range(std::views::transform(run.files, &ObjectInfo::key));
    paths.append_range(std::views::transform(run.partition_files, &ObjectInfo::key));
  }
  if (!std::ranges::is_sorted(paths)) std::ranges::sort(paths);
  Json json = {{"delete", nullptr},
               {"bytes", plan.bytes()},
               {"already_gone", plan.AlreadyGone()},
               {"retention", ToJson(plan.retention)},
               {"earliest_retained", std::move(earliest)},
               {"resumed", std::move(resumed)},
               {"pinned", PathsOf(plan.pinned)},
               {"kept_for_others", ToJson(plan.kept_for_others)},
               {"partitions_scanned", OrNull(plan.partitions_scanned)}};
  json["delete"] = paths;  // Last, as an object that grows copies all that it holds.
  return json;
}

}  // namespace lowtide
