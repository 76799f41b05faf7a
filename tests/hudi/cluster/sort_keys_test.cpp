#include "hudi/cluster/sort_keys.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>

#include <arrow/api.h>
#include <gtest/gtest.h>

#include "hudi/table/read/values.h"
#include "support/base/results.h"

namespace lowtide {
namespace {

using Cells = std::vector<std::optional<ColumnValue>>;

const SchemaPtr& SortedSchema() {
  static const SchemaPtr kSchema =
      arrow::schema({arrow::field("text", arrow::utf8()), arrow::field("real", arrow::float64()),
                     arrow::field("whole", arrow::int64()), arrow::field("place", arrow::int64())});
  return kSchema;
}

std::vector<Cells> AwkwardRows(int count) {
  using namespace std::string_literals;
  const std::vector<Cells> choices = {
      {std::nullopt, ""s, "a"s, "a\0"s, "a\0\0"s, "a\1"s, "ab"s, "é"s},
      {std::nullopt, -HUGE_VAL, -1.5, -1e-300, 0.0, 2.5, HUGE_VAL},
      {std::nullopt, Int128{INT64_MIN}, Int128{-1}, Int128{0}, Int128{256}, Int128{INT64_MAX}}};
  std::mt19937 random(7);
  std::vector<Cells> rows(count);
  for (int i = 0; i < count; ++i) {
    for (const Cells& values : choices) rows[i].push_back(values[random() % values.size()]);
    rows[i].emplace_back(Int128{i});
  }
  return rows;
}

BatchPtr BatchOf(std::span<const Cells> rows) {
  const auto builder =
      *arrow::RecordBatchBuilder::Make(SortedSchema(), arrow::default_memory_pool());
  for (const Cells& row : rows) {
    for (int i = 0; i < std::ssize(row); ++i) {
      arrow::ArrayBuilder& column = *builder->GetField(i);
      EXPECT_TRUE(row[i] ? AppendValue(*row[i], column).has_value() : column.AppendNull().ok());
    }
  }
  return *builder->Flush();
}

std::vector<Cells> Sorted(const std::vector<Cells>& rows, std::vector<int> by, SortLimits limits) {
  RowSorter sorter(SortKeysBy(std::move(by)), limits);
  for (const auto some : std::span(rows) | std::views::chunk(37))
    EXPECT_TRUE(sorter.Add(BatchOf(some)));
  std::vector<Cells> sorted;
  for (const BatchPtr& batch : Must(ReadAll(*Must(sorter.Finish())))) {
    EXPECT_TRUE(batch->schema()->Equals(*SortedSchema()));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      Cells& cells = sorted.emplace_back();
      for (const ArrayPtr& column : batch->columns()) cells.push_back(ValueAt(*column, row));
    }
  }
  return sorted;
}

TEST(RowSorterTest, GivesOneStableOrderInMemoryOnDiskAndInSeveralPasses) {
  const std::vector<Cells> rows = AwkwardRows(3000);
  std::vector<Cells> expected = rows;
  std::ranges::sort(expected);
  for (const SortLimits limits :
       {SortLimits(), SortLimits{20 * kKiB, kKiB}, SortLimits{4 * kKiB, 300, 3}}) {
    EXPECT_TRUE(Sorted(rows, {0, 1, 2}, limits) == expected) << limits.run_bytes;
  }
}

TEST(RowSorterTest, PutsNanLastWhateverItsSignAndTakesNoRows) {
  std::vector<Cells> rows = AwkwardRows(50);
  rows[0][1] = -std::nan("");
  EXPECT_TRUE(Sorted(rows, {1}, {}).back()[3] == ColumnValue(Int128{0}));
  EXPECT_TRUE(Sorted({}, {1}, {}).empty());
}

}  // namespace
}  // namespace lowtide
