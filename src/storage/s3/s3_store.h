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

/// Deletes each key that does not fit in a batch by a call of its own, as the S3 store needs.
/// Belongs outside the ledger, which then counts those calls.
std::shared_ptr<ObjectStore> WithLoneDeletes(std::shared_ptr<ObjectStore> store);

}  // namespace lowtide
