
#include "scenarios/bench/harness/case_result.h"
#include "tests/support/status_checks.h"

namespace xla_dev::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(EnvironmentTest, EachThreatToTheFiguresGetsAWarning) {
  const RunContext sound{.num_cpus = 100'000, .optimised = true};
  const HostResources host{.allowed_cpus = 4};
  EXPECT_THAT(EnvironmentWarnings(sound, host), ElementsAre());

  RunContext debug = sound;
  debug.optimised = false;
  EXPECT_THAT(EnvironmentWarnings(debug, host), ElementsAre(HasSubstr("debug build")));
  RunContext scaling = sound;
  scaling.cpu_scaling_enabled = true;
  EXPECT_THAT(EnvironmentWarnings(scaling, host), ElementsAre(HasSubstr("frequency scaling")));
  EXPECT_THAT(EnvironmentWarnings(sound, {.allowed_cpus = 4, .cpu_quota = 1.5}),
              ElementsAre(HasSubstr("quota of 1.5 cores")));
}

TEST(EnvironmentTest, ARunIsWarnedOfIfMostOfItsIntervalsAreWide) {
  const CaseResult sure{.speed = Ratio{1, 0.9, 1.1, 6}};
  const CaseResult unsure{.speed = Ratio{1, 0.7, 1.4, 6}};
  EXPECT_THAT(ResultWarnings({sure, unsure}), ElementsAre());
  EXPECT_THAT(ResultWarnings({sure, unsure, unsure}), ElementsAre(HasSubstr("wider than ±20%")));
}

}  // namespace
}  // namespace xla_dev::bench
