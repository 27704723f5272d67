#include <absl/cleanup/cleanup.h>
#include <hwy/targets.h>

#include "tests/support/modules.h"
#include "tests/support/random_program.h"
#include "xla_dev/backends/host/host_platform.h"

namespace hwy {
int64_t StandInTargets();
}  // namespace hwy

namespace xla_dev {
namespace {

TEST(InstructionSetsTest, TheWheelFindsThoseThatHighwayFinds) {
  constexpr int64_t kCompiled = HWY_AVX2 | HWY_AVX3;
  EXPECT_EQ(hwy::StandInTargets() & kCompiled, hwy::SupportedTargets() & kCompiled);
}

// The conformance tests meet only the best that this CPU has.
TEST(InstructionSetsTest, EveryLesserOneGivesTheSameResults) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (int64_t left = hwy::SupportedTargets(); (left &= left - 1) != 0;) {
    hwy::SetSupportedTargetsForTest(left);
    const auto platform = CreateHostPlatform();
    const auto backend = Must(Backend::Create(*platform));
    const auto device = Must(XlaDevice::Create(*backend, {}));
    SCOPED_TRACE(Must(backend->compiler(0))->version());
    for (const PrimitiveType type :
         {PrimitiveType::kF32, PrimitiveType::kF64, PrimitiveType::kS32}) {
      EXPECT_TRUE(ElementwiseMatchesEvaluated(*device, type));
    }
    for (int seed = 0; seed < 20; ++seed) {
      EXPECT_TRUE(CompiledMatchesEvaluated(*device, RandomProgram(seed, 30), seed));
    }
  }
}

}  // namespace
}  // namespace xla_dev
