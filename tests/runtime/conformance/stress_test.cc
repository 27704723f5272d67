#include "scenarios/run/stress/stress.h"

#include <cstdlib>

#include "tests/support/device_test.h"

namespace xla_dev::run {
namespace {

using StressTest = DeviceTest;

TEST_F(StressTest, RandomWorkWithFaultsAgreesWithTheModel) {
  const char* const asked = std::getenv("XLA_DEV_TEST_OPERATIONS");
  const int64_t operations = asked != nullptr ? std::strtol(asked, nullptr, 10) : 24'000;
  const StressTally tally = Must(RunStress(platform(), {.seed = 1, .operations = operations}));
  EXPECT_GE(tally.operations, operations);
  EXPECT_GT(tally.faults, operations / 100);
  EXPECT_GT(tally.verified, operations / 10);
  EXPECT_GT(tally.spoilt, 0);
}

}  // namespace
}  // namespace xla_dev::run
