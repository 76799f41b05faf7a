#include "commands/tending.h"

#include <algorithm>

#include "base/text_table.h"
#include "base/units.h"
#include "commands/formats.h"
#include "commands/table_flags.h"
#include "commands/undo.h"
#include "commands/unmet_settings.h"
#include "cost/stored_bytes.h"
#include "hudi/report/services.h"
#include "hudi/services/files.h"
#include "hudi/table/commit/writers.h"

namespace lowtide {
namespace {

Result<> AddSaving(const Invocation& invocation, const TendPlan& plan, Outcome& outcome) {
  StoredBytes stored;
  for (const ObjectInfo& file : plan.Files()) stored.AddObject(file.storage_class, file.size);
  const Prices prices = LT_TRY(invocation.prices());
  const double usd = UsdPerMonth(prices, stored);
  outcome.json["usd_per_month"] = usd;
  if (stored.bytes() == 0 || invocation.connector.Region().empty()) return {};
  const Result<Versioning> versioning = plan.basis.root().store().GetVersioning();
  std::string text = fmt::format("Those files cost {} a month.", FormatUsd(usd));
  if (!versioning || *versioning != Versioning::kOff) {
    text += fmt::format(
        " {} keeps versions, they stay billed until a lifecycle rule expires them: see lowtide "
        "lifecycle plan.",
        versioning ? "As the bucket" : "If the bucket");
  }
  outcome.text += Paragraph(text);
  return {};
}

std::string Cautions(const TendRequest& request, const Location& root) {
  if (request.clean) {
    return Paragraph(CannotSeeClones()) + WarningIfFinal(root.store().GetVersioning());
  }
  return request.archive ? "Archiving cannot be undone, but the archive keeps these instants.\n"
                         : "A rollback cannot be undone, but it removes no committed row.\n";
}

}  // namespace

Result<Outcome> RunTending(const Invocation& invocation, TendRequest request, std::string_view step,
                           const std::function<Result<Outcome>(const Location&)>& if_not_hudi) {
  const Arguments& arguments = invocation.arguments;
  const ChangeOptions options = LT_TRY(ReadChangeFlags(invocation));
  const RetentionOptions retention = LT_TRY(ReadRetentionFlags(arguments));
  const Location root = LT_TRY(invocation.Open("TABLE"));
  const Result<Table> opened = Table::Open(root);
  if (if_not_hudi && FailedWith(opened, ErrorKind::kNotFound)) return if_not_hudi(root);
  const Table table = LT_TRY(opened);
  const bool apply = arguments.Switch(flag::kApply);
  const std::string note = LT_TRY(CheckSectionsOfTable(arguments, table.uri(), apply));
  if (request.clean || request.archive)
    request.retention = LT_TRY(ResolveRetention(table, retention));
  request.needed_by = LT_TRY(OthersBesideHudi(invocation, root));
  invocation.progress("Planning");
  TendPlan plan = LT_TRY(PlanTending(table, request, options, invocation.clock.Now()));
  if (arguments.Has(flag::kPrices))
    LT_TRY(invocation.prices());  // A bad file must not fail a finished run.

  Prerequisites needs;
  if (apply) {
    invocation.progress("Applying");
    LT_TRY(WithJournal(*options.journal, ApplyTending(plan, options, invocation.clock)));
  } else {
    needs = LT_TRY(WhatApplyingNeeds(plan, options));
  }
  Outcome outcome{.json = {{"table", table.uri()}, {"applied", apply}},
                  .text = note + ToText(plan, apply ? Tense::kApplied : Tense::kPlanned)};
  const Json steps = ToJson(plan);
  outcome.json.update(steps[std::string(step)]);
  if (plan.orphans) {
    outcome.json["delete"] = PathsOf(plan.Files());
    outcome.json["bytes"] = plan.bytes();
    outcome.json["orphans"] = steps["orphans"];
  }
  outcome.json["needs"] = needs;
  if (!request.archive) LT_TRY(AddSaving(invocation, plan, outcome));
  if (!options.writers && std::ranges::contains(needs, Prerequisite::kWriters)) {
    outcome.text += Paragraph(
        LT_TRY(AdviseOnWriters(plan.basis, options, invocation.clock.Now(), plan.beside_job())));
  }
  if (!apply && !plan.empty()) outcome.text += Cautions(request, root) + HowToApply(needs);
  ReportJournal(*options.journal, outcome);
  return outcome;
}

}  // namespace lowtide
