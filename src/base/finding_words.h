#pragma once

#include <string_view>
#include <vector>

#include "base/finding_id.h"

namespace lowtide {

/// What a kind of finding means, to someone who has read no docs. It holds for every format.
struct FindingWords {
  std::string_view title;        ///< A heading, with no full stop.
  std::string_view explanation;  ///< What is wrong and why it matters, in one or two sentences.
  std::string_view next_step;    ///< The usual remedy. A finding's own Fix is more exact.
};

FindingWords WordsFor(FindingId id);

/// In the order of their names.
std::vector<FindingId> AllFindingIds();

}  // namespace lowtide
