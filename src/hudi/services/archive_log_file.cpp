#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/avro/container.h"
#include "hudi/format/hudi_schemas.h"
#include "hudi/format/log_file.h"
#include "hudi/services/archive_writer.h"
#include "hudi/table/timeline/commit_json.h"
#include "hudi/table/timeline/instant_content.h"

namespace lowtide {
namespace {

// Each block repeats a schema of 15 KB, and a reader holds a whole block.
constexpr size_t kBlockBytes = 4 * kMiB;

Result<AvroValue> CommitPayload(std::string_view bytes) {
  AvroValue commit = AvroValue::Map({{"operationType", "UNKNOWN"}});
  if (!bytes.empty()) commit = LT_TRY(ParseCommitJson(bytes));
  if (!commit.IsMapOrRecord()) return Fail(ErrorKind::kCorrupt, "it holds no commit metadata");
  if (commit["compacted"].AsBool()) commit.Set("operationType", "COMPACT");
  if (!commit["partitionToWriteStats"].IsMapOrRecord()) {
    commit.Set("partitionToWriteStats", AvroValue::Map());
  }
  std::map<std::string, std::string> extra = {{"ROLLING_STAT", ""}};
  for (const auto& [key, value] : commit["extraMetadata"].entries()) {
    if (value.IsString()) extra.emplace(key, value.AsString());
  }
  commit.Set("extraMetadata", extra);
  commit.Set("version", nullptr);
  return commit;
}

// The entry's field for a file's content; empty if Hudi does not archive that content.
std::string_view PayloadField(Action action, State state) {
  const bool completed = state == State::kCompleted;
  switch (action) {
    case Action::kCommit:
    case Action::kDeltaCommit:
      return "hoodieCommitMetadata";
    case Action::kReplaceCommit:
      if (completed) return "hoodieReplaceCommitMetadata";
      return state == State::kInflight ? "HoodieInflightReplaceMetadata"
                                       : "hoodieRequestedReplaceMetadata";
    case Action::kCompaction:
    case Action::kLogCompaction:
      return state == State::kRequested ? "hoodieCompactionPlan" : "";
    case Action::kClean:
      return completed ? "hoodieCleanMetadata" : "hoodieCleanerPlan";
    case Action::kRollback:
      return completed ? "hoodieRollbackMetadata" : "";
    default:
      return "";
  }
}

Result<AvroValue> ReadPayload(const Table& table, const Instant& instant, State state,
                              std::string_view field) {
  // A clean's inflight file repeats its plan.
  const bool repeats =
      instant.action == Action::kClean && state == State::kInflight && instant.requested;
  const ObjectInfo& file = repeats ? *instant.requested : *instant.File(state);
  const std::string bytes = LT_TRY(table.ReadTimelineFile(file));
  if (bytes.empty() && field != "hoodieCommitMetadata") return AvroValue();
  const bool is_json =
      field.ends_with("CommitMetadata") || field == "HoodieInflightReplaceMetadata";
  Result<AvroValue> payload =
      is_json && !IsAvroFile(bytes) ? CommitPayload(bytes) : ReadAvroRecord(bytes);
  // Nothing reads a finished instant's earlier states, so their damage need not stop archival.
  if (!payload && state != State::kCompleted) return AvroValue();
  return At(table.root().Uri(file.key), std::move(payload));
}

Result<std::vector<std::string>> EncodeEntries(const Table& table, const Instant& instant,
                                               const TimelineZone& zone) {
  const AvroSchema& schema = HudiSchema(HudiRecord::kArchivedMetaEntry, table.config().version);
  std::vector<std::string> entries;
  for (const State state : {State::kRequested, State::kInflight, State::kCompleted}) {
    const std::optional<ObjectInfo>& file = instant.File(state);
    if (!file) continue;
    const Action action = ParseInstantFileName(BaseName(file->key))->action;
    AvroValue entry = AvroValue::Record({{"commitTime", instant.time},
                                         {"actionType", Name(action)},
                                         {"actionState", Upper(Name(state))},
                                         {"stateTransitionTime", zone.InstantTime(file->modified)},
                                         {"version", nullptr}});
    if (const std::string_view field = PayloadField(action, state); !field.empty()) {
      entry.Add(std::string(field), LT_TRY(ReadPayload(table, instant, state, field)));
    }
    Result<std::string> encoded = EncodeAvro(schema.root(), entry);
    if (!encoded) {
      return Fail(ErrorKind::kCorrupt, "{}: {}", table.root().Uri(file->key),
                  encoded.error().message);
    }
    entries.push_back(std::move(*encoded));
  }
  return entries;
}

}  // namespace

Result<std::string> EncodeLogArchive(const Table& table, std::span<const Instant> instants,
                                     const TimelineZone& zone) {
  auto encoded =
      LT_TRY(ParallelMap(instants, InstantsAtOnce(instants), [&](const Instant& instant) {
        return EncodeEntries(table, instant, zone);
      }));
  const AvroSchema& schema = HudiSchema(HudiRecord::kArchivedMetaEntry, table.config().version);
  std::string file;
  std::vector<std::string> records;
  size_t bytes = 0;
  for (size_t i = 0; i < encoded.size(); ++i) {
    for (std::string& record : encoded[i]) {
      bytes += record.size();
      records.push_back(std::move(record));
    }
    if (bytes < kBlockBytes && i + 1 < encoded.size()) continue;
    const std::string content = WriteAvroBlock(records);
    AppendLogBlock({.type = LogBlockType::kAvro,
                    .headers = {{LogHeader::kSchema, schema.json()}},
                    .content = content},
                   file);
    records.clear();
    bytes = 0;
  }
  return file;
}

}  // namespace lowtide
