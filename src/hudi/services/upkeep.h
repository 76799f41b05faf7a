#pragma once

#include <cstdint>
#include <string>

#include "base/json.h"
#include "hudi/services/kept_files.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/job/retention.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

struct UpkeepReport {
  std::string skipped;  ///< Why nothing was done.
  int64_t files_cleaned = 0;
  int64_t bytes_cleaned = 0;
  int64_t instants_archived = 0;
  bool compacted_metadata = false;
};

/// skipped, files_cleaned, bytes_cleaned, instants_archived, compacted_metadata.
Json ToJson(const UpkeepReport& report);

/// Whether a table that only lowtide writes is better off keeping `cleanable_bytes` until a later
/// write, as a clean's requests would cost more than storing them. No request.
bool CleanCanWait(const Timeline& timeline, const Retention& retention, int64_t cleanable_bytes);

/// What a writer does after its commit, under the same guard: cleans, compacts the metadata table
/// when that is due, and archives. Lists only what `metadata` (null if there is none) cannot tell.
Result<UpkeepReport> Upkeep(Guard& guard, MetadataTable* metadata, const Retention& retention,
                            const NeededBy& needed_by = {});

}  // namespace lowtide
