#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "codec/arrow_result.h"
#include "hudi/table/read/schema_history.h"
#include "hudi/table/read/values.h"
#include "storage/location.h"

namespace parquet {
class FileMetaData;
}

namespace lowtide {

/// Rows, a batch at a time. For one thread at a time.
class BatchStream {
 public:
  virtual ~BatchStream() = default;
  /// Null at the end. No batch is empty.
  virtual Result<BatchPtr> Next() = 0;
};

/// Every batch that `stream` has left.
Result<std::vector<BatchPtr>> ReadAll(BatchStream& stream);

/// How bytes are traded for requests. S3 bills the request, and sends about 2 MiB in the time that
/// it takes to begin an answer.
struct FetchOptions {
  int64_t whole_file_bytes = 4 * kMiB;  ///< A file up to this size is read in one GET.
  /// The first read of a larger file. Spark's footers hold a bloom filter of 431 KB.
  int64_t tail_bytes = 640 * kKiB;
  int64_t gap_bytes = 2 * kMiB;       ///< Column chunks this close share a GET,
  int64_t request_bytes = 32 * kMiB;  ///< unless it would pass this size.
};

/// A Parquet file whose footer has been read. Cheap to copy; thread-safe. Errors name the file, and
/// damage is kCorrupt.
class ParquetFile {
 public:
  /// `size` is what a listing said. One GET, or two if the footer is longer than the first.
  static Result<ParquetFile> Open(const Location& root, const std::string& path, int64_t size,
                                  const FetchOptions& options = {});
  /// `name` is for errors.
  static Result<ParquetFile> FromBytes(std::string name, std::string bytes);
  static Result<ParquetFile> FromBytes(std::string name, std::shared_ptr<arrow::Buffer> bytes);

  /// The same file, of which RangeOf and Read are then asked in the table's present names.
  ParquetFile WithNames(StoredNames names) const;
  const StoredNames& names() const { return names_; }

  const parquet::FileMetaData& metadata() const;
  /// The columns as this file has them.
  const SchemaPtr& schema() const;
  int64_t rows() const;
  int row_groups() const;
  /// A key-value pair of the footer, such as the bloom filter. Lives as long as this file.
  std::optional<std::string_view> FooterValue(std::string_view key) const;
  /// What the footer says of a flat column, in the terms of its type in `field`.
  ValueRange RangeOf(int row_group, const arrow::Field& field) const;
  /// Whether that column of `schema()` is in Spark's legacy calendar. Read converts its values, so
  /// the bounds in `metadata()` need not hold for them.
  bool HasLegacyDates(int column) const;

  /// The rows of `row_groups` (ascending; by default all), conformed to `schema`. Fetches only its
  /// columns: those of the first row group now, and the others as they are reached.
  Result<std::unique_ptr<BatchStream>> Read(SchemaPtr schema,
                                            std::optional<std::vector<int>> row_groups = {}) const;

 private:
  struct Footer;
  class Stream;
  explicit ParquetFile(std::shared_ptr<const Footer> footer) : footer_(std::move(footer)) {}

  std::shared_ptr<const Footer> footer_;
  StoredNames names_;
};

}  // namespace lowtide
