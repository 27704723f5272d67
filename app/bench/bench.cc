#include <algorithm>

#include "app/bench/bench_run.h"
#include "app/bench/prepare.h"
#include "app/bench/ranks.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/plugin/choose_compiler.h"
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
  xla-dev bench --program step.mlir
      Times your program under XLA, and tells whether steps in flight pay for it.
  xla-dev bench --program step.mlir --set xla_cpu_enable_fast_math=true,false
      Tells which setting of XLA's flags is fastest.
  xla-dev bench --plugin cpu
      Measures transfers, steps and faults on XLA's runtime, beside xla-dev's own.
  xla-dev bench transfer --set bytes=1MiB,64MiB --filter h2d --out transfer.json
      Measures uploads of two sizes.
  srun --nodes 4 xla-dev bench collectives --rendezvous /shared/meet
      Measures all-reduce and the other collectives over all devices of four nodes.
  xla-dev bench --quick --platform host --out -
      Prints a report as JSON, and nothing else.

Sizes: 4096, 4k, 64MiB, 1.5GB. KiB, MiB, GiB and bare k, M, G are binary; kB, MB, GB decimal.
Times: 50us, 200ms, 1.5s, 2m. `xla-dev list` shows the scenarios and their axes.)";

struct BenchFlags {
  Selection selection;
  DeviceOptions device;
  TimingFlags timing;
  ClusterFlags cluster;
  std::optional<std::string> suite;
  std::vector<std::string> programs;
  std::vector<std::string> hlo;
  std::vector<std::string> inputs;
  bool list = false;
  bool verbose = false;
  std::optional<std::string> trace;
  std::string commit;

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

absl::StatusOr<Outputs> ChooseBenchOutputs(const BenchFlags& flags, const LabelledFiles& given) {
  Outputs outputs("bench");
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  XLA_DEV_ASSIGN_OR_RETURN(const Format printed, ParseFormat(flags.format));
  if (printed != Format::kConsole) outputs.Add("-", printed);
  XLA_DEV_ASSIGN_OR_RETURN(const Format filed, ParseFormat(flags.benchmark_out_format));
  if (flags.benchmark_out) outputs.Add(*flags.benchmark_out, filed);
  outputs.DefaultToFile();
  if (flags.trace) outputs.Add(*flags.trace, Format::kTrace);
  std::vector<std::string> read;
  for (const plugin::ProgramFile& file : given.files)
    std::ranges::copy(file.Paths(), std::back_inserter(read));
  if (!flags.list) XLA_DEV_RETURN_IF_ERROR(outputs.Check(read));
  return outputs;
}

// Gives the user's files to real XLA or to the runtime's own compiler. The result is the plug-in,
// if the run needs one.
absl::StatusOr<std::optional<pjrt::Plugin>> LoadPrograms(const BenchFlags& flags,
                                                         const std::string& platform,
                                                         const LabelledFiles& given,
                                                         Selection& selection,
                                                         std::vector<std::string>& warnings) {
  const bool needs_xla = !given.files.empty() && (!flags.programs.empty() || selection.SetsFlags());
  XLA_DEV_ASSIGN_OR_RETURN(plugin::CompilerChoice choice,
                           ChooseCompiler({flags.device.plugin, platform, needs_xla}, given.files));
  for (size_t i = 0; i < given.files.size(); ++i) {
    if (!given.files[i].choice.empty()) warnings.push_back(given.files[i].choice);
    if (choice.plugin) {
      selection.programs.push_back({given.labels[i], std::move(choice.sources[i])});
    } else {
      XLA_DEV_ASSIGN_OR_RETURN(selection.modules.emplace_back(),
                               LoadUserModule(given.labels[i], given.files[i]));
    }
  }
  if (!choice.why_not_xla.empty()) {
    warnings.push_back(
        fmt::format("The compiler is xla-dev's own, whose speed can be far from XLA's: {}.",
                    choice.why_not_xla));
  }
  selection.names_plugin = flags.device.plugin.has_value();
  if (selection.SetsFlags() && selection.scenarios.empty()) selection.scenarios = {"hlo"};
  return choice.plugin;
}

int RunBench(const BenchFlags& flags) {
  const Catalog catalog = BenchCatalog();
  Selection selection = flags.selection;
  std::vector<std::string> warnings;
  absl::StatusOr<DeviceRequest> request = ParseDeviceOptions(flags.device);
  if (!request.ok()) return Complain(request.status(), kExitUsage);
  std::vector<std::string> specs = flags.programs;
  specs.insert(specs.end(), flags.hlo.begin(), flags.hlo.end());
  const absl::StatusOr<LabelledFiles> given = OpenUserFiles(specs, flags.inputs);
  if (!given.ok()) return ComplainOfModule(given.status());
  const auto plugin = LoadPrograms(flags, request->platform, *given, selection, warnings);
  if (absl::IsNotFound(plugin.status())) return ComplainOfPlugin(plugin.status());
  if (!plugin.ok()) return ComplainOfModule(plugin.status());
  const absl::Status suite = flags.suite ? ApplySuite(*flags.suite, selection) : absl::OkStatus();

  absl::StatusOr<TimingOptions> timing = ParseTiming(flags);
  const absl::StatusOr<Outputs> outputs = ChooseBenchOutputs(flags, *given);
  for (const absl::Status& status :
       {suite, CheckSelection(catalog, selection), CheckClusterFlags(flags.cluster, selection),
        timing.status(), outputs.status()}) {
    if (!status.ok()) return Complain(status, kExitUsage);
  }

  request->compiles = !selection.modules.empty() || selection.scenarios.empty() ||
                      std::ranges::count(selection.scenarios, "launch") > 0;
  request->multiplies = std::ranges::any_of(selection.modules, &UserModule::multiplies_matrices);
  // The gate starts many runs, and judges only their times.
  const bool measures_peaks = !flags.list && !RunsUnderGate();
  const absl::StatusOr<DeviceList> found =
      *plugin ? SurveyPlugin(**plugin, *request, {timing->timeout, measures_peaks}, selection)
              : FindDevices(*request, warnings);
  if (!found.ok())
    return *plugin ? ComplainOfPlugin(found.status())
                   : ComplainOfDevices(found.status(), flags.device);
  if (*plugin && flags.trace && !selection.plugin->description.has_profiler)
    warnings.emplace_back("The plug-in has no profiler, so the trace cannot name its operations.");

  selection.visible_devices = found->visible;
  const absl::StatusOr<ClusterSetup> cluster = ChooseCluster(flags.cluster, *request, *found);
  if (!cluster.ok()) return Complain(cluster.status(), kExitUsage);
  selection.cluster = *cluster;
  // The other ranks plan too, so that they refuse the same mistakes as rank 0.
  if (cluster->process > 0) selection.cluster.devices.front() = found->devices.front().ordinal;
  const HostResources host = ReadHostResources();
  absl::StatusOr<std::vector<Stage>> stages = MakeStages(catalog, selection, found->devices, host);
  if (!stages.ok()) return Complain(stages.status(), kExitUsage);
  if (flags.list) return PrintResult(Join(CaseNames(*stages), "\n") + "\n");

  const Sampling sampling = ChooseSampling(flags, *timing);
  const bool prints_tables = flags.verbose || !selection.scenarios.empty();
  return RunOnRanks(flags.cluster, found->platform, *cluster, *stages, [&] {
    return BenchRun{flags.command_line, flags.commit, selection, *timing, sampling, prints_tables,
                    *outputs,           *found,       host,      *stages, warnings}
        .Perform();
  });
}

std::vector<std::string> ScenarioNames() {
  std::vector<std::string> names;
  for (const Scenario& scenario : BenchCatalog()) {
    if (!scenario.on_plugin()) names.push_back(scenario.name);
  }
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
           .help = "The scenarios to run (default: all, or with a program those that use it)",
           .choices = ScenarioNames()},
          {"--quick", "", &flags->selection.quick, "Measure fewer sizes, for less time"},
          {"--verbose", "", &flags->verbose,
           "Print every finding and table, as naming a scenario does"},
          {"--suite", "gate|driver", &flags->suite,
           "Run fixed cases: a few short ones for xla-dev gate, or more for comparing drivers and "
           "machines"},
          {"--set", "AXIS=V1,V2", &flags->selection.sets,
           "Choose the values of an axis, or of one of XLA's flags; may repeat"},
          {"--program", "[LABEL=]FILE|FOLDER", &flags->programs,
           "A program for real XLA, for the scenarios hlo and streams: StableHLO, a jax.export "
           "file, HLO or a dump; may repeat"},
          {"--hlo", "[LABEL=]FILE", &flags->hlo,
           "The same, but xla-dev's own compiler times HLO text under --platform, or where XLA "
           "cannot"},
          {"--input", "FILE", &flags->inputs,
           "A .npy file for each of the program's inputs, in order (default: random)"},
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
          PluginFlag(flags->device,
                     "Measure this PJRT plug-in (default: for a program, the one for the device)"),
          DevicesFlag(flags->device, "the first usable one"),
          {"--concurrent", "", &flags->selection.concurrent,
           "Measure several devices together, not in turn"},
          flags->cluster.RendezvousFlag(),
          flags->cluster.InterfaceFlag(),
          OutFlag(flags->outs, kTimeStampedByDefault),
          {"--commit", "HASH", &flags->commit,
           "Record the commit that is measured, for xla-dev history"},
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
