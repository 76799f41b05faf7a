#include "base/units.h"

#include <gtest/gtest.h>

#include "support/base/results.h"

namespace lowtide {
namespace {

using namespace std::chrono_literals;

TEST(Units, FormatsSizesCountsAndDollars) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(kMiB - 1), "1.0 MiB");
  EXPECT_EQ(FormatBytes(3 * kGiB / 2), "1.5 GiB");
  EXPECT_EQ(Counted(1, "file"), "1 file");
  EXPECT_EQ(Counted(1250000, "query", "queries"), "1,250,000 queries");
  EXPECT_EQ(FormatUsd(0), "$0.00");
  EXPECT_EQ(FormatUsd(0.000423), "<$0.01");
  EXPECT_EQ(FormatUsd(0.007), "$0.01");
  EXPECT_EQ(FormatUsd(-0.000423), "$0.00");
  EXPECT_EQ(FormatUnitPrice(0.000423), "$0.00042");
  EXPECT_EQ(FormatUsd(1204.499), "$1,204.50");
  EXPECT_EQ(FormatUsd(-2), "-$2.00");
  EXPECT_EQ(FormatDuration(4200ms), "4.2 s");
  EXPECT_EQ(FormatDuration(72h), "3 days");
}

TEST(Units, ParsesSizesAsTheBillCountsThem) {
  EXPECT_EQ(Must(ParseSize("500")), 500);
  EXPECT_EQ(Must(ParseSize("10MB")), 10 * kMiB);
  EXPECT_EQ(Must(ParseSize(" 1.5 gib")), 3 * kGiB / 2);
  for (const char* bad : {"", "-1", "GB", "1XB", "1,000", "99999999PB"}) {
    EXPECT_TRUE(IsError(ParseSize(bad), ErrorKind::kInvalid, "not a size")) << bad;
  }
}

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(Must(ParseDuration("0s")), 0s);
  EXPECT_EQ(Must(ParseDuration("2d")), 48h);
  EXPECT_TRUE(IsError(ParseDuration("30"), ErrorKind::kInvalid, "30m"));
}

TEST(Clock, ReadsIsoTimes) {
  EXPECT_EQ(ParseTime("1970-01-02"), TimePoint(24h));
  EXPECT_EQ(ParseTime("1970-01-01T00:00:01.2509Z"), TimePoint(1250ms));
  EXPECT_EQ(ParseTime("1970-01-01T00:00:01.250999999Z"), TimePoint(1250ms));
  EXPECT_EQ(FormatTime(*ParseTime("0001-01-01T00:00:00.5")), "0001-01-01T00:00:00Z");
  EXPECT_EQ(FormatTime(*ParseTime("2026-01-15 07:30+07:00")), "2026-01-15T00:30:00Z");
  for (const char* bad : {"", "2026-02-30", "2026-1-5", "2026-01-05T25:00", "2026-01-05x"}) {
    EXPECT_EQ(ParseTime(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace lowtide
