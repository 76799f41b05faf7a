#include "hudi/report/cluster.h"

#include <set>

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

std::string FilesToCluster(const ClusterPlan& plan) {
  int64_t files = 0;
  int64_t bytes = 0;
  std::set<std::string_view> partitions;
  for (const PlannedClustering& clustering : plan.clusterings) {
    for (const ClusterGroup& group : clustering.groups) {
      files += group.files();
      bytes += group.bytes();
      partitions.insert(group.partition);
    }
  }
  return fmt::format("{} ({}) in {}", Counted(files, "file"), FormatBytes(bytes),
                     Counted(std::ssize(partitions), "partition"));
}

std::string GroupTable(const ClusterPlan& plan) {
  constexpr int64_t kGroupsShown = 20;
  TextTable table({"Plan", "Partition", ">Files", ">Bytes", ">Merged into about", "Sorted by"});
  int64_t seen = 0;
  for (const PlannedClustering& clustering : plan.clusterings) {
    for (const ClusterGroup& group : clustering.groups) {
      if (++seen > kGroupsShown) continue;
      table.Add(
          {clustering.time.empty() ? "new" : clustering.time, group.partition,
           FormatCount(group.files()), FormatBytes(group.bytes()),
           Counted(group.FilesAfter(plan.options.target_bytes), "file"),
           clustering.sort_by.empty() ? "-" : fmt::to_string(fmt::join(clustering.sort_by, ", "))});
    }
  }
  if (seen <= kGroupsShown) return table.Render(2);
  return table.Render(2) + fmt::format("  and {} more, which {} lists\n",
                                       FormatCount(seen - kGroupsShown), Setting::kJson);
}

Json GroupJson(const ClusterGroup& group) {
  Json file_ids = Json::array();
  for (const InputSlice& input : group.slices) file_ids.push_back(input.file_id);
  return {{"partition", group.partition},
          {"file_ids", std::move(file_ids)},
          {"files", group.files()},
          {"bytes", group.bytes()}};
}

}  // namespace

std::string Summary(const ClusterPlan& plan) {
  std::vector<std::string> parts;
  if (!plan.clusterings.empty()) parts.push_back(FilesToCluster(plan));
  if (!plan.remove.empty()) {
    parts.push_back(Counted(std::ssize(plan.remove), "abandoned plan") + " to remove");
  }
  return parts.empty() ? "no files" : fmt::to_string(fmt::join(parts, ", and "));
}

Json ToJson(const ClusterPlan& plan) {
  Json clusterings = Json::array();
  for (const PlannedClustering& clustering : plan.clusterings) {
    Json groups = Json::array();
    for (const ClusterGroup& group : clustering.groups) groups.push_back(GroupJson(group));
    clusterings.push_back({{"pending", TextOrNull(clustering.time)},
                           {"sort_by", clustering.sort_by},
                           {"groups", std::move(groups)}});
  }
  Json remove = Json::array();
  for (const auto& [time, why] : plan.remove)
    remove.push_back({{"instant", time}, {"reason", why}});
  return {{"clusterings", std::move(clusterings)},
          {"remove", std::move(remove)},
          {"target_bytes", plan.options.target_bytes},
          {"left", plan.left}};
}

Json ToJson(const ClusterPlan& plan, const std::optional<ClusterResult>& result) {
  const ClusterResult done = result.value_or(ClusterResult());
  Json json = {{"applied", result.has_value()}};
  json.update(ToJson(plan));
  json.update({{"completed", done.instants},
               {"files_written", done.files_written},
               {"bytes_written", done.bytes_written},
               {"rows_written", done.rows}});
  return json;
}

std::string ToText(const ClusterPlan& plan, const std::optional<ClusterResult>& result) {
  std::string text = plan.empty() ? "Nothing to cluster.\n" : "";
  for (const auto& [time, why] : plan.remove) {
    text += Paragraph(fmt::format("{} the abandoned clustering {}. It cannot be run, as {}.",
                                  result ? "Removed" : "Would remove", time, why));
  }
  if (!plan.clusterings.empty()) {
    text += fmt::format("{} {}:\n{}", result ? "Clustered" : "Would cluster", FilesToCluster(plan),
                        GroupTable(plan));
    if (result) {
      text += Paragraph(fmt::format("Wrote {} to {} ({}) in {}.", Counted(result->rows, "row"),
                                    Counted(result->files_written, "file"),
                                    FormatBytes(result->bytes_written),
                                    fmt::join(result->instants, " and ")));
    }
    text += Paragraph("The old files stay, for time travel, until a clean deletes them.");
  }
  for (const std::string& sentence : plan.left) text += Paragraph(sentence);
  return text;
}

}  // namespace lowtide
