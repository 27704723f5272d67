#include <algorithm>
#include <cstdlib>

#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/outputs.h"
#include "app/commands.h"
#include "app/run/time_limit.h"
#include "reports/formats/chrome_trace.h"
#include "reports/formats/text.h"
#include "scenarios/run/device_run.h"
#include "system/output_file.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev::run {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  xla-dev run model.hlo
      Runs it on random inputs, and writes out0.npy and so on to this folder.
  xla-dev run model.hlo --input x.npy --input w.npy --output-dir results --must-compile

To save a module from JAX:
  open("model.hlo", "w").write(jax.jit(f).lower(*args).as_text("hlo")))";

struct RunFlags {
  std::string module;
  std::vector<std::string> inputs;
  std::string output_folder = ".";
  std::string seed = "0";
  bool must_compile = false;
  DeviceOptions device;
  std::optional<std::string> trace;
};

std::string Preview(const Literal& array) {
  constexpr int64_t kShown = 4;
  const PrimitiveType type = array.shape().element_type();
  std::vector<std::string> parts;
  for (int64_t i = 0; i < std::min(array.shape().element_count(), kShown); ++i) {
    parts.push_back(FormatElement(type, LoadElement(array.bytes().data(), ByteWidth(type), i)));
  }
  if (array.shape().element_count() > kShown) parts.emplace_back("...");
  return Join(parts, ", ");
}

// JAX flattens a tree of weights into many, and `bench --set resident` needs their count.
std::string DescribeInputs(const HloModule& module) {
  constexpr size_t kShown = 24;
  const std::vector<Shape> shapes = module.ParameterArrays();
  std::vector<std::string> parts;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const bool near_an_end = i < kShown / 2 || i + kShown / 2 >= shapes.size();
    if (near_an_end) parts.push_back(shapes[i].ToStringWithoutLayout());
    if (!near_an_end && i == kShown / 2) parts.emplace_back("...");
  }
  if (shapes.empty()) return "";
  return Wrap(
      "", fmt::format("It takes {}: {}.", FormatCount(shapes.size(), "input"), Join(parts, ", ")));
}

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
  ModuleRun(const RunFlags& flags, const DeviceRequest& request, uint64_t seed)
      : flags_(flags), request_(request), seed_(seed) {}

  // Everything but writing the outputs, which a time limit should not cut short.
  int Compute(Nanos timeout) {
    TimeLimit limit(timeout);
    limit.Enter("reading the module and its inputs", kExitUsage);
    if (const absl::Status status = Prepare(); !status.ok()) return ComplainOfModule(status);

    limit.Enter("opening the device", kExitUnusableDevice);
    auto platform = OpenPlatform(request_.platform);
    if (!platform.ok()) return ComplainOfDevices(platform.status(), flags_.device);
    const auto backend = OpenOneDevice(**platform, request_.ordinals);
    if (!backend.ok()) return ComplainOfDevices(backend.status(), flags_.device);

    absl::StatusOr<DeviceRun> run = DeviceRun::Perform(
        **backend, module_, std::move(inputs_), {flags_.must_compile, flags_.trace.has_value()},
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
    std::vector<TableRow> rows = {{"wrote", "shape", "values"}};
    for (size_t i = 0; i < run_.outputs.size(); ++i) {
      if (const absl::Status status = WriteOutput(paths_[i], run_.outputs[i]); !status.ok()) {
        return Complain(status, kExitUsage);
      }
      const Shape& shape = run_.outputs[i].shape();
      const bool widened = shape.element_type() == PrimitiveType::kBF16;
      rows.push_back({Printable(paths_[i]),
                      shape.ToStringWithoutLayout() + (widened ? " as f32" : ""),
                      Preview(run_.outputs[i])});
    }
    if (flags_.trace) {
      const absl::Status status =
          ReplaceFile(*flags_.trace, RenderChromeTrace({&run_.timeline, 1}));
      if (!status.ok()) return Complain(status, kExitUsage);
      rows.push_back({Printable(*flags_.trace), "trace",
                      FormatCount(run_.timeline.spans.size(), "operation")});
    }
    const bool random = flags_.inputs.empty() && !module_->ParameterArrays().empty();
    return PrintResult(
        fmt::format("{}: {}\n{}{}\n{}", module_->name, run_.how, DescribeInputs(*module_),
                    random ? fmt::format("The inputs were random, from seed {}.\n", seed_) : "",
                    rows.size() == 1 ? "" : RenderTable(rows, rows[0].size())));
  }

 private:
  absl::Status Prepare() {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string text, ReadHloFile(flags_.module));
    XLA_DEV_ASSIGN_OR_RETURN(module_, ParseHlo(text, flags_.module));
    const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(*module_);
    if (flags_.must_compile) XLA_DEV_RETURN_IF_ERROR(Annotate(schedule.status(), "--must-compile"));
    if (!flags_.inputs.empty()) {
      XLA_DEV_ASSIGN_OR_RETURN(inputs_, ReadInputs(*module_, flags_.inputs));
    }
    XLA_DEV_RETURN_IF_ERROR(CheckMemory(schedule.ok()));
    XLA_DEV_ASSIGN_OR_RETURN(paths_,
                             PrepareOutputs(flags_.output_folder, module_->ResultArrays().size()));
    XLA_DEV_RETURN_IF_ERROR(CheckOutputs());
    if (!flags_.inputs.empty()) return absl::OkStatus();
    for (const Shape& shape : module_->ParameterArrays()) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal input,
                               RandomLiteral(shape, seed_ * 1'000'003 + inputs_.size()));
      inputs_.push_back(std::move(input));
    }
    return absl::OkStatus();
  }

  absl::Status CheckOutputs() const {
    if (flags_.trace == "-") return InvalidArgument("--trace needs a file");
    if (flags_.trace.value_or("").ends_with(".npy"))
      return InvalidArgument("a trace is JSON, and {} could be one of the outputs",
                             Quote(*flags_.trace));
    Outputs outputs("run");
    for (const std::string& path : paths_) outputs.Add(path, Format::kArray);
    if (flags_.trace) outputs.Add(*flags_.trace, Format::kTrace);
    std::vector<std::string> inputs = flags_.inputs;
    inputs.push_back(flags_.module);
    return outputs.Check(inputs);
  }

  // Linux would promise the memory, and then kill the process that uses it.
  absl::Status CheckMemory(bool compiles) const {
    const int64_t copies = (compiles ? 2 : 3) + (flags_.trace ? 1 : 0);
    const int64_t needed =
        copies * (TotalBytes(module_->ParameterArrays()) + TotalBytes(module_->ResultArrays()));
    const int64_t available = ReadHostResources().available_memory;
    if (needed <= available) return absl::OkStatus();
    return ResourceExhausted(
        "the module's inputs and outputs need {} of memory, and the limit is the {} available",
        FormatBytes(needed), FormatBytes(available));
  }

  const RunFlags& flags_;
  const DeviceRequest& request_;
  const uint64_t seed_;
  std::shared_ptr<const HloModule> module_;
  std::vector<Literal> inputs_;
  std::vector<std::string> paths_;
  DeviceRun run_;
};

int RunModule(const RunFlags& flags) {
  const absl::StatusOr<DeviceRequest> request = ParseDeviceOptions(flags.device);
  const absl::StatusOr<int64_t> seed = ParseCount(flags.seed);
  if (!request.ok()) return Complain(request.status(), kExitUsage);
  if (!seed.ok()) return Complain(Annotate(seed.status(), "--seed"), kExitUsage);
  if (request->all_devices || request->ordinals.size() > 1) {
    return Complain("run takes one --device", kExitUsage);
  }

  ModuleRun run(flags, *request, *seed);
  const int status = run.Compute(request->timeout);
  return status == kExitOk ? run.WriteOutputs() : status;
}

}  // namespace

Command RunCommand() {
  const auto flags = std::make_shared<RunFlags>();
  return {
      "run",
      "Run an HLO module and save its outputs",
      {
          {"module", "FILE", &flags->module, "HLO text, from before or after optimisation",
           /*required=*/true},
          {"--input", "FILE.npy", &flags->inputs,
           "The next parameter's value (default: all are random)"},
          {"--seed", "N", &flags->seed, "The seed of the random inputs (default: 0)"},
          {"--output-dir", "DIR", &flags->output_folder,
           "Where to write out0.npy and so on (default: this folder)"},
          {"--must-compile", "", &flags->must_compile,
           "Refuse a module that cannot be compiled, instead of evaluating it on the CPU"},
          {"--timeout", "TIME", &flags->device.timeout, "Give up after this long (default: 2m)"},
          {"--trace", "FILE", &flags->trace,
           "Run the module once more, and save a Perfetto trace of that"},
          PlatformFlag(flags->device),
          OneDeviceFlag(flags->device),
      },
      kRunExamples,
      [flags] { return RunModule(*flags); }};
}

}  // namespace xla_dev::run
