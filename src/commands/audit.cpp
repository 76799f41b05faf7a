#include "audit/audit.h"

#include <algorithm>
#include <ranges>

#include "commands/audit_output.h"
#include "commands/commands.h"
#include "commands/formats.h"
#include "commands/locations.h"
#include "commands/selection_flags.h"
#include "commands/table_flags.h"
#include "spread/tasks.h"

namespace lowtide {
namespace {

// One location's listing, and what watched it.
struct AuditListing {
  EphemeralFinder ephemeral;
  std::optional<InventoryFacts> inventory;
  std::optional<Result<Census>> census;
};

Result<Census> ReadInventory(const Invocation& invocation, const Location& location,
                             const lake::Formats& formats, const Inventory& inventory,
                             AuditListing& listing) {
  InventoryCensus read = LT_TRY(TakeCensus(
      location, formats, inventory, invocation.clock.Now(), invocation.progress, &listing.ephemeral,
      invocation.cluster ? SpreadInventory(*invocation.cluster, location) : ReadInventoryPart));
  listing.inventory = std::move(read.facts);
  return std::move(read.census);
}

// Among several locations, an inventory stands for those in its own bucket.
Result<std::vector<bool>> ChooseForInventory(const Locations& locations,
                                             const Inventory& inventory) {
  if (locations.chosen().size() == 1) return std::vector{true};
  const std::string bucket = "s3://" + inventory.manifest.source_bucket;
  std::vector<bool> chosen;
  for (const Location& each : locations.chosen()) chosen.push_back(IsWithin(each.Uri(), bucket));
  if (std::ranges::contains(chosen, true)) return chosen;
  return Fail(ErrorKind::kInvalid, "{}: is an inventory of {}, which is none of these locations",
              inventory.uri, bucket);
}

Result<std::vector<AuditListing>> ListLocations(const Invocation& invocation,
                                                const Locations& locations) {
  const lake::Formats formats = LT_TRY(FormatsFor(invocation));
  std::vector<AuditListing> listings(locations.chosen().size());
  if (invocation.arguments.Has(flag::kInventory)) {
    const Inventory inventory =
        LT_TRY(OpenInventory(invocation.connector, invocation.arguments.Text(flag::kInventory)));
    const std::vector<bool> chosen = LT_TRY(ChooseForInventory(locations, inventory));
    for (size_t i = 0; i < listings.size(); ++i) {
      if (!chosen[i]) continue;
      listings[i].census =
          LT_TRY(ReadInventory(invocation, locations.chosen()[i], formats, inventory, listings[i]));
    }
  }
  LT_TRY(locations.ForEach(listings.size(), "Listed", [&](size_t i) {
    const Location& location = locations.chosen()[i];
    AuditListing& listing = listings[i];
    if (listing.census) return Result<>();
    CensusOptions options = locations.Shared(listing.ephemeral.Watch(NoProgress));
    if (invocation.cluster)
      SpreadListing(*invocation.cluster, location, listing.ephemeral, options);
    listing.census = TakeCensus(location, formats, invocation.clock.Now(), options);
    return Result<>();
  }));
  return listings;
}

Result<Outcome> RunAudit(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  LT_TRY(CheckTableOptions(arguments, ""));  // A mistake must show before a long listing.
  const Locations locations = LT_TRY(Locations::Open(invocation));
  AuditOutput output = LT_TRY(AuditOutput::Prepare(invocation, locations.chosen()));
  std::vector<AuditListing> listings = LT_TRY(ListLocations(invocation, locations));

  AccountAudit account{.selection = ReadSelection(arguments),
                       .is_all_buckets = arguments.Switch(flag::kAllBuckets),
                       .teams = arguments.teams(),
                       .notes = locations.notes()};
  std::vector<Listed> listed;
  std::vector<AuditListing*> read;
  for (auto [location, listing] : std::views::zip(locations.chosen(), listings)) {
    const Result<Census>& census = *listing.census;
    if (!census) {
      const auto [uri, error] = UnlistedAt(location, census.error());
      account.unread.push_back({"location", uri, error.message});
      continue;
    }
    LT_TRY(CheckTableOptions(arguments, location, *census, account.selection));
    listed.push_back({&location, &*census});
    read.push_back(&listing);
  }
  if (listed.empty()) return std::unexpected(listings.front().census->error());
  LT_TRY(ShareNeeds(listed, {}, locations.at_once()));
  std::vector<Pricing> pricings = LT_TRY(locations.PricingsOf(listed));
  for (auto [each, pricing] : std::views::zip(listed, pricings)) {
    output.UseRealRates(*each.location, pricing.prices);
  }
  const Ages ages = LT_TRY(ReadAgeFlags(arguments));

  account.locations.resize(listed.size());
  LT_TRY(locations.ForEach(listed.size(), "Audited", [&](size_t i) -> Result<> {
    const AuditOptions options{.prices = pricings[i].prices,
                               .selection = account.selection,
                               .ages = ages,
                               .ephemeral = &read[i]->ephemeral,
                               .progress = locations.several() ? NoProgress : invocation.progress,
                               .in_region = pricings[i].whole};
    AuditReport& report = account.locations[i].report;
    report = LT_TRY(Audit(*listed[i].location, *listed[i].census, options));
    report.inventory = std::move(read[i]->inventory);
    read[i]->census.reset();
    return {};
  }));
  return output.Finish(std::move(account));
}

}  // namespace

Command AuditCommand() {
  return {.name = "audit",
          .summary =
              "Start here: show what storage costs, what is waste, and what to do. Changes nothing",
          .example = "lowtide audit s3://lake/warehouse --html report.html",
          .positionals = {LocationsArgument("Buckets, prefixes or local folders")},
          .flags = {{flag::kAllBuckets, flag::kAll, flag::kInventory,
                     flag::kTimelineZone.WithHelp(
                         "The time zone of the tables' jobs, for --keep-hours")},
                    BillFlags(),
                    SelectionFlags(),
                    RetentionFlags(),
                    AgeFlags()},
          .run = RunAudit};
}

}  // namespace lowtide
