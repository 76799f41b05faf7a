#pragma once

#include <string_view>

#include "lake/byte_classes.h"

namespace lowtide {

/// What a class of bytes means, to someone who has read no docs.
struct ByteClassWords {
  std::string_view title;        ///< A row's label, with a capital and no full stop.
  std::string_view explanation;  ///< One sentence.
};

ByteClassWords WordsFor(ByteClass byte_class);

}  // namespace lowtide
