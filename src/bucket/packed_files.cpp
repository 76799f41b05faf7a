#include "bucket/packed_files.h"

#include <algorithm>
#include <utility>

#include "format/avro/binary.h"

namespace lowtide {
namespace {

void UnpackRun(std::string_view folder, std::string_view bytes, std::vector<ObjectInfo>& files) {
  AvroDecoder in(bytes);
  std::string key(folder);
  while (!in.rest().empty()) {
    key.resize(folder.size() + in.Long());
    key += in.Bytes();
    ObjectInfo& file = files.emplace_back(key);
    file.size = in.Long();
    file.modified = TimePoint(Duration(in.Long()));
    file.storage_class = in.Bytes();
  }
}

}  // namespace

void PackedFiles::Add(std::string_view key, const ObjectInfo& object) {
  const auto shared = std::ranges::mismatch(key, last_key_).in1 - key.begin();
  AvroEncoder out(added_);
  out.Long(shared);
  out.Bytes(key.substr(shared));
  out.Long(object.size);
  out.Long(object.modified.time_since_epoch().count());
  out.Bytes(object.storage_class == "STANDARD" ? "" : object.storage_class);
  last_key_ = key;
  ++size_;
}

void PackedFiles::Merge(std::string_view folder, PackedFiles other) {
  if (!other.added_.empty()) {
    other.added_.shrink_to_fit();
    other.merged_.push_back({"", std::move(other.added_)});
  }
  for (Run& run : other.merged_) {
    run.folder.insert(0, folder);
    merged_.push_back(std::move(run));
  }
  size_ += other.size_;
}

std::vector<ObjectInfo> PackedFiles::Unpack() const {
  std::vector<ObjectInfo> files;
  files.reserve(size_);
  for (const Run& run : merged_) UnpackRun(run.folder, run.bytes, files);
  UnpackRun("", added_, files);
  std::ranges::sort(files, {}, &ObjectInfo::key);
  return files;
}

}  // namespace lowtide
