#include "app/cli/console.h"
#include "app/commands.h"
#include "app/run/run_summary.h"
#include "app/run/time_limit.h"
#include "scenarios/plugin/choose_compiler.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  xla-dev run step.mlir
      Runs it on random inputs, and writes out0.npy and so on to this folder.
  xla-dev run step.mlir --input x.npy --input w.npy --output-dir results
  xla-dev run step.hlo --platform host --must-compile
      Uses xla-dev's own compiler, and not XLA.

To save a program from JAX:
  open("step.mlir", "w").write(jax.jit(step).lower(*args).as_text()))";

struct RunFlags {
  std::string module;
  std::vector<std::string> inputs;
  std::string output_folder = ".";
  std::string seed = "0";
  bool must_compile = false;
  DeviceOptions device;
  std::optional<std::string> trace;
};

// A pipe may never end.
absl::StatusOr<plugin::ProgramFile> OpenInTime(const RunFlags& flags, Nanos timeout) {
  TimeLimit limit(timeout);
  limit.Enter("reading the module and its inputs", kExitUsage);
  return plugin::ProgramFile::Open(flags.module, flags.inputs);
}

int RunModule(const RunFlags& flags) {
  const absl::StatusOr<DeviceRequest> request = ParseDeviceOptions(flags.device);
  const absl::StatusOr<int64_t> seed = ParseCount(flags.seed);
  if (!request.ok()) return Complain(request.status(), kExitUsage);
  if (!seed.ok()) return Complain(Annotate(seed.status(), "--seed"), kExitUsage);
  if (request->all_devices || request->ordinals.size() > 1) {
    return Complain("run takes one --device", kExitUsage);
  }

  absl::StatusOr<plugin::ProgramFile> file = OpenInTime(flags, request->timeout);
  if (!file.ok()) return ComplainOfModule(file.status());
  if (!file->choice.empty()) Warn(file->choice);
  const RunOptions options{*std::move(file),
                           flags.output_folder,
                           static_cast<uint64_t>(*seed),
                           flags.must_compile,
                           flags.trace,
                           flags.device,
                           *request};
  absl::StatusOr<plugin::CompilerChoice> choice =
      plugin::ChooseCompiler({flags.device.plugin, request->platform}, {&options.file, 1});
  if (!choice.ok()) return ComplainOfPlugin(choice.status());
  if (!choice->plugin) return RunOnOwnRuntime(options, choice->why_not_xla);
  return RunOnPlugin(options, *choice->plugin, std::move(choice->sources.front()));
}

}  // namespace

Command RunCommand() {
  const auto flags = std::make_shared<RunFlags>();
  return {
      "run",
      "Run a program and save its outputs",
      {
          {"module", "FILE|FOLDER", &flags->module,
           "StableHLO, a jax.export file, HLO, or a folder with one",
           /*required=*/true},
          {"--input", "FILE.npy", &flags->inputs,
           "The next parameter's value (default: a folder's argN.npy, or else all are random)"},
          {"--seed", "N", &flags->seed, "The seed of the random inputs (default: 0)"},
          {"--output-dir", "DIR", &flags->output_folder,
           "Where to write out0.npy and so on (default: this folder)"},
          {"--must-compile", "", &flags->must_compile,
           "Refuse HLO text that xla-dev's own compiler would only evaluate"},
          {"--timeout", "TIME", &flags->device.timeout, "Give up after this long (default: 2m)"},
          {"--trace", "FILE", &flags->trace,
           "Run the module once more, and save a Perfetto trace of that"},
          PlatformFlag(flags->device),
          PluginFlag(flags->device,
                     "The PJRT plug-in to run it on (default: the one for the device)"),
          OneDeviceFlag(flags->device),
      },
      kRunExamples,
      [flags] { return RunModule(*flags); }};
}

}  // namespace xla_dev::run
