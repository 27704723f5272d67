#include "scenarios/bench/catalog.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

using testing::HasSubstr;

// The first sentence for made-up speed-ups, each within `margin`, at 1 MiB, 2 MiB and so on. The
// kernels of the first `missed` are too long.
std::string StreamsVerdict(const std::vector<double>& gains, double margin = 0.05,
                           size_t missed = 0, double share_of_ideal = 0.8) {
  std::vector<CaseResult> results;
  for (const double gain : gains) {
    const auto size = static_cast<double>((results.size() + 1) * kMiB);
    const Params params{{Word("mode", "multi"), Number("upload", Quantity::kBytes, size),
                         Number("download", Quantity::kBytes, size),
                         Number("compute_ratio", Quantity::kFactor, 1)}};
    results.push_back(
        {.name = params.Name("streams"),
         .params = params,
         .repetitions = {{.notes = {{"share_of_ideal", {share_of_ideal}},
                                    {"upload_ns", {100}},
                                    {"compute_ns", {results.size() < missed ? 400.0 : 110.0}}}}},
         .speed = Ratio{gain, gain - margin, gain + margin, 6}});
  }
  Measured measured;
  for (const CaseResult& result : results) measured.push_back(&result);
  return StreamsScenario().conclude(measured, {}).front().text;
}

TEST(StreamsFindingsTest, NamesTheSizeFromWhichTheyPay) {
  EXPECT_EQ(StreamsVerdict({1.2, 0.9, 1.3, 1.6}),
            "With a kernel of 1.10× the upload's time, several streams pay from 3 MiB: 1.60× "
            "(1.55–1.65) the throughput of one at 4 MiB, which is 80% of the ideal.");
  EXPECT_THAT(StreamsVerdict({1.5, 1.5}), HasSubstr("from 1 MiB, the smallest size tried"));
  EXPECT_THAT(StreamsVerdict({0.5, 1.5, 1.04}), HasSubstr("from 2 MiB (unclear at 3 MiB)"));
  EXPECT_THAT(StreamsVerdict({1.5, 0.9}), HasSubstr("at some sizes, but not at 2 MiB"));
}

TEST(StreamsFindingsTest, QuotesNoShareAboveTheIdeal) {
  EXPECT_THAT(StreamsVerdict({1.9}, 0.05, 0, 1.05),
              HasSubstr("which is no slower than its slowest stage."));
}

TEST(StreamsFindingsTest, SaysSoWhenTheyDoNotPayOrItCannotTell) {
  EXPECT_THAT(StreamsVerdict({0.5, 0.9}), HasSubstr("do not pay: at best 0.900×"));
  EXPECT_THAT(StreamsVerdict({1.3}, 0.4), HasSubstr("make no clear difference"));
}

TEST(StreamsFindingsTest, LeavesOutSizesWhoseKernelCouldNotBeThatShort) {
  EXPECT_THAT(StreamsVerdict({1.5, 1.4, 1.3}, 0.05, 2),
              HasSubstr("of 1.10× the upload's time, several streams pay: 1.30×"));
  EXPECT_THAT(StreamsVerdict({1.5}, 0.05, 1), HasSubstr("a kernel of 4.00× the upload's time"));
}

}  // namespace
}  // namespace xla_dev::bench
