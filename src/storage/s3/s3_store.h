#pragma once

#include <memory>
#include <string>

#include "storage/aws/transport.h"
#include "storage/object_store.h"

namespace lowtide {

/// A bucket, without retries. A request sent to the wrong region fails with kTransient, and the
/// next goes to the right one. With `kms_key_id`, whatever it writes is encrypted with that key.
std::shared_ptr<ObjectStore> OpenS3Store(std::shared_ptr<AwsTransport> transport,
                                         std::string bucket, std::string kms_key_id = {});

/// Whether a batch delete can name this key. XML cannot carry most control characters, and some
/// stores trim the text of an element, which would delete another key.
bool FitsInBatch(std::string_view key);

/// Adds the calls that the S3 store needs, so it belongs outside the ledger: a delete for each key
/// that does not fit in a batch and, unless `on_aws`, a look at the key before Restore, since MinIO
/// and moto ignore the condition of a copy.
std::shared_ptr<ObjectStore> WithExtraCalls(std::shared_ptr<ObjectStore> store, bool on_aws);

}  // namespace lowtide
