#include "hudi/report/write.h"

#include <fmt/ranges.h>

#include "base/names.h"
#include "base/text_table.h"
#include "base/units.h"
#include "hudi/services/upkeep.h"

namespace lowtide {
namespace {

std::string Listed(std::string_view lead, const std::vector<std::string>& items) {
  return items.empty() ? "" : Paragraph(fmt::format("{}.", fmt::join(items, ", ")), lead);
}

std::string Headline(const WriteReport& report) {
  if (report.feed && report.feed->files.empty() && report.rows_read == 0)
    return "The feed has no new changes, so nothing was written.";
  if (report.rows_read == 0) return "The input has no rows, so nothing was written.";
  if (report.partitions == 0) {
    return fmt::format("Read {}. The table has none of their keys, so {}.",
                       Counted(report.rows_read, "row"),
                       report.instant.empty() ? "nothing was written" : "no row was changed");
  }
  return fmt::format("{} {}: {}, {} and {} in {}, from {}.",
                     report.dry_run ? (report.created ? "Would create" : "Would write to")
                                    : (report.created ? "Created" : "Wrote to"),
                     report.table, Counted(report.inserts, "insert"),
                     Counted(report.updates, "update"), Counted(report.deletes, "delete"),
                     Counted(report.partitions, "partition"), Counted(report.rows_read, "row"));
}

std::vector<std::string> Files(const WriteReport& report) {
  std::vector<std::string> parts;
  if (report.new_files > 0) parts.push_back(Counted(report.new_files, "new base file"));
  if (!report.rewritten.empty()) {
    parts.push_back(fmt::format("{} rewritten ({})",
                                Counted(std::ssize(report.rewritten), "base file"),
                                FormatBytes(report.bytes_rewritten)));
  }
  if (report.log_files > 0) parts.push_back(Counted(report.log_files, "log file"));
  if (report.bytes_written > 0) parts.push_back(FormatBytes(report.bytes_written) + " written");
  return parts;
}

std::string FeedText(const FeedReport& feed) {
  const auto range = [](const std::vector<std::string>& files) {
    if (files.size() == 1) return files.front();
    return fmt::format("{}, from {} to {}", Counted(std::ssize(files), "file"), files.front(),
                       files.back());
  };
  if (feed.files.empty()) return "";
  std::string text = Paragraph(range(feed.files) + ".", "Changes: ");
  if (feed.late.empty()) return text;
  return text + Paragraph(range(feed.late) +
                              ". Where files that were taken earlier change the "
                              "same keys afterwards, their changes stand.",
                          "Arrived late: ");
}

std::string UpkeepText(const AfterCommit& after) {
  const UpkeepReport& upkeep = after.services;
  std::vector<std::string> done;
  if (after.slices_compacted > 0)
    done.push_back("compacted " + Counted(after.slices_compacted, "file group"));
  if (upkeep.files_cleaned > 0) {
    done.push_back(fmt::format("cleaned {} ({})", Counted(upkeep.files_cleaned, "file"),
                               FormatBytes(upkeep.bytes_cleaned)));
  }
  if (upkeep.instants_archived > 0)
    done.push_back("archived " +
                   Counted(upkeep.instants_archived, "timeline entry", "timeline entries"));
  if (!upkeep.skipped.empty()) done.push_back("skipped, because " + upkeep.skipped);
  std::string text = Listed("Upkeep: ", done);
  for (const std::string& failure : after.failures)
    text += Paragraph(failure, "The commit stands, but its upkeep failed: ");
  return text;
}

}  // namespace

Json ToJson(const WriteReport& report, const Prices& prices) {
  Json upkeep = ToJson(report.upkeep.services);
  upkeep.update(
      {{"slices_compacted", report.upkeep.slices_compacted}, {"failures", report.upkeep.failures}});
  Json estimate;
  if (const auto& counts = report.estimate) {
    estimate = {{"list", counts->list},     {"get", counts->get},
                {"put", counts->put},       {"delete", counts->del},
                {"total", counts->total()}, {"usd", RequestUsd(prices, *counts)}};
  }
  Json feed;
  if (report.feed) feed = {{"files", report.feed->files}, {"late", report.feed->late}};
  return {{"table", report.table},
          {"operation", report.operation == WriteOperation::kDelete ? "delete" : "upsert"},
          {"applied", !report.dry_run},
          {"created", report.created},
          {"instant", TextOrNull(report.instant)},
          {"attempts", report.attempts},
          {"rows_read", report.rows_read},
          {"inserts", report.inserts},
          {"updates", report.updates},
          {"deletes", report.deletes},
          {"partitions", report.partitions},
          {"new_files", report.new_files},
          {"log_files", report.log_files},
          {"rewritten", report.rewritten},
          {"bytes_rewritten", report.bytes_rewritten},
          {"bytes_written", report.bytes_written},
          {"added_columns", report.added_columns},
          {"widened_columns", report.widened_columns},
          {"notes", report.notes},
          {"feed", std::move(feed)},
          {"rolled_back", report.rolled_back},
          {"estimate", std::move(estimate)},
          {"needs", report.needs},
          {"upkeep", std::move(upkeep)}};
}

std::string ToText(const WriteReport& report, const Prices& prices) {
  std::string text = Paragraph(Headline(report));
  if (!report.instant.empty()) {
    text += fmt::format("Commit: {}{}.\n", report.instant,
                        report.attempts > 1 ? fmt::format(", after {} with other writers",
                                                          Counted(report.attempts - 1, "conflict"))
                                            : "");
  }
  if (report.feed) text += FeedText(*report.feed);
  text += Listed("Files: ", Files(report));
  text += Listed(report.created ? "Columns: " : "New columns: ", report.added_columns);
  text += Listed("Wider types: ", report.widened_columns);
  for (const std::string& note : report.notes) text += Paragraph(note, "Note: ");
  text += Listed("Failed writes rolled back first: ", report.rolled_back);
  if (!report.dry_run) return text + UpkeepText(report.upkeep);
  if (report.estimate) {
    text += Paragraph(fmt::format("an estimated {} ({} at {} prices of {}), without the compacting "
                                  "and cleaning that follow.",
                                  Counted(report.estimate->total(), "request"),
                                  FormatUnitPrice(RequestUsd(prices, *report.estimate)),
                                  prices.region, prices.date),
                      "Cost: ");
  }
  std::vector<std::string> flags;
  flags.reserve(report.needs.size());
  for (const Prerequisite need : report.needs) flags.push_back(format_as(need));
  return text + Listed("Writing also needs: ", flags) + "Nothing was changed.\n";
}

}  // namespace lowtide
