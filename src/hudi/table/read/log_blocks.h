#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codec/arrow_result.h"
#include "hudi/format/log_file.h"
#include "hudi/table/files/file_group.h"
#include "hudi/table/table.h"

namespace lowtide {

/// The blocks of a slice's log files that a snapshot applies. They point into `files`.
struct SliceBlocks {
  struct Block {
    size_t file = 0;  ///< Its index in the slice's logs.
    LogBlock block;
  };
  std::vector<std::shared_ptr<arrow::Buffer>> files;
  std::vector<Block> blocks;  ///< Data and deletes, in the order to merge them.
};

/// A GET for each log file, in parallel. Logs too large for memory go into a scratch file, with a
/// GET for each 32 MiB of a larger file. Damage is kCorrupt, unless it is certain that a write
/// which never completed left it.
Result<SliceBlocks> ReadSliceBlocks(const Table& table, const FileSlice& slice,
                                    std::string_view as_of);

}  // namespace lowtide
