#include "hudi/table/metadata/key_places.h"

#include <gtest/gtest.h>

#include "hudi/format/hudi_schemas.h"
#include "hudi/table/metadata/record_index.h"
#include "hudi/table/metadata/records.h"

namespace lowtide {
namespace {

TEST(KeyPlaces, GivesEachKeyToItsGroupInOrderAfterSpilling) {
  constexpr size_t kGroups = 3;
  KeyPlaces places(/*run_bytes=*/200);
  std::vector<std::map<std::string, std::string>> expected(kGroups);
  for (int n = 0; n < 500; ++n) {
    const std::string key = fmt::format("key-{}", n * 7919 % 500);
    const FileGroupId group{"day", std::to_string(n % 4)};
    // A key that moves is both removed and added.
    if (n % 3 != 0) ASSERT_TRUE(places.Remove(key));
    if (n % 3 != 1) ASSERT_TRUE(places.Add(group, key));
    expected[GroupOf(key, kGroups)][key] = n % 3 == 1 ? "removed" : group.file_id;
  }
  size_t visited = 0;
  ASSERT_TRUE(places.Visit(kGroups, [&](size_t number, KeyPlaces::Cursor& keys) {
    std::vector<std::pair<std::string, std::string>> found;
    for (; !keys.done(); keys.Advance().value()) {
      EXPECT_LE(keys.places().size(), 1U);
      found.emplace_back(keys.key(), keys.places().empty() ? "removed" : keys.places()[0]->file_id);
    }
    EXPECT_EQ(found, decltype(found)(expected[number].begin(), expected[number].end()));
    ++visited;
    return Result<>();
  }));
  EXPECT_EQ(visited, kGroups);
}

TEST(RecordSorter, KeepsLargeValuesAndTheOrderOfOneKeysRecordsBeyondMemory) {
  RecordSorter sorter(1, /*run_bytes=*/100);
  std::multimap<std::string, std::string> expected;
  for (int n = 0; n < 120; ++n) {
    const std::string key = std::to_string(n * 7 % 50);
    const std::string value(n % 3 == 0 ? kMiB : n, static_cast<char>(n));
    ASSERT_TRUE(sorter.Add(key, value));
    expected.emplace(key, value);
  }
  for (const auto& [key, value] : expected) {
    ASSERT_TRUE(sorter.Advance());
    ASSERT_TRUE(sorter.IsIn(0));
    EXPECT_EQ(sorter.key(), key);
    EXPECT_TRUE(sorter.value() == value) << key;
  }
  ASSERT_TRUE(sorter.Advance());
  EXPECT_FALSE(sorter.IsIn(0));
}

TEST(RecordIndex, HoldsAnyFileId) {
  const std::vector<std::pair<FileGroupId, int>> encodings = {
      {{"d", "f9bf3183-9afd-492f-974a-27d552edee12-17"}, 0},
      {{"", "00000001-9afd-492f-174a-27d552edee12"}, 0},
      {{"d", "F9BF3183-9afd-492f-974a-27d552edee12-0"}, 1},
      {{"d", "f9bf3183-9afd-492f-974a-27d552edee12-07"}, 1},
      {{"d", "f9bf3183-9afd-492f-974a-27d552edee12-0-1"}, 1},
      {{"d", "by-hand"}, 1}};
  PlaceEncoder encoder(6, "19700101070001000", TimelineZone(std::chrono::hours(7)));
  for (const auto& [group, encoding] : encodings) {
    const AvroValue record =
        DecodeAvro(HudiSchema(HudiRecord::kMetadataRecord, 6).root(), encoder.Encode(group).value())
            .value();
    EXPECT_EQ(PlaceOf(record), group) << group.file_id;
    EXPECT_EQ(record["recordIndexMetadata"]["fileIdEncoding"].AsLong(), encoding) << group.file_id;
    EXPECT_EQ(record["recordIndexMetadata"]["instantTime"].AsLong(), 1000);
  }
}

}  // namespace
}  // namespace lowtide
