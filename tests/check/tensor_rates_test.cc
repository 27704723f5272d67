// The fake driver's devices are too small to be held to a rated speed, so these tests make one up.

#include <gtest/gtest.h>

#include "scenarios/check/device/burn_in.h"

namespace xla_dev::check {
namespace {

CheckStatus StatusOfH100(int multiprocessors, const std::string& type, double teraflops) {
  DeviceResults results{
      .device = {.name = "NVIDIA H100 80GB HBM3", .multiprocessors = multiprocessors}};
  JudgeTensorCores(results, {{.tensor_rates = {{type, 1e12 * teraflops}}, .uses_cublas = true}});
  return results.checks.at(FindCheckKind(type + "_rate")->id).status;
}

TEST(TensorRatesTest, EachTypeIsHeldToItsRatedFigure) {
  EXPECT_EQ(StatusOfH100(132, "bf16", 620), CheckStatus::kPass);
  EXPECT_EQ(StatusOfH100(132, "bf16", 560), CheckStatus::kWarn);
  EXPECT_EQ(StatusOfH100(132, "tf32", 310), CheckStatus::kPass);
  EXPECT_EQ(StatusOfH100(132, "fp8", 1100), CheckStatus::kWarn);
}

TEST(TensorRatesTest, AMigInstanceIsHeldToItsShare) {
  EXPECT_EQ(StatusOfH100(32, "bf16", 160), CheckStatus::kPass);
  EXPECT_EQ(StatusOfH100(32, "bf16", 120), CheckStatus::kWarn);
}

}  // namespace
}  // namespace xla_dev::check
