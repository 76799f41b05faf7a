#include "hudi/cluster/refusals.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "hudi/table/metadata/update.h"
#include "hudi/table/timeline/instant_content.h"
#include "hudi/write/record_keys.h"

namespace lowtide {
namespace {

// The job's index, if its options show one that only the job can keep right.
Result<std::optional<std::string>> IndexOutsideTable(const HudiConfig& job) {
  std::string type = LT_TRY(job.Text({"hoodie.index.class"})).value_or("");
  if (!type.empty()) return type;
  type =
      Upper(LT_TRY(job.Text({"hoodie.index.type"})).value_or(job.is_flink() ? "FLINK_STATE" : ""));
  const std::string operation =
      Lower(LT_TRY(job.Text({"hoodie.datasource.write.operation"})).value_or("upsert"));
  const bool looks_keys_up = operation != "insert" && operation != "bulk_insert";
  if (type == "BUCKET" || type == "HBASE" || (type == "FLINK_STATE" && looks_keys_up)) return type;
  return std::nullopt;
}

}  // namespace

// A random id starts with seven zeros once in 268 million, and with three and five digits once in
// 43,000.
bool AreBuckets(std::span<const std::string_view> file_ids) {
  const auto is_bucket = [](std::string_view id) {
    return id.starts_with("000") && BucketOfFileId(id).has_value();
  };
  const auto is_low_bucket = [&](std::string_view id) {
    return id.starts_with("0000000") && is_bucket(id);
  };
  return std::ranges::any_of(file_ids, is_low_bucket) ||
         (!file_ids.empty() && std::ranges::all_of(file_ids, is_bucket));
}

Result<> CheckKeysCanMove(const Table& table, const MetadataTable* metadata,
                          std::span<const FileGroup> groups, const std::optional<HudiConfig>& job) {
  LT_TRY(At(table.uri(), metadata ? CheckIndexesAllow(*metadata, ChangeKind::kClustering)
                                  : CheckIndexesAllow(table.config(), ChangeKind::kClustering)));
  const std::optional<std::string> index = job ? LT_TRY(IndexOutsideTable(*job)) : std::nullopt;
  const std::vector<std::string_view> file_ids(std::from_range,
                                               std::views::transform(groups, &FileGroup::file_id));
  if (index == "BUCKET" || AreBuckets(file_ids) ||
      !LT_TRY(table.root().ListTree(".hoodie/.bucket_index")).empty()) {
    return Fail(ErrorKind::kUnsupported,
                "{} has a bucket index, so each key must stay in the file group of its bucket; for "
                "larger files, rewrite the table with fewer buckets",
                table.uri());
  }
  if (!index) return {};
  return Fail(ErrorKind::kUnsupported,
              "{}: its job keeps the file group of each key outside the table, in the index {}, "
              "which lowtide cannot update; cluster it with the job",
              table.uri(), *index);
}

Result<const Instant*> FindWriteOfRows(const Table& table) {
  for (const Instant* write : table.timeline().PendingWrites()) {
    const bool is_service = write->action != CompletedAs(write->action) ||
                            LT_TRY(ReadClusteringPlan(table, *write)).has_value();
    if (!is_service) return write;
  }
  return nullptr;
}

}  // namespace lowtide
