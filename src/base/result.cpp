#include "base/result.h"

namespace lowtide {

std::unexpected<Error> At(std::string_view place, const Error& error) {
  return Fail(error.kind, "{}: {}", place, error.message);
}

}  // namespace lowtide
