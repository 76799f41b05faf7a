#include "bucket/inventory/folder_notes.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace lowtide {
namespace {

constexpr size_t kMostFolderNotes = 24'000;

}  // namespace

std::span<FolderNote* const> FolderNotes::Of(std::span<const InventoryRow> rows) {
  const size_t most = kMostFolderNotes + rows.size();
  if (notes_.size() > kMostFolderNotes || slots_.size() < 2 * most) {
    slots_.assign(std::max(slots_.size(), std::bit_ceil(2 * most)), 0);
    names_.clear();
    notes_.clear();
    text_.clear();
  }
  notes_.reserve(most);  // So that none moves within the batch.
  folders_.clear();
  for (const InventoryRow& row : rows) {
    const std::string_view folder = row.key.substr(0, row.key.size() - BaseName(row.key).size());
    const size_t hash = std::hash<std::string_view>()(folder);
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
    folders_.emplace_back(folder, hash);
  }
  found_.clear();
  for (const auto& [folder, hash] : folders_) {
    found_.push_back(&notes_[Find(folder, hash)]);
    __builtin_prefetch(found_.back());
  }
  return found_;
}

uint32_t FolderNotes::Find(std::string_view folder, size_t hash) {
  for (;; ++hash) {
    uint32_t& slot = slots_[hash & (slots_.size() - 1)];
    if (slot == 0) {
      names_.push_back({text_.size(), folder.size()});
      notes_.emplace_back();
      text_ += folder;
      slot = static_cast<uint32_t>(notes_.size());
    }
    const Name& name = names_[slot - 1];
    if (std::string_view(text_).substr(name.start, name.length) == folder) return slot - 1;
  }
}

}  // namespace lowtide
