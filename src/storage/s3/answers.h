#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object_store.h"

// The bodies of S3's answers. Each function returns null for one that is broken or of another kind.

namespace lowtide {

/// ListObjectsV2, or ListObjectVersions if `versions`.
std::optional<ListPage> ParseListing(std::string_view xml, bool versions);
std::optional<UploadPage> ParseUploads(std::string_view xml);
std::optional<PartPage> ParseParts(std::string_view xml);
std::optional<std::vector<Tag>> ParseTags(std::string_view xml);
std::optional<Versioning> ParseVersioning(std::string_view xml);

struct S3Error {
  std::string code;
  std::string message;
  std::string region;       ///< Where the bucket is, if the request went elsewhere.
  int64_t object_size = 0;  ///< Comes with InvalidRange.
  ObjectId object;
};

std::optional<S3Error> ParseError(std::string_view xml);
/// The keys that a DeleteObjects did not delete.
std::optional<std::vector<S3Error>> ParseDeleteErrors(std::string_view xml);

}  // namespace lowtide
