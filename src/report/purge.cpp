#include "report/purge.h"

#include "base/setting.h"
#include "base/units.h"
#include "report/amounts.h"
#include "report/audit.h"

namespace lowtide {

Json ToJson(const PurgePlan& plan, const Pricing& pricing) {
  Json skipped = Json::array();
  for (const SkippedTable& table : plan.skipped) {
    skipped.push_back({{"table", table.uri}, {"reason", table.reason}});
  }
  return {{"delete", ToJson(plan.purged, pricing)},
          {"keep",
           {{"too_young", ToJson(plan.too_young, pricing)},
            {"last_copies", ToJson(plan.last_copies, pricing)},
            {"held", ToJson(plan.held, pricing)},
            {"out_of_scope", ToJson(plan.out_of_scope, pricing)}}},
          {"early_deletion_usd", plan.early.Usd(pricing.prices)},
          {"skipped", skipped},
          {"complete", plan.complete},
          {"notes", plan.notes},
          {"refusals", plan.refusals}};
}

std::string ToText(const PurgePlan& plan, const Pricing& pricing) {
  TextTable table = AmountTable("To delete for good");
  AddAmounts(table, plan.purged, pricing);
  const auto keep = [&](std::string label, const StoredBytes& stored) {
    if (stored.objects() > 0) AddAmount(table, std::move(label), stored, pricing);
  };
  keep(fmt::format("(kept: newer than {} or {})", Setting::kNoncurrentDays, Setting::kAbortDays),
       plan.too_young);
  keep("(kept: last copies that a table needs)", plan.last_copies);
  keep("(kept: not replicated yet, or under Object Lock)", plan.held);
  keep("(kept: outside the tables being purged)", plan.out_of_scope);
  std::vector<std::string> skipped;
  skipped.reserve(plan.skipped.size());
  for (const SkippedTable& each : plan.skipped) skipped.push_back(each.uri + ": " + each.reason);
  std::string fee;
  if (const double usd = plan.early.Usd(pricing.prices); usd > 0) {
    fee =
        Paragraph(fmt::format("Deleting now costs at least {} once, as some versions have not "
                              "stayed for the minimum days of "
                              "their storage class. Keeping them until then costs the same.",
                              FormatUsd(usd)));
  }
  return table.Render() + fee + Paragraphs(plan.notes, "Note: ") + Paragraphs(skipped, "Skipped ") +
         Paragraphs(plan.refusals, "Refused: ");
}

Json ToJson(const PurgeResult& result, const Pricing& pricing) {
  return {{"deleted", ToJson(result.purged, pricing)},
          {"changed_keys", result.changed_keys},
          {"already_gone", result.already_gone},
          {"failed", result.failed},
          {"failures", result.failures},
          {"stopped_by", result.stopped_by ? Json(result.stopped_by->message) : Json()}};
}

std::string ToText(const PurgeResult& result, const Pricing& pricing) {
  const Leftovers& purged = result.purged;
  std::string text = Paragraph(
      fmt::format("Deleted {} and {}, and aborted {}: {}, or {} a month.",
                  Counted(purged.noncurrent.objects(), "version"),
                  Counted(purged.delete_markers.objects(), "delete marker"),
                  Counted(purged.uploads.objects(), "upload"), FormatBytes(purged.Sum().bytes()),
                  FormatUsd(pricing.Usd(purged.Sum()))));
  if (result.changed_keys > 0) {
    text += fmt::format("Left alone {} that changed during the run.\n",
                        Counted(result.changed_keys, "object"));
  }
  if (result.already_gone > 0) {
    text += Paragraph(fmt::format(
        "Another {} of those planned had gone already, as when a lifecycle rule is at work.",
        FormatCount(result.already_gone)));
  }
  if (result.failed > 0) {
    text += fmt::format("{} could not be deleted:\n", FormatCount(result.failed)) +
            Paragraphs(result.failures, "  ");
  }
  if (result.stopped_by) {
    text += Paragraph(result.stopped_by->message + "; run it again to finish", "Stopped: ");
  }
  return text;
}

}  // namespace lowtide
