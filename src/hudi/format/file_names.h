#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace lowtide {

enum class FileKind { kBase, kLog, kChangeLog };

/// What the name of a base file or a log file says.
template <typename Text>
struct BasicDataFileName {
  FileKind kind = FileKind::kBase;
  Text file_id;
  /// The write that made the file. For a log file up to table version 6, its slice's base instant.
  Text instant;
  Text write_token;
  int log_version = 0;
  Text extension;  ///< Of a base file: "parquet", "hfile", "orc" or "lance".
};
using DataFileName = BasicDataFileName<std::string>;
using DataFileNameView = BasicDataFileName<std::string_view>;

/// Null if `name`, which has no folder, is not that of a data file.
std::optional<DataFileName> ParseDataFileName(std::string_view name);
/// The same, pointing into `name`.
std::optional<DataFileNameView> ViewDataFileName(std::string_view name);

std::string BaseFileName(std::string_view file_id, std::string_view write_token,
                         std::string_view instant, std::string_view extension = "parquet");
std::string LogFileName(std::string_view file_id, std::string_view instant, int version,
                        std::string_view write_token);

inline constexpr std::string_view kPartitionMetadataName = ".hoodie_partition_metadata";
/// Also true of the form that ends in the base format's extension.
bool IsPartitionMetadataName(std::string_view name);

/// Whether `text` is all digits and as long as an instant time: 14, 17, or more with a suffix.
bool IsInstantTime(std::string_view text);
/// The wall-clock reading in an instant time, taken as UTC. Null if it is no date, as with the
/// first instants of a metadata table.
std::optional<TimePoint> ParseInstantTime(std::string_view instant);
/// yyyyMMddHHmmssSSS in UTC.
std::string FormatInstantTime(TimePoint time);

}  // namespace lowtide
