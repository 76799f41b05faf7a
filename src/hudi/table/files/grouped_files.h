#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/object_store.h"

namespace lowtide {

/// The data files of a listing by file group, going by their names alone. It takes a pointer for
/// each file, where a FileGroup takes some 600 bytes, so work on a whole table keeps this and has
/// FileView assemble one group at a time. It points into the listing, which must outlive it.
class GroupedFiles {
 public:
  struct Group {
    std::string_view partition;
    std::string_view file_id;
    std::span<const ObjectInfo* const> files;  ///< In key order.
    bool has_twins = false;                    ///< Two base files name one instant.
  };

  GroupedFiles() = default;
  /// Keys are relative to the table. What is not a data file is ignored.
  explicit GroupedFiles(std::span<const ObjectInfo> files);
  explicit GroupedFiles(std::span<const ObjectInfo* const> files);
  GroupedFiles(GroupedFiles&&) = default;
  GroupedFiles& operator=(GroupedFiles&&) = default;

  /// In order of partition, then file id.
  std::span<const Group> groups() const { return groups_; }
  /// Those of each group in turn.
  std::span<const ObjectInfo* const> files() const { return files_; }

  /// Null if no file is of that group.
  const Group* Find(std::string_view partition, std::string_view file_id) const;
  /// The group of the file at `path`, whether that file is listed or not.
  const Group* GroupOf(std::string_view path) const;
  /// In files(). Null if it is not listed.
  std::optional<size_t> PositionOf(std::string_view path) const;
  std::optional<size_t> PositionOf(std::string_view path, const Group& group) const;

  /// Whether `group`, of another listing, is here with the same files, and base files of the same
  /// sizes. It then has the same slices.
  bool Matches(const Group& group) const;
  /// Copies of the files of each group that `other` does not match.
  std::vector<ObjectInfo> DifferingFrom(const GroupedFiles& other) const;

 private:
  void AddPartition(std::string_view partition, std::span<const ObjectInfo* const> files);

  std::vector<const ObjectInfo*> files_;
  std::vector<Group> groups_;
};

}  // namespace lowtide
