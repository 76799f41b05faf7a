#pragma once

#include <string_view>

#include "base/result.h"
#include "codec/avro/value.h"

namespace lowtide {

/// All that a commit's JSON holds, with each object's keys in order. Bad syntax is kCorrupt.
Result<AvroValue> ParseCommitJson(std::string_view bytes);

}  // namespace lowtide
