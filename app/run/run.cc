#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "app/run/time_limit.h"
#include "reports/formats/chrome_trace.h"
#include "reports/formats/text.h"
#include "scenarios/bench/harness/user_module.h"
#include "scenarios/run/device_run.h"
#include "scenarios/run/run_files.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev {
namespace {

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

// The one that is named, or else the first that is usable.
absl::StatusOr<std::unique_ptr<Backend>> OpenOneDevice(Platform& platform,
                                                       const std::vector<int>& named) {
  if (!named.empty()) return Backend::Create(platform, {.allowed_devices = std::set{named[0]}});
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    if (platform.ExecutorForDevice(ordinal).ok()) return OpenOneDevice(platform, {ordinal});
  }
  return Backend::Create(platform);  // Which says why none is.
}

class ModuleRun {
 public:
  ModuleRun(const RunCommand& command, const Request& request, uint64_t seed)
      : command_(command), request_(request), seed_(seed) {}

  // Everything but writing the outputs, which a time limit should not cut short.
  int Compute(Nanos timeout) {
    TimeLimit limit(timeout);
    limit.Enter("reading the module and its inputs", kExitUsage);
    if (const absl::Status status = Prepare(); !status.ok()) return ComplainOfModule(status);

    limit.Enter("opening the device", kExitUnusableDevice);
    auto platform = OpenPlatform(request_.platform);
    if (!platform.ok()) return ComplainOfDevices(platform.status(), command_.device);
    const auto backend = OpenOneDevice(**platform, request_.ordinals);
    if (!backend.ok()) return ComplainOfDevices(backend.status(), command_.device);

    absl::StatusOr<DeviceRun> run =
        DeviceRun::Perform(**backend, module_, std::move(inputs_),
                           {command_.must_compile, command_.trace.has_value()}, limit);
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
    if (command_.trace) {
      const absl::Status status =
          ReplaceFile(*command_.trace, RenderChromeTrace({&run_.timeline, 1}));
      if (!status.ok()) return Complain(status, kExitUsage);
      rows.push_back({Printable(*command_.trace), "trace",
                      FormatCount(run_.timeline.spans.size(), "operation")});
    }
    const bool random = command_.inputs.empty() && !module_->ParameterArrays().empty();
    return PrintResult(
        fmt::format("{}: {}\n{}{}\n{}", module_->name, run_.how, DescribeInputs(*module_),
                    random ? fmt::format("The inputs were random, from seed {}.\n", seed_) : "",
                    rows.size() == 1 ? "" : RenderTable(rows, rows[0].size())));
  }

 private:
  absl::Status Prepare() {
    ASSIGN_OR_RETURN(const std::string text, ReadHloFile(command_.module));
    ASSIGN_OR_RETURN(module_, ParseHlo(text, command_.module));
    const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(*module_);
    if (command_.must_compile) RETURN_IF_ERROR(Annotate(schedule.status(), "--must-compile"));
    if (!command_.inputs.empty()) {
      ASSIGN_OR_RETURN(inputs_, ReadInputs(*module_, command_.inputs));
    }
    RETURN_IF_ERROR(CheckMemory(schedule.ok()));
    ASSIGN_OR_RETURN(paths_,
                     PrepareOutputs(command_.output_folder, module_->ResultArrays().size()));
    RETURN_IF_ERROR(CheckOutputs());
    if (!command_.inputs.empty()) return absl::OkStatus();
    for (const Shape& shape : module_->ParameterArrays()) {
      ASSIGN_OR_RETURN(Literal input, RandomLiteral(shape, seed_ * 1'000'003 + inputs_.size()));
      inputs_.push_back(std::move(input));
    }
    return absl::OkStatus();
  }

  absl::Status CheckOutputs() const {
    if (command_.trace == "-") return InvalidArgument("--trace needs a file");
    if (command_.trace.value_or("").ends_with(".npy"))
      return InvalidArgument("a trace is JSON, and {} could be one of the outputs",
                             Quote(*command_.trace));
    Outputs outputs("run");
    for (const std::string& path : paths_) outputs.Add(path, Format::kArray);
    if (command_.trace) outputs.Add(*command_.trace, Format::kTrace);
    std::vector<std::string> inputs = command_.inputs;
    inputs.push_back(command_.module);
    return outputs.Check(inputs);
  }

  // Linux would promise the memory, and then kill the process that uses it.
  absl::Status CheckMemory(bool compiles) const {
    const int64_t copies = (compiles ? 2 : 3) + (command_.trace ? 1 : 0);
    const int64_t needed =
        copies * (TotalBytes(module_->ParameterArrays()) + TotalBytes(module_->ResultArrays()));
    const int64_t available = ReadHostResources().available_memory;
    if (needed <= available) return absl::OkStatus();
    return ResourceExhausted(
        "the module's inputs and outputs need {} of memory, and the limit is the {} available",
        FormatBytes(needed), FormatBytes(available));
  }

  const RunCommand& command_;
  const Request& request_;
  const uint64_t seed_;
  std::shared_ptr<const HloModule> module_;
  std::vector<Literal> inputs_;
  std::vector<std::string> paths_;
  DeviceRun run_;
};

}  // namespace

int Run(const RunCommand& command) {
  const absl::StatusOr<Request> request = ParseDeviceOptions(command.device);
  const absl::StatusOr<int64_t> seed = ParseCount(command.seed);
  if (!request.ok()) return Complain(request.status(), kExitUsage);
  if (!seed.ok()) return Complain(Annotate(seed.status(), "--seed"), kExitUsage);
  if (request->all_devices || request->ordinals.size() > 1) {
    return Complain("run takes one --device", kExitUsage);
  }

  ModuleRun run(command, *request, *seed);
  const int status = run.Compute(request->timing.timeout);
  return status == kExitOk ? run.WriteOutputs() : status;
}

}  // namespace xla_dev
