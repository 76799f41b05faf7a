#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hudi/audit/table_state.h"
#include "hudi/services/archive_reach.h"
#include "hudi/services/cleanable.h"
#include "hudi/table/job/liveness.h"
#include "hudi/table/job/retention.h"
#include "lake/byte_classes.h"
#include "lake/table.h"

namespace lowtide {

/// What the flags and settings say of one table.
struct TableOptions {
  RetentionOptions retention;
  Ages ages;
  std::optional<TimelineZone> zone;
};

struct SavepointRecord {
  std::string time;
  TimePoint made;
  std::vector<std::string> paths;
};

/// What the latest snapshot has of one file group. It points into the TableState.
struct LiveFiles {
  const GroupedFiles::Group* group = nullptr;
  const ObjectInfo* base = nullptr;
  std::vector<const ObjectInfo*> logs;
  std::vector<const ObjectInfo*> unread;  ///< Its twins and change logs.
};

/// All that the checks know of a table.
struct TableReview {
  TableState state;
  const Pricing& pricing;
  TimePoint now;
  std::optional<Versioning> versioning;
  Ages ages;
  Retention retention;
  std::vector<SavepointRecord> savepoints;
  std::vector<LiveFiles> live;   ///< In order of partition.
  std::vector<DataFile> pinned;  ///< Retained, but only for a savepoint.
  bool has_buckets = false;      ///< See AreBuckets.
  std::vector<PendingWrite> pending;
  std::map<std::string, StoredBytes> pending_bytes;  ///< By instant time.
  ArchiveReach reach;
  StoredBytes cleanable_bytes;  ///< Without what another table needs.
  TableShape shape;

  const Table& table() const { return state.table; }
};

/// Classes each data file of `state`.
Result<TableReview> ReviewTable(TableState state, FileClasses& classes, const TableOptions& options,
                                const lake::Site& site, const Pricing& pricing);

}  // namespace lowtide
