#include <algorithm>
#include <deque>
#include <ostream>
#include <ranges>

#include "audit/cold/findings.h"
#include "base/text_table.h"
#include "bucket/lifecycle/export.h"
#include "commands/borrowers.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/locations.h"
#include "commands/pasting.h"
#include "commands/rule_file_flags.h"
#include "commands/rule_flags.h"
#include "commands/selection_flags.h"
#include "commands/tier_flags.h"
#include "commands/unmet_settings.h"
#include "optimize/optimize.h"
#include "report/findings.h"
#include "report/lifecycle_plan.h"
#include "report/lifecycle_review.h"
#include "report/tiering.h"

namespace lowtide {
namespace {

constexpr int kDefaultTagReads = 1000;

Result<ReviewOptions> ReadReviewOptions(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  lake::Formats formats = LT_TRY(FormatsFor(invocation));
  ReviewOptions options{.formats = std::move(formats), .now = invocation.clock.Now()};
  options.max_tag_reads =
      static_cast<int>(LT_TRY(arguments.Integer(flag::kMaxTagReads, 0)).value_or(kDefaultTagReads));
  return options;
}

// For each chosen location. They refer to `locations`.
Result<std::vector<ReviewOptions>> OptionsForEach(const Invocation& invocation,
                                                  const Locations& locations,
                                                  const std::optional<RuleFile>& file) {
  const ReviewOptions common = LT_TRY(ReadReviewOptions(invocation));
  std::vector<ReviewOptions> all;
  for (const Location& location : locations.chosen()) {
    ReviewOptions& options = all.emplace_back(common);
    options.prices = [&] { return locations.PricesAt(location); };
    options.progress = locations.Shared({}).progress;
    LT_TRY(TakeRules(file, invocation.arguments, location, options));
  }
  return all;
}

Result<Outcome> ShowRules(const Invocation& invocation) {
  const std::optional<RuleFile> file = LT_TRY(LoadRuleFile(invocation.arguments));
  const Locations locations = LT_TRY(Locations::Open(invocation));
  const std::vector<ReviewOptions> options = LT_TRY(OptionsForEach(invocation, locations, file));
  const std::vector<Location>& chosen = locations.chosen();
  std::vector<Result<LifecycleOverview>> overviews(chosen.size());
  LT_TRY(locations.ForEach(chosen.size(), "Listed", [&](size_t i) {
    overviews[i] = ShowLifecycle(chosen[i], options[i]);
    return Result<>();
  }));
  Outcome outcome;
  LocationsRead read{.notes = locations.notes(), .several = locations.several()};
  std::vector<Json> parts;
  for (const auto& [location, overview] : std::views::zip(chosen, overviews)) {
    if (!overview) {
      read.unread.push_back(UnlistedAt(location, overview.error()));
      continue;
    }
    read.uris.push_back(location.Uri());
    parts.push_back(ToJson(*overview));
    outcome.text += read.Section(location, ToText(*overview));
    if (!overview->gaps.empty()) outcome.status = ExitStatus::kFailed;
  }
  if (parts.empty()) return std::unexpected(overviews.front().error());
  outcome.json = read.Combine(std::move(parts), {"rules", "uncovered", "complete", "gaps"});
  read.Report(outcome);
  return outcome;
}

Result<Outcome> Check(const Invocation& invocation) {
  const std::optional<RuleFile> file = LT_TRY(LoadRuleFile(invocation.arguments));
  const Locations locations = LT_TRY(Locations::Open(invocation));
  const std::vector<ReviewOptions> options = LT_TRY(OptionsForEach(invocation, locations, file));
  std::deque<LifecycleChecker> checkers;
  for (const auto& [location, own] : std::views::zip(locations.chosen(), options)) {
    checkers.emplace_back(location, own);
  }
  const Surveys surveys = LT_TRY(TakeSurveys(invocation, locations, options.front().formats,
                                             [&](size_t i) { return checkers[i].Hooks(); }));
  std::vector<LifecycleCheck> checks(surveys.all.size());
  LT_TRY(locations.ForEach(checks.size(), "Checked", [&](size_t i) -> Result<> {
    checks[i] = LT_TRY(checkers[surveys.all[i].index].Finish(surveys.all[i].survey));
    return {};
  }));
  Outcome outcome;
  std::vector<Json> parts;
  bool found = false;
  for (auto [surveyed, check] : std::views::zip(surveys.all, checks)) {
    AddConnectionFlags(invocation.arguments, check.dangers.findings);
    parts.push_back(ToJson(check));
    outcome.text += surveys.read.Section(surveyed.survey.location, ToText(check));
    if (!check.complete()) outcome.status = ExitStatus::kFailed;
    found = found || !check.dangers.findings.empty();
  }
  if (found) outcome.status = ExitStatus::kFound;
  outcome.json = surveys.read.Combine(
      std::move(parts), {"tables_checked", "findings", "unknown", "complete", "gaps"});
  surveys.read.Report(outcome);
  return outcome;
}

bool IsExpiryIn(std::string_view text, const Location& location) {
  return IsWithin(WithS3Scheme(text.substr(0, text.rfind('='))), location.Uri());
}

// Among several locations, only a whole URI says which of them an --expire is for.
Result<> CheckExpiriesArePlaced(const Arguments& arguments, const Locations& locations) {
  for (const std::string& text : arguments.All(flag::kExpire)) {
    const auto holds = [&](const Location& each) { return IsExpiryIn(text, each); };
    if (locations.chosen().size() == 1 || std::ranges::any_of(locations.chosen(), holds)) continue;
    return Fail(
        ErrorKind::kInvalid,
        "--expire {}: with several locations, give the whole URI of a folder in one of them", text);
  }
  return {};
}

Result<LifecycleOptions> ReadLifecycleOptions(const Arguments& arguments,
                                              const Locations& locations,
                                              const Location& location) {
  LifecycleOptions wanted{.selects = ReadTableSelection(arguments)};
  wanted.allow_data = arguments.Switch(flag::kAllowData);
  wanted.options = LT_TRY(ReadRuleOptions(arguments));
  for (const std::string& text : arguments.All(flag::kExpire)) {
    if (locations.chosen().size() > 1 && !IsExpiryIn(text, location)) continue;
    Expiry expiry = LT_TRY(ParseExpiry(text, location));
    if (std::ranges::contains(wanted.expire, expiry.prefix, &Expiry::prefix)) {
      return Fail(ErrorKind::kInvalid, "--expire names {} twice", expiry.prefix);
    }
    wanted.expire.push_back(std::move(expiry));
  }
  return wanted;
}

Result<> Export(const Invocation& invocation, const Location& location, const LifecyclePlan& plan,
                std::string_view format, Outcome& outcome) {
  const std::string root = location.store().Uri("");
  const std::string file =
      LT_TRY(ExportRules(plan.after, BaseName(root.substr(0, root.rfind('/'))),
                         format == "terraform"        ? RuleFormat::kTerraform
                         : format == "cloudformation" ? RuleFormat::kCloudFormation
                                                      : RuleFormat::kAwsCli));
  outcome.json["export"] = file;
  if (outcome.used_stdout) invocation.out << file;
  return {};
}

// One location's part of `lifecycle plan`.
struct ProposedRules {
  const Surveyed* surveyed = nullptr;
  LifecycleProposal proposal;
  Json json;
  std::string text;

  const Location& location() const { return surveyed->survey.location; }
};

void DescribeRules(const Arguments& arguments, ProposedRules& part) {
  LifecycleProposal& proposal = part.proposal;
  const Location& location = part.location();
  if (const auto& opened = part.surveyed->survey.census.opened) {
    NameBorrowers(location.Uri(), opened->neighbours.locations, proposal.findings);
  }
  AddConnectionFlags(arguments, proposal.findings);
  part.json = {{"location", location.Uri()}, {"applied", false}};
  part.json.update(ToJson(proposal.plan));
  part.json["findings"] = ToJson(proposal.findings);
  part.json["skipped"] = proposal.skipped;
  part.json["one_day_saving"] = OneDayJson(proposal.plan, proposal.pricing);
  part.text = LifecyclePlanText(proposal.plan) + OneDayText(proposal.plan, proposal.pricing);
  part.json["tier"] = proposal.tiering ? ToJson(*proposal.tiering) : Json();
  if (proposal.tiering) part.text += TieringText(*proposal.tiering, location.Uri());
  if (!proposal.findings.empty()) part.text += "\n" + ToText(proposal.findings) + "\n";
}

// A bucket has one configuration, so the rules of all its locations are stored at once.
Result<> StoreBucketRules(const Invocation& invocation, std::span<ProposedRules> parts,
                          Outcome& outcome) {
  LifecyclePlan whole = parts.front().proposal.plan;
  whole.after = parts.back().proposal.plan.after;
  const Result<LifecycleResult> result =
      ApplyLifecycle(whole, parts.front().location().store(), invocation.clock);
  if (invocation.arguments.Has(flag::kRules) && FailedWith(result, ErrorKind::kRefused)) {
    return Fail(ErrorKind::kRefused,
                "{} differs from the bucket's rules, which --apply would overwrite; use --export, "
                "and store that with the tool that owns the rules",
                invocation.arguments.Text(flag::kRules));
  }
  LT_TRY(result);
  parts.back().text += LifecycleResultText(*result);
  for (ProposedRules& part : parts) {
    part.json["applied"] = true;
    part.json.update(LifecycleResultJson(*result));
    if (!result->written || part.proposal.plan.Changes().empty()) continue;
    StoredBytes freed = NewlyDue(part.surveyed->survey, result->stored);
    freed += part.proposal.expired;
    const std::string uri = part.location().Uri();
    outcome.applied.push_back({"lifecycle", uri, false, part.surveyed->pricing.Usd(freed)});
    if (const std::optional<TierPlan>& tiering = part.proposal.tiering) {
      outcome.applied.push_back({"tier", uri, false, tiering->Total().settled});
    }
  }
  return {};
}

// Of several buckets, one that fails does not stop the others.
Result<> StoreEachBucketsRules(const Invocation& invocation, std::span<ProposedRules> parts,
                               Outcome& outcome) {
  const auto share_bucket = [](const ProposedRules& a, const ProposedRules& b) {
    return &a.location().store() == &b.location().store();
  };
  for (const auto bucket : parts | std::views::chunk_by(share_bucket)) {
    const Result<> stored = StoreBucketRules(invocation, {bucket.begin(), bucket.end()}, outcome);
    if (stored) continue;
    if (bucket.size() == parts.size()) return stored;
    bucket.back().json["error"] = stored.error().message;
    bucket.back().text += Paragraph(stored.error().message, "Failed: ");
    outcome.status = ExitStatus::kFailed;
  }
  return {};
}

Result<Outcome> Plan(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const std::optional<RuleFile> file = LT_TRY(LoadRuleFile(arguments));
  const std::optional<std::string> format = LT_TRY(arguments.Choice(flag::kExport));
  const Locations locations = LT_TRY(Locations::Open(invocation));
  const std::vector<Location>& chosen = locations.chosen();
  if (format && &chosen.front().store() != &chosen.back().store()) {
    return Fail(
        ErrorKind::kInvalid,
        "--export writes one bucket's rules. Name each other bucket in an --exclude too: its "
        "tables then still protect their files");
  }
  LT_TRY(CheckExpiriesArePlaced(arguments, locations));
  std::deque<LifecycleProposer> proposers;
  std::vector<ReviewOptions> options = LT_TRY(OptionsForEach(invocation, locations, file));
  std::optional<ReadLogs> tier;
  if (arguments.Switch(flag::kTier)) tier = LT_TRY(PrepareReads(invocation));
  for (auto [location, own] : std::views::zip(chosen, options)) {
    LT_TRY(RequireWholeRules(arguments, own));
    own.tier = tier;
    proposers.emplace_back(location, own,
                           LT_TRY(ReadLifecycleOptions(arguments, locations, location)));
  }
  const Surveys surveys = LT_TRY(TakeSurveys(invocation, locations, options.front().formats,
                                             [&](size_t i) { return proposers[i].Hooks(); }));
  std::vector<ProposedRules> parts(surveys.all.size());
  LT_TRY(ForEachInTurn(locations, surveys, [&](size_t i, bool follows) -> Result<> {
    const Surveyed& surveyed = surveys.all[i];
    parts[i].surveyed = &surveyed;
    parts[i].proposal = LT_TRY(proposers[surveyed.index].Finish(
        surveyed.survey, follows ? &parts[i - 1].proposal.plan : nullptr));
    DescribeRules(arguments, parts[i]);
    return {};
  }));

  // Standard output is the user's file, whether or not anything is exported.
  Outcome outcome{.used_stdout = format && !arguments.Switch(flag::kJson)};
  LT_TRY(ReportUnmetSettings(arguments, surveys.tables, outcome));
  bool refused = false, has_changes = false;
  for (const ProposedRules& part : parts) {
    if (!part.proposal.skipped.empty()) outcome.status = ExitStatus::kFailed;
    refused = refused || !part.proposal.plan.refusals.empty();
    has_changes = has_changes || !part.proposal.plan.Changes().empty();
  }
  std::string ending;
  if (format && !refused) {
    LT_TRY(
        Export(invocation, parts.back().location(), parts.back().proposal.plan, *format, outcome));
  }
  if (refused) {
    ending = "Nothing was changed.\n";
    outcome.status = ExitStatus::kRefused;
  } else if (arguments.Switch(flag::kApply)) {
    LT_TRY(StoreEachBucketsRules(invocation, parts, outcome));
  } else if (has_changes) {
    ending = "Nothing was changed; add --apply to store this.\n";
  }
  std::vector<Json> each_json;
  for (ProposedRules& part : parts) {
    each_json.push_back(std::move(part.json));
    outcome.text += surveys.read.Section(part.location(), std::move(part.text));
  }
  outcome.text += ending;
  outcome.json.update(surveys.read.Combine(
      std::move(each_json),
      {"applied", "findings", "skipped", "notes", "refusals", "one_day_saving"}));
  surveys.read.Report(outcome);
  return outcome;
}

}  // namespace

Command LifecycleShowCommand() {
  return {.name = "lifecycle show",
          .summary = "Say what each lifecycle rule does and covers, and what no rule covers",
          .example = "lowtide lifecycle show s3://lake",
          .positionals = {LocationsArgument("Buckets or prefixes")},
          .flags = {{flag::kAllBuckets, flag::kRules, flag::kResource}},
          .run = ShowRules};
}

Command LifecycleCheckCommand() {
  return {
      .name = "lifecycle check",
      .summary = "Test lifecycle rules against the files that tables need, and forecast the bill",
      .example = "lowtide lifecycle check s3://lake --rules lifecycle.json",
      .positionals = {LocationsArgument("Buckets or prefixes")},
      .flags = {{flag::kAllBuckets, flag::kRules, flag::kResource, flag::kMaxTagReads,
                 flag::kCatalog}},
      .run = Check};
}

Command LifecyclePlanCommand() {
  return {
      .name = "lifecycle plan",
      .summary = "Propose lifecycle rules for old versions, unfinished uploads, logs and cold data",
      .example = "lowtide lifecycle plan s3://lake --expire emr-logs/=30 --export terraform",
      .positionals = {LocationsArgument("Buckets or prefixes")},
      .flags = {{flag::kExpire, flag::kAllowData, flag::kTier, flag::kExport,
                 flag::kApply.WithHelp("Store the rules in the bucket"), flag::kRules,
                 flag::kResource, flag::kAllBuckets, flag::kHistory},
                RuleFlags(),
                ReadFlags(),
                SelectionFlags()},
      .run = Plan};
}

}  // namespace lowtide
