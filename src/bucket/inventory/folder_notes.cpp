#include "bucket/inventory/folder_notes.h"

#include "base/text.h"

namespace lowtide {
namespace {

constexpr size_t kMostFolderNotes = 30'000;

}  // namespace

int64_t FolderNotes::StartBatch() {
  if (notes_.size() > kMostFolderNotes) notes_.clear();
  return ++batches_;
}

FolderNote& FolderNotes::Of(std::string_view key) {
  const std::string_view folder = key.substr(0, key.size() - BaseName(key).size());
  const auto found = notes_.find(folder);
  return found != notes_.end() ? found->second : notes_[std::string(folder)];
}

}  // namespace lowtide
