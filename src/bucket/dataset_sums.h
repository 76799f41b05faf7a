#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lake/dataset.h"
#include "storage/object_store.h"

namespace lowtide {

/// Sums every key by the dataset that it would be in, were it in no table. Past 20,000 datasets it
/// goes by shallower folders. The result does not depend on the order of keys. For one thread.
class DatasetSums {
 public:
  using ScratchFolders = std::map<std::string, lake::ScratchFolder, std::less<>>;

  /// Without `folders` it sums nothing. `location` is a prefix.
  DatasetSums(const lake::FolderFormat* folders = nullptr, std::string location = {},
              TimePoint now = {})
      : folders_(folders), location_(std::move(location)), now_(now) {}

  /// What Add has worked out about one folder. It may be given again, with any key of that folder,
  /// to the same sums until they are changed in another way.
  struct Folder {
    lake::Dataset* dataset = nullptr;
    size_t depth = 0;  ///< Of the sums, for which `dataset` holds.
    size_t length = 0;
    size_t scratch_length = 0;
    bool is_partitioned = false;
    bool is_counted = false;
    lake::Content content = lake::Content::kOther;  ///< Of all its files, if its name tells.
  };

  /// Takes a listing's entry, or an inventory's row. `due` says that a rule will remove it.
  template <typename Entry>
  void Add(const Entry& entry, bool due, Folder& folder) {
    if (folders_ == nullptr) return;
    if (folder.dataset == nullptr || folder.depth != depth_) folder = FolderFor(entry.key);
    Tally& tally = folder.dataset->tally;
    if (entry.is_delete_marker) {
      tally.leftovers.delete_markers.AddDeleteMarker(entry.key);
      if (due) tally.due.delete_markers.AddDeleteMarker(entry.key);
    } else if (!entry.is_latest) {
      tally.leftovers.noncurrent.AddObject(entry.storage_class, entry.size);
      if (due) tally.due.noncurrent.AddObject(entry.storage_class, entry.size);
    } else {
      AddCurrent(folder, entry.key, entry.size, entry.modified, entry.storage_class);
    }
  }
  void AddUpload(const Upload& upload, bool due);
  void Merge(const DatasetSums& other);

  /// Takes out a current object that is a table's.
  void Remove(const ObjectInfo& object);
  /// Takes out the datasets inside a table's root, and its leftovers from one that holds it.
  /// Returns whether there is such a one, from which the root's objects must be removed too.
  bool RemoveTable(const std::string& prefix, const Tally& of_table);

  /// The one that `key` was summed in. Null if it has been taken out.
  const lake::Dataset* Of(std::string_view key) const;
  /// Those that hold any byte, by prefix.
  std::vector<const lake::Dataset*> datasets() const;
  /// With those that hold only delete markers or empty objects.
  const std::map<std::string, lake::Dataset, std::less<>>& all() const { return datasets_; }
  const ScratchFolders& scratch() const { return scratch_; }
  friend void serialize(auto& archive, DatasetSums& sums) {
    archive(sums.depth_, sums.datasets_, sums.scratch_);
  }

 private:
  std::string_view Within(std::string_view folder) const;
  lake::Dataset& At(std::string_view folder);
  Folder FolderFor(std::string_view key);
  void AddCurrent(Folder& folder, std::string_view key, int64_t size, TimePoint modified,
                  std::string_view storage_class);
  void KeepFew();

  const lake::FolderFormat* folders_;
  std::string location_;
  TimePoint now_;
  size_t depth_ = 64;  // In folders below the location.
  std::map<std::string, lake::Dataset, std::less<>> datasets_;
  ScratchFolders scratch_;
};

}  // namespace lowtide
