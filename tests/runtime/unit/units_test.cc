#include "xla_dev/base/units.h"

#include "tests/support/status_checks.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

TEST(UnitsTest, SizesAreReadAsPeopleTypeThem) {
  const std::vector<std::pair<std::string, int64_t>> sizes = {{"4096", 4096},
                                                              {"4k", 4096},
                                                              {"4K", 4096},
                                                              {"4kB", 4000},
                                                              {"4 KiB", 4096},
                                                              {"4B", 4},
                                                              {"64MiB", 64 * kMiB},
                                                              {"64mib", 64 * kMiB},
                                                              {"64M", 64 * kMiB},
                                                              {"64MB", 64'000'000},
                                                              {"1.5 GB", 1'500'000'000},
                                                              {" 1G ", kGiB},
                                                              {"1e6", 1'000'000},
                                                              {".5k", 512}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(Must(ParseBytes(text)), bytes) << text;
  for (const char* text : {"", "k", "4x", "4 4", "1,5k", "nan", "inf", "0x10", "1e999"}) {
    EXPECT_ERROR(ParseBytes(text), kInvalidArgument, "is not a size") << text;
  }
  EXPECT_ERROR(ParseBytes("-4k"), kInvalidArgument, "negative");
  EXPECT_ERROR(ParseBytes("1.5"), kInvalidArgument, "whole number");
  EXPECT_ERROR(ParseBytes("99999999999GiB"), kInvalidArgument, "too large");
}

TEST(UnitsTest, TimesNeedAUnitUnlessSecondsAreUnderstood) {
  const std::vector<std::pair<std::string, Nanos>> times = {{"200ms", 200 * kMillisecond},
                                                            {"2m", 120 * kSecond},
                                                            {"1.5 s", 1500 * kMillisecond},
                                                            {"50us", 50'000},
                                                            {"50µs", 50'000},
                                                            {"7ns", 7},
                                                            {"0", 0}};
  for (const auto& [text, nanos] : times) {
    EXPECT_EQ(Must(ParseDuration(text)), nanos) << text;
    EXPECT_EQ(Must(ParseDuration(SpellDuration(nanos))), nanos);
  }
  EXPECT_ERROR(ParseDuration("12"), kInvalidArgument, "needs a unit");
  EXPECT_EQ(Must(ParseDuration("0.5", BareNumber::kSeconds)), 500 * kMillisecond);
}

TEST(UnitsTest, FiguresHaveThreeDigits) {
  EXPECT_EQ(FormatDuration(4.871e6), "4.87 ms");
  EXPECT_EQ(FormatDuration(999.7), "1.00 µs");
  EXPECT_EQ(FormatDuration(99.97), "100 ns");
  EXPECT_EQ(FormatByteRate(55.14e9), "55.1 GB/s");
  EXPECT_EQ(FormatBytes(64 * kMiB), "64 MiB");
  EXPECT_EQ(FormatBytes(1536), "1.50 KiB");
  EXPECT_EQ(FormatPercent(0.984), "98%");
  EXPECT_EQ(FormatPercent(0.003), "0.3%");
  EXPECT_EQ(FormatPercent(0.0004), "0.04%");
}

TEST(TextTest, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> known = {"transfer", "pool"};
  EXPECT_EQ(DescribeUnknown("scenario", "Tranfser", known),
            "unknown scenario 'Tranfser'; did you mean 'transfer'? Choose from: transfer, pool");
  EXPECT_EQ(DescribeUnknown("scenario", "zebra\033[2J", known),
            "unknown scenario 'zebra?[2J'. Choose from: transfer, pool");
}

}  // namespace
}  // namespace xla_dev
