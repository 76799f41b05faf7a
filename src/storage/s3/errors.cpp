#include "storage/s3/errors.h"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace lowtide {
namespace {

template <typename T>
bool OneOf(T value, std::initializer_list<T> choices) {
  return std::ranges::contains(choices, value);
}

// For codes that no IAM policy and no retry can mend. Empty for the others.
std::string_view SetupFault(std::string_view code) {
  if (OneOf<std::string_view>(code, {"NoSuchBucket", "InvalidBucketName"})) {
    return "no such bucket; check its name, and the account and endpoint in use";
  }
  if (OneOf<std::string_view>(code, {"InvalidAccessKeyId", "SignatureDoesNotMatch"})) {
    return "the store rejects these credentials; check AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
           "AWS_SECRET_ACCESS_KEY";
  }
  if (OneOf<std::string_view>(
          code, {"ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"})) {
    return "the session token is expired or invalid; renew it, for instance with `aws sso login`";
  }
  if (code == "RequestTimeTooSkewed") return "this machine's clock is far from the store's; set it";
  return {};
}

ErrorKind KindOf(int status, std::string_view code) {
  if (status == 429 || code.starts_with("SlowDown") ||
      OneOf<std::string_view>(code, {"ConditionalRequestConflict", "OperationAborted",
                                     "ThrottlingException", "KMS.ThrottlingException"})) {
    return ErrorKind::kThrottled;
  }
  if (OneOf(status, {408, 500, 502, 503, 504}) ||
      OneOf<std::string_view>(code, {"InternalError", "ServiceUnavailable", "RequestTimeout",
                                     "BadDigest", "IncompleteBody"})) {
    return ErrorKind::kTransient;
  }
  return status == 501 ? ErrorKind::kUnsupported : ErrorKind::kIo;
}

}  // namespace

Error Explain(int status, const S3Error& error, std::string_view action) {
  const std::string_view code = error.code;
  if (const std::string_view fault = SetupFault(code); !fault.empty()) {
    return {ErrorKind::kInvalid, fmt::format("{} ({})", fault, code)};
  }
  if (code == "InvalidObjectState") {
    return {ErrorKind::kIo, "is in an archive storage class; restore it before it can be read"};
  }
  if (status == 403 || code == "AccessDenied") {
    // AWS names the policy, KMS key or lock at fault, when it says more than "Access Denied".
    const bool says_more = error.message.size() > std::string_view("Access Denied.").size();
    return {ErrorKind::kDenied, fmt::format("access denied; this needs {}{}", action,
                                            says_more ? " (" + error.message + ")" : "")};
  }
  if (status == 404)
    return {ErrorKind::kNotFound, code == "NoSuchUpload" ? "no such upload" : "no such object"};
  if (status == 412) return {ErrorKind::kConflict, "another writer was first"};
  std::string cause = code.empty() ? fmt::format("HTTP status {}", status) : error.code;
  if (!error.message.empty() && error.message != code) cause += ": " + error.message;
  return {KindOf(status, code), std::move(cause)};
}

}  // namespace lowtide
