#include "hudi/report/compact.h"

#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {
namespace {

constexpr int64_t kSlicesShown = 20;

struct Totals {
  int64_t slices = 0;
  int64_t log_files = 0;
  int64_t log_bytes = 0;
  int64_t base_bytes = 0;
};

Totals TotalsOf(const CompactPlan& plan) {
  Totals totals;
  for (const PlannedCompaction& compaction : plan.compactions) {
    for (const SliceSizes& slice : compaction.slices) {
      ++totals.slices;
      totals.log_files += slice.log_files;
      totals.log_bytes += slice.log_bytes;
      totals.base_bytes += slice.base_bytes;
    }
  }
  return totals;
}

std::string SliceTable(const CompactPlan& plan) {
  TextTable table({"Plan", "Partition", "File group", ">Base file", ">Logs", ">Log bytes"});
  int64_t seen = 0;
  for (const PlannedCompaction& compaction : plan.compactions) {
    for (const SliceSizes& slice : compaction.slices) {
      if (++seen > kSlicesShown) continue;
      table.Add({compaction.time.empty() ? "new" : compaction.time, slice.partition, slice.file_id,
                 FormatBytes(slice.base_bytes), FormatCount(slice.log_files),
                 FormatBytes(slice.log_bytes)});
    }
  }
  if (seen <= kSlicesShown) return table.Render(2);
  return table.Render(2) + fmt::format("  and {} more, which {} lists\n",
                                       FormatCount(seen - kSlicesShown), Setting::kJson);
}

}  // namespace

std::string Describe(const CompactPlan& plan) {
  const Totals totals = TotalsOf(plan);
  return fmt::format("{} with {} ({})", Counted(totals.slices, "file group"),
                     Counted(totals.log_files, "log file"), FormatBytes(totals.log_bytes));
}

Json ToJson(const CompactPlan& plan, const std::optional<CompactResult>& result) {
  const CompactResult done = result.value_or(CompactResult());
  Json json = {{"applied", result.has_value()}};
  json.update(ToJson(plan));
  json.update({{"completed", done.instants},
               {"files_written", done.files_written},
               {"bytes_written", done.bytes_written}});
  return json;
}

std::string ToText(const CompactPlan& plan, const std::optional<CompactResult>& result) {
  std::string text = "Nothing to compact.\n";
  if (!plan.empty()) {
    text = fmt::format("{} {}:\n{}", result ? "Compacted" : "Would compact", Describe(plan),
                       SliceTable(plan));
    if (result) {
      text += Paragraph(
          fmt::format("Wrote {} ({}) in {}.", Counted(result->files_written, "base file"),
                      FormatBytes(result->bytes_written), fmt::join(result->instants, " and ")));
    }
    text += Paragraph(
        fmt::format("Each full scan then saves {}. The old files stay until a clean deletes them.",
                    Counted(TotalsOf(plan).log_files, "GET request")));
  }
  for (const std::string& sentence : plan.left) text += Paragraph(sentence);
  return text;
}

}  // namespace lowtide
