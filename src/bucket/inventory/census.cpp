#include "bucket/inventory/census.h"

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "bucket/inventory/part.h"
#include "bucket/sites.h"

namespace lowtide {
namespace {

std::vector<std::string> Limits(const InventoryColumns& columns, const Census& census) {
  std::vector<std::string> limits = {"changes since it was made", "unfinished uploads",
                                     "missing files"};
  if (!columns.versions && census.versioning != Versioning::kOff) {
    limits.emplace_back("noncurrent versions and delete markers (it lists current versions only)");
  } else if (columns.versions) {
    limits.emplace_back("which delete markers have no version left");
    limits.emplace_back(
        "since when a version is noncurrent (removal dates are the latest possible)");
  }
  if (!columns.storage_class) limits.emplace_back("storage classes (all is priced as STANDARD)");
  if (!columns.modified) limits.emplace_back("the age of files (all count as new)");
  return limits;
}

Result<> CheckSameBucket(const Location& location, const Inventory& inventory) {
  const std::string bucket = location.store().Uri("");
  const std::string& source = inventory.manifest.source_bucket;
  if (bucket.starts_with('/') || source.empty() || bucket == fmt::format("s3://{}/", source))
    return {};
  return Fail(ErrorKind::kInvalid,
              "{}: is an inventory of s3://{}, not of {}; name that bucket or another inventory",
              inventory.uri, source, location.Uri());
}

}  // namespace

Result<InventoryCensus> TakeCensus(const Location& location, const lake::Formats& formats,
                                   const Inventory& inventory, TimePoint now,
                                   const Progress& progress, EphemeralFinder* ephemeral,
                                   const InventoryPartReader& read) {
  LT_TRY(CheckSameBucket(location, inventory));
  const InventoryManifest& manifest = inventory.manifest;
  Census census{.formats = formats, .taken = manifest.created};
  const std::optional<RuleEvaluator> rules = LT_TRY(ReadBucketSettings(location.store(), census));
  if (ephemeral != nullptr) {
    ephemeral->Start(census);
    ephemeral->SeeNoOtherKeys();
  }
  const auto objects = std::make_shared<ObjectLog>();
  const InventoryPartOptions options{.prefix = location.prefix(),
                                     .formats = formats,
                                     .objects = *objects,
                                     .rules = rules ? &*rules : nullptr,
                                     .progress = progress,
                                     .ephemeral = ephemeral};
  InventoryPart all = LT_TRY(read(inventory, options));
  census.tables = std::move(all.census.tables);
  census.outside = all.census.outside;
  census.datasets = std::move(all.census.datasets);
  census.removals = std::move(all.census.removals);
  objects->Finish();
  census.objects = objects;
  census.reread =
      [prefix = location.prefix(), formats, inventory,
       read](std::vector<std::string> folders) -> Result<std::shared_ptr<const ObjectLog>> {
    auto more = std::make_shared<ObjectLog>();
    LT_TRY(read(inventory, {prefix, formats, *more, nullptr, std::move(folders)}));
    more->Finish();
    return more;
  };
  LT_TRY(SettleTables(location, census));

  InventoryFacts facts{.manifest = inventory.uri,
                       .format = manifest.format,
                       .created = manifest.created,
                       .age = std::max(now - manifest.created, Duration(0)),
                       .files = std::ssize(manifest.files),
                       .rows = all.rows,
                       .warnings = inventory.warnings,
                       .cannot_show = Limits(all.columns, census),
                       .has_access_tiers = all.columns.access_tier};
  if (const int64_t more = std::ssize(all.unverified) - 1; more >= 0) {
    facts.warnings.push_back(
        all.unverified.front() +
        (more > 0 ? fmt::format(" The same is true of {}.", Counted(more, "more file")) : ""));
  }
  if (const int64_t rows = all.columns.rows_without_size; rows > 0) {
    facts.warnings.push_back(fmt::format("No size is given in {}.", Counted(rows, "row")));
  }
  return InventoryCensus{std::move(census), std::move(facts)};
}

}  // namespace lowtide
