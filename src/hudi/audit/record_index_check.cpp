#include "hudi/audit/record_index_check.h"

#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"
#include "hudi/table/metadata/group_reader.h"
#include "hudi/table/metadata/record_index.h"

namespace lowtide {
namespace {

struct WrongPlaces {
  int64_t count = 0;
  Json first_few = Json::array();

  /// Either group can be null.
  void Add(std::string_view key, const FileGroupId* stored, const FileGroupId* indexed) {
    const auto describe = [](const FileGroupId* group) {
      return group ? Json{{"partition", group->partition}, {"file_id", group->file_id}} : Json();
    };
    if (++count > static_cast<int64_t>(kMaxNamed)) return;
    first_few.push_back(
        Json{{"key", key}, {"stored_in", describe(stored)}, {"indexed_in", describe(indexed)}});
  }
};

/// Both sides are in order of keys.
Result<> ComparePlaces(const MetadataTable& metadata, const IndexGroup& group,
                       KeyPlaces::Cursor& rows, WrongPlaces& wrong) {
  const auto pass_row = [&](const FileGroupId* indexed) {
    for (const FileGroupId* stored : rows.places()) {
      if (indexed == nullptr || *stored != *indexed) wrong.Add(rows.key(), stored, indexed);
    }
    return rows.Advance();
  };
  const auto compare = [&](const std::string& key, const AvroValue& record) -> Result<> {
    const FileGroupId indexed = PlaceOf(record);
    while (!rows.done() && rows.key() < key) LT_TRY(pass_row(nullptr));
    if (!rows.done() && rows.key() == key) return pass_row(&indexed);
    wrong.Add(key, nullptr, &indexed);
    return {};
  };
  LT_TRY(ReadMergedRecords(metadata, group.slice, KeySet::All(), compare));
  while (!rows.done()) LT_TRY(pass_row(nullptr));
  return {};
}

}  // namespace

Result<std::optional<Finding>> CheckRecordIndex(const MetadataTable& metadata,
                                                const KeyPlaces& live) {
  const std::vector<IndexGroup> groups = LT_TRY(metadata.GroupsToRead(kRecordIndex));
  WrongPlaces wrong;
  LT_TRY(live.Visit(groups.size(), [&](size_t number, KeyPlaces::Cursor& rows) {
    return ComparePlaces(metadata, groups[number], rows, wrong);
  }));
  if (wrong.count == 0) return std::nullopt;
  const std::string uri = metadata.data().uri();
  return Finding{
      .id = FindingId::kWrongRecordIndex,
      .severity = Severity::kDanger,
      .table = uri,
      .summary =
          fmt::format("The record index is wrong about {}, such as {}. Queries by key can "
                      "miss rows, and upserts can double them.",
                      Counted(wrong.count, "key"), wrong.first_few[0]["key"].get<std::string>()),
      .evidence = {{"count", wrong.count}, {"keys", wrong.first_few}},
      .fix = {.command = CommandFor("index", uri,
                                    fmt::format("{} {} {} {}", Setting::kDrop, kRecordIndex,
                                                Setting::kBuild, kRecordIndex)),
              .advice = "Build the index again. That needs each key to be in one file group."}};
}

}  // namespace lowtide
