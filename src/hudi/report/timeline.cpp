#include "hudi/report/timeline.h"

#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

Json ToJson(const HistoryEntry& entry) {
  Json json = {{"time", entry.time},
               {"completion_time", TextOrNull(entry.completion_time)},
               {"action", Name(entry.action)},
               {"state", Name(entry.state)},
               {"archived", entry.archived},
               {"operation", TextOrNull(entry.operation)},
               {"duration_ms", entry.duration ? Json(entry.duration->count()) : Json()},
               {"files", OrNull(entry.files)}};
  const auto add = [&](const char* key, int64_t WrittenTotals::* field) {
    json[key] = entry.written ? Json((*entry.written).*field) : Json();
  };
  add("rows", &WrittenTotals::rows);
  add("inserts", &WrittenTotals::inserts);
  add("updates", &WrittenTotals::updates);
  add("deletes", &WrittenTotals::deletes);
  add("bytes", &WrittenTotals::bytes);
  if (!entry.error.empty()) json["error"] = entry.error;
  return json;
}

std::vector<std::string> ToRow(const HistoryEntry& entry) {
  std::vector<std::string> row = {entry.time,
                                  std::string(Name(entry.action)),
                                  entry.archived ? "archived" : std::string(Name(entry.state)),
                                  Lower(entry.operation),
                                  entry.duration ? FormatDuration(*entry.duration) : "",
                                  entry.files ? FormatCount(*entry.files) : ""};
  if (const auto& written = entry.written) {
    row.insert(row.end(), {FormatCount(written->rows), FormatCount(written->inserts),
                           FormatCount(written->updates), FormatCount(written->deletes),
                           FormatBytes(written->bytes)});
  }
  return row;
}

}  // namespace

Json ToJson(const History& history) {
  Json instants = Json::array();
  for (const HistoryEntry& entry : history.entries) instants.push_back(ToJson(entry));
  return {{"table", history.table},
          {"instants", std::move(instants)},
          {"archive_gap", TextOrNull(history.archive_gap)}};
}

std::string ToText(const History& history) {
  TextTable table({"Commit time", "Action", "State", "Operation", ">Took", ">Files", ">Rows",
                   ">Inserts", ">Updates", ">Deletes", ">Written"});
  std::string notes;
  for (const HistoryEntry& entry : history.entries) {
    table.Add(ToRow(entry));
    if (!entry.error.empty()) notes += Paragraph(entry.error, "Unreadable: ");
  }
  if (!history.archive_gap.empty()) {
    notes += Paragraph(history.archive_gap, "The archive may be incomplete: ");
  }
  return (table.empty() ? "The timeline is empty.\n" : table.Render()) + notes;
}

}  // namespace lowtide
