#include "base/text_table.h"
#include "base/units.h"
#include "delta/table.h"

namespace lowtide::delta {

lake::History ReadHistory(const Opened& table) {
  Json versions = Json::array();
  TextTable text({">Version", "Time", "Operation", ">Files added", ">Removed", ">Written"});
  for (const Commit& commit : table.log->commits) {
    versions.push_back({{"version", commit.version},
                        {"time", FormatTime(commit.time)},
                        {"operation", TextOrNull(commit.operation)},
                        {"added_files", commit.adds},
                        {"removed_files", commit.removes},
                        {"bytes", commit.added_bytes}});
    text.Add({std::to_string(commit.version), FormatTime(commit.time), commit.operation,
              FormatCount(commit.adds), FormatCount(commit.removes),
              FormatBytes(commit.added_bytes)});
  }
  return {.json = {{"table", table.uri()}, {"format", "delta"}, {"versions", std::move(versions)}},
          .text = text.empty() ? "The log has no commits.\n" : text.Render()};
}

}  // namespace lowtide::delta
