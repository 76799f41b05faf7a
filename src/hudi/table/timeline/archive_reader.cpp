#include "hudi/table/timeline/archive_reader.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include <arrow/api.h>

#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "codec/avro/value.h"
#include "codec/avro/walk.h"
#include "hudi/format/log_file.h"
#include "hudi/table/read/parquet_file.h"

namespace lowtide {
namespace {

using Visit = std::function<void(ArchivedInstant)>;

// Each reader holds a whole file, and archive files reach hundreds of megabytes.
constexpr int64_t kBytesInFlight = 256 * kMiB;

Result<> VisitEntry(const AvroType& type, std::string_view bytes, ArchiveDetail detail,
                    const Visit& visit) {
  // What the instant held comes before its state, and is mostly not wanted.
  AvroValue entry;
  const AvroType* commit_type = nullptr;
  std::string_view commit;
  AvroDecoder decoder(bytes);
  ForEachAvroEntry(type, decoder, [&](std::string_view name, const AvroType& declared) {
    const AvroType& of = decoder.Branch(declared);
    if (of.kind != AvroKind::kRecord) return entry.Add(std::string(name), DecodeAvro(of, decoder));
    if (name == "hoodieReplaceCommitMetadata" || (name == "hoodieCommitMetadata" && !commit_type)) {
      commit_type = &of;
      commit = decoder.rest();
    }
    decoder.Skip(of);
  });
  LT_TRY(decoder.Check());
  // Each state has an entry. The oldest releases archived only the completed one, with no state.
  const std::string& state = entry["actionState"].AsString();
  if (!state.empty() && state != "COMPLETED") return {};
  ArchivedInstant instant{.time = entry["commitTime"].AsString(),
                          .completion_time = entry["stateTransitionTime"].AsString(),
                          .action = CompletedAs(ParseAction(entry["actionType"].AsString()))};
  if (detail == ArchiveDetail::kCommitMetadata && commit_type != nullptr) {
    decoder = AvroDecoder(commit);
    instant.commit = DecodeCommitMetadata(*commit_type, decoder);
    LT_TRY(decoder.Check());
  }
  visit(std::move(instant));
  return {};
}

Result<> VisitLogArchive(std::string_view bytes, ArchiveDetail detail, const Visit& visit) {
  std::string_view schema_text;
  std::optional<AvroSchema> schema;
  const std::vector<LogBlock> blocks = LT_TRY(ReadLogBlocks(bytes));
  for (const LogBlock& block : blocks) {
    if (block.type != LogBlockType::kAvro) continue;
    if (!schema || block.Header(LogHeader::kSchema) != schema_text) {
      schema_text = block.Header(LogHeader::kSchema);
      schema = LT_TRY(AvroSchema::Parse(std::string(schema_text)));
    }
    const std::vector<std::string_view> records = LT_TRY(ReadAvroBlock(block.content));
    for (const std::string_view record : records) {
      LT_TRY(VisitEntry(schema->root(), record, detail, visit));
    }
  }
  return {};
}

Result<> VisitHistoryFile(const Table& table, const ObjectInfo& file, ArchiveDetail detail,
                          const Visit& visit) {
  arrow::FieldVector fields = {arrow::field("instantTime", arrow::utf8()),
                               arrow::field("completionTime", arrow::utf8()),
                               arrow::field("action", arrow::utf8())};
  const bool with_commits = detail == ArchiveDetail::kCommitMetadata;
  if (with_commits) fields.push_back(arrow::field("metadata", arrow::binary()));
  const ParquetFile parquet = LT_TRY(ParquetFile::Open(table.root(), file.key, file.size));
  const std::unique_ptr<BatchStream> rows = LT_TRY(parquet.Read(arrow::schema(fields)));
  while (const BatchPtr batch = LT_TRY(rows->Next())) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto cell = [&](int column) {
        return static_cast<const arrow::BinaryArray&>(*batch->column(column)).GetView(row);
      };
      ArchivedInstant instant{.time = std::string(cell(0)),
                              .completion_time = std::string(cell(1)),
                              .action = CompletedAs(ParseAction(cell(2)))};
      if (with_commits && IsWrite(instant.action)) {
        instant.commit = LT_TRY(At(table.root().Uri(file.key), ParseCommitMetadata(cell(3))));
      }
      visit(std::move(instant));
    }
  }
  return {};
}

struct ArchiveFiles {
  std::vector<ObjectInfo> files;
  std::string gap;
};

ArchiveFiles ChooseLogArchives(std::span<const ObjectInfo> listed) {
  ArchiveFiles chosen;
  std::map<std::string_view, std::set<int64_t>> numbers_by_folder;
  for (const ObjectInfo& file : listed) {
    if (const std::optional<int64_t> number = LogArchiveNumber(file.key)) {
      chosen.files.push_back(file);
      numbers_by_folder[ParentPath(file.key)].insert(*number);
      if (file.size == 0) chosen.gap = file.key + " is empty";
    }
  }
  for (const auto& [folder, numbers] : numbers_by_folder) {
    int64_t expected = 1;
    while (numbers.contains(expected)) ++expected;
    if (expected < *numbers.rbegin()) {
      chosen.gap = fmt::format("{}/{}{} is missing", folder, kLogArchivePrefix, expected);
    }
  }
  return chosen;
}

// The newest manifest names the files. It is written after them and before _version_, so it is
// whole even when _version_ has not reached it.
Result<ArchiveFiles> ChooseHistoryFiles(const Table& table, std::span<const ObjectInfo> listed) {
  std::map<int64_t, std::string> manifests;
  std::map<std::string_view, const ObjectInfo*> parquet_files;
  for (const ObjectInfo& file : listed) {
    const std::string_view name = BaseName(file.key);
    if (name.ends_with(".parquet")) parquet_files[name] = &file;
    if (const auto n = ManifestNumber(name)) manifests[*n] = file.key;
  }
  ArchiveFiles chosen;
  if (manifests.empty()) {
    for (const auto& [name, file] : parquet_files) chosen.files.push_back(*file);
    if (!chosen.files.empty()) chosen.gap = table.config().archive_folder + " has no manifest";
    return chosen;
  }
  const std::string& path = manifests.rbegin()->second;
  const std::string text = LT_TRY(table.root().Read(path));
  const AvroValue manifest = AvroValue::FromJson(
      LT_TRY(At(table.root().Uri(path), ParseSortedJson(text, ErrorKind::kCorrupt))));
  if (manifest["files"].IsNull()) chosen.gap = path + " has no list of files";
  for (const AvroValue& entry : manifest["files"].items()) {
    const std::string& name = entry["fileName"].AsString();
    if (const auto found = parquet_files.find(name); found != parquet_files.end()) {
      chosen.files.push_back(*found->second);
    } else {
      chosen.gap = fmt::format("{} names {}, which is missing", path, name);
    }
  }
  return chosen;
}

}  // namespace

std::optional<int64_t> LogArchiveNumber(std::string_view path) {
  std::string_view name = BaseName(path);
  if (!name.starts_with(kLogArchivePrefix)) return std::nullopt;
  name.remove_prefix(kLogArchivePrefix.size());
  return ParseInteger(name.substr(0, name.find('_')));
}

std::optional<int64_t> ManifestNumber(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (!name.starts_with(kManifestPrefix)) return std::nullopt;
  return ParseInteger(name.substr(kManifestPrefix.size()));
}

bool IsArchiveFile(const TableConfig& config, std::string_view path) {
  const std::string_view folder = ParentPath(path);
  if (LogArchiveNumber(path)) {
    return folder == config.archive_folder || folder == kHoodieFolder ||
           folder == ".hoodie/archived";
  }
  return config.has_completion_times() && folder == config.archive_folder;
}

Result<std::vector<ObjectInfo>> ListArchive(const Table& table) {
  const TableConfig& config = table.config();
  std::vector<ObjectInfo> listed = LT_TRY(table.root().ListFolder(config.archive_folder)).files;
  // An upgrade copies only the newest part of the old archive into the new layout.
  if (config.has_completion_times() &&
      ParseInteger(config.Get("hoodie.table.initial.version")).value_or(0) < 8) {
    listed.append_range(LT_TRY(table.root().ListFolder(".hoodie/archived")).files);
  }
  return listed;
}

Result<ArchiveSummary> ReadArchive(const Table& table, ArchiveDetail detail, const Visit& visit) {
  const std::vector<ObjectInfo> listed = LT_TRY(ListArchive(table));
  return ReadArchive(table, listed, detail, visit);
}

Result<ArchiveSummary> ReadArchive(const Table& table, std::span<const ObjectInfo> listed,
                                   ArchiveDetail detail, const Visit& visit) {
  ArchiveSummary summary;
  std::vector<ObjectInfo> present;
  int64_t largest = 1;
  for (const ObjectInfo& file : listed) {
    if (!IsArchiveFile(table.config(), file.key)) continue;
    present.push_back(file);
    ++summary.files;
    summary.bytes += file.size;
    largest = std::max(largest, file.size);
  }
  const ArchiveFiles old_layout = ChooseLogArchives(present);
  ArchiveFiles chosen = LT_TRY(ChooseHistoryFiles(table, present));
  chosen.files.append_range(old_layout.files);
  summary.gap = chosen.gap.empty() ? old_layout.gap : chosen.gap;

  std::mutex mutex;
  const Visit in_turn = [&](ArchivedInstant instant) {
    const std::scoped_lock lock(mutex);
    visit(std::move(instant));
  };
  const size_t threads = std::clamp<size_t>(kBytesInFlight / largest, 1, kRequestThreads);
  LT_TRY(ParallelFor(chosen.files.size(), threads, [&](size_t i) -> Result<> {
    const ObjectInfo& file = chosen.files[i];
    if (!LogArchiveNumber(file.key)) return VisitHistoryFile(table, file, detail, in_turn);
    const std::string bytes = LT_TRY(table.root().Read(file.key));
    return At(table.root().Uri(file.key), VisitLogArchive(bytes, detail, in_turn));
  }));
  return summary;
}

}  // namespace lowtide
