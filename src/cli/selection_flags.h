#pragma once

#include "audit/selection.h"
#include "cli/command.h"

namespace lowtide {

inline Flags SelectionFlags() {
  return {{"include", "GLOB", "Only the tables whose path matches", true},
          {"exclude", "GLOB", "Not the tables whose path matches", true}};
}

inline Selection ReadSelection(const Arguments& arguments) {
  return {arguments.All("include"), arguments.All("exclude")};
}

}  // namespace lowtide
