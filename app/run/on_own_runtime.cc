#include <cstdlib>

#include "app/cli/console.h"
#include "app/run/run_summary.h"
#include "app/run/time_limit.h"
#include "reports/formats/text.h"
#include "scenarios/run/device_run.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/units.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev::run {
namespace {

// A module that is slow to compile or never ends is bad input. A device that hangs is a finding.
void EnterStage(DeviceRun::Stage stage, TimeLimit& limit) {
  using enum DeviceRun::Stage;
  switch (stage) {
    case kUploading:
      return limit.Enter("uploading the inputs", kExitFinding);
    case kCompiling:
      return limit.Enter("compiling", kExitUsage);
    case kEvaluating:
      return limit.Enter("evaluating; a while loop may never end", kExitUsage);
    case kRunning:
      return limit.Enter("running", kExitFinding);
    case kDownloading:
      return limit.Enter("downloading the outputs", kExitFinding);
  }
}

class ModuleRun {
 public:
  ModuleRun(const RunOptions& options, const std::string& why_not_xla)
      : options_(options), why_not_xla_(why_not_xla) {}

  // Everything but writing the outputs, which a time limit should not cut short.
  int Compute(Nanos timeout) {
    TimeLimit limit(timeout);
    limit.Enter("reading the module and its inputs", kExitUsage);
    if (const absl::Status status = Prepare(); !status.ok()) return ComplainOfModule(status);

    limit.Enter("opening the device", kExitUnusableDevice);
    auto platform = OpenPlatform(options_.device.platform);
    if (!platform.ok()) return ComplainOfDevices(platform.status(), options_.typed);
    const auto backend = OpenOneDevice(**platform, options_.device.ordinals);
    if (!backend.ok()) return ComplainOfDevices(backend.status(), options_.typed);

    absl::StatusOr<DeviceRun> run = DeviceRun::Perform(
        **backend, module_, std::move(inputs_), {options_.must_compile, options_.trace.has_value()},
        [&](DeviceRun::Stage stage) { EnterStage(stage, limit); });
    if (run.ok()) {
      run_ = *std::move(run);
      return kExitOk;
    }
    const absl::Status& status = run.status();
    if (absl::IsUnimplemented(status) || absl::IsResourceExhausted(status)) {
      return ComplainOfModule(status);
    }
    // Without the destructors, which could hang on a broken device.
    std::_Exit(Complain(status, kExitFinding));
  }

  int WriteOutputs() const {
    RunSummary summary{.headline = fmt::format("{}: {}", module_->name, run_.how),
                       .paths = paths_,
                       .timeline = run_.timeline};
    for (const Shape& shape : module_->ParameterArrays())
      summary.input_types.push_back(shape.ToStringWithoutLayout());
    for (size_t i = 0; i < run_.outputs.size(); ++i) {
      const Literal& output = run_.outputs[i];
      if (const absl::Status status = WriteArrayFile(paths_[i], {output}); !status.ok())
        return Complain(status, kExitUsage);
      summary.output_types.push_back(output.shape().ToStringWithoutLayout());
      summary.previews.push_back(Preview(output));
    }
    if (!why_not_xla_.empty())
      summary.remarks =
          Wrap("", fmt::format("That was xla-dev's own compiler, not XLA: {}.", why_not_xla_));
    return Conclude(options_, summary);
  }

 private:
  absl::Status Prepare() {
    const absl::StatusOr<std::shared_ptr<const HloModule>> parsed =
        ParseHlo(DecodeText(options_.file.bytes), options_.file.path);
    if (absl::IsUnimplemented(parsed.status())) {
      return Unimplemented(
          "{}\nReal XLA can run it. Pass --plugin where python3 has jaxlib, or save StableHLO:\n{}",
          Message(parsed.status()), plugin::kSaveStableHlo);
    }
    XLA_DEV_ASSIGN_OR_RETURN(module_, parsed);
    const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(*module_);
    if (options_.must_compile)
      XLA_DEV_RETURN_IF_ERROR(Annotate(schedule.status(), "--must-compile"));
    if (!options_.file.input_files.empty()) {
      XLA_DEV_ASSIGN_OR_RETURN(inputs_, ReadInputs(*module_, options_.file.input_files));
    }
    XLA_DEV_RETURN_IF_ERROR(CheckMemory(schedule.ok()));
    XLA_DEV_ASSIGN_OR_RETURN(paths_, ChooseOutputPaths(options_, module_->ResultArrays().size()));
    if (!options_.file.input_files.empty()) return absl::OkStatus();
    for (const Shape& shape : module_->ParameterArrays()) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal input,
                               RandomLiteral(shape, options_.seed * 1'000'003 + inputs_.size()));
      inputs_.push_back(std::move(input));
    }
    return absl::OkStatus();
  }

  // Linux would promise the memory, and then kill the process that uses it.
  absl::Status CheckMemory(bool compiles) const {
    const int64_t copies = (compiles ? 2 : 3) + (options_.trace ? 1 : 0);
    const int64_t needed =
        copies * (TotalBytes(module_->ParameterArrays()) + TotalBytes(module_->ResultArrays()));
    const int64_t available = ReadHostResources().available_memory;
    if (needed <= available) return absl::OkStatus();
    return ResourceExhausted(
        "the module's inputs and outputs need {} of memory, and the limit is the {} available",
        FormatBytes(needed), FormatBytes(available));
  }

  const RunOptions& options_;
  const std::string& why_not_xla_;
  std::shared_ptr<const HloModule> module_;
  std::vector<Literal> inputs_;
  std::vector<std::string> paths_;
  DeviceRun run_;
};

}  // namespace

int RunOnOwnRuntime(const RunOptions& options, const std::string& why_not_xla) {
  ModuleRun run(options, why_not_xla);
  const int status = run.Compute(options.device.timeout);
  return status == kExitOk ? run.WriteOutputs() : status;
}

}  // namespace xla_dev::run
