#pragma once

#include <string>

#include "base/result.h"
#include "storage/connector.h"

namespace lowtide {

/// What flags, the environment and the AWS profile say about one service, in that order of rank.
struct AwsSettings {
  std::string service;
  std::string profile;
  std::string region;    ///< May be empty.
  std::string endpoint;  ///< Empty for AWS's own. Has no last slash.
  std::string ca_bundle;
  bool fips = false;
  bool dual_stack = false;
};

/// The SDK must have started.
Result<AwsSettings> ReadAwsSettings(const std::string& service, const StoreOptions& options);

/// The URL to which a request's key is added. A custom endpoint takes the bucket in its path.
Result<std::string> BaseUrl(const AwsSettings& settings, const std::string& region,
                            const std::string& bucket);

}  // namespace lowtide
