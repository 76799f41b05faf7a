#pragma once

#include <memory>

#include "base/clock.h"
#include "storage/object_store.h"

namespace lowtide {

/// Attempts at one call, the first included.
inline constexpr int kMaxTransientAttempts = 8;
inline constexpr int kMaxThrottledAttempts = 16;

/// Repeats calls that fail with kTransient or kThrottled, and the keys of a batch delete that do,
/// after a pause that doubles. Throttling also halves how many calls may be in flight at once.
///
/// A conditional write that lost its answer may meet its own object when repeated. It succeeds if
/// the object holds the bytes that it sent.
std::shared_ptr<ObjectStore> WithRetries(std::shared_ptr<ObjectStore> store, Clock& clock);

}  // namespace lowtide
