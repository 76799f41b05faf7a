#include "commands/locations.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "report/amounts.h"
#include "report/sums.h"

namespace lowtide {
namespace {

constexpr size_t kLocationsAtOnce = 32;
constexpr size_t kLocationsNamed = 10;
// Every listing is kept until all are done.
constexpr int64_t kMemoryOfListings = 128 * kMiB;

// The outermost of `uris` that holds `uri`, if any.
std::optional<std::string> HolderOf(std::string_view uri, const std::set<std::string>& uris) {
  for (size_t end = uri.find('/'); end != std::string_view::npos; end = uri.find('/', end + 1)) {
    std::string folder(uri.substr(0, std::max<size_t>(end, 1)));
    if (folder != uri && uris.contains(folder)) return folder;
  }
  return std::nullopt;
}

// "*" is how a run leaves out every table and keeps the rules for the bucket itself.
bool IsExcluded(const Arguments& arguments, const std::string& uri) {
  return std::ranges::any_of(arguments.All(flag::kExclude), [&](const std::string& glob) {
    if (glob == "*") return false;
    const bool is_of_contents = glob.ends_with("/*") || glob.ends_with("/**");
    return MatchesPath(is_of_contents ? ParentPath(glob) : glob, uri);
  });
}

// An --exclude that nearly matches a location must stop the run, though it holds no table. But a
// section that names one of the first `chosen` must not pass for a section that reaches a table.
std::vector<std::string> UrisToExclude(const Arguments& arguments, std::span<const Location> all,
                                       size_t chosen, std::span<const std::string> tables) {
  std::vector<std::string> uris;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto names_only_it = [&](const auto& section) {
      const auto matches = [&](const std::string& uri) { return MatchesPath(section.glob, uri); };
      return matches(all[i].Uri()) && std::ranges::none_of(tables, matches);
    };
    if (i < chosen && std::ranges::any_of(arguments.sections(), names_only_it)) continue;
    uris.push_back(all[i].Uri());
  }
  return uris;
}

std::string SomeOf(const std::vector<std::string>& uris) {
  std::string first = fmt::format("{}", fmt::join(uris | std::views::take(kLocationsNamed), ", "));
  if (uris.size() <= kLocationsNamed) return first;
  return fmt::format("{} and {} more", first, uris.size() - kLocationsNamed);
}

}  // namespace

Positional LocationsArgument(std::string help) {
  return {.name = "LOCATION", .help = std::move(help), .repeats = true, .required = false};
}

Result<Locations> Locations::Open(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  std::set<std::string> uris;
  for (const std::string& text : arguments.All("LOCATION")) {
    uris.insert(LT_TRY(invocation.connector.OpenExisting(text)).Uri());
  }
  if (arguments.Switch(flag::kAllBuckets)) {
    uris.insert_range(LT_TRY(At(flag::kAllBuckets.spelled(), invocation.connector.ListBuckets())));
    if (uris.empty()) return Fail(ErrorKind::kInvalid, "--all-buckets: the account has no bucket");
  }
  if (uris.empty()) {
    return Fail(ErrorKind::kInvalid,
                "LOCATION is required: give s3://bucket/prefix, or --all-buckets");
  }
  Locations locations(invocation);
  for (const std::string& uri : uris) {
    if (const std::optional<std::string> holder = HolderOf(uri, uris)) {
      locations.notes_.push_back(fmt::format("{} lies in {}, and is counted once.", uri, *holder));
      continue;
    }
    locations.chosen_.push_back(LT_TRY(invocation.connector.Open(uri)));
  }
  if (uris.size() == 1 && !arguments.Switch(flag::kAllBuckets)) return locations;
  for (Location& location : std::exchange(locations.chosen_, {})) {
    const bool excluded = IsExcluded(arguments, location.Uri());
    (excluded ? locations.excluded_ : locations.chosen_).push_back(std::move(location));
  }
  if (locations.chosen_.empty()) {
    return Fail(ErrorKind::kInvalid, "--exclude leaves out every location; narrow it");
  }
  std::vector<std::string> left_out;
  left_out.reserve(locations.excluded_.size());
  for (const Location& location : locations.excluded_) left_out.push_back(location.Uri());
  if (!left_out.empty()) {
    locations.notes_.push_back(fmt::format("--exclude leaves out all of {}.", SomeOf(left_out)));
  }
  return locations;
}

// A scheduler takes one stage at a time.
size_t Locations::at_once() const { return invocation_.cluster ? 1 : kLocationsAtOnce; }

CensusOptions Locations::Shared(CensusOptions options) const {
  options.progress = several() ? NoProgress : invocation_.progress;
  const int64_t share = kMemoryOfListings / (std::ssize(chosen_) + std::ssize(excluded_));
  options.memory_bytes = std::clamp(share, kMiB / 2, options.memory_bytes);
  return options;
}

Result<> Locations::ForEach(size_t count, std::string_view verb,
                            const std::function<Result<>(size_t)>& task) const {
  std::atomic<size_t> done = 0;
  return ParallelFor(count, at_once(), [&](size_t i) -> Result<> {
    LT_TRY(task(i));
    if (several()) invocation_.progress(fmt::format("{} {} of {} locations", verb, ++done, count));
    return {};
  });
}

Result<Prices> Locations::PricesAt(const Location& location) const {
  const std::string region = location.store().Region();
  const std::scoped_lock lock(known_->mutex);
  if (known_->prices.contains(region)) return known_->prices.at(region);
  Prices prices =
      LT_TRY(region.empty() ? invocation_.prices() : PricesFor(invocation_.arguments, region));
  if (several() && !region.empty() && prices.region != region) {
    const std::string note = fmt::format("{} is for {}, so {} has the built-in prices.",
                                         prices.source, prices.region, region);
    prices = BuiltInPrices(region);
    prices.notes.push_back(note);
  }
  return known_->prices[region] = std::move(prices);
}

Result<std::vector<Pricing>> Locations::PricingsOf(std::span<const Listed> listed) const {
  std::map<std::string, StoredBytes> by_region;
  for (const Listed& each : listed) {
    by_region[each.location->store().Region()] += Storage(each.census->Total()).Sum();
  }
  std::vector<Pricing> pricings;
  for (const Listed& each : listed) {
    Prices prices = LT_TRY(PricesAt(*each.location));
    pricings.push_back({std::move(prices), by_region[each.location->store().Region()]});
  }
  return pricings;
}

Unlisted UnlistedAt(const Location& location, Error error) {
  std::string uri = location.Uri();
  if (!error.message.contains(uri)) error = At(uri, error).error();
  return {std::move(uri), std::move(error)};
}

void LocationsRead::Report(Outcome& outcome) const {
  outcome.json["locations"] = uris;
  outcome.json["unread_locations"] = Json::array();
  std::string text = Paragraph(SomeOf(uris), "Looked at: ");
  for (const auto& [uri, error] : unread) {
    outcome.json["unread_locations"].push_back({{"uri", uri}, {"cause", error.message}});
    text += Paragraph(error.message, "Could not read: ");
  }
  outcome.text.insert(0, text + Paragraphs(notes, "Note: ") + (several ? "\n" : ""));
  if (unread.empty()) return;
  if (outcome.json.contains("complete")) outcome.json["complete"] = false;
  if (outcome.status == ExitStatus::kDone) outcome.status = ExitStatus::kFailed;
}

Json LocationsRead::Combine(std::vector<Json> parts,
                            std::initializer_list<const char*> keys) const {
  if (!several) return std::move(parts.front());
  Json all = {{"location", nullptr}};
  Json by_location = Json::object();
  for (Json& part : parts) {
    const std::string uri = part.at("location");
    for (const char* key : keys) {
      if (!part.contains(key)) continue;
      const bool is_list = part[key].is_array();
      for (Json& item : part[key]) {
        if (is_list && item.is_object()) item["location"] = uri;
      }
      AddJson(all[key], part[key]);
      if (is_list) part.erase(key);
    }
    by_location[uri] = std::move(part);
  }
  all["by_location"] = std::move(by_location);
  return all;
}

std::string LocationsRead::Section(const Location& location, std::string text) const {
  return several ? UnderLocation(location.Uri(), text) : std::move(text);
}

Result<Surveys> TakeSurveys(const Invocation& invocation, const Locations& locations,
                            const lake::Formats& formats,
                            const std::function<CensusOptions(size_t)>& hooks) {
  std::vector<Location> all = locations.chosen();
  const size_t chosen = all.size();
  all.append_range(locations.excluded());
  std::vector<std::optional<Result<Survey>>> taken(all.size());
  LT_TRY(locations.ForEach(all.size(), "Listed", [&](size_t i) {
    taken[i] = TakeSurvey(all[i], formats, invocation.clock.Now(),
                          locations.Shared(hooks && i < chosen ? hooks(i) : CensusOptions()));
    return Result<>();
  }));

  Surveys surveys{.read = {.notes = locations.notes(), .several = locations.several()}};
  std::vector<Listed> listed;
  for (size_t i = 0; i < all.size(); ++i) {
    const Result<Survey>& survey = *taken[i];
    if (i >= chosen) surveys.tables.push_back(all[i].Uri("*"));
    if (survey) {
      listed.push_back({&survey->location, &survey->census, &*survey});
      surveys.read.uris.push_back(all[i].Uri());
      for (const FoundTable& table : survey->census.tables) {
        surveys.tables.push_back(survey->RootOf(table).Uri());
      }
    } else if (i < chosen) {
      surveys.read.unread.push_back(UnlistedAt(all[i], survey.error()));
    } else if (FailedWith(survey, ErrorKind::kThrottled) ||
               FailedWith(survey, ErrorKind::kTransient)) {
      // It may have been named only so that its tables protect their files.
      return std::unexpected(UnlistedAt(all[i], survey.error()).error);
    } else {
      surveys.read.notes.push_back(
          fmt::format("No table in {} can protect its files, as it could not be read: {}.",
                      all[i].Uri(), survey.error().message));
    }
  }
  if (surveys.read.unread.size() == chosen) return std::unexpected(taken.front()->error());
  if (locations.several()) {
    surveys.tables.append_range(UrisToExclude(invocation.arguments, all, chosen, surveys.tables));
  }
  LT_TRY(ShareNeeds(listed, surveys.read.unread, locations.at_once()));
  std::vector<Pricing> pricings = LT_TRY(locations.PricingsOf(listed));
  for (size_t i = 0; i < chosen; ++i) {
    if (!*taken[i]) continue;
    surveys.all.push_back({i, std::move(**taken[i]), std::move(pricings[surveys.all.size()])});
  }
  return surveys;
}

Result<> ForEachInTurn(const Locations& locations, const Surveys& surveys,
                       const std::function<Result<>(size_t, bool follows)>& task) {
  std::vector<std::vector<size_t>> buckets;
  const ObjectStore* last = nullptr;
  for (size_t i = 0; i < surveys.all.size(); ++i) {
    const ObjectStore* store = &surveys.all[i].survey.location.store();
    if (std::exchange(last, store) != store) buckets.emplace_back();
    buckets.back().push_back(i);
  }
  return locations.ForEach(buckets.size(), "Planned", [&](size_t bucket) -> Result<> {
    for (const size_t i : buckets[bucket]) LT_TRY(task(i, i != buckets[bucket].front()));
    return {};
  });
}

}  // namespace lowtide
