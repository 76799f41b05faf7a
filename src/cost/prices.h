#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cost/requests.h"

namespace lowtide {

/// The list prices of one storage class. A GB is 2^30 bytes.
struct ClassPrices {
  struct Tier {
    int64_t from_bytes = 0;
    double gb_month = 0;
  };
  std::vector<Tier> tiers;  ///< Ascending; the first starts at 0.
  double put_per_1000 = 0;
  double get_per_1000 = 0;
  double transition_per_1000 = 0;  ///< Into this class.
  double retrieval_per_gb = 0;
  double monitoring_per_1000 = 0;  ///< Each month, for objects of 128 KiB and more.
  int min_days = 0;
};

struct Prices {
  std::string region;
  std::string date;    ///< When these prices were published.
  std::string source;  ///< "built-in", or the user's file.
  /// The file's own words, which end a command's text and head the web page. May be empty.
  std::string label;
  /// What a reader of the figures must know: a region priced as another, an unverified price.
  std::vector<std::string> notes;
  std::map<std::string, ClassPrices, std::less<>> classes;  ///< By S3's name, such as STANDARD_IA.
  double athena_per_tb = 0;
  double emr_vcpu_hour = 0;
  double emr_gb_hour = 0;

  /// A class that has no price is priced as STANDARD.
  const ClassPrices& Of(std::string_view storage_class) const;
};

/// A region without prices of its own gets those of us-east-1, and a note that says so.
Prices BuiltInPrices(std::string_view region);

/// The built-in prices of `region` with those in `text`, the file at `path`, laid over them.
Result<Prices> ParsePrices(std::string_view text, const std::string& path, std::string_view region);

/// The price of requests to objects in STANDARD.
double RequestUsd(const Prices& prices, const RequestCounts& counts);

}  // namespace lowtide
