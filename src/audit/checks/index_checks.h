#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "cost/index_model.h"

namespace lowtide {

/// What is known of a table's size and use.
struct IndexFacts {
  std::string uri;
  ModelTable table;
  IndexSet present;
  std::vector<std::string> indexes;  ///< All that it has, also those that the model leaves out.
  Workload month;
  /// Where the queries in `month` come from, such as "the event logs". Null if they are unknown.
  std::optional<std::string> query_source;
  const Prices& prices;
};

std::optional<Finding> CheckNoMetadataTable(const IndexFacts& facts);
std::optional<Finding> CheckMissingIndex(const IndexFacts& facts);

/// A finding without its id, for the indexes that would save most, if they are past their
/// break-even. Its summary goes on from `problem` with the arithmetic.
///
/// If the queries are unknown there is no saving to claim. It is then advice, given only where one
/// unpruned query a day would pass the break-even.
std::optional<Finding> AdviseIndexes(const IndexFacts& facts, std::string_view problem);

}  // namespace lowtide
