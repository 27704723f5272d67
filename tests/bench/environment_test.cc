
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

TEST(EnvironmentTest, NoiseIsWarnedOfAndOneOutlierIsNot) {
  const CaseResult steady{.repetitions = {{.turn_ns = {100, 101, 99, 100, 900}}}};
  const CaseResult noisy{.repetitions = {{.turn_ns = {100, 120, 80, 110, 90}}}};
  EXPECT_THAT(ResultWarnings({steady}), ElementsAre());
  EXPECT_THAT(ResultWarnings({steady, noisy}), ElementsAre(HasSubstr("in 1 of 2 cases")));
}

}  // namespace
}  // namespace xla_dev::bench
