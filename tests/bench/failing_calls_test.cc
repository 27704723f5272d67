// Makes the driver's calls fail, one at a time, along one pass through each scenario.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include <gtest/gtest.h>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/harness/plan.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::bench {
namespace {

enum PassEnding : uint8_t { kAllWell = 0, kUnclear = 70, kLeaked = 71, kPastTheLastCall = 72 };

struct Pass {
  std::string scenario;
  std::vector<std::string> sets;
  std::string filter;
};

absl::Status TakeOneTurnEach(const Plan& plan, Platform& platform) {
  for (const Group& group : plan.groups) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto backend,
                             Backend::Create(platform, {.allowed_devices = std::set{0}}));
    RuntimeTestbed context(
        *backend, nullptr,
        group.programs.empty() ? engine::ProgramSource() : group.programs.front()->source);
    for (const Case& one : group.cases) {
      XLA_DEV_ASSIGN_OR_RETURN(const auto workload, context.SetUp(*plan.scenario, one.params));
      Turn turn(
          {.seed = 1, .count = workload->traits().fewest_operations, .opens_repetition = true});
      XLA_DEV_RETURN_IF_ERROR(workload->TakeTurn(turn));
    }
  }
  return absl::OkStatus();
}

// The fake itself aborts if busy memory is freed, or if a live context is released with anything in
// it.
PassEnding RunPass(const Plan& plan, int failing_call) {
  setenv("FAKE_CUDA", fmt::format("devices=2,fail={}", failing_call).c_str(), /*overwrite=*/1);
  auto platform = OpenPlatform("cuda");
  const absl::Status status = platform.ok() ? TakeOneTurnEach(plan, **platform) : platform.status();
  const auto calls = reinterpret_cast<int64_t (*)(const char*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "FakeCudaCalls"));
  const bool reached = calls("") >= failing_call;
  const std::string error = Message(status);
  if (!status.ok() && (!reached || error.find("failed with") == std::string::npos)) {
    fmt::print(stderr, "{}\n", error);
    return kUnclear;
  }
  if (platform.ok()) {
    const absl::StatusOr<StreamExecutor*> executor = (*platform)->ExecutorForDevice(0);
    if (executor.ok() &&
        (!(*executor)->Quiesce().ok() || (*executor)->live_resources() != ResourceCounts()))
      return kLeaked;
    platform->reset();
  }
  return reached ? kAllWell : kPastTheLastCall;
}

class FailingCallsTest : public testing::TestWithParam<Pass> {};

TEST_P(FailingCallsTest, GiveAClearErrorAndLeakNothing) {
  const Catalog catalog = BenchCatalog();
  Selection selection{.scenarios = {GetParam().scenario},
                      .sets = GetParam().sets,
                      .filter = GetParam().filter,
                      .quick = true};
  Survey survey;
  survey.found.devices = {{.total_memory = 1 << 28, .free_memory = 1 << 28}};
  survey.found.visible = 2;
  if (GetParam().scenario == "hlo") {
    const engine::ProgramSource source =
        engine::ProgramFile::Open(XLA_DEV_TEST_DATA "/hlo/cases/t2_mlp/module.hlo", {})
            .value()
            .ToRuntimeSource();
    survey.programs = {{"mlp", source, SurveyOnRuntime(source).value()}};
    selection.program_engine = EngineKind::kRuntime;
  }
  const Plan plan =
      MakeStages(catalog, selection, survey, {.available_memory = 1 << 30}).value().at(0).at(0);

  // A stride of 1 tries every call. The default keeps the test short, and grows as a pass
  // goes on, since by then it repeats itself.
  const char* const asked = std::getenv("XLA_DEV_TEST_STRIDE");
  const int stride = asked != nullptr ? static_cast<int>(std::strtol(asked, nullptr, 10)) : 7;
  int tried = 0;
  for (int call = 1;; call += stride + (stride - 1) * (call / 200), ++tried) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      std::_Exit(RunPass(plan, call));
    }
    int ending = 0;
    ASSERT_EQ(waitpid(child, &ending, 0), child);
    if (WIFEXITED(ending) && WEXITSTATUS(ending) == kPastTheLastCall) break;
    EXPECT_EQ(ending, 0) << "when call " << call << " fails";
    ASSERT_LT(testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count(),
              5);
  }
  EXPECT_GT(tried * stride, 50);
  fmt::print("{}: {} calls\n", GetParam().scenario, tried);
}

INSTANTIATE_TEST_SUITE_P(
    Scenarios, FailingCallsTest,
    testing::Values(Pass{"streams", {"upload=4k", "multiply_adds=1000"}},
                    Pass{"recovery", {}, "h2d|pool"}, Pass{"pool", {"threads=2"}},
                    Pass{"transfer", {"bytes=4k", "shape=array,transposed"}}, Pass{"dispatch"},
                    Pass{"launch", {"variables=1"}}, Pass{"memory", {"bytes=4k"}},
                    Pass{"duplex", {"bytes=4k"}}, Pass{"peer", {"bytes=4k"}},
                    Pass{"shortcuts", {"variant=fast"}}, Pass{"compute", {"side=64"}}, Pass{"hlo"}),
    [](const testing::TestParamInfo<Pass>& pass) { return pass.param.scenario; });

}  // namespace
}  // namespace xla_dev::bench
