#include "scenarios/bench/catalog.h"
#include "scenarios/bench/shared/module_fixture.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/workloads/scratch_stream.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kDeviceNote = "event_ns";

class ModuleRuns final : public Workload {
 public:
  ModuleRuns(RuntimeTestbed& group, std::unique_ptr<XlaDevice> device, ModuleFixture& fixture,
             std::array<OpValues, ModuleFixture::kSets> inputs)
      : group_(group), device_(std::move(device)), fixture_(fixture), inputs_(std::move(inputs)) {}

  Traits traits() const override {
    return {.bytes_per_operation = fixture_.work().bytes,
            .fewest_operations = 2,
            .derived = fixture_.derived().With(
                {Number("flops", Quantity::kCount, fixture_.work().flops),
                 Number(kNotFiniteParam, Quantity::kFactor, fixture_.ShareNotFinite())})};
  }

  absl::Status TakeTurn(Turn& turn) override {
    if (turn.opens_repetition()) XLA_DEV_RETURN_IF_ERROR(NoteColdStart(turn, NextSet()));
    const size_t set = NextSet();
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_->GetDeviceContext());
    OpValues outputs;
    const auto launch = [&] {
      outputs.clear();
      XLA_DEV_ASSIGN_OR_RETURN(outputs, fixture_.launch().Compute(*device_, inputs_[set]));
      return absl::OkStatus();
    };
    const auto run = [&] {
      XLA_DEV_RETURN_IF_ERROR(launch());
      return context->compute_stream().BlockHostUntilDone();
    };
    XLA_DEV_RETURN_IF_ERROR(run());  // Untimed, so that each timed run follows one like it.
    XLA_DEV_RETURN_IF_ERROR(turn.MeasureEach(run));
    turn.Note(kFlopsNote, 1e9 * fixture_.work().flops / turn.OperationTime());
    if (turn.opens_repetition()) {
      XLA_DEV_RETURN_IF_ERROR(turn.Sweep());
      XLA_DEV_ASSIGN_OR_RETURN(const std::optional<Nanos> time,
                               TimeOnDevice(context->compute_stream(), /*gated=*/true, launch));
      if (time) turn.Note(kDeviceNote, static_cast<double>(*time));
    }
    return fixture_.VerifyOnDevice(*device_, set, outputs);
  }

 private:
  size_t NextSet() { return uses_++ % ModuleFixture::kSets; }

  // Times the way from the text to the first result, with an empty cache and no memory to reuse.
  absl::Status NoteColdStart(Turn& turn, size_t set) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_->GetDeviceContext());
    XLA_DEV_RETURN_IF_ERROR(device_->Sync());
    group_.allocator().ReleaseCache();
    CompilationCache cache(group_.backend());

    const Nanos start = Now();
    XLA_DEV_ASSIGN_OR_RETURN(Function function, Function::FromHlo(group_.module().hlo_text));
    CompileOp compile(cache, std::move(function), {}, /*must_compile=*/true);
    XLA_DEV_ASSIGN_OR_RETURN(const CompileOp::Result compiled,
                             compile.Compute(*device_, inputs_[set]));
    const Nanos ready = Now();
    XLA_DEV_ASSIGN_OR_RETURN(const OpValues outputs,
                             RunOp(cache).Compute(*device_, inputs_[set], compiled.key));
    XLA_DEV_RETURN_IF_ERROR(context->compute_stream().BlockHostUntilDone());
    turn.Note(kFirstRunNote, static_cast<double>(Now() - ready));
    turn.Note(kCompileNote, static_cast<double>(ready - start));
    return fixture_.VerifyOnDevice(*device_, set, outputs);
  }

  RuntimeTestbed& group_;
  const std::unique_ptr<XlaDevice> device_;
  ModuleFixture& fixture_;
  const std::array<OpValues, ModuleFixture::kSets> inputs_;
  size_t uses_ = 0;
};

absl::StatusOr<std::vector<Group>> PlanHlo(const PlanRequest& request) {
  std::vector<Group> groups;
  for (const UserProgram& module : request.programs) {
    groups.push_back(ModuleFixture::PlanGroup(module, ModuleFixture::kSets));
    groups.back().cases = {{.params = {{Word("module", module.label)}}}};
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpHlo(RuntimeTestbed& group,
                                                   const Params& /*params*/) {
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<XlaDevice> device,
                           XlaDevice::Create(group.backend(), {.stream_mode = StreamMode::kMulti}));
  XLA_DEV_ASSIGN_OR_RETURN(const auto module, ParseHlo(group.module().hlo_text));
  XLA_DEV_ASSIGN_OR_RETURN(
      ModuleFixture* const fixture,
      group.Shared(ModuleFixture::Create, group, device.get(), module, std::vector<bool>()));
  std::array<OpValues, ModuleFixture::kSets> inputs;
  for (size_t set = 0; set < inputs.size(); ++set) {
    XLA_DEV_ASSIGN_OR_RETURN(inputs[set], fixture->Upload(*device, set));
  }
  return std::make_unique<ModuleRuns>(group, std::move(device), *fixture, std::move(inputs));
}

std::vector<Finding> ConcludeHlo(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const CaseResult* result : cases) {
    findings.push_back(DescribeModuleRun(*result, ""));
    if (result == cases.back())
      findings.back().advice = "For the time under XLA, give the program to --program.";
    if (const std::optional<Finding> warning = WarnIfNotFinite(*result))
      findings.push_back(*warning);
  }
  return findings;
}

}  // namespace

Scenario HloScenario() {
  return {
      .name = "hlo",
      .question = "How long does your module take to compile and to run?",
      .axes = {ModuleAxis(), CachesAxis()},
      .table =
          {.params = {"caches", "module"},
           .figures = {{"on the device", kDeviceNote, Quantity::kTime},
                       {"arithmetic", kFlopsNote, Quantity::kFlopRate},
                       {"compile", kCompileNote, Quantity::kTime},
                       {"first run", kFirstRunNote, Quantity::kTime}},
           .caption =
               "A run is a launch and the wait for it, with the inputs on the device. "
               "Throughput counts the inputs that are read and the outputs, once each. The code is "
               "xla-dev's, not XLA's."},
      .plan = PlanHlo,
      .set_up = SetUpHlo,
      .conclude = ConcludeHlo,
      .modules = Scenario::Modules::kNeeded,
  };
}

}  // namespace xla_dev::bench
