#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bucket/inventory/manifest.h"
#include "storage/connector.h"

namespace lowtide {

/// A report, wherever it has been put.
struct Inventory {
  std::shared_ptr<ObjectStore> store;
  std::string uri;             ///< The manifest's.
  InventoryManifest manifest;  ///< With the keys that its files have in `store`.
  std::vector<std::string> warnings;
};

/// `path` is a manifest, or a folder at or above one: the newest finished report is then taken.
/// Data files are looked for where S3 delivers them, then in a data folder near the manifest, then
/// beside it.
Result<Inventory> OpenInventory(const Location& folder, std::string_view path);
/// The same for a URI or local path that the user gave.
Result<Inventory> OpenInventory(Connector& connector, std::string_view text);

}  // namespace lowtide
