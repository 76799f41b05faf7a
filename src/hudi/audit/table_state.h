#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cost/stored_bytes.h"
#include "hudi/table/files/accounts.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

/// How the `files` index differs from the listing, over committed files.
struct IndexMismatch {
  std::string unusable;  ///< Why the index could not be compared at all.
  std::vector<std::string> only_in_index;
  std::vector<std::string> only_in_listing;
  std::vector<std::string> wrong_size;

  bool empty() const;
};

/// A table's timeline, files and `files` index, held against each other.
struct TableState {
  Table table;
  FileView view;
  std::span<const ObjectInfo> files;  ///< As listed: in key order, relative to the table.
  std::unique_ptr<const std::vector<ObjectInfo>> own_files;  ///< Null if they are the caller's.
  GroupedFiles data_files;
  std::vector<FileSlice> twinned;  ///< The slices that have twins.
  Accounts accounts;
  std::optional<MetadataTable> metadata;
  IndexMismatch mismatch;

  /// Null if it was not listed.
  const ObjectInfo* Find(std::string_view path) const;
  /// Adds the listed file at `path`, with its storage class, to `total`.
  void Count(std::string_view path, StoredBytes& total) const;
};

/// From a listing of the table's folder that the caller has, which also gives the timeline.
/// `files` must outlive the state. kNotFound if a file of that timeline has gone since.
Result<TableState> ReadTableState(const Location& root, TableConfig config,
                                  std::span<const ObjectInfo> files);

/// The same for a listing whose timeline is out of date: .hoodie is listed again.
Result<TableState> ReadTableStateNow(const Location& root, std::vector<ObjectInfo> files);

/// Lists the table now, after its timeline, so that a job that runs meanwhile raises no alarm.
Result<TableState> ReadTableState(const Location& root);

}  // namespace lowtide
