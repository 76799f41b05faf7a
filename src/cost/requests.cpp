#include "cost/requests.h"

#include "base/wire.h"

namespace lowtide {

void Transfer(Wire& wire, RequestCounts& counts) {
  wire(counts.list, counts.get, counts.head, counts.put, counts.del);
}

}  // namespace lowtide
