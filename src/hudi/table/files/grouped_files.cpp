#include "hudi/table/files/grouped_files.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "base/text.h"
#include "hudi/format/file_names.h"

namespace lowtide {
namespace {

std::vector<const ObjectInfo*> PointersTo(std::span<const ObjectInfo> files) {
  std::vector<const ObjectInfo*> pointers;
  pointers.reserve(files.size());
  for (const ObjectInfo& file : files) pointers.push_back(&file);
  return pointers;
}

}  // namespace

GroupedFiles::GroupedFiles(std::span<const ObjectInfo> files) : GroupedFiles(PointersTo(files)) {}

GroupedFiles::GroupedFiles(std::span<const ObjectInfo* const> files) {
  std::map<std::string_view, std::vector<const ObjectInfo*>> by_folder;
  auto last = by_folder.end();
  for (const ObjectInfo* file : files) {
    if (file->key.starts_with(".hoodie/")) continue;
    const std::string_view folder = ParentPath(file->key);
    if (last == by_folder.end() || last->first != folder)
      last = by_folder.try_emplace(folder).first;
    last->second.push_back(file);
  }
  files_.reserve(files.size());  // The groups point into it, so it must not move.
  for (const auto& [folder, in_folder] : by_folder) AddPartition(folder, in_folder);
}

void GroupedFiles::AddPartition(std::string_view partition,
                                std::span<const ObjectInfo* const> files) {
  struct Member {
    std::string_view file_id;
    std::string_view base_instant;  // Empty for a log.
    const ObjectInfo* file;
  };
  std::vector<Member> members;
  members.reserve(files.size());
  for (const ObjectInfo* file : files) {
    if (const std::optional<DataFileNameView> name = ViewDataFileName(BaseName(file->key))) {
      members.push_back({name->file_id, name->kind == FileKind::kBase ? name->instant : "", file});
    }
  }
  const auto order = [](const Member& member) {
    return std::tie(member.file_id, member.file->key);
  };
  if (!std::ranges::is_sorted(members, {}, order)) std::ranges::sort(members, {}, order);

  const auto share_id = [](const Member& a, const Member& b) { return a.file_id == b.file_id; };
  const auto are_twins = [](const Member& a, const Member& b) {
    return !a.base_instant.empty() && a.base_instant == b.base_instant;
  };
  for (const std::span<Member> group : members | std::views::chunk_by(share_id)) {
    for (const Member& member : group) files_.push_back(member.file);
    std::ranges::sort(group, {}, &Member::base_instant);
    groups_.push_back({.partition = partition,
                       .file_id = group.front().file_id,
                       .files = std::span(files_).last(group.size()),
                       .has_twins = std::ranges::adjacent_find(group, are_twins) != group.end()});
  }
}

const GroupedFiles::Group* GroupedFiles::Find(std::string_view partition,
                                              std::string_view file_id) const {
  const auto id_of = [](const Group& group) { return std::pair(group.partition, group.file_id); };
  const std::pair id(partition, file_id);
  const auto found = std::ranges::lower_bound(groups_, id, {}, id_of);
  return found != groups_.end() && id_of(*found) == id ? &*found : nullptr;
}

const GroupedFiles::Group* GroupedFiles::GroupOf(std::string_view path) const {
  const std::optional<DataFileNameView> name = ViewDataFileName(BaseName(path));
  return name ? Find(ParentPath(path), name->file_id) : nullptr;
}

std::optional<size_t> GroupedFiles::PositionOf(std::string_view path) const {
  const Group* group = GroupOf(path);
  return group != nullptr ? PositionOf(path, *group) : std::nullopt;
}

std::optional<size_t> GroupedFiles::PositionOf(std::string_view path, const Group& group) const {
  const auto found = std::ranges::lower_bound(group.files, path, std::less<>(), &ObjectInfo::key);
  if (found == group.files.end() || (*found)->key != path) return std::nullopt;
  return &*found - files_.data();
}

bool GroupedFiles::Matches(const Group& group) const {
  const Group* own = Find(group.partition, group.file_id);
  return own != nullptr &&
         std::ranges::equal(own->files, group.files, [](const ObjectInfo* a, const ObjectInfo* b) {
           return a->key == b->key && (a->size == b->size || BaseName(a->key).starts_with('.'));
         });
}

std::vector<ObjectInfo> GroupedFiles::DifferingFrom(const GroupedFiles& other) const {
  std::vector<ObjectInfo> differing;
  for (const Group& group : groups_) {
    if (other.Matches(group)) continue;
    for (const ObjectInfo* file : group.files) differing.push_back(*file);
  }
  return differing;
}

}  // namespace lowtide
