#include "reports/importers/read_run.h"

#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reports/gate/comparison_report.h"
#include "tests/report/damage.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using namespace gate;

constexpr const char* kCsv = R"(Run on (4 X 76.8 MHz CPU s)
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message,"hits"
"a<1, ""2"">",100,1.5,1.25,us,1e+09,,,,,3
"a<1, ""2"">",100,2.5,1.25,us,1e+09,,,,,nan
"a<1, ""2"">_mean",2,2,1.25,us,1e+09,,,,,3
"a<1, ""2"">_stddev",2,0.7,0,us,0,,,,,0
"a_BigO",,4.2,4.1,N,,,,,,
"b",,,,,,,,true,"no device"
)";

std::vector<std::string> Originals() {
  std::vector<std::string> texts = {kCsv};
  for (const char* name : {"nonfinite", "errors-duplicates", "aggregates-only"}) {
    texts.push_back(
        ReadFile(fmt::format("{}/gbench/local-{}.json", XLA_DEV_TEST_DATA, name), kMiB).value());
  }
  return texts;
}

// Whatever is read must also be judged and written, and the same on both sides is no regression.
TEST(ReadRunTest, SurvivesDamage) {
  const int64_t trials = DamageTrials(3000);
  const std::vector<std::string> originals = Originals();
  const Policy policy = Policy::Create({.threshold = "5%"}).value();
  std::mt19937_64 random(1);
  int64_t read = 0;
  for (int64_t trial = 0; trial < trials; ++trial) {
    std::string text = originals[trial % originals.size()];
    for (uint64_t blows = 1 + random() % 3; blows > 0; --blows) Damage(text, random);
    const absl::StatusOr<StoredRun> run = ParseRun(text);
    if (!run.ok()) {
      ASSERT_TRUE(absl::IsInvalidArgument(run.status())) << run.status();
      continue;
    }
    ++read;
    ComparisonReport report{.context = {.kind = "compare"},
                            .samples = Collate({.runs = {*run}}, {.runs = {*run}})};
    report.judgement = Judge(report.samples, policy).value();
    ASSERT_FALSE(report.judgement.has_finding) << text;
    ASSERT_THAT(RenderJson(report), testing::EndsWith("]\n}\n"));
    ASSERT_THAT(RenderMarkdown({MakeDocument(report)}), testing::StartsWith("###"));
  }
  EXPECT_GT(read, trials / 20);
}

TEST(ReadRunTest, RefusesJsonThatIsCutAnywhere) {
  const std::string whole = Originals()[3];
  for (size_t size = 20; size < whole.rfind('}'); size += 37) {
    EXPECT_THAT(Message(ParseRun(whole.substr(0, size)).status()),
                testing::ContainsRegex("^line [0-9]+, column [0-9]+: .*cut short"));
  }
}

}  // namespace
}  // namespace xla_dev
