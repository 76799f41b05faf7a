#include "bucket/census_builder.h"

#include <utility>

#include "base/message.h"

namespace lowtide {
namespace {

bool IsCurrent(const ObjectInfo& entry) { return entry.is_latest && !entry.is_delete_marker; }

void AddLeftover(const ObjectInfo& entry, StoredBytes& total) {
  if (entry.is_delete_marker) {
    total.AddDeleteMarker(entry.key);
  } else {
    total.AddObject(entry.storage_class, entry.size);
  }
}

}  // namespace

class CensusBuilder::BatchSummer {
 public:
  BatchSummer(const CensusBuilder& builder, const ListBatch& batch)
      : builder_(builder), batch_(batch) {
    sums.datasets = builder.no_datasets_;
    for (const ObjectInfo& entry : batch_.entries) NoteTable(entry.key);
    ForEachKey(batch_.entries, [&](std::span<const ObjectInfo> versions) { AddKey(versions); });
  }

  Sums sums;
  PackedObjects objects;

 private:
  void NoteTable(std::string_view key) {
    const auto root = builder_.formats_.RootOf(key);
    if (!root || !root->prefix.starts_with(builder_.prefix_)) return;
    auto table = sums.tables.find(root->prefix);
    if (table == sums.tables.end())
      table = sums.tables.try_emplace(std::string(root->prefix)).first;
    table->second.insert(root->format);
  }

  // Whether every key in `folder`, which holds one of the batch's, is in this batch.
  bool Covers(std::string_view folder) const {
    return batch_.after < folder && !batch_.entries.back().key.starts_with(folder);
  }

  // The innermost of `folder` and its ancestors that is a table, or may be one.
  std::string_view Claimant(std::string_view folder) const {
    while (folder.size() > builder_.prefix_.size() && !sums.tables.contains(folder) &&
           Covers(folder)) {
      folder = FolderOf(folder.substr(0, folder.size() - 1));
    }
    return folder;
  }

  void AddKey(std::span<const ObjectInfo> versions) {
    const ObjectInfo& newest = versions.front();
    if (const std::string_view folder = FolderOf(newest.key); folder != folder_) {
      folder_ = folder;
      dataset_ = {};
      tally_ = &sums.tallies[std::string(Claimant(folder))];
    }
    schedules_.clear();
    if (builder_.rules_ && (versions.size() > 1 || !IsCurrent(newest))) Foresee(versions);
    for (size_t i = 0; i < versions.size(); ++i) Count(versions, i);
    if (IsCurrent(newest) && !IsFolderObject(newest.key)) {
      objects.Add(newest.key, newest.size, newest.modified, newest.storage_class);
    }
  }

  void Count(std::span<const ObjectInfo> versions, size_t i) {
    const ObjectInfo& entry = versions[i];
    const bool due = i < schedules_.size() && schedules_[i].removed;
    sums.datasets.Add(entry, due, dataset_);
    if (IsCurrent(entry)) return tally_->current.AddObject(entry.storage_class, entry.size);
    const auto kind = entry.is_delete_marker ? &Leftovers::delete_markers : &Leftovers::noncurrent;
    AddLeftover(entry, tally_->leftovers.*kind);
    if (due) {
      AddLeftover(entry, tally_->due.*kind);
      AddLeftover(entry, sums.removals[schedules_[i].removed->at]);
    }
    if (!entry.is_delete_marker) return;
    if (versions.size() == 1 && entry.is_latest) ++tally_->lone_markers;
    if (builder_.formats_.RootOf(entry.key)) ++tally_->metadata_markers;
  }

  void Foresee(std::span<const ObjectInfo> versions) {
    if (!batch_.newer || versions.data() != batch_.entries.data()) {
      builder_.rules_->Evaluate(versions, schedules_);
      return;
    }
    std::vector<ObjectInfo> with_newer = {*batch_.newer};
    with_newer.append_range(versions);
    builder_.rules_->Evaluate(with_newer, schedules_);
    schedules_.erase(schedules_.begin());
  }

  const CensusBuilder& builder_;
  const ListBatch& batch_;
  std::vector<Schedule> schedules_;
  // About the folder of the last key.
  std::optional<std::string_view> folder_;
  Tally* tally_ = nullptr;
  DatasetSums::Folder dataset_;
};

CensusBuilder::CensusBuilder(std::string prefix, lake::Formats formats, TimePoint now,
                             std::optional<RuleEvaluator> rules, int64_t memory_bytes)
    : prefix_(std::move(prefix)),
      formats_(std::move(formats)),
      no_datasets_(formats_.folders.get(), prefix_, now),
      rules_(std::move(rules)),
      objects_(std::make_shared<ObjectLog>(memory_bytes)),
      sums_{.datasets = no_datasets_} {}

Result<> CensusBuilder::Add(const ListBatch& batch) {
  BatchSummer summer(*this, batch);
  Add(summer.sums);
  return objects_->Add(std::move(summer.objects));
}

Result<std::string> CensusBuilder::Save() {
  std::vector<PackedObjects> objects = LT_TRY(objects_->Save());
  return Pack(sums_.tallies, sums_.tables, sums_.removals, sums_.datasets, objects);
}

Result<> CensusBuilder::Merge(std::string_view saved) {
  Sums part;
  std::vector<PackedObjects> objects;
  LT_TRY(Unpack(saved, part.tallies, part.tables, part.removals, part.datasets, objects));
  Add(part);
  for (PackedObjects& run : objects) LT_TRY(objects_->Add(std::move(run)));
  return {};
}

void CensusBuilder::Add(const Sums& part) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [folder, tally] : part.tallies) sums_.tallies[folder] += tally;
  for (const auto& [time, bytes] : part.removals) sums_.removals[time] += bytes;
  sums_.datasets.Merge(part.datasets);
  for (const auto& [prefix, formats] : part.tables) sums_.tables[prefix].insert_range(formats);
}

void CensusBuilder::Finish(Census& census) {
  for (const auto& [prefix, formats] : sums_.tables) {
    census.tables.push_back({.prefix = prefix, .seen = formats});
  }
  const auto tally_of = [&](std::string_view key) -> Tally& {
    const FoundTable* table = TableOf(census.tables, key);
    return table == nullptr ? census.outside : census.tables[table - census.tables.data()].tally;
  };
  for (const auto& [folder, tally] : sums_.tallies) tally_of(folder) += tally;
  objects_->Finish();
  census.objects = objects_;
  census.removals = std::move(sums_.removals);
  census.datasets = std::move(sums_.datasets);
  for (const Upload& upload : census.uploads) {
    const std::optional<Due> due = rules_ ? rules_->Evaluate(upload) : std::nullopt;
    census.datasets.AddUpload(upload, due.has_value());
    Tally& tally = tally_of(upload.key);
    tally.leftovers.uploads.AddUpload(upload.storage_class, upload.size);
    if (due) {
      tally.due.uploads.AddUpload(upload.storage_class, upload.size);
      census.removals[due->at].AddUpload(upload.storage_class, upload.size);
    }
  }
}

}  // namespace lowtide
