#include "base/parallel.h"

#include <numeric>
#include <stdexcept>

#include <gtest/gtest.h>

#include "support/base/results.h"

namespace lowtide {
namespace {

TEST(Parallel, MapKeepsTheOrder) {
  std::vector<int> items(500);
  std::ranges::iota(items, 0);
  EXPECT_EQ(Must(ParallelMap(items, 8, [](int i) -> Result<int> { return i; })), items);
}

TEST(Parallel, StartsNothingAfterAFailure) {
  const SerialScope serial;
  int started = 0;
  const Result<> result = ParallelFor(10, 8, [&](size_t i) -> Result<> {
    ++started;
    if (i == 3) return Fail(ErrorKind::kDenied, "task {}", i);
    return {};
  });
  EXPECT_TRUE(IsError(result, ErrorKind::kDenied, "task 3"));
  EXPECT_EQ(started, 4);
}

TEST(Parallel, AnExceptionBecomesAnError) {
  const Result<> result =
      ParallelFor(4, 4, [](size_t) -> Result<> { throw std::runtime_error("thrown"); });
  EXPECT_TRUE(IsError(result, ErrorKind::kIo, "thrown"));
}

}  // namespace
}  // namespace lowtide
