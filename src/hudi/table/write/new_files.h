#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hudi/format/log_file.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/metadata/indexed_file.h"
#include "hudi/table/timeline/commit_metadata.h"
#include "hudi/table/write/base_file.h"

// Stores the data files of a pending write, after their markers. Thread-safe.

namespace lowtide {

/// How many files are written at once, and the memory that they may take together.
inline constexpr size_t kFileThreads = 16;
inline constexpr int64_t kFileMemoryBytes = 512 * kMiB;
/// However large a file or its rows are, the rest waits in scratch files. So two can run at once.
inline constexpr int64_t kMostMemoryOfFile = kFileMemoryBytes / 2;

/// Of its base file and logs.
int64_t BytesOfSlice(const FileSlice& slice);
/// About what it takes to read `slice` and write it anew, with rows that take `incoming_bytes`.
int64_t MemoryToRewrite(const FileSlice& slice, int64_t incoming_bytes = 0);

/// What the commit and the metadata table need to know of a new file.
struct WrittenFile {
  WriteStat stat;
  IndexedFile indexed;
};

/// A write token that no other instant has. Up to table version 6 nothing else tells apart the log
/// files of two writers that race for one file group.
std::string WriteTokenOf(std::string_view instant);

/// One PUT, to `stat.path`. Fills in the sizes and the rows written.
Result<WrittenFile> StoreBaseFile(const Table& table, BaseFileWriter& file, WriteStat stat);

/// One PUT, to `stat.path`, of an Avro block for each of `rows` and then a block of `deletes`.
/// Fills in the sizes and the rows written.
Result<WrittenFile> StoreLogFile(const Table& table, const FileSchema& schema,
                                 const std::string& instant, std::span<const BatchPtr> rows,
                                 std::span<const DeleteRecord> deletes, WriteStat stat);

/// Marks a folder as a partition. One PUT, which leaves an existing mark as it is.
Result<> StorePartitionMetadata(const Table& table, std::string_view partition,
                                const std::string& instant);

}  // namespace lowtide
