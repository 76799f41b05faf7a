#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "storage/connector.h"
#include "storage/location.h"

namespace lowtide {

struct LogFile {
  std::shared_ptr<ObjectStore> store;
  std::string key;
  int64_t size = 0;

  std::string uri() const { return store->Uri(key); }
};

struct LogFiles {
  std::string location;  ///< A URI, for messages.
  std::vector<LogFile> files;

  bool remote() const { return location.contains("://"); }
};

/// The files that `location` names, in key order: all in a folder, or else all whose names start
/// with it, which may be one file. Checksums and status files are left out. None is kInvalid.
Result<LogFiles> FindLogFiles(const Location& location);
/// The same for a user's text, which may also be the path of one local file.
Result<LogFiles> FindLogFiles(Connector& connector, std::string_view text);

}  // namespace lowtide
