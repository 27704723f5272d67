#include <algorithm>

#include "app/bench/bench_run.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kBenchExamples = R"(Examples:
  xla-dev bench
      Answers every question for the default device, on one screen.
  xla-dev bench streams --set upload=48MiB --set compute=12ms --set download=4k
      Tells whether several streams pay for a step like yours.
  xla-dev bench --hlo model.hlo
      Times your module, and tells whether several streams pay for it.
  xla-dev bench transfer --set bytes=1MiB,64MiB --filter h2d --out transfer.json
      Measures uploads of two sizes.
  xla-dev bench --quick --platform host --out -
      Prints a report as JSON, and nothing else.

Sizes: 4096, 4k, 64MiB, 1.5GB. KiB, MiB, GiB and bare k, M, G are binary; kB, MB, GB decimal.
Times: 50us, 200ms, 1.5s, 2m. `xla-dev list` shows the scenarios and their axes.)";

struct BenchFlags {
  Selection selection;
  DeviceOptions device;
  TimingFlags timing;
  std::optional<std::string> suite;
  std::vector<std::string> hlo;
  std::vector<std::string> inputs;
  bool list = false;
  bool verbose = false;
  std::optional<std::string> trace;

  std::vector<std::string> outs;
  // Google Benchmark's way to name the outputs.
  std::string format = "console";
  std::optional<std::string> benchmark_out;
  std::string benchmark_out_format = "json";

  std::vector<std::string> command_line;
};

absl::StatusOr<TimingOptions> ParseTiming(const BenchFlags& flags) {
  TimingOptions timing{.min_time = (flags.selection.quick ? 4 : 10) * kMillisecond};
  XLA_DEV_RETURN_IF_ERROR(ApplyTimingFlags(flags.timing, timing));
  XLA_DEV_ASSIGN_OR_RETURN(timing.timeout, ParseTimeout(flags.device));
  timing.traces = flags.trace.has_value();
  return timing;
}

// Each repetition has a process of its own, so those of `timing` become the sampling's.
Sampling ChooseSampling(const BenchFlags& flags, TimingOptions& timing) {
  if (RunsUnderGate()) return {};
  if (flags.suite == "gate" && !flags.timing.repetitions) {
    timing.repetitions = 6;  // Its runs are compared by the dozen, each as one sample.
    return {};
  }
  const int repetitions = std::exchange(timing.repetitions, 1);
  if (flags.timing.repetitions) return {repetitions, repetitions, repetitions};
  return flags.selection.quick ? Sampling{3, 4, 12, 8 * kSecond} : Sampling{4, 6, 24, 52 * kSecond};
}

absl::StatusOr<Format> ParseFormat(const std::string& name) {
  if (name == "json") return Format::kJson;
  if (name == "csv") return Format::kCsv;
  if (name == "console") return Format::kConsole;
  const std::vector<std::string> known = {"console", "json", "csv"};
  return InvalidArgument("{}", DescribeUnknown("format", name, known));
}

absl::StatusOr<Outputs> ChooseBenchOutputs(const BenchFlags& flags) {
  Outputs outputs("bench");
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  XLA_DEV_ASSIGN_OR_RETURN(const Format printed, ParseFormat(flags.format));
  if (printed != Format::kConsole) outputs.Add("-", printed);
  XLA_DEV_ASSIGN_OR_RETURN(const Format filed, ParseFormat(flags.benchmark_out_format));
  if (flags.benchmark_out) outputs.Add(*flags.benchmark_out, filed);
  outputs.DefaultToFile();
  if (flags.trace) outputs.Add(*flags.trace, Format::kTrace);
  std::vector<std::string> modules = flags.inputs;
  for (const std::string& spec : flags.hlo)
    modules.insert(modules.end(), {spec, spec.substr(spec.find('=') + 1)});
  if (!flags.list) XLA_DEV_RETURN_IF_ERROR(outputs.Check(modules));
  return outputs;
}

// A device that was asked for has to work. One that the default passed over gets a warning.
absl::StatusOr<DeviceList> FindDevices(const DeviceRequest& request,
                                       std::vector<std::string>& warnings) {
  XLA_DEV_ASSIGN_OR_RETURN(DeviceList found, RequestDevices(request));
  const bool asked_for = request.all_devices || !request.ordinals.empty();
  for (const UnusableDevice& device : found.unusable) {
    const std::string text =
        fmt::format("{}:{} cannot be used: {}", found.platform, device.ordinal, device.cause);
    if (asked_for || found.devices.empty()) return Unavailable("{}", text);
    warnings.push_back(text);
  }
  return found;
}

int RunBench(const BenchFlags& flags) {
  const Catalog catalog = BenchCatalog();
  Selection selection = flags.selection;
  absl::StatusOr<std::vector<UserModule>> modules = LoadUserModules(flags.hlo, flags.inputs);
  if (!modules.ok()) return ComplainOfModule(modules.status());
  selection.modules = *std::move(modules);
  const absl::Status suite = flags.suite ? ApplySuite(*flags.suite, selection) : absl::OkStatus();

  absl::StatusOr<TimingOptions> timing = ParseTiming(flags);
  absl::StatusOr<DeviceRequest> request = ParseDeviceOptions(flags.device);
  const absl::StatusOr<Outputs> outputs = ChooseBenchOutputs(flags);
  for (const absl::Status& status : {suite, CheckSelection(catalog, selection), timing.status(),
                                     request.status(), outputs.status()}) {
    if (!status.ok()) return Complain(status, kExitUsage);
  }

  request->compiles = !selection.modules.empty() || selection.scenarios.empty() ||
                      std::ranges::count(selection.scenarios, "launch") > 0;
  request->multiplies = std::ranges::any_of(selection.modules, &UserModule::multiplies_matrices);
  std::vector<std::string> warnings;
  const absl::StatusOr<DeviceList> found = FindDevices(*request, warnings);
  if (!found.ok()) return ComplainOfDevices(found.status(), flags.device);

  selection.visible_devices = found->visible;
  const HostResources host = ReadHostResources();
  const absl::StatusOr<std::vector<Stage>> stages =
      MakeStages(catalog, selection, found->devices, host);
  if (!stages.ok()) return Complain(stages.status(), kExitUsage);
  if (flags.list) return PrintResult(Join(CaseNames(*stages), "\n") + "\n");

  const Sampling sampling = ChooseSampling(flags, *timing);
  const bool prints_tables = flags.verbose || !selection.scenarios.empty();
  return BenchRun{flags.command_line, selection, *timing, sampling, prints_tables,
                  *outputs,           *found,    host,    *stages,  warnings}
      .Perform();
}

std::vector<std::string> ScenarioNames() {
  std::vector<std::string> names;
  for (const Scenario& scenario : BenchCatalog()) names.push_back(scenario.name);
  return names;
}

}  // namespace

Command BenchCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<BenchFlags>(BenchFlags{.command_line = arguments});
  return {
      "bench",
      "Measure what pays on this machine",
      {
          {.names = "scenario",
           .value = "NAME",
           .target = &flags->selection.scenarios,
           .help = "The scenarios to run (default: all, or with --hlo those that use it)",
           .choices = ScenarioNames()},
          {"--quick", "", &flags->selection.quick, "Measure fewer sizes, for less time"},
          {"--verbose", "", &flags->verbose,
           "Print every finding and table, as naming a scenario does"},
          {"--suite", "gate|driver", &flags->suite,
           "Run fixed cases: a few short ones for xla-dev gate, or more for comparing drivers and "
           "machines"},
          {"--set", "AXIS=V1,V2", &flags->selection.sets, "Choose an axis's values; may repeat"},
          {"--hlo", "[LABEL=]FILE", &flags->hlo,
           "A module for the scenarios hlo and streams; may repeat"},
          {"--input", "FILE", &flags->inputs,
           "A .npy file for each of the module's inputs, in order (default: random)"},
          {"--filter,--benchmark_filter", "REGEX", &flags->selection.filter,
           "Run only the cases whose names match; a leading - excludes them"},
          {"--list,--benchmark_list_tests", "", &flags->list,
           "Print the cases' names and measure nothing"},
          {"--repetitions,--benchmark_repetitions", "N", &flags->timing.repetitions,
           "Measure each case in N processes (default: up to 24, until it is sure; 12 with "
           "--quick)"},
          {"--min-time,--benchmark_min_time", "TIME", &flags->timing.min_time,
           "Measure each repetition for this long, or for a count of operations such as 100x "
           "(default: 10ms, or 4ms with --quick)"},
          {"--timeout", "TIME", &flags->device.timeout,
           "Fail a case that takes longer than this (default: a minute more than it should need)"},
          PlatformFlag(flags->device),
          DevicesFlag(flags->device, "the first usable one"),
          {"--concurrent", "", &flags->selection.concurrent,
           "Measure several devices together, not in turn"},
          OutFlag(flags->outs, kTimeStampedByDefault),
          {"--trace", "FILE", &flags->trace,
           "Run each case once more, and save a Perfetto trace of that"},
          {"--benchmark_format", "console|json|csv", &flags->format,
           "The format of standard output"},
          {"--benchmark_out", "FILE", &flags->benchmark_out,
           "Like --out, but the extension does not choose the format"},
          {"--benchmark_out_format", "json|csv|console", &flags->benchmark_out_format,
           "The format of --benchmark_out"},
      },
      kBenchExamples,
      [flags] { return RunBench(*flags); }};
}

}  // namespace xla_dev::bench
