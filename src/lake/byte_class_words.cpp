#include "lake/byte_class_words.h"

#include <utility>

namespace lowtide {

ByteClassWords WordsFor(ByteClass byte_class) {
  switch (byte_class) {
    case ByteClass::kLive:
      return {"Current table data", "The files that a query of a table reads today."};
    case ByteClass::kRetained:
      return {"Table history",
              "Replaced files that a table keeps on purpose, for time travel, rollback and "
              "queries that are still running."};
    case ByteClass::kCleanable:
      return {"Expired table history",
              "Replaced files that are older than the history a table keeps, so cleaning can "
              "delete them."};
    case ByteClass::kPending:
      return {"Uncommitted writes", "Files of a write that is still running, or that failed."};
    case ByteClass::kOrphaned:
      return {"Orphaned files", "Data files in a table's folder that no commit names."};
    case ByteClass::kMetadata:
      return {"Table metadata", "A table's own records: its commits, manifests and indexes."};
    case ByteClass::kOther:
      return {"Other files",
              "Files that no readable table accounts for, such as raw data, exports and logs."};
    case ByteClass::kNoncurrent:
      return {"Old object versions",
              "Deleted or overwritten objects that a versioned bucket still keeps, which S3 calls "
              "noncurrent."};
    case ByteClass::kDeleteMarkers:
      return {"Delete markers", "The notes that a versioned bucket keeps of each deletion."};
    case ByteClass::kIncompleteUploads:
      return {"Unfinished uploads",
              "Parts of multipart uploads that were neither finished nor aborted."};
  }
  std::unreachable();
}

}  // namespace lowtide
