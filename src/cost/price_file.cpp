// A file of prices: lowtide's own JSON, and the choice between that and AWS's Price List.

#include <ranges>

#include <fmt/ranges.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "cost/price_list.h"
#include "cost/prices.h"

namespace lowtide {
namespace {

constexpr int kFormatVersion = 1;
constexpr double kMaxAmount = 1e9;

Result<double> Amount(const SortedJson& value, std::string_view key) {
  if (!value.is_number() || value < 0 || value > kMaxAmount) {
    return Fail(ErrorKind::kInvalid, "\"{}\" must be a number from 0 to {:.0f}, without quotes",
                key, kMaxAmount);
  }
  return value.get<double>();
}

Result<std::vector<ClassPrices::Tier>> ReadTiers(const SortedJson& value) {
  std::vector<ClassPrices::Tier> tiers;
  if (!value.is_array()) {
    tiers.push_back({});
    tiers.back().gb_month = LT_TRY(Amount(value, "gb_month"));
    return tiers;
  }
  bool valid = !value.empty();
  for (const SortedJson& tier : value) {
    valid = tier.size() == 2 && tier.contains("from_gb") && tier.contains("gb_month");
    if (!valid) break;
    const auto from = static_cast<int64_t>(LT_TRY(Amount(tier["from_gb"], "from_gb")) * kGiB);
    const double price = LT_TRY(Amount(tier["gb_month"], "gb_month"));
    valid = tiers.empty() ? from == 0 : from > tiers.back().from_bytes;
    if (!valid) break;
    tiers.push_back({from, price});
  }
  if (valid) return tiers;
  return Fail(ErrorKind::kInvalid,
              R"(each tier needs "from_gb" and "gb_month", and "from_gb" must ascend from 0)");
}

Result<> ReadClass(const SortedJson& object, ClassPrices& prices) {
  static const std::map<std::string_view, double ClassPrices::*> kRates = {
      {"put_per_1000", &ClassPrices::put_per_1000},
      {"get_per_1000", &ClassPrices::get_per_1000},
      {"transition_per_1000", &ClassPrices::transition_per_1000},
      {"retrieval_per_gb", &ClassPrices::retrieval_per_gb},
      {"monitoring_per_1000", &ClassPrices::monitoring_per_1000},
  };
  if (!object.is_object()) {
    return Fail(ErrorKind::kInvalid, R"(expected an object, such as {{"gb_month": 0.023}})");
  }
  for (const auto& [key, value] : object.items()) {
    const std::string name = Lower(key);
    if (name == "gb_month") {
      prices.tiers = LT_TRY(ReadTiers(value));
    } else if (name == "min_days") {
      prices.min_days = static_cast<int>(LT_TRY(Amount(value, key)));
    } else if (const auto rate = kRates.find(name); rate != kRates.end()) {
      prices.*rate->second = LT_TRY(Amount(value, key));
    } else {
      return Fail(ErrorKind::kInvalid, "unknown key \"{}\"; expected gb_month, min_days, {}", key,
                  fmt::join(std::views::keys(kRates), ", "));
    }
  }
  return {};
}

Result<> ReadClasses(const SortedJson& object, Prices& prices) {
  if (!object.is_object()) return Fail(ErrorKind::kInvalid, "\"classes\" must be an object");
  for (const auto& [key, value] : object.items()) {
    const std::string name = Upper(Trim(key));
    if (!prices.classes.contains(name)) {
      prices.notes.push_back(fmt::format("{} is not a storage class with built-in prices.", name));
      prices.classes[name] = prices.Of("STANDARD");
    }
    LT_TRY(At(key, ReadClass(value, prices.classes[name])));
  }
  return {};
}

Result<> ApplyJson(std::string_view text, Prices& prices) {
  static const std::map<std::string_view, double Prices::*> kRates = {
      {"athena_per_tb", &Prices::athena_per_tb},
      {"emr_vcpu_hour", &Prices::emr_vcpu_hour},
      {"emr_gb_hour", &Prices::emr_gb_hour},
  };
  const SortedJson file = LT_TRY(ParseSortedJson(text));
  if (file.contains("offerCode")) {
    return Fail(ErrorKind::kInvalid, "this is AWS's Price List as JSON; give its index.csv");
  }
  prices.date = "undated";
  for (const auto& [key, value] : file.items()) {
    const std::string name = Lower(key);
    if (name == "version") {
      if (value != kFormatVersion)
        return Fail(ErrorKind::kInvalid, "\"version\" must be 1, without quotes");
    } else if (name == "date") {
      if (!value.is_string()) return Fail(ErrorKind::kInvalid, "\"date\" must be text");
      prices.date = value;
    } else if (name == "label") {
      if (!value.is_string()) return Fail(ErrorKind::kInvalid, "\"label\" must be text");
      prices.label = value;
    } else if (name == "classes") {
      LT_TRY(ReadClasses(value, prices));
    } else if (const auto rate = kRates.find(name); rate != kRates.end()) {
      prices.*rate->second = LT_TRY(Amount(value, key));
    } else {
      return Fail(ErrorKind::kInvalid,
                  "unknown key \"{}\"; expected version, date, label, classes, {}", key,
                  fmt::join(std::views::keys(kRates), ", "));
    }
  }
  return {};
}

}  // namespace

Result<Prices> ParsePrices(std::string_view text, const std::string& path,
                           std::string_view region) {
  text = WithoutBom(text);
  Prices prices = BuiltInPrices(region);
  const bool borrowed = !prices.notes.empty();
  prices.notes = {fmt::format("Prices that {} does not give are the built-in ones of {}{}.", path,
                              prices.date, borrowed ? ", which may not be this region's" : "")};
  prices.source = path;
  LT_TRY(At(path,
            Trim(text).starts_with('{') ? ApplyJson(text, prices) : ApplyPriceList(text, prices)));
  return prices;
}

}  // namespace lowtide
