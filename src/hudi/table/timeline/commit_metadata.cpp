#include "hudi/table/timeline/commit_metadata.h"

#include <algorithm>
#include <utility>

#include <simdjson.h>

#include "base/json.h"
#include "codec/avro/container.h"
#include "codec/avro/walk.h"
#include "hudi/table/timeline/commit_json.h"

// A table's commits describe each of its files, so their statistics are read with no tree of
// values.

namespace lowtide {
namespace {

constexpr std::string_view kWriteStats = "partitionToWriteStats";

// Sets the field that Hudi calls `name` to what `read` gives. False if that is not read back.
bool SetWriteStat(WriteStat& write, std::string_view name, const auto& read) {
  if (name == "fileId") {
    read(write.file_id);
  } else if (name == "path") {
    read(write.path);
  } else if (name == "prevCommit") {
    read(write.prev_commit);
  } else if (name == "fileSizeInBytes") {
    read(write.file_size);
  } else if (name == "totalWriteBytes") {
    read(write.bytes_written);
  } else if (name == "numWrites") {
    read(write.rows_written);
  } else if (name == "numInserts") {
    read(write.inserts);
  } else if (name == "numUpdateWrites") {
    read(write.updates);
  } else if (name == "numDeletes") {
    read(write.deletes);
  } else {
    return false;
  }
  return true;
}

// A value of another kind reads as empty or zero.
void ReadStatField(const AvroValue& value, std::string& field) { field = value.AsString(); }
void ReadStatField(const AvroValue& value, int64_t& field) { field = value.AsLong(); }
void ReadStatField(simdjson::dom::element value, std::string& field) {
  field = value.is_string() ? value.get_string().value_unsafe() : std::string_view();
}
void ReadStatField(simdjson::dom::element value, int64_t& field) {
  field = value.is_int64() ? value.get_int64().value_unsafe() : 0;
}

// Adds to `writes`, which the record may lack.
CommitMetadata CommitMetadataFrom(const AvroValue& record, std::vector<WriteStat> writes) {
  CommitMetadata commit{.writes = std::move(writes),
                        .operation = record["operationType"].AsString(),
                        .compacted = record["compacted"].AsBool()};
  for (const auto& [partition, stats] : record[kWriteStats].entries()) {
    for (const AvroValue& stat : stats.items()) {
      WriteStat& write = commit.writes.emplace_back(partition);
      for (const AvroValue::Entry& entry : stat.entries()) {
        SetWriteStat(write, entry.first, [&](auto& field) { ReadStatField(entry.second, field); });
      }
    }
  }
  for (const auto& [partition, file_ids] : record["partitionToReplaceFileIds"].entries()) {
    commit.replaced[partition] = file_ids.AsStrings();
  }
  for (const auto& [key, value] : record["extraMetadata"].entries()) {
    if (!value.IsNull()) commit.extra[key] = value.AsString();
  }
  return commit;
}

using JsonMember = std::pair<std::string_view, simdjson::dom::element>;

// As SortedJson has them: in order, and of two with one key the later. None if it is no object.
std::vector<JsonMember> SortedMembers(simdjson::dom::element value) {
  simdjson::dom::object object;
  std::vector<JsonMember> members;
  if (value.get(object) != simdjson::SUCCESS) return members;
  members.reserve(object.size());
  for (const auto [key, member] : object) members.emplace_back(key, member);
  // A later key lies at a higher address.
  std::ranges::sort(members, [](const JsonMember& a, const JsonMember& b) {
    const int order = a.first.compare(b.first);
    return order != 0 ? order < 0 : a.first.data() > b.first.data();
  });
  members.erase(std::ranges::unique(members, {}, &JsonMember::first).begin(), members.end());
  return members;
}

AvroValue AvroValueOf(simdjson::dom::element value) {
  switch (value.type()) {
    case simdjson::dom::element_type::BOOL:
      return value.get_bool().value_unsafe();
    case simdjson::dom::element_type::INT64:
      return value.get_int64().value_unsafe();
    case simdjson::dom::element_type::UINT64:
      return value.get_uint64().value_unsafe();
    case simdjson::dom::element_type::DOUBLE:
      return value.get_double().value_unsafe();
    case simdjson::dom::element_type::STRING:
      return value.get_string().value_unsafe();
    case simdjson::dom::element_type::ARRAY: {
      const simdjson::dom::array array = value.get_array().value_unsafe();
      AvroValue::Items items;
      items.reserve(array.size());
      for (const simdjson::dom::element item : array) items.push_back(AvroValueOf(item));
      return AvroValue::Array(std::move(items));
    }
    case simdjson::dom::element_type::OBJECT: {
      const std::vector<JsonMember> members = SortedMembers(value);
      AvroValue::Entries entries;
      entries.reserve(members.size());
      for (const auto& [key, member] : members) entries.emplace_back(key, AvroValueOf(member));
      return AvroValue::Map(std::move(entries));
    }
    default:
      return {};
  }
}

// Moves the statistics to `writes`, if that is given.
Result<AvroValue> ParseCommitJsonInto(std::string_view bytes, std::vector<WriteStat>* writes) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.allocate(bytes.size(), kMaxJsonDepth) != simdjson::SUCCESS ||
      parser.parse(bytes.data(), bytes.size()).get(root) != simdjson::SUCCESS) {
    // The slower parser says where the fault is, and also takes integers beyond 64 bits.
    return AvroValue::FromJson(LT_TRY(ParseSortedJson(bytes, ErrorKind::kCorrupt)));
  }
  if (writes == nullptr || !root.is_object()) return AvroValueOf(root);
  AvroValue record = AvroValue::Map();
  for (const auto& [name, value] : SortedMembers(root)) {
    if (name != kWriteStats) {
      record.Add(std::string(name), AvroValueOf(value));
      continue;
    }
    for (const auto& [partition, listed] : SortedMembers(value)) {
      simdjson::dom::array stats;
      if (listed.get(stats) != simdjson::SUCCESS) continue;
      for (const simdjson::dom::element item : stats) {
        WriteStat& write = writes->emplace_back(std::string(partition));
        simdjson::dom::object stat;
        if (item.get(stat) != simdjson::SUCCESS) continue;
        for (const simdjson::dom::key_value_pair member : stat) {
          SetWriteStat(write, member.key, [&](auto& field) { ReadStatField(member.value, field); });
        }
      }
    }
  }
  return record;
}

Result<CommitMetadata> ParseAvroCommit(std::string_view bytes) {
  const EncodedAvroFile file = LT_TRY(ReadEncodedAvroFile(bytes));
  AvroDecoder decoder(file.records);
  CommitMetadata commit;
  if (file.count > 0) commit = DecodeCommitMetadata(file.schema.root(), decoder);
  for (int64_t i = 1; i < file.count && decoder.ok(); ++i) decoder.Skip(file.schema.root());
  if (!decoder.rest().empty()) decoder.Reject("bytes follow the last record");
  LT_TRY(decoder.Check());
  if (file.count == 0) return Fail(ErrorKind::kCorrupt, "the Avro file has no record");
  return commit;
}

}  // namespace

CommitMetadata DecodeCommitMetadata(const AvroType& type, AvroDecoder& decoder) {
  std::vector<WriteStat> writes;
  const auto read_partition = [&](std::string_view partition, const AvroType& stats) {
    ForEachAvroItem(stats, decoder, [&](const AvroType& stat) {
      WriteStat& write = writes.emplace_back(std::string(partition));
      ForEachAvroEntry(stat, decoder, [&](std::string_view name, const AvroType& of) {
        const auto read = [&](auto& field) { ReadStatField(DecodeAvro(of, decoder), field); };
        if (!SetWriteStat(write, name, read)) decoder.Skip(of);
      });
    });
  };
  AvroValue record = AvroValue::Record();
  ForEachAvroEntry(type, decoder, [&](std::string_view name, const AvroType& of) {
    if (name == kWriteStats) {
      ForEachAvroEntry(of, decoder, read_partition);
    } else {
      record.Add(std::string(name), DecodeAvro(of, decoder));
    }
  });
  return CommitMetadataFrom(record, std::move(writes));
}

Result<AvroValue> ParseCommitJson(std::string_view bytes) {
  return ParseCommitJsonInto(bytes, nullptr);
}

Result<CommitMetadata> ParseCommitMetadata(std::string_view bytes) {
  if (bytes.empty()) return CommitMetadata{};
  if (IsAvroFile(bytes)) return ParseAvroCommit(bytes);
  std::vector<WriteStat> writes;
  const AvroValue record = LT_TRY(ParseCommitJsonInto(bytes, &writes));
  if (!record.IsMapOrRecord()) return Fail(ErrorKind::kCorrupt, "not commit metadata");
  return CommitMetadataFrom(record, std::move(writes));
}

}  // namespace lowtide
