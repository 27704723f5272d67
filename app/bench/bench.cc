#include <algorithm>
#include <deque>

#include "app/bench/bench_run.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "reports/formats/text.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/bench/collectives/session.h"
#include "scenarios/bench/harness/scenario.h"
#include "scenarios/bench/tuning.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/environment.h"
#include "system/command_line.h"
#include "system/output_file.h"
#include "system/running_clock.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kBenchExamples = R"(Examples:
  xla-dev bench
      Runs every scenario on xla-dev's own runtime, and gives the answers on one screen.
  xla-dev bench --python python3
      Asks your JAX what transfers, steps in flight, small steps and compiling cost.
  xla-dev bench streams --set upload=48MiB --set compute=12ms --set download=4k
      Tells whether several streams pay for a step like yours.
  xla-dev bench --program step.mlir
      Times your program with your JAX, and tells whether donation and steps in flight pay.
  xla-dev bench --program step.mlir --set xla_cpu_enable_fast_math=true,false
      Tells which setting of XLA's flags is fastest.
  xla-dev bench --program step.mlir --tune
      The same for the flags that are known to matter.
  xla-dev bench --program step.mlir --python old/bin/python --python new/bin/python
      Tells whether the program is slower with another JAX, and which operations are.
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
  std::vector<std::string> pythons;
  bool tunes = false;
  bool list = false;
  bool verbose = false;
  std::optional<std::string> trace;
  std::string commit;

  std::vector<std::string> outs;
  // Google Benchmark's way to name the outputs.
  Format format = Format::kConsole;
  std::optional<std::string> benchmark_out;
  Format benchmark_out_format = Format::kJson;

  std::vector<std::string> command_line;
};

// Each repetition has a process of its own, so the count moves from `timing` to the sampling.
Sampling ChooseSampling(const BenchFlags& flags, const std::vector<Stage>& stages, Nanos spent,
                        TimingOptions& timing) {
  if (RunsUnderGate()) return {};
  if (flags.suite == "gate" && !flags.timing.repetitions) {
    timing.repetitions = 6;  // Each run of this suite is one sample, so one process is enough.
    return {};
  }
  const int repetitions = std::exchange(timing.repetitions, 1);
  if (flags.timing.repetitions) return {repetitions, repetitions, repetitions};
  // Workers that run at once would take each other's cores to time a hand-off.
  timing.times_hand_off =
      std::ranges::all_of(stages, [](const Stage& one) { return one.size() == 1; });
  return Sampling::For(stages, flags.selection.quick, spent);
}

absl::StatusOr<Format> ParseFormat(const std::string& name) {
  if (name == "json") return Format::kJson;
  if (name == "csv") return Format::kCsv;
  if (name == "console") return Format::kConsole;
  const std::vector<std::string> known = {"console", "json", "csv"};
  return InvalidArgument("{}", DescribeUnknown("format", name, known));
}

absl::StatusOr<Outputs> ChooseBenchOutputs(const BenchFlags& flags, const LabelledFiles& given,
                                           std::vector<std::string> read) {
  Outputs outputs(kBenchKind);
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  if (flags.format != Format::kConsole) outputs.Add("-", flags.format);
  if (flags.benchmark_out) outputs.Add(*flags.benchmark_out, flags.benchmark_out_format);
  outputs.DefaultToFile();
  if (flags.trace) outputs.Add(*flags.trace, Format::kTrace);
  for (const engine::ProgramFile& file : given.files)
    std::ranges::copy(file.Paths(), std::back_inserter(read));
  std::ranges::copy(flags.pythons, std::back_inserter(read));
  if (!flags.list) XLA_DEV_RETURN_IF_ERROR(outputs.Check(read));
  return outputs;
}

absl::StatusOr<std::vector<UserProgram>> MakePrograms(const LabelledFiles& given,
                                                      engine::EngineChoice& choice) {
  std::vector<UserProgram> programs;
  for (size_t i = 0; i < given.files.size(); ++i) {
    UserProgram& program =
        programs.emplace_back(UserProgram{given.labels[i], std::move(choice.sources[i])});
    program.source.fits_random_inputs = true;
    if (choice.engine.kind != EngineKind::kRuntime) continue;
    XLA_DEV_ASSIGN_OR_RETURN(program.survey, SurveyOnRuntime(program.source));
  }
  return programs;
}

absl::StatusOr<Selection> MakeSelection(const BenchFlags& flags, EngineKind engine,
                                        bool has_programs) {
  Selection selection = flags.selection;
  if (flags.device.plugin || flags.device.python) selection.named_engine = engine;
  if (has_programs) selection.program_engine = engine;
  const bool compares_engines = flags.pythons.size() > 1;
  if ((flags.tunes || compares_engines) && !selection.scenarios.empty() &&
      selection.scenarios != std::vector<std::string>{"hlo"})
    return InvalidArgument("--tune and several --python are for the scenario hlo alone");
  if (compares_engines && (!has_programs || flags.tunes))
    return InvalidArgument("several --python need --program, and cannot be tuned at once");
  if (flags.tunes && flags.programs.size() + flags.hlo.size() > 1)
    return InvalidArgument("--tune takes one program");
  if (compares_engines) selection.name_suffix = "/python:1";
  if ((selection.SetsFlags() || flags.tunes || compares_engines) && selection.scenarios.empty())
    selection.scenarios = {"hlo"};
  if (flags.suite) XLA_DEV_RETURN_IF_ERROR(ApplySuite(*flags.suite, selection));
  XLA_DEV_RETURN_IF_ERROR(Choose(BenchCatalog(), selection).status());
  XLA_DEV_RETURN_IF_ERROR(CheckClusterFlags(flags.cluster, selection));
  return selection;
}

absl::StatusOr<Survey> TakeSurvey(const BenchFlags& flags, Survey::Request request,
                                  const Selection& selection, const LabelledFiles& given,
                                  std::vector<UserProgram> programs) {
  Progress progress;
  request.observer = [&](const std::string& activity) { progress.Show(activity); };
  // The gate starts many runs, and judges only their times.
  request.measures_peaks = !flags.list && !RunsUnderGate();
  XLA_DEV_ASSIGN_OR_RETURN(Survey survey, Survey::Take(request, selection, std::move(programs)));
  for (const engine::ProgramFile& file : given.files) {
    if (!file.choice.empty()) survey.warnings.push_back(file.choice);
  }
  if (survey.xla && flags.trace && !survey.xla->description.has_profiler)
    survey.warnings.emplace_back(
        "The plug-in has no profiler, so the trace cannot name its operations.");
  return survey;
}

// Plans the same cases for each Python after the first. The stages point into `surveys`.
absl::Status AddOtherEngines(const BenchFlags& flags, const LabelledFiles& given,
                             const Catalog& catalog, Selection selection,
                             std::deque<Survey>& surveys, std::vector<Stage>& stages) {
  const DeviceRequest request = flags.device.Request();
  for (size_t i = 1; i < flags.pythons.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(
        engine::EngineChoice choice,
        engine::ChooseEngine({std::nullopt, flags.pythons[i], request.platform, true},
                             given.files));
    XLA_DEV_ASSIGN_OR_RETURN(std::vector<UserProgram> programs, MakePrograms(given, choice));
    absl::StatusOr<Survey> survey =
        TakeSurvey(flags, {choice.engine, request, flags.device.timeout.value_or(0)}, selection,
                   given, std::move(programs));
    XLA_DEV_RETURN_IF_ERROR(Annotate(survey.status(), Printable(flags.pythons[i])));
    selection.name_suffix = fmt::format("/python:{}", i + 1);
    XLA_DEV_ASSIGN_OR_RETURN(
        std::vector<Stage> more,
        MakeStages(catalog, selection, surveys.emplace_back(*std::move(survey)),
                   ReadHostResources()));
    std::ranges::move(more, std::back_inserter(stages));
  }
  return absl::OkStatus();
}

// The search's times go into no report, since the best of many is partly the luckiest.
absl::StatusOr<Shortlist> SearchFlags(const BenchFlags& flags, const Catalog& catalog,
                                      Selection selection, const Survey& survey,
                                      TimingOptions timing) {
  constexpr int kProcesses = 3;
  Progress progress;
  progress.Show("asking XLA which flags it has");
  selection.flag_settings = SettingsWorthTrying(*survey.xla, flags.device.Request());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Stage> stages,
                           MakeStages(catalog, selection, survey, ReadHostResources()));
  timing.repetitions = 1;
  timing.traces = false;
  return ChooseFinalists(
      Supervisor(survey.found.platform, timing, {kProcesses, kProcesses, kProcesses},
                 [&](double done, const std::string& name) { progress.Show(name, done); })
          .Run(stages));
}

void ShareLedgers(const Survey& survey) {
  const std::string path = VariableOrEmpty(kLedgersVariable);
  if (path.empty()) return;
  std::map<std::string, profile::Ledger> ledgers;
  for (const UserProgram& program : survey.programs) {
    if (program.survey.ledger.Total() > 0) ledgers[program.label] = program.survey.ledger;
  }
  ReplaceFile(path, profile::RenderLedgers(ledgers)).IgnoreError();
}

int RunBench(BenchFlags& flags) {
  if (!flags.pythons.empty()) flags.device.python = flags.pythons.front();
  const Nanos start = RunningTime();
  const DeviceRequest request = flags.device.Request();
  std::vector<std::string> specs = flags.programs;
  specs.insert(specs.end(), flags.hlo.begin(), flags.hlo.end());
  const absl::StatusOr<LabelledFiles> given = OpenUserFiles(specs, flags.inputs);
  if (!given.ok()) return ComplainOfModule(given.status());
  const bool needs_xla = !flags.programs.empty() || flags.selection.SetsFlags();
  absl::StatusOr<engine::EngineChoice> choice = engine::ChooseEngine(
      {flags.device.plugin, flags.device.python, request.platform, needs_xla}, given->files);
  if (!choice.ok()) return ComplainOfEngine(choice.status());
  absl::StatusOr<std::vector<UserProgram>> programs = MakePrograms(*given, *choice);
  if (!programs.ok()) return ComplainOfModule(programs.status());

  const EngineKind engine = choice->engine.kind;
  absl::StatusOr<Selection> selection = MakeSelection(flags, engine, !specs.empty());
  if (!selection.ok()) return Complain(selection.status(), kExitUsage);
  const absl::StatusOr<Outputs> outputs = ChooseBenchOutputs(flags, *given, choice->Paths());
  if (!outputs.ok()) return Complain(outputs.status(), kExitUsage);
  TimingOptions timing =
      flags.timing.Over({.min_time = (flags.selection.quick ? 4 : 10) * kMillisecond,
                         .timeout = flags.device.timeout.value_or(0),
                         .traces = flags.trace.has_value()});

  absl::StatusOr<Survey> survey = TakeSurvey(flags, {choice->engine, request, timing.timeout},
                                             *selection, *given, *std::move(programs));
  if (!survey.ok()) {
    return engine == EngineKind::kRuntime ? ComplainOfDevices(survey.status(), flags.device)
                                          : ComplainOfEngine(survey.status());
  }
  const absl::StatusOr<ClusterSetup> cluster = ChooseCluster(
      flags.cluster.rendezvous.has_value(), flags.cluster.interface, request, survey->found);
  if (!cluster.ok()) return Complain(cluster.status(), kExitUsage);
  survey->cluster = *cluster;
  // The other ranks plan too, so that they refuse the same mistakes as rank 0.
  if (cluster->process > 0) survey->cluster.devices.front() = survey->found.devices.front().ordinal;
  const Catalog catalog = BenchCatalog();
  const HostResources host = ReadHostResources();
  ShareLedgers(*survey);
  const absl::StatusOr<Shortlist> finalists =
      flags.tunes && !flags.list ? SearchFlags(flags, catalog, *selection, *survey, timing)
                                 : Shortlist();
  if (!finalists.ok()) return Complain(finalists.status(), kExitUsage);
  selection->flag_settings = finalists->settings;
  absl::StatusOr<std::vector<Stage>> stages = MakeStages(catalog, *selection, *survey, host);
  if (!stages.ok()) return Complain(stages.status(), kExitUsage);
  std::deque<Survey> other_surveys;
  if (const absl::Status status =
          AddOtherEngines(flags, *given, catalog, *selection, other_surveys, *stages);
      !status.ok())
    return ComplainOfEngine(status);
  if (flags.list) return PrintResult(Join(CaseNames(*stages), "\n") + "\n");

  const Sampling sampling =
      ChooseSampling(flags, *stages, flags.tunes ? 0 : RunningTime() - start, timing);
  const bool prints_tables = flags.verbose || !selection->scenarios.empty();
  return RunOnRanks(flags.cluster, survey->found.platform, *cluster, *stages, [&] {
    return BenchRun{
        flags.command_line, flags.commit, *selection, timing,  sampling, prints_tables,
        *outputs,           *survey,      host,       *stages, start,    finalists->summary}
        .Perform();
  });
}

std::vector<std::string> ScenarioNames() {
  std::vector<std::string> names;
  for (const Scenario& scenario : BenchCatalog()) {
    if (std::ranges::count(names, scenario.name) == 0) names.push_back(scenario.name);
  }
  return names;
}

int List(bool json) {
  const Catalog catalog = BenchCatalog();
  if (json) return PrintResult(RenderCatalogJson(catalog));
  std::string text;
  for (const Scenario& scenario : catalog) {
    text += fmt::format("{}  {}\n", scenario.Topic(), scenario.question);
    for (const Axis& axis : scenario.axes) {
      text += Wrap(fmt::format("  {:<15}", axis.name),
                   fmt::format("{}: {}", axis.DescribeValues(), axis.help));
    }
    text += '\n';
  }
  return PrintResult(text + "Choose values with: xla-dev bench SCENARIO --set AXIS=V1,V2\n");
}

}  // namespace

Command BenchCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<BenchFlags>(BenchFlags{.command_line = arguments});
  return {
      "bench",
      "Measure this machine, JAX or a saved program, and say which choices are faster",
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
           "A program for real XLA, for the scenarios hlo, donation and streams: StableHLO, a "
           "jax.export file, HLO or a dump; may repeat"},
          {"--hlo", "[LABEL=]FILE", &flags->hlo,
           "Like --program. With --platform, HLO text runs on xla-dev's own compiler and not on "
           "XLA"},
          {"--input", "FILE", &flags->inputs,
           "A .npy file for each of the program's inputs, in order (default: random)"},
          {"--filter,--benchmark_filter", "REGEX", &flags->selection.filter,
           "Run only the cases whose names match; a leading - excludes them"},
          {"--list,--benchmark_list_tests", "", &flags->list,
           "Print the cases' names and measure nothing"},
          {"--repetitions,--benchmark_repetitions", "N", flags->timing.Repetitions(),
           "Measure each case in N processes (default: as many as a narrow interval needs, up to "
           "24, or 12 with --quick)"},
          {"--min-time,--benchmark_min_time", "TIME", flags->timing.MinTime(),
           "Measure each repetition for this long, or for a count of operations such as 100x "
           "(default: 10ms, or 4ms with --quick)"},
          flags->device.TimeoutFlag(
              "Fail a case that takes longer than this (default: its expected time plus a minute. "
              "A program gets 10m to compile, and 1m for its first run)"),
          flags->device.PlatformFlag(),
          {"--python", "FILE", &flags->pythons,
           "Measure this Python's JAX (default: for a program, python3 if it has JAX). Repeat it "
           "to compare releases on a program"},
          Flag{"--tune", "", &flags->tunes,
               "Try the XLA flags that are known to matter on a program, and confirm the fastest"}
              .Needing("--program")
              .Excluding({"--set", "--suite", "--filter"}),
          flags->device.PluginFlag(
              "Measure this PJRT plug-in (default: for a program without JAX, the one for "
              "the device)"),
          flags->device.DevicesFlag("the first usable one"),
          {"--concurrent", "", &flags->selection.concurrent,
           "Measure several devices at the same time, and not one after another"},
          flags->cluster.RendezvousFlag(),
          flags->cluster.InterfaceFlag(),
          OutFlag(flags->outs, kTimeStampedByDefault),
          {"--commit", "HASH", &flags->commit,
           "Record the commit that is measured, for xla-dev history"},
          {"--trace", "FILE", &flags->trace,
           "Run each case once more, and save a Perfetto trace of that"},
          {"--benchmark_format", "console|json|csv", Parsed(&flags->format, ParseFormat),
           "The format of standard output"},
          {"--benchmark_out", "FILE", &flags->benchmark_out,
           "Like --out, but the extension does not choose the format"},
          {"--benchmark_out_format", "json|csv|console",
           Parsed(&flags->benchmark_out_format, ParseFormat), "The format of --benchmark_out"},
      },
      kBenchExamples,
      [flags] { return RunBench(*flags); }};
}

Command ListCommand() {
  const auto json = std::make_shared<bool>();
  return {"list",
          "Show the scenarios and their axes",
          {{"--json", "", json.get(), "Print JSON"}},
          "",
          [json] { return List(*json); }};
}

}  // namespace xla_dev::bench
