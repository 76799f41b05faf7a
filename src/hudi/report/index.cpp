#include "hudi/report/index.h"

#include <fmt/ranges.h>

#include "base/names.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

std::string Joined(std::span<const std::string> names) {
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string OptionLines(std::string_view heading, const HudiOptions& options) {
  if (options.empty()) return {};
  std::string text = "\n" + Paragraph(heading);
  for (const auto& [name, value] : options) text += fmt::format("  {}={}\n", name, value);
  return text;
}

}  // namespace

Json ToJson(const MetadataStatus& status) {
  Json indexes = Json::array();
  for (const IndexStatus& index : status.indexes) {
    indexes.push_back({{"name", index.name},
                       {"building", index.building},
                       {"kept_by_lowtide", index.kept},
                       {"file_groups", index.file_groups},
                       {"log_files", index.log_files},
                       {"live_bytes", index.live_bytes},
                       {"objects", index.objects},
                       {"bytes", index.bytes}});
  }
  return {{"indexes", std::move(indexes)},
          {"current", status.indexes.empty() ? Json() : Json(status.fault.empty())},
          {"fault", TextOrNull(status.fault)},
          {"last_compaction", TextOrNull(status.last_compaction)},
          {"deltacommits_since_compaction", status.deltacommits_since_compaction},
          {"metadata_table", {{"objects", status.objects}, {"bytes", status.bytes}}}};
}

std::string ToText(const MetadataStatus& status) {
  const std::string stored =
      fmt::format("{} in {}", FormatBytes(status.bytes), Counted(status.objects, "object"));
  if (status.indexes.empty()) {
    return "The table has no metadata table.\n" +
           (status.objects == 0
                ? ""
                : Paragraph(fmt::format("An earlier one left {}; {} files removes them.", stored,
                                        Setting::kDrop)));
  }
  TextTable table({"Index", ">File groups", ">Log files", ">In use", ">Stored", ""});
  for (const IndexStatus& index : status.indexes) {
    const char* kept = index.kept ? "" : "only Hudi writes it";
    table.Add({index.name, FormatCount(index.file_groups), FormatCount(index.log_files),
               FormatBytes(index.live_bytes), FormatBytes(index.bytes),
               index.building ? "being built" : kept});
  }
  const std::string compacted =
      status.last_compaction.empty()
          ? "and no compaction"
          : fmt::format("since its compaction {}", status.last_compaction);
  return table.Render() + "\n" +
         Paragraph(fmt::format(
             "Hudi's metadata table, which holds these indexes, takes {}. It has had {} {}.",
             stored, Counted(status.deltacommits_since_compaction, "commit"), compacted)) +
         Paragraph(status.fault.empty() ? "It is up to date." : status.fault,
                   status.fault.empty() ? "" : "Out of date: ");
}

std::string ToText(const IndexPlan& plan, bool applied) {
  std::string text;
  if (!plan.drop.empty()) {
    text += Paragraph(Joined(plan.drop), applied ? "Dropped: " : "Would drop: ");
  }
  if (!plan.remove.empty()) {
    text += fmt::format("{} {} of the metadata table, {}.\n", applied ? "Deleted" : "Would delete",
                        Counted(std::ssize(plan.remove), "file"), FormatBytes(plan.bytes()));
  }
  if (!plan.build.empty()) {
    const std::string footers =
        plan.files_to_read == 0 ? "" : " and " + Counted(plan.files_to_read, "data file");
    text += Paragraph(fmt::format("{}, from a listing of the table{}", Joined(plan.build), footers),
                      applied ? "Built: " : "Would build: ");
  }
  if (plan.logs_to_compact > 0) {
    text += fmt::format("{} {} of the metadata table.\n", applied ? "Compacted" : "Would compact",
                        Counted(plan.logs_to_compact, "log file"));
  }
  if (!plan.withheld.empty()) {
    std::vector<std::string> wanted = plan.after;
    wanted.append_range(plan.withheld);
    text +=
        OptionLines(fmt::format("Not built, as the table's job drops them: {}. First set in it:",
                                Joined(plan.withheld)),
                    WriterOptions(plan.basis.config(), wanted));
  }
  return text.empty() ? "The indexes are already as asked.\n" : text;
}

Json IndexOptionsJson(const TableConfig& table, std::span<const std::string> indexes) {
  return {{"writer", WriterOptions(table, indexes)}, {"reader", ReaderOptions(indexes)}};
}

std::string IndexOptionsText(const TableConfig& table, std::span<const std::string> indexes) {
  return OptionLines(
             indexes.empty()
                 ? "A Hudi job that writes the table builds a metadata table unless it sets:"
                 : "Set these in every Hudi job that writes the table. A job deletes an "
                   "index that its options leave off.",
             WriterOptions(table, indexes)) +
         OptionLines("Set these in Spark's readers, so that they use the indexes.",
                     ReaderOptions(indexes));
}

}  // namespace lowtide
