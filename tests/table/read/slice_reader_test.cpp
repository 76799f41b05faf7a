#include "table/read/slice_reader.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "base/json.h"
#include "support/base/folders.h"
#include "support/base/results.h"
#include "support/storage/stores.h"
#include "support/table/rows.h"

namespace lowtide {
namespace {

class SparkSlices : public testing::TestWithParam<std::string> {};

TEST_P(SparkSlices, HoldTheRowsThatSparkReads) {
  const std::filesystem::path folder = SparkTable(GetParam());
  const Location table = LocalFolder(folder / "table");
  EXPECT_EQ(Must(ReadRows(table)), RowsOfParquet(folder / "expected/latest.parquet"));
}

INSTANTIATE_TEST_SUITE_P(, SparkSlices, testing::ValuesIn(SparkTableNames()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace lowtide
