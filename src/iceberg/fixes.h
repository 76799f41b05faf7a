#pragma once

#include "base/finding.h"
#include "iceberg/retention.h"
#include "iceberg/state.h"
#include "lake/options.h"

// Each remedy, as our command where we may clean the table, and as Spark SQL.

namespace lowtide::iceberg {

/// With `old_metadata_files`, also the property that makes writers delete those.
Fix ExpiryFix(const State& state, const Retention& retention, bool old_snapshots,
              bool old_metadata_files);
Fix OrphansFix(const State& state, const Retention& retention, Duration orphans_after);
Fix MergeFix(const State& state);

}  // namespace lowtide::iceberg
