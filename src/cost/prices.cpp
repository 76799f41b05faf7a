#include "cost/prices.h"

#include "base/units.h"

namespace lowtide {
namespace {

constexpr std::string_view kDefaultRegion = "us-east-1";

std::vector<ClassPrices::Tier> Flat(double gb_month) { return {{0, gb_month}}; }

std::vector<ClassPrices::Tier> Tiered(double first_50_tb, double next_450_tb, double rest) {
  return {{0, first_50_tb}, {50 * kTiB, next_450_tb}, {500 * kTiB, rest}};
}

Prices NorthernVirginia() {
  return {
      .region = std::string(kDefaultRegion),
      .date = "2026-10-18",
      .source = "built-in",
      // Storage, PUT, GET, transition, retrieval, monitoring, minimum days.
      .classes =
          {
              {"STANDARD", {Tiered(0.023, 0.022, 0.021), 0.005, 0.0004, 0, 0, 0, 0}},
              {"INTELLIGENT_TIERING",
               {Tiered(0.023, 0.022, 0.021), 0.005, 0.0004, 0.01, 0, 0.0025}},
              {"STANDARD_IA", {Flat(0.0125), 0.01, 0.001, 0.01, 0.01, 0, 30}},
              {"ONEZONE_IA", {Flat(0.01), 0.01, 0.001, 0.01, 0.01, 0, 30}},
              {"GLACIER_IR", {Flat(0.004), 0.02, 0.01, 0.02, 0.03, 0, 90}},
              {"GLACIER", {Flat(0.0036), 0.03, 0.0004, 0.03, 0.01, 0, 90}},
              {"DEEP_ARCHIVE", {Flat(0.00099), 0.05, 0.0004, 0.05, 0.02, 0, 180}},
          },
      .athena_per_tb = 5,
      .emr_vcpu_hour = 0.052624,
      .emr_gb_hour = 0.0057785,
  };
}

Prices SoutheastAsia(std::string_view region) {
  Prices prices = NorthernVirginia();
  prices.region = region;
  prices.classes = {
      {"STANDARD", {Tiered(0.025, 0.024, 0.023), 0.005, 0.0004, 0, 0, 0, 0}},
      {"INTELLIGENT_TIERING", {Tiered(0.025, 0.024, 0.023), 0.005, 0.0004, 0.01, 0, 0.0025}},
      {"STANDARD_IA", {Flat(0.0138), 0.01, 0.001, 0.01, 0.01, 0, 30}},
      {"ONEZONE_IA", {Flat(0.011), 0.01, 0.001, 0.01, 0.01, 0, 30}},
      {"GLACIER_IR", {Flat(0.005), 0.02, 0.01, 0.02, 0.03, 0, 90}},
      {"GLACIER", {Flat(0.0045), 0.036, 0.0004, 0.036, 0.012, 0, 90}},
      {"DEEP_ARCHIVE", {Flat(0.002), 0.06, 0.0004, 0.06, 0.024, 0, 180}},
  };
  prices.notes.push_back(fmt::format(
      "In {}, prices above 50 TB and for transitions are unverified, and Athena and EMR are priced "
      "as in {}.",
      region, kDefaultRegion));
  return prices;
}

}  // namespace

const ClassPrices& Prices::Of(std::string_view storage_class) const {
  const auto found = classes.find(storage_class);
  return found != classes.end() ? found->second : classes.at("STANDARD");
}

Prices BuiltInPrices(std::string_view region) {
  if (region == "ap-southeast-1" || region == "ap-southeast-3") return SoutheastAsia(region);
  Prices prices = NorthernVirginia();
  if (!region.empty() && region != kDefaultRegion) {
    prices.region = region;
    prices.notes.push_back(
        fmt::format("{} has no built-in prices, so those of {} stand in. --prices gives its own.",
                    region, kDefaultRegion));
  }
  return prices;
}

double RequestUsd(const Prices& prices, const RequestCounts& counts) {
  const ClassPrices& standard = prices.Of("STANDARD");
  return (static_cast<double>(counts.list + counts.put) * standard.put_per_1000 +
          static_cast<double>(counts.get + counts.head) * standard.get_per_1000) /
         1000;
}

}  // namespace lowtide
