// Nobody knows where a bucket's keys lie until they are listed. So each task lists some ranges for
// a while, splitting them as the lister does, and returns the pieces that are left for the next
// stage.

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "base/units.h"
#include "bucket/census_builder.h"
#include "spread/tasks.h"

namespace lowtide {

// Found by argument-dependent look-up, so outside the unnamed namespace.
static void serialize(auto& archive, KeySpan& span) {
  archive(span.prefix, span.after, span.through);
}
static void serialize(auto& archive, ListGap& gap) { archive(gap.prefix, gap.error); }

namespace {

// Early stages are short, so that there soon are ranges for every slot. Later ones are bounded by
// what a lost task costs.
constexpr int64_t kStageGrowth = 4;
constexpr int64_t kMostKeysPerTask = 4'000'000;

struct ListOrder {
  std::string location;
  TimePoint taken;
  bool versions = true;
  std::vector<KeySpan> spans;
  int64_t enough = 0;

  friend void serialize(auto& archive, ListOrder& order) {
    archive(order.location, order.taken, order.versions, order.spans, order.enough);
  }
};

struct ListedPart {
  int64_t entries = 0;
  std::string sums;
  std::string ephemeral;
  std::vector<ListGap> gaps;
  std::vector<KeySpan> rest;

  friend void serialize(auto& archive, ListedPart& part) {
    archive(part.entries, part.sums, part.ephemeral, part.gaps, part.rest);
  }
};

// Neighbours are alike in size, so they are dealt out like cards.
std::vector<std::string> DealSpans(std::vector<KeySpan> spans, size_t slots, ListOrder order) {
  std::ranges::sort(spans, {}, &KeySpan::after);
  std::vector<std::string> orders(std::min(spans.size(), slots));
  for (size_t task = 0; task < orders.size(); ++task) {
    order.spans.clear();
    for (size_t i = task; i < spans.size(); i += orders.size()) order.spans.push_back(spans[i]);
    orders[task] = Pack(order);
  }
  return orders;
}

}  // namespace

void SpreadListing(Cluster& cluster, const Location& location, EphemeralFinder& ephemeral,
                   CensusOptions& options) {
  options.keys_here = cluster.workers().driver_keys;
  options.list_rest = [&, progress = options.progress](
                          const Census& census, bool versions, std::vector<KeySpan> rest,
                          CensusBuilder& builder) -> Result<std::vector<ListGap>> {
    ListOrder order{location.Uri(), census.taken, versions, {}, cluster.workers().driver_keys};
    std::vector<ListGap> gaps;
    for (int64_t listed = 0; !rest.empty();) {
      order.enough = std::min(order.enough, kMostKeysPerTask / kStageGrowth) * kStageGrowth;
      const std::vector<std::string> answers = LT_TRY(cluster.Run(
          TaskKind::kListKeys, DealSpans(std::exchange(rest, {}), cluster.workers().slots, order)));
      for (const std::string& answer : answers) {
        ListedPart part;
        LT_TRY(Unpack(answer, part));
        LT_TRY(builder.Merge(part.sums));
        LT_TRY(ephemeral.Merge(part.ephemeral));
        gaps.append_range(part.gaps);
        rest.append_range(part.rest);
        listed += part.entries;
      }
      progress(fmt::format("executors listed {}", Counted(listed, "version")));
    }
    std::ranges::sort(gaps, {}, &ListGap::prefix);
    gaps.erase(std::ranges::unique(gaps, {}, &ListGap::prefix).begin(), gaps.end());
    return gaps;
  };
}

Result<std::string> ListKeysTask(std::string_view order, const Executor& executor) {
  ListOrder task;
  LT_TRY(Unpack(order, task));
  const Location location = LT_TRY(executor.connector.OpenExisting(task.location));
  Census census{.taken = task.taken};
  lake::Formats formats = LT_TRY(executor.formats({}, executor.connector));
  CensusBuilder builder(location.prefix(), std::move(formats), task.taken,
                        LT_TRY(ReadBucketSettings(location.store(), census)));
  EphemeralFinder ephemeral;
  ephemeral.Start(census);
  const ListOptions options{.versions = task.versions,
                            .allow_gaps = true,
                            .spans = std::move(task.spans),
                            .enough = task.enough};
  const ListSink sink = [&](const ListBatch& batch) {
    ephemeral.Add(batch);
    return builder.Add(batch);
  };
  ListSummary listed = LT_TRY(ListAll(location.store(), location.prefix(), options, sink));
  std::string sums = LT_TRY(builder.Save());
  ListedPart part{listed.entries, std::move(sums), ephemeral.Save(), std::move(listed.gaps),
                  std::move(listed.rest)};
  return Pack(part);
}

}  // namespace lowtide
