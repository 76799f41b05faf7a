#include "hudi/report/scan.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/text_table.h"
#include "base/units.h"
#include "cost/requests_ledger.h"

namespace lowtide {
namespace {

std::vector<ScanStage> StagesOf(const ScanExplanation& scan) {
  const ScanTally& tally = scan.tally;
  std::vector<ScanStage> stages = scan.reasons.stages;
  std::string how =
      fmt::format("{} of {} in files without logs", FormatCount(tally.row_groups_read),
                  Counted(tally.row_groups, "row group"));
  if (tally.row_groups == 0) how = "none to choose from";
  if (tally.opened.files < stages.back().left.files) how += "; stopped at the limit";
  stages.push_back({"row_groups", tally.decoded, how});
  return stages;
}

Json ToJson(const ScanExtent& extent) {
  return {{"partitions", extent.partitions}, {"files", extent.files}, {"bytes", extent.bytes}};
}

std::string Advice(const ScanReasons& reasons) {
  const std::vector<std::string>& columns = reasons.unused_partition_columns;
  if (columns.empty()) return {};
  return fmt::format(
      "The filter rules out no partition. A narrower condition on the partition {} {} would.",
      columns.size() == 1 ? "column" : "columns", fmt::join(columns, ", "));
}

std::string StagesText(const ScanExplanation& scan) {
  TextTable table({"Left after skipping", ">Partitions", ">Files", ">Bytes", ""});
  const auto add = [&](std::string name, const ScanExtent& left, const std::string& how) {
    std::ranges::replace(name, '_', ' ');
    table.Add({name, FormatCount(left.partitions), FormatCount(left.files), FormatBytes(left.bytes),
               how});
  };
  if (scan.reasons.unpruned) add("nothing (whole table)", scan.reasons.unpruned->extent, "");
  for (const ScanStage& stage : StagesOf(scan)) add(stage.name, stage.left, stage.how);
  return table.Render();
}

std::string CostText(const ScanExplanation& scan, const Prices& prices) {
  TextTable table({"", ">Requests", ">LIST", ">GET", ">Cost", ">Fetched"});
  const auto add = [&](const std::string& name, const RequestCounts& requests, int64_t bytes) {
    table.Add({name, FormatCount(requests.total()), FormatCount(requests.list),
               FormatCount(requests.get), FormatUnitPrice(RequestUsd(prices, requests)),
               FormatBytes(bytes)});
  };
  add("This scan", scan.requests, scan.bytes_read);
  if (const auto& unpruned = scan.reasons.unpruned) {
    add("Whole table (estimate)", unpruned->requests, unpruned->extent.bytes);
  }
  return table.Render();
}

}  // namespace

Json ToJson(const ScanExplanation& scan, const Prices& prices) {
  const ScanReasons& reasons = scan.reasons;
  Json stages = Json::array();
  for (const ScanStage& stage : StagesOf(scan)) {
    Json entry = {{"stage", stage.name}};
    entry.update(ToJson(stage.left));
    entry["how"] = stage.how;
    stages.push_back(std::move(entry));
  }
  Json unpruned;
  if (reasons.unpruned) {
    unpruned = ToJson(reasons.unpruned->extent);
    unpruned["estimated_requests"] = LedgerJson(reasons.unpruned->requests, prices);
  }
  return {{"table", scan.table},
          {"partitions_total", OrNull(reasons.partitions_total)},
          {"partitions_read", scan.tally.opened.partitions},
          {"files_read", scan.tally.opened.files},
          {"row_groups_read", scan.tally.row_groups_read},
          {"rows", scan.tally.rows},
          {"bytes_read", scan.bytes_read},
          {"stages", stages},
          {"unpruned", unpruned},
          {"unused_partition_columns", reasons.unused_partition_columns}};
}

std::string ToText(const ScanExplanation& scan, const Prices& prices) {
  std::string text = fmt::format("{} from {}\n\n{}\n{}\n", Counted(scan.tally.rows, "row"),
                                 Printable(scan.table), StagesText(scan), CostText(scan, prices));
  if (const std::string advice = Advice(scan.reasons); !advice.empty()) text += Paragraph(advice);
  return text;
}

}  // namespace lowtide
