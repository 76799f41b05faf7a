#pragma once

#include <cstdint>

namespace lowtide {

/// The bytes of rows that one step holds before it turns to a scratch file: 128 MiB. Every such
/// limit is a share of this one, so tests make them all tiny with $LOWTIDE_SPILL_BYTES.
int64_t SpillBytes();

}  // namespace lowtide
