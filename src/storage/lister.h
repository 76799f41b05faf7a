#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/result.h"
#include "storage/object_store.h"

namespace lowtide {

/// A key with more versions than this is the only kind that can span batches.
inline constexpr size_t kMaxVersionsHeld = 50'000;

/// The most pages that one listing asks for at once, of a store that keeps up.
inline constexpr size_t kMostListThreads = 192;

/// Whole keys in byte order, each with ALL its versions and delete markers, newest first.
struct ListBatch {
  std::vector<ObjectInfo> entries;  ///< Never empty. With full keys. The sink may move from them.
  /// The batch holds every key after this one, up to its last. Empty at the start of the listing.
  std::string after;
  /// If the first key began in an earlier batch: its entry just newer than `entries.front()`.
  std::optional<ObjectInfo> newer;
  /// Whether the last key has older entries still to come, in a later batch from the same thread.
  bool continues = false;
};

/// Called from many threads at once, with batches in no set order. An error ends the listing.
using ListSink = std::function<Result<>(ListBatch& batch)>;

/// The keys of a listing that start with `prefix`, after `after` and up to `through`.
struct KeySpan {
  std::string prefix;
  std::string after;
  std::optional<std::string> through;
};

struct ListOptions {
  bool versions = false;  ///< Include noncurrent versions and delete markers.
  /// If the listing is denied, list each sub-folder that is not, and report the others as gaps.
  /// Only a listing of which nothing at all is allowed then fails.
  bool allow_gaps = false;
  Progress progress = NoProgress;
  size_t threads = kMostListThreads;  ///< A cap, for each prefix.
  /// If there are any, only these parts of the listing, which earlier calls left in `rest`.
  std::vector<KeySpan> spans;
  /// Stop soon after this many entries, and leave the other keys in `rest`.
  int64_t enough = INT64_MAX;
};

/// Keys under `prefix` may be missing from a listing.
struct ListGap {
  std::string prefix;
  Error error;
};

struct ListSummary {
  int64_t entries = 0;
  std::vector<ListGap> gaps;  ///< By prefix. Always empty without `allow_gaps`.
  std::vector<KeySpan> rest;  ///< Not yet listed. Always empty without `enough`.
};

/// Gives `sink` every entry under `prefix` exactly once, and keeps none. Key ranges are split as
/// pages arrive, whatever the folders look like. A listing of one page costs one request, and none
/// costs more than 1.4 for each page and 64 besides.
Result<ListSummary> ListAll(ObjectStore& store, const std::string& prefix,
                            const ListOptions& options, const ListSink& sink);

/// The unfinished uploads under `prefix` in key order, each with its `size`, which costs a request.
/// One that ends meanwhile is left out, and one whose parts are denied has a `size_error`. A store
/// without uploads has none.
Result<std::vector<Upload>> ListAllUploads(ObjectStore& store, const std::string& prefix,
                                           const Progress& progress = NoProgress);

}  // namespace lowtide
