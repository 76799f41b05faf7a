#pragma once

#include "base/json.h"
#include "base/result.h"
#include "catalog/glue.h"

namespace lowtide {

/// Glue's TableInput for a new table, with the formats that Hudi's own sync registers.
Json NewTableInput(const GlueTable& table);

/// The TableInput that gives `existing`, a Table from Glue, the columns of `table`. Null if it has
/// them already. Refused if it is partitioned otherwise.
Result<Json> ChangedTableInput(const Json& existing, const GlueTable& table);

}  // namespace lowtide
