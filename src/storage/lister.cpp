#include "storage/lister.h"

#include <utility>

namespace lowtide {

Result<ListSummary> ListAll(ObjectStore& store, const std::string& prefix,
                            const ListOptions& options, const ListSink& sink) {
  ListRequest request{.prefix = prefix, .versions = options.versions};
  ListBatch batch;
  do {
    ListPage page = LT_TRY(store.List(request));
    batch.entries.insert(batch.entries.end(), page.objects.begin(), page.objects.end());
    request.cursor = std::move(page.next);
  } while (request.cursor);
  const ListSummary summary{std::ssize(batch.entries)};
  if (!batch.entries.empty()) LT_TRY(sink(batch));
  return summary;
}

}  // namespace lowtide
