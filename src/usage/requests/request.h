#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "usage/requests/access_line.h"

namespace lowtide {

/// What a request is for, by the shape of its path alone.
enum class PathKind : uint8_t {
  kTimeline,          ///< Instants, active or archived, and listings of their folders.
  kMetadataTable,     ///< All under .hoodie/metadata.
  kMarkers,           ///< All under .hoodie/.temp.
  kTableConfig,       ///< The rest of .hoodie: properties, heartbeats, locks, the bootstrap index.
  kPartitionListing,  ///< Listings and probes of other folders, and partition metadata files.
  kData,              ///< Any other object.
  kOther,             ///< No path: batch deletes, and calls on the bucket.
};
inline constexpr std::array kPathKinds = {
    PathKind::kTimeline,    PathKind::kMetadataTable,    PathKind::kMarkers,
    PathKind::kTableConfig, PathKind::kPartitionListing, PathKind::kData,
    PathKind::kOther};

/// "timeline", "metadata_table", "markers", "table_config", "partition_listing", "data", "other".
std::string_view Name(PathKind kind);
/// For a sentence: "the metadata table".
std::string_view Describe(PathKind kind);

inline bool IsUnderHoodie(PathKind kind) { return kind <= PathKind::kTableConfig; }

/// One request, classified.
struct Request {
  TimePoint time;
  std::string_view requester;  ///< A role stands for all its sessions. Points into the line.
  std::string path;            ///< "bucket/key", decoded. For a LIST, "bucket/prefix".
  /// Of the start of `path` that is its folder or, under .hoodie, its table.
  size_t folder_length = 0;
  RequestClass request_class = RequestClass::kGet;
  PathKind kind = PathKind::kOther;
  bool billed = true;
  bool throttled = false;
  /// A listing of a folder's contents, not one that asks whether the folder exists.
  bool lists_folder = false;
  bool moves_data = false;  ///< Reads or writes a data file.
  /// A range or a part: many of them to one file are normal.
  bool partial = false;
  /// Engines probe for .hoodie in any folder. This request shows that a table is there.
  bool proves_table = false;
  bool completes_commit = false;

  std::string_view folder() const { return std::string_view(path).substr(0, folder_length); }
};

/// Fills `request`, reusing its memory.
void Classify(const AccessLine& line, RequestClass request_class, Request& request);

}  // namespace lowtide
