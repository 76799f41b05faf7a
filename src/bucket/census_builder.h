#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "bucket/census.h"

namespace lowtide {

/// Sums the batches of a listing, which come in any order, by table.
///
/// Which table a key is in depends on other keys: those under ANCESTOR/.hoodie/. A batch is an
/// unbroken range of keys, so it can tell for every ancestor but those of its two ends. Totals are
/// kept for tables and for these few undecided folders, and folded together at the end. Whether a
/// folder is a partition, and its files worth keeping, is settled in the same way.
class CensusBuilder {
 public:
  /// `prefix` is the location's. Without `rules`, nothing is due.
  CensusBuilder(std::string prefix, std::optional<RuleEvaluator> rules);

  /// Thread-safe.
  void Add(const ListBatch& batch);
  /// What has been added, for a builder in another process to Merge.
  std::string Save();
  Result<> Merge(std::string_view saved);
  /// Fills `tables`, `outside` and `removals`, counting the census's `uploads` too.
  void Finish(Census& census);

 private:
  template <typename T>
  using ByFolder = std::map<std::string, T, std::less<>>;
  using Folders = std::set<std::string, std::less<>>;

  /// Folders are prefixes of whole keys.
  struct Sums {
    ByFolder<Tally> tallies;
    ByFolder<PackedFiles> files;
    Folders tables;
    Folders kept;     ///< Partitions, and the .hoodie folders of tables.
    Folders dropped;  ///< Known to be no partition, though other batches cannot tell.
    std::map<TimePoint, StoredBytes> removals;
  };
  class BatchSummer;

  void Add(Sums part);

  const std::string prefix_;
  const std::optional<RuleEvaluator> rules_;
  std::mutex mutex_;
  Sums sums_;
};

/// Adds all the entries of one key, newest first, to `tally`, and what `fates` (one for each entry,
/// or none) removes to `removals`.
void CountKey(std::span<const ObjectInfo> versions, std::span<const Fate> fates, Tally& tally,
              std::map<TimePoint, StoredBytes>& removals);

}  // namespace lowtide
