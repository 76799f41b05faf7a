#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/account.h"
#include "report/cents.h"

// An audit's dollars, rounded once. The page only adds them up, so all its totals agree.

namespace lowtide {

/// A month's.
struct Costs {
  Cents storage = 0;
  Cents requests = 0;
  Cents spark = 0;
  Cents athena = 0;
  Cents avoidable = 0;  ///< Part of the others.
  int64_t bytes = 0;

  Cents total() const { return storage + requests + spark + athena; }
  Costs& operator+=(const Costs& other);
};

/// A table, a folder, a deleted table, or the charges that belong to none of them.
struct CostLine {
  std::string name;
  std::string kind;
  std::string_view team;
  std::string_view location;  ///< Empty for the charges of no location.
  std::string_view uri;       ///< Empty for the charges of no table or folder.
  PricedStorage storage;
  Charges exact;
  Costs costs;
};

struct CostGroup {
  std::string name;
  std::vector<const CostLine*> lines;  ///< In their order on the page.
  Costs costs;
};

/// The findings with one id.
struct Remedy {
  struct Case {
    const Finding* finding = nullptr;
    Cents saves = 0;
    /// What it may save beyond that: advice, or a saving on a charge that no log shows.
    Cents uncounted = 0;
  };
  std::vector<Case> cases;  ///< Dangers first, then by dollars. Never empty.
  Cents saves = 0;

  const Finding& worst() const { return *cases.front().finding; }
};

/// It refers to the account.
class PageFigures {
 public:
  explicit PageFigures(const AccountAudit& audited);
  PageFigures(const PageFigures&) = delete;
  PageFigures& operator=(const PageFigures&) = delete;

  /// The lines that have the same `name_of`, dearest group first.
  std::vector<CostGroup> GroupBy(std::string (*name_of)(const CostLine&)) const;
  std::vector<CostGroup> ByTeam() const;
  std::vector<CostGroup> ByLocation() const;

  const AccountAudit& account;
  const Charges charges;  ///< Says which parts of the bill are known.
  const std::vector<Finding> findings;
  std::vector<CostLine> lines;  ///< Dearest first.
  Costs sum;
  Cents due = 0;                 ///< What lifecycle rules will remove. Not part of `sum.avoidable`.
  std::vector<Remedy> remedies;  ///< Dangers first, then by dollars.
};

}  // namespace lowtide
