#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "lake/lock.h"
#include "storage/journal.h"
#include "storage/location.h"

namespace lowtide {

/// The way in which a table's files are deleted: only under its root, within the limit, into the
/// journal first, and while the lock holds. Not thread-safe.
class Change {
 public:
  /// `lock` may be null, for a format whose deletions need none. It must outlive this.
  Change(Location root, std::shared_ptr<Journal> journal, std::optional<int64_t> max_delete_bytes,
         Lock* lock = nullptr);

  /// Refuses if `bytes`, with those deleted so far, pass the limit.
  Result<> CheckLimit(int64_t bytes) const;

  /// Called before each batch. Its error stops the deletion.
  using Check = std::function<Result<>(std::span<const ObjectInfo> batch)>;

  /// Deletes `files`, whose keys are relative to the root, in batches of a few thousand. Within a
  /// batch there is no order.
  Result<> Delete(DeleteReason reason, std::span<const ObjectInfo> files, const Check& check = {});

  /// Each stage is gone before the next begins.
  using Stages = std::vector<std::vector<ObjectInfo>>;
  /// Is told how many stages are gone. Its error stops the deletion.
  using StageCheck = std::function<Result<>(size_t done)>;

  /// For a plan that has passed CheckLimit as a whole. Stages can be many and small, so it writes
  /// the whole journal first, and confirms the lock and calls `check` first and then every two
  /// seconds. Keys that start with `uncounted` do not count towards the limit.
  Result<> DeleteInStages(DeleteReason reason, const Stages& stages, const Clock& clock,
                          const StageCheck& check, std::string_view uncounted);
  /// Deletes temporary files that this run wrote, which no table needs and no limit counts.
  Result<> DeleteOwn(DeleteReason reason, std::span<const ObjectInfo> files);

  int64_t deleted_bytes() const { return deleted_bytes_; }
  /// Whether a deletion may have reached the store.
  bool started() const { return started_; }

 private:
  Result<> CheckInside(std::span<const ObjectInfo> files) const;
  Result<> Record(DeleteReason reason, auto&& files);
  Result<> Send(std::span<const ObjectInfo> batch);

  Location root_;
  std::shared_ptr<Journal> journal_;
  std::optional<int64_t> max_delete_bytes_;
  Lock* lock_;
  int64_t deleted_bytes_ = 0;
  bool started_ = false;
};

/// Whether `path`, taken from a root, names something under it.
bool StaysInRoot(std::string_view path);

}  // namespace lowtide
