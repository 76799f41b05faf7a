#include "usage/requests/request.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace lowtide {
namespace {

constexpr size_t kMaxPathBytes = 64 + 1024;  // S3's limits on a bucket's name and on a key.

/// The value of `name`, which ends with "=", in the query of a request line.
std::string_view Parameter(std::string_view uri, std::string_view name) {
  for (size_t at = uri.find('?'); at != std::string_view::npos; at = uri.find('&', at + 1)) {
    if (!uri.substr(at + 1).starts_with(name)) continue;
    const std::string_view value = uri.substr(at + 1 + name.size());
    return value.substr(0, std::min(value.find('&'), value.find(' ')));
  }
  return {};
}

/// A log encodes the key as the client sent it, which was encoded already.
void SetPath(const AccessLine& line, bool lists, std::string& path) {
  path.assign(line.bucket) += '/';
  if (line.key == "-") {
    if (lists) path += UrlDecode(Parameter(line.uri, "prefix="), true);
  } else if (line.key.contains('%')) {
    path += UrlDecode(UrlDecode(line.key, false), true);
  } else {
    path += line.key;
  }
  if (path.size() > kMaxPathBytes) path.resize(kMaxPathBytes);
}

std::string_view WithoutSession(std::string_view requester) {
  constexpr std::string_view kRole = ":assumed-role/";
  const size_t role = requester.find(kRole);
  if (role == std::string_view::npos) return requester == "-" ? "anonymous" : requester;
  return requester.substr(0, requester.find('/', role + kRole.size()));
}

bool IsDataFileName(std::string_view name) {
  constexpr std::array kEndings = {".parquet", ".orc", ".hfile", ".avro", ".json", ".csv", ".gz"};
  return name.contains(".log.") ||
         std::ranges::any_of(kEndings, [&](std::string_view e) { return name.ends_with(e); });
}

/// `path` has no last slash. `as_folder` says that the request could be about a folder there.
void PlaceOutsideMetadata(std::string_view path, bool as_folder, Request& request) {
  const std::string_view name = BaseName(path);
  if (as_folder && !IsDataFileName(name)) {
    request.kind = PathKind::kPartitionListing;
    request.folder_length = path.size();
  } else {
    request.kind = PathKind::kData;
    request.folder_length = path.contains('/') ? ParentPath(path).size() : path.size();
  }
}

}  // namespace

std::string_view Describe(PathKind kind) {
  switch (kind) {
    case PathKind::kTimeline:
      return "the commit history";
    case PathKind::kMetadataTable:
      return "the metadata table";
    case PathKind::kMarkers:
      return "writers' marker files";
    case PathKind::kTableConfig:
      return "table configuration";
    case PathKind::kPartitionListing:
      return "partition listings";
    case PathKind::kData:
      return "data files";
    case PathKind::kOther:
      return "calls on the bucket itself";
  }
  return {};
}

bool IsMetadata(PathKind kind) {
  switch (kind) {
    case PathKind::kTimeline:
    case PathKind::kMetadataTable:
    case PathKind::kMarkers:
    case PathKind::kTableConfig:
      return true;
    case PathKind::kPartitionListing:
    case PathKind::kData:
    case PathKind::kOther:
      return false;
  }
  std::unreachable();
}

void Classify(const AccessLine& line, RequestClass request_class, const PlacePath& place,
              Request& request) {
  const bool lists = request_class == RequestClass::kList && line.key == "-";
  const bool succeeded = line.status / 100 == 2;
  const std::string_view max_keys = lists ? Parameter(line.uri, "max-keys=") : "";
  const bool lists_contents = lists && succeeded && max_keys != "1" && max_keys != "2";
  SetPath(line, lists, request.path);

  std::string_view path = request.path;
  const bool folder_object = path.ends_with('/') || path.ends_with("_$folder$");
  if (folder_object) path.remove_suffix(path.ends_with('/') ? 1 : 9);
  const std::optional<TablePath> known = place ? place(path) : std::nullopt;
  request.proves_table = false;
  request.names_files = known && known->names_files;
  if (line.key == "-" && !lists) {
    request.kind = PathKind::kOther;
    request.folder_length = path.size();
  } else if (known) {
    request.kind = known->kind;
    request.folder_length = known->folder_length;
    request.proves_table =
        known->proves_table == TablePath::Proof::kAlways ||
        (known->proves_table == TablePath::Proof::kIfFound && (lists ? lists_contents : succeeded));
  } else {
    const bool probe = request_class == RequestClass::kHead && line.status == 404;
    PlaceOutsideMetadata(path, lists || folder_object || probe, request);
  }

  const bool writes = request_class == RequestClass::kPut;
  request.time = line.time;
  request.requester = WithoutSession(line.requester);
  request.request_class = request_class;
  request.billed = IsBilled(line);
  request.public_bytes = PublicBytes(line);
  request.throttled = line.status == 503;
  request.lists_folder = lists_contents && request.kind == PathKind::kPartitionListing;
  request.moves_data = request.kind == PathKind::kData && succeeded &&
                       (writes || request_class == RequestClass::kGet);
  request.partial =
      request.kind == PathKind::kData && (line.status == 206 || line.operation.ends_with(".PART"));
  request.completes_commit = request.kind == PathKind::kTimeline && writes && succeeded &&
                             line.operation.ends_with(".OBJECT") && known && known->is_commit;
}

}  // namespace lowtide
