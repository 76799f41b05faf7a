#include "usage/input/file_kind.h"

#include <utility>

#include "base/text.h"

namespace lowtide {

std::optional<std::string_view> BinaryFormat(std::string_view head) {
  using namespace std::string_view_literals;
  static constexpr std::pair<std::string_view, std::string_view> kMagics[] = {
      {"PAR1", "a Parquet file"},
      {"Obj\x01", "an Avro file"},
      {"%PDF", "a PDF file"},
      {"PK\x03\x04", "a zip archive; unpack it first"},
      {"BZh", "a bzip2 archive; unpack it first"},
      {"\xfd"
       "7zXZ",
       "an xz archive; unpack it first"},
      {"\x04\x22\x4d\x18", "an archive of the lz4 program; unpack it first"},
      {"\x1f\x8b", "compressed twice; unpack it first"},
      {"ZV\x01", "compressed with lzf; set spark.eventLog.compression.codec to zstd"},
      {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
      {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
  };
  for (const auto& [magic, format] : kMagics) {
    if (head.starts_with(magic)) return format;
  }
  if (head.size() > 262 && head.substr(257, 5) == "ustar") return "a tar archive; unpack it first";
  return std::nullopt;
}

bool IsAthenaHistory(std::string_view head) {
  const std::string_view text = Trim(head);
  return text.find_first_of("{[") == 0 && !text.contains("\"Event\"") &&
         (text.contains("\"QueryExecutions\"") || text.contains("\"QueryExecutionId\""));
}

std::string_view DescribeFile(std::string_view head) {
  if (const auto format = BinaryFormat(head)) return *format;
  if (head.contains('\0')) return "binary data";
  if (head.contains("\"SparkListener")) return "a Spark event log; read it with lowtide jobs";
  if (IsAthenaHistory(head)) return "Athena's query history; read it with lowtide jobs";
  if (head.contains("\"eventSource\"")) return "a CloudTrail log";
  if (head.contains("] ") && head.contains(" REST.")) {
    return "an S3 access log; read it with lowtide requests";
  }
  if (Trim(head).find_first_of("{[") == 0) return "JSON of another kind";
  return "text of another kind";
}

}  // namespace lowtide
