#pragma once

#include <filesystem>
#include <memory>

#include "storage/object_store.h"

namespace lowtide {

/// The files under `root`, an absolute path that need not exist yet, as an unversioned bucket.
///
/// Writes are atomic and durable, and their conditions hold between processes. Folders come and go
/// with their files, as on S3. Symbolic links are followed to read, and never to write or delete.
/// Hadoop's checksum file (.NAME.crc) goes when NAME is replaced or deleted.
std::shared_ptr<ObjectStore> OpenLocalStore(std::filesystem::path root);

}  // namespace lowtide
