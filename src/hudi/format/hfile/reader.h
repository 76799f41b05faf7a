#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "hudi/format/hfile/layout.h"

namespace lowtide {

/// A set of keys, given whole or by their first bytes.
class KeySet {
 public:
  static KeySet All() { return WithPrefixes({""}); }
  static KeySet Exactly(std::vector<std::string> keys);
  static KeySet WithPrefixes(std::vector<std::string> prefixes);

  bool Contains(std::string_view key) const;
  /// Whether any member can lie from `first` up to but not at `limit`, if there is one.
  bool Overlaps(std::string_view first, const std::string* limit) const;

  /// The keys or prefixes, sorted.
  const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<std::string> texts_;  ///< Of prefixes, none starts with another.
  bool exact_ = true;
};

struct FileSpan {
  int64_t offset = 0;
  int64_t length = 0;
};

/// Gives the bytes of each span, which come in file order. They must stay valid until the next
/// call.
using FetchSpans = std::function<Result<std::vector<std::string_view>>(std::span<const FileSpan>)>;

/// Spans that lie at most this far apart may be fetched with all that is between them.
inline constexpr int64_t kFetchedGapBytes = 2 * kMiB;
inline constexpr int64_t kBytesPerFetch = 32 * kMiB;

/// Serves spans from a whole file that the caller keeps alive.
FetchSpans FetchFrom(std::string_view file);

/// Fetches, checks and inflates some blocks of one kind, about `fetch_bytes` to a fetch.
class HFileBlocks {
 public:
  HFileBlocks(FetchSpans fetch, std::vector<FileSpan> spans, std::string_view magic, bool gzip,
              int64_t fetch_bytes)
      : fetch_(std::move(fetch)),
        spans_(std::move(spans)),
        magic_(magic),
        gzip_(gzip),
        fetch_bytes_(fetch_bytes) {}

  bool done() const { return next_ == spans_.size(); }
  Result<std::string> Next();

 private:
  FetchSpans fetch_;
  std::vector<FileSpan> spans_;
  std::string_view magic_;
  bool gzip_;
  int64_t fetch_bytes_;
  size_t next_ = 0;
  size_t first_fetched_ = 0;
  std::vector<std::string_view> fetched_;
};

/// Walks some cells of an HFile in order.
class HFileCursor {
 public:
  /// `keys` must outlive the cursor.
  HFileCursor(HFileBlocks blocks, const KeySet& keys) : blocks_(std::move(blocks)), keys_(&keys) {}

  /// Moves to the first cell or the next. False at the end.
  Result<bool> Next();
  /// These last until the next call of Next.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

 private:
  HFileBlocks blocks_;
  const KeySet* keys_;
  std::unique_ptr<std::string> block_;
  ByteReader reader_{""};
  std::string_view key_;
  std::string_view value_;
};

/// An HFile of version 3, from HBase or from Hudi's own writer. Damage is kCorrupt.
class HFileReader {
 public:
  /// Fetches the trailer, then the root index and file info just before it.
  static Result<HFileReader> Open(int64_t size, FetchSpans fetch);

  int64_t cells() const { return trailer_.cells; }
  /// An entry of the file info, such as "schema". Empty if absent.
  std::string_view Info(std::string_view name) const;

  /// The cells of `keys`. Only blocks that can hold one are fetched. A reader's cursors share its
  /// FetchSpans, so use one at a time.
  Result<HFileCursor> Find(const KeySet& keys, int64_t fetch_bytes = kBytesPerFetch) const;

 private:
  struct Block {
    FileSpan span;
    std::string first_key;  ///< May be less than the first key that it holds.
  };
  HFileReader() = default;

  Result<Block> MakeBlock(int64_t offset, int64_t length, std::string_view cell_key) const;
  Result<> ReadRootIndex(std::string_view data);
  Result<> ReadInnerIndex(std::string_view data, std::vector<Block>& blocks) const;
  Result<HFileBlocks> Select(const std::vector<Block>& blocks, const KeySet& keys,
                             std::string_view magic, int64_t fetch_bytes) const;

  int64_t size_ = 0;
  FetchSpans fetch_;
  HFileTrailer trailer_;
  HFileInfo info_;
  std::vector<Block> root_;
};

}  // namespace lowtide
