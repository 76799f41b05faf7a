#include "base/version.h"

namespace lowtide {

std::string_view Version() { return LOWTIDE_VERSION; }

}  // namespace lowtide
