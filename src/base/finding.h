#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/finding_id.h"
#include "base/json.h"

namespace lowtide {

enum class Severity { kDanger, kWaste, kAdvice };

std::string_view Name(Severity severity);
Severity Graver(Severity a, Severity b);

/// A remedy, as our command and in the user's own terms.
struct Fix {
  std::string command;  ///< Ready to paste, with users' text through ShellQuote. May be empty.
  /// The next step, in whole sentences that make sense alone. The other members are ways to take
  /// it.
  std::string advice;
  std::map<std::string, std::string> hudi_options;  ///< Named for the table's own release.
  std::vector<std::string> sql;                     ///< Statements for the table's own engine.
  Json lifecycle;                                   ///< Rules in the AWS CLI's form, or null.
  bool can_wait = false;  ///< The advice is that nothing need be done now.
};

struct Finding {
  FindingId id{};
  Severity severity = Severity::kAdvice;
  std::optional<std::string> table;  ///< Its URI.
  /// What the fix saves. No two findings count the same dollar.
  std::optional<double> usd_per_month;
  std::string summary;             ///< One sentence with the main figures.
  Json evidence = Json::object();  ///< The figures behind the summary, for the user alone.
  Fix fix;
  /// The findings that can explain this one, if its table has them. The likeliest is first.
  std::vector<FindingId> causes;
  std::vector<Finding> effects;  ///< Faults that this one causes.
  std::string folder;            ///< The URI of the folder that it is about, if it has no `table`.
  std::string location;          ///< Set in a run on several locations.
  /// With its effects, its part of an audit's avoidable cost. That leaves out advice, and savings
  /// on a charge that no log shows.
  double counted_usd = 0;
};

/// The dollars of a finding and its effects.
double TotalUsd(const Finding& finding);

/// Dangers first, then by dollars.
void SortFindings(std::vector<Finding>& findings);

}  // namespace lowtide
