#pragma once

#include <string_view>

#include "base/result.h"
#include "storage/s3/answers.h"

namespace lowtide {

/// What S3's refusal means to a caller, with its remedy and without its place. `status` is 0 for
/// one key of a batch. `action` is the IAM action that the request needs.
Error Explain(int status, const S3Error& error, std::string_view action);

}  // namespace lowtide
