#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/text_table.h"
#include "iceberg/review.h"

namespace lowtide::iceberg {

lake::History HistoryOf(const State& state) {
  const Metadata& current = state.current();
  std::map<int64_t, std::vector<std::string>> refs;
  for (const auto& [name, ref] : current.refs) refs[ref.snapshot].push_back(name);
  std::vector<const Snapshot*> in_order;
  in_order.reserve(current.snapshots.size());
  for (const Snapshot& snapshot : current.snapshots) in_order.push_back(&snapshot);
  std::ranges::stable_sort(in_order, {}, &Snapshot::time);

  Json snapshots = Json::array();
  TextTable table(
      {"Time", ">Snapshot", "Operation", ">Files added", ">Removed", "Branches and tags"});
  for (const Snapshot* snapshot : in_order) {
    snapshots.push_back({{"id", snapshot->id},
                         {"parent", OrNull(snapshot->parent)},
                         {"time", FormatTime(snapshot->time)},
                         {"operation", TextOrNull(snapshot->operation)},
                         {"added_files", snapshot->added_files},
                         {"removed_files", snapshot->removed_files},
                         {"refs", refs[snapshot->id]}});
    table.Add({FormatTime(snapshot->time), std::to_string(snapshot->id), snapshot->operation,
               FormatCount(snapshot->added_files), FormatCount(snapshot->removed_files),
               fmt::to_string(fmt::join(refs[snapshot->id], ", "))});
  }
  const bool is_certain = state.versions.authority != Authority::kNobody;
  const std::string uri = state.site.root.Uri();
  lake::History history{.json = {{"table", uri},
                                 {"version", current.version},
                                 {"metadata_location", current.uri},
                                 {"is_certain", is_certain},
                                 {"snapshots", std::move(snapshots)}},
                        .text = Paragraph(fmt::format(
                            "{}: Iceberg version {}, with {} in {}.{}", uri, current.version,
                            Counted(std::ssize(in_order), "snapshot"), BaseName(current.uri),
                            is_certain ? ""
                                       : " That is the newest metadata file, but only the table's "
                                         "catalog knows whether it is the current one.")),
                        .damaged = !state.faults.empty()};
  if (!table.empty()) history.text += "\n" + table.Render();
  if (history.damaged) history.text += "\n" + Paragraph(state.faults.begin()->second.message + ".");
  return history;
}

}  // namespace lowtide::iceberg
