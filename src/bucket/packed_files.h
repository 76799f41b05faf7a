#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object_store.h"

namespace lowtide {

class Wire;

/// The keys, sizes, times and storage classes of many objects, in a third of the memory of as many
/// ObjectInfo. Keys added in order share their beginnings.
class PackedFiles {
 public:
  void Add(std::string_view key, const ObjectInfo& object);
  /// Takes the files of `other`, with `folder` (empty, or ending with "/") before each key.
  void Merge(std::string_view folder, PackedFiles other);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Stops at the first file that is `wanted`. Files come in no set order.
  bool Any(const std::function<bool(const ObjectInfo&)>& wanted) const;
  /// In key order.
  std::vector<ObjectInfo> Unpack() const;
  friend void Transfer(Wire& wire, PackedFiles& files);

 private:
  struct Run {
    std::string folder;
    std::string bytes;
  };

  std::vector<Run> merged_;
  std::string added_;
  std::string last_key_;
  size_t size_ = 0;
};

}  // namespace lowtide
