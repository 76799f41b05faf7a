#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hudi/format/hfile/reader.h"
#include "hudi/format/log_file.h"
#include "hudi/table/metadata/metadata_table.h"

namespace lowtide {

/// The blocks of one of the metadata table's log files, without their content.
Result<std::vector<LogBlock>> ReadBlockHeaders(const MetadataTable& metadata, const DataFile& log);

using RecordVisitor = std::function<Result<>(const std::string& key, const AvroValue& record)>;

/// Visits, in key order, each of `keys` that is live in `slice`, with its merged record. The files
/// are opened in parallel and then stream. Errors name the file. `visit_version`, if given, first
/// sees each record that the files have for the key, even if a later one replaces or deletes it.
Result<> ReadMergedRecords(const MetadataTable& metadata, const FileSlice& slice,
                           const KeySet& keys, const RecordVisitor& visit,
                           const RecordVisitor& visit_version = {});

}  // namespace lowtide
