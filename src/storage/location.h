#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "storage/object_store.h"

namespace lowtide {

/// A folder in a store. Its methods take and return paths relative to that folder, so code that
/// holds a table's Location cannot reach outside the table. Cheap to copy; thread-safe.
class Location {
 public:
  /// `folder` is a key prefix, with or without its last slash. Empty means the whole bucket.
  Location(std::shared_ptr<ObjectStore> store, std::string_view folder);

  ObjectStore& store() const { return *store_; }
  const std::shared_ptr<ObjectStore>& shared_store() const { return store_; }
  /// Empty, or ends with "/".
  const std::string& prefix() const { return prefix_; }

  Location Child(std::string_view folder) const;
  std::string Key(std::string_view path) const;
  /// With no `path`, the folder's own URI, without a last slash.
  std::string Uri(std::string_view path = {}) const;

  Result<std::string> Read(std::string_view path) const;
  Result<Object> Read(std::string_view path, ByteRange range) const;
  /// Returns the ETag.
  Result<std::string> Write(std::string_view path, std::string_view bytes,
                            const PutCondition& condition = {}) const;
  /// Deletes current objects in parallel batches. Fails if any remains, and names it.
  Result<> Delete(std::span<const std::string> paths) const;

  struct Listing {
    std::vector<ObjectInfo> files;     ///< In key order, each `key` relative to this Location.
    std::vector<std::string> folders;  ///< Relative to this Location, without a last slash.
  };
  /// The current objects and sub-folders directly in `folder`. Complete, or an error. A missing
  /// folder is empty. Objects that only stand for folders are left out.
  Result<Listing> ListFolder(std::string_view folder) const;
  /// As ListFolder's `files`, but at any depth. Long listings run in parallel.
  Result<std::vector<ObjectInfo>> ListTree(std::string_view folder) const;

 private:
  std::shared_ptr<ObjectStore> store_;
  std::string prefix_;
};

/// Whether `key` only stands for a folder: "dir/" from S3A, or "dir_$folder$" from EMRFS.
bool IsFolderObject(std::string_view key);

}  // namespace lowtide
