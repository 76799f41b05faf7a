#include "bucket/dataset_sums.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "bucket/census.h"

namespace lowtide {
namespace {

constexpr size_t kMostDatasets = 20'000;

size_t AgeIndex(TimePoint now, TimePoint modified) {
  const auto days = std::chrono::floor<std::chrono::days>(now - modified).count();
  return std::max<ptrdiff_t>(
             std::ranges::upper_bound(lake::kAgeDays, days) - lake::kAgeDays.begin(), 1) -
         1;
}

void AddFolderHash(uint64_t hash, lake::Dataset& dataset) {
  std::set<uint64_t>& least = dataset.folder_hashes;
  if (least.size() == lake::kFolderHashes && hash >= *least.rbegin()) return;
  least.insert(hash);
  if (least.size() > lake::kFolderHashes) least.erase(std::prev(least.end()));
}

void AddDataset(const lake::Dataset& more, lake::Dataset& total) {
  total.tally += more.tally;
  total.partitioned_files += more.partitioned_files;
  total.last_written = std::max(total.last_written, more.last_written);
  for (auto [sum, part] : std::views::zip(total.by_age, more.by_age)) sum += part;
  for (auto [sum, part] : std::views::zip(total.files_by_content, more.files_by_content))
    sum += part;
  for (auto [sum, part] : std::views::zip(total.sizes, more.sizes)) sum += part;
  for (const uint64_t hash : more.folder_hashes) AddFolderHash(hash, total);
}

}  // namespace

std::string_view DatasetSums::Within(std::string_view folder) const {
  size_t end = location_.size();
  for (size_t depth = 0; depth < depth_ && end < folder.size(); ++depth) {
    end = folder.find('/', end) + 1;
  }
  return folder.substr(0, end);
}

lake::Dataset& DatasetSums::At(std::string_view folder) {
  KeepFew();
  folder = Within(folder);
  const auto found = datasets_.find(folder);
  if (found != datasets_.end()) return found->second;
  return datasets_[std::string(folder)] = {.prefix = std::string(folder)};
}

void DatasetSums::KeepFew() {
  while (datasets_.size() > kMostDatasets) {
    --depth_;
    for (auto each = datasets_.begin(); each != datasets_.end();) {
      const std::string folder(Within(each->first));
      if (folder.size() == each->first.size()) {
        ++each;
        continue;
      }
      AddDataset(each->second, datasets_.try_emplace(folder, folder).first->second);
      each = datasets_.erase(each);
    }
  }
}

DatasetSums::Folder DatasetSums::FolderFor(std::string_view key) {
  const std::string_view folder = FolderOf(key);
  const lake::Placement place = folders_->Place(location_, folder);
  lake::Dataset& dataset = At(place.dataset);
  return {.dataset = &dataset,
          .depth = depth_,
          .length = folder.size(),
          .scratch_length = place.scratch.size(),
          .is_partitioned = place.is_partitioned,
          .content = place.content};
}

void DatasetSums::AddCurrent(Folder& folder, std::string_view key, int64_t size, TimePoint modified,
                             std::string_view storage_class) {
  lake::Dataset& dataset = *folder.dataset;
  dataset.tally.current.AddObject(storage_class, size);
  if (IsFolderObject(key)) return;
  dataset.by_age[AgeIndex(now_, modified)].AddObject(storage_class, size);
  dataset.last_written = std::max(dataset.last_written, modified);
  const lake::Content content = folder.content == lake::Content::kOther
                                    ? folders_->Place({}, key.substr(folder.length)).content
                                    : folder.content;
  ++dataset.files_by_content[std::to_underlying(content)];
  dataset.partitioned_files += folder.is_partitioned ? 1 : 0;
  if (folder.scratch_length == 0) {
    if (size > 0) ++dataset.sizes[lake::SizeIndex(size)];
    if (!std::exchange(folder.is_counted, true))
      AddFolderHash(std::hash<std::string_view>()(key.substr(0, folder.length)), dataset);
    return;
  }
  lake::ScratchFolder& scratch = scratch_[std::string(key.substr(0, folder.scratch_length))];
  scratch.stored.AddObject(storage_class, size);
  scratch.newest = std::max(scratch.newest, modified);
}

void DatasetSums::Remove(const ObjectInfo& object) {
  if (folders_ == nullptr) return;
  const lake::Placement place = folders_->Place(location_, object.key);
  lake::Dataset& dataset = At(place.dataset);
  StoredBytes stored;
  stored.AddObject(object.storage_class, object.size);
  dataset.tally.current -= stored;
  dataset.by_age[AgeIndex(now_, object.modified)] -= stored;
  --dataset.files_by_content[std::to_underlying(place.content)];
  dataset.partitioned_files -= place.is_partitioned ? 1 : 0;
  if (place.scratch.empty() && object.size > 0) --dataset.sizes[lake::SizeIndex(object.size)];
}

void DatasetSums::AddUpload(const Upload& upload, bool due) {
  if (folders_ == nullptr) return;
  Tally& tally = At(folders_->Place(location_, upload.key).dataset).tally;
  tally.leftovers.uploads.AddUpload(upload.storage_class, upload.size);
  if (due) tally.due.uploads.AddUpload(upload.storage_class, upload.size);
}

void DatasetSums::Merge(const DatasetSums& other) {
  if (other.depth_ < depth_) {
    depth_ = other.depth_;
    for (const auto& [folder, dataset] : std::exchange(datasets_, {}))
      AddDataset(dataset, At(folder));
  }
  for (const auto& [folder, dataset] : other.datasets_) AddDataset(dataset, At(folder));
  KeepFew();
  for (const auto& [folder, more] : other.scratch_) {
    lake::ScratchFolder& scratch = scratch_[folder];
    scratch.stored += more.stored;
    scratch.newest = std::max(scratch.newest, more.newest);
  }
}

bool DatasetSums::RemoveTable(const std::string& prefix, const Tally& of_table) {
  if (folders_ == nullptr) return false;
  const std::string key = prefix + "file";
  const std::string_view holder = Within(folders_->Place(location_, key).dataset);
  auto inside = datasets_.lower_bound(prefix);
  while (inside != datasets_.end() && inside->first.starts_with(prefix)) {
    inside = datasets_.erase(inside);
  }
  const auto outer = datasets_.find(holder);
  if (outer == datasets_.end()) return false;
  for (const auto kind :
       {&Leftovers::noncurrent, &Leftovers::delete_markers, &Leftovers::uploads}) {
    outer->second.tally.leftovers.*kind -= of_table.leftovers.*kind;
    outer->second.tally.due.*kind -= of_table.due.*kind;
  }
  return true;
}

const lake::Dataset* DatasetSums::Of(std::string_view key) const {
  const auto found = datasets_.find(Within(folders_->Place(location_, key).dataset));
  return found == datasets_.end() ? nullptr : &found->second;
}

std::vector<const lake::Dataset*> DatasetSums::datasets() const {
  std::vector<const lake::Dataset*> found;
  for (const auto& [folder, dataset] : datasets_) {
    if (dataset.tally.current.bytes() + dataset.tally.leftovers.Sum().bytes() > 0) {
      found.push_back(&dataset);
    }
  }
  return found;
}

}  // namespace lowtide
