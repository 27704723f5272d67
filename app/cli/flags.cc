#include "app/cli/flags.h"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "app/cli/console.h"
#include "app/cli/help.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Unlike a plain string, tells an empty value from none.
CLI::Option* AddOptional(CLI::App& app, const std::string& names, std::optional<std::string>& value,
                         const std::string& help) {
  return app.add_option_function<std::string>(
      names, [&](const std::string& text) { value = text; }, help);
}

CLI::Option* AddRepeatable(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                           const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->take_all();
}

void AddOutFlag(CLI::App& app, std::vector<std::string>& outs, const std::string& more = "") {
  AddRepeatable(app, "--out", outs,
                "A .json, .html, .csv, .md, .xml (JUnit) or .prom file, or - for JSON on standard "
                "output; may repeat" +
                    more)
      ->type_name("FILE");
}

void AddDeviceFlags(CLI::App& app, DeviceOptions& options, const std::string& default_devices) {
  AddOptional(app, "--platform", options.platform,
              "By default cuda where there is an NVIDIA GPU or driver, otherwise host")
      ->type_name("host|cuda");
  AddOptional(app, "--device", options.devices,
              "Which devices to use; by default " + default_devices)
      ->type_name("N[,N...]|all");
}

void AddOneDeviceFlags(CLI::App& app, DeviceOptions& options) {
  AddDeviceFlags(app, options, "");
  app.get_option("--device")
      ->type_name("N")
      ->description("Which device to use; by default the first usable one");
}

void AddBenchFlags(CLI::App& app, BenchCommand& bench) {
  Selection& selection = bench.selection;
  app.footer(kBenchFooter);
  app.add_option("scenario", selection.scenarios,
                 "The scenarios to run; by default all, or with --hlo those that use it")
      ->type_name("NAME")
      ->take_all();
  app.add_flag("--quick", selection.quick, "Fewer sizes and shorter runs");
  AddOptional(app, "--suite", bench.suite, "A few short, steady cases, for xla-dev gate")
      ->type_name("gate");
  app.add_option("--set", selection.sets, "Choose an axis's values; may repeat")
      ->type_name("AXIS=V1,V2")
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--hlo", bench.hlo, "A module for the scenarios hlo and streams; may repeat")
      ->type_name("[LABEL=]FILE")
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--filter,--benchmark_filter", selection.filter,
                 "Only the cases whose names match; a leading - excludes them")
      ->type_name("REGEX");
  app.add_flag("--list,--benchmark_list_tests", bench.list,
               "Print the cases' names and measure nothing");
  AddOptional(app, "--repetitions,--benchmark_repetitions", bench.timing.repetitions,
              "Rows for each case; by default 6, or 3 with --quick")
      ->type_name("N");
  AddOptional(app, "--min-time,--benchmark_min_time", bench.timing.min_time,
              "Time to measure in each repetition (by default 16ms, or 10ms with --quick), or a "
              "count of operations such as 100x")
      ->type_name("TIME");
  AddOptional(app, "--timeout", bench.device.timeout,
              "Fail a case that takes longer in all; by default a minute more than it should need")
      ->type_name("TIME");
  AddDeviceFlags(app, bench.device, "the first usable one");
  app.add_flag("--concurrent", selection.concurrent,
               "Quantity several devices together, not in turn");
  AddOutFlag(app, bench.outs, ". By default a time-stamped file in this folder");
  AddOptional(app, "--trace", bench.trace, "Save a Perfetto trace of one more turn of each case")
      ->type_name("FILE");
  app.add_option("--benchmark_format", bench.format, "What standard output gets")
      ->type_name("console|json|csv");
  AddOptional(app, "--benchmark_out", bench.benchmark_out,
              "As --out, whatever the file's extension")
      ->type_name("FILE");
  app.add_option("--benchmark_out_format", bench.benchmark_out_format,
                 "The format of --benchmark_out")
      ->type_name("json|csv|console");
}

void AddRunFlags(CLI::App& app, RunCommand& run) {
  app.footer(kRunFooter);
  app.add_option("module", run.module, "HLO text, as lowered or as optimised")
      ->type_name("FILE")
      ->required();
  app.add_option("--input", run.inputs, "The next parameter's value; by default all are random")
      ->type_name("FILE.npy")
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--seed", run.seed, "For the random inputs; by default 0")->type_name("N");
  app.add_option("--output-dir", run.output_folder, "Where out0.npy and so on go; by default here")
      ->type_name("DIR");
  app.add_flag("--must-compile", run.must_compile,
               "Refuse a module that would have to be evaluated");
  AddOptional(app, "--timeout", run.device.timeout, "Give up after this long; by default 2m")
      ->type_name("TIME");
  AddOptional(app, "--trace", run.trace, "Save a Perfetto trace of a second run")
      ->type_name("FILE");
  AddOneDeviceFlags(app, run.device);
}

void AddJudgingFlags(CLI::App& app, JudgingOptions& options, const std::string& default_out) {
  app.add_option("--filter", options.filter,
                 "Only the benchmarks whose names match; a leading - excludes them")
      ->type_name("REGEX");
  AddOptional(app, "--threshold", options.threshold, "The change to catch; by default 5%")
      ->type_name("N%");
  AddOptional(app, "--policy", options.policy, "Thresholds, metrics, floors and ceilings by name")
      ->type_name("FILE");
  AddRepeatable(app, "--allow-missing", options.allow_missing,
                "Benchmarks that may be missing, skipped or failing in NEW; may repeat")
      ->type_name("REGEX");
  app.add_flag("--strict", options.strict,
               "Exit with 3 if anything is unsettled, even if it does not look slower");
  AddOutFlag(app, options.outs, default_out);
}

void AddCompareFlags(CLI::App& app, CompareCommand& compare) {
  app.footer(kCompareFooter);
  app.add_option("base", compare.base, "A report, or a folder of runs; alone, a report of gate")
      ->type_name("BASE")
      ->required();
  AddOptional(app, "new", compare.candidate, "The same, after the change")->type_name("NEW");
  AddJudgingFlags(app, compare.judging, "");
}

void AddGateFlags(CLI::App& app, GateCommand& gate) {
  app.footer(kGateFooter);
  app.add_option("--base", gate.base, "The benchmark program before the change")
      ->type_name("'COMMAND'")
      ->required();
  app.add_option("--new", gate.candidate, "The one after it")->type_name("'COMMAND'")->required();
  AddJudgingFlags(app, gate.judging, ". By default a time-stamped file in this folder");
  AddOptional(app, "--budget", gate.budget, "Stop after this long in all")->type_name("TIME");
  AddOptional(app, "--timeout", gate.timeout,
              "Fail a benchmark that takes longer in one process; by default 2m")
      ->type_name("TIME");
  AddOptional(app, "--repetitions", gate.timing.repetitions, "In each process; by default 5")
      ->type_name("N");
  AddOptional(app, "--min-time", gate.timing.min_time, "Of each repetition; by default 4ms")
      ->type_name("TIME");
  AddOptional(app, "--per-process", gate.per_process,
              "Benchmarks that one process runs; by default 1, or more if it is slow to start")
      ->type_name("N");
  AddOptional(app, "--seed", gate.seed, "For the order within pairs; by default random")
      ->type_name("N");
}

void AddCheckFlags(CLI::App& app, CheckCommand& check) {
  app.footer(kCheckFooter);
  AddOptional(app, "--level", check.level,
              "1, the default: health and correctness, in seconds. 2: also memory, links and "
              "speeds, in about a minute. 3: also a burn-in")
      ->type_name("1|2|3");
  AddOptional(app, "--duration", check.duration,
              "Of the burn-in, which it turns on; by default 10m, and at least 1s")
      ->type_name("TIME");
  AddOptional(app, "--expect-devices", check.expected_devices,
              "Fail unless just so many are visible")
      ->type_name("N");
  AddOptional(app, "--limits", check.limits, "Your own expected values, and checks to waive")
      ->type_name("FILE");
  app.add_flag("--strict", check.strict, "Fail on warnings too, and on what is unsettled");
  AddOptional(app, "--memory-share", check.memory_share,
              "How much of the free memory level 2 tests; by default 90%, or 25% on host or beside "
              "other processes")
      ->type_name("N%");
  AddOptional(app, "--node-name", check.node_name, "In the report; by default the host's name")
      ->type_name("NAME");
  AddOptional(app, "--timeout", check.device.timeout,
              "Fail a device that makes no progress for this long; by default 1m")
      ->type_name("TIME");
  AddDeviceFlags(app, check.device, "all");
  app.get_option("--platform")
      ->description("By default cuda, and then finding no GPU is a failure");
  AddOutFlag(app, check.outs,
             ". %h is the node's name, %r the rank and %t the time. By default a time-stamped file "
             "in this folder");
}

void AddFleetFlags(CLI::App& app, FleetCommand& fleet) {
  app.footer(kFleetFooter);
  app.add_option("reports", fleet.reports,
                 "Reports of check, folders of them, or logs that hold them")
      ->type_name("PATH")
      ->required()
      ->take_all();
  AddOptional(app, "--hosts", fleet.hosts, "The hosts that should have reported")
      ->type_name("FILE");
  AddOptional(app, "--max-age", fleet.max_age,
              "How much older than the newest a host's report may be; by default 7d")
      ->type_name("TIME");
  app.add_flag("--bad-hosts", fleet.bad_hosts, "Print only the bad hosts, as scontrol takes them");
  AddOptional(app, "--write-limits", fleet.write_limits,
              "Save the healthy devices' figures, for check --limits")
      ->type_name("FILE");
  AddOutFlag(app, fleet.outs);
}

void AddReportFlags(CLI::App& app, ReportCommand& report) {
  app.footer(kReportFooter);
  app.add_option("reports", report.reports, "Reports to overlay, or a folder of them for a trend")
      ->type_name("PATH")
      ->required()
      ->take_all();
  AddOutFlag(app, report.outs, ". By default the report is printed");
}

void AddStressFlags(CLI::App& app, StressCommand& stress) {
  AddOptional(app, "--duration", stress.duration, "By default 10s")->type_name("TIME");
  AddOptional(app, "--operations", stress.operations, "Stop after about so many")->type_name("N");
  AddOptional(app, "--seed", stress.seed, "Gives the same operations again; by default random")
      ->type_name("N");
  AddOptional(app, "--threads", stress.threads, "By default 8")->type_name("N");
  AddOptional(app, "--timeout", stress.device.timeout,
              "Call it a hang after so long without progress; by default 1m")
      ->type_name("TIME");
  AddOneDeviceFlags(app, stress.device);
}

// CLI11 would list what it did not expect. The nearest known word is of more use.
std::string DescribeStray(const CLI::App& app, const std::string& stray) {
  std::vector<std::string> known;
  if (!stray.starts_with('-')) {
    for (const CLI::App* command : app.get_subcommands(nullptr)) {
      known.push_back(command->get_name());
    }
    if (known.empty()) return "unexpected argument " + Quote(stray);
    return DescribeUnknown("command", stray, known);
  }
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  return DescribeUnknown("option", stray.substr(0, stray.find('=')), known);
}

CommandHelp DescribeCommand(const CLI::App& app) {
  CommandHelp help{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    CommandHelp::Flag flag{
        .value = option->get_type_size() == 0 ? "" : option->get_type_name(),
        .help = option->get_description(),
        .required = option->get_required(),
        .repeats = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll};
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    (flag.names.empty() ? help.arguments : help.flags).push_back(flag);
  }
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    help.commands.push_back(DescribeCommand(*command));
  }
  return help;
}

std::vector<std::string> Normalise(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    // Google Benchmark's tools run a program with its flags and no command.
    if (i == 1 && word.starts_with("--benchmark_")) words.emplace_back("bench");
    // CLI11 would give "--filter=" the next argument for its value.
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.insert(words.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      words.push_back(word);
    }
  }
  std::ranges::reverse(words);  // As CLI11 takes them.
  return words;
}

}  // namespace

Invocation ParseFlags(const std::vector<std::string>& arguments) {
  CLI::App app("Benchmarks an accelerator through an XLA-style device runtime.", "xla-dev");
  app.set_version_flag("--version", std::string("xla-dev ") + Version());
  app.option_defaults()->take_last();
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  // A newer CLI11 would reflow the examples as prose.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); })
      formatter.enable_footer_formatting(false);
  }(*app.get_formatter());

  BenchCommand bench{.command_line = arguments};
  CLI::App* const bench_app = app.add_subcommand("bench", "Quantity what pays on this machine");
  AddBenchFlags(*bench_app, bench);

  RunCommand run;
  CLI::App* const run_app = app.add_subcommand("run", "Run an HLO module and save its outputs");
  AddRunFlags(*run_app, run);

  GateCommand gate{.judging = {.command_line = arguments}};
  CLI::App* const gate_app =
      app.add_subcommand("gate", "Tell whether a change made benchmarks slower");
  AddGateFlags(*gate_app, gate);

  CompareCommand compare{.judging = {.command_line = arguments}};
  CLI::App* const compare_app = app.add_subcommand("compare", "Tell the same from stored reports");
  AddCompareFlags(*compare_app, compare);

  CheckCommand check{.command_line = arguments};
  CLI::App* const check_app =
      app.add_subcommand("check", "Tell whether this machine's devices are sound");
  AddCheckFlags(*check_app, check);

  FleetCommand fleet{.command_line = arguments};
  CLI::App* const fleet_app =
      app.add_subcommand("fleet", "Find the bad machines among many, from their reports");
  AddFleetFlags(*fleet_app, fleet);

  StressCommand stress;
  CLI::App* const stress_app =
      app.add_subcommand("stress", "Try the runtime and the driver with random work and faults");
  AddStressFlags(*stress_app, stress);

  ReportCommand report;
  CLI::App* const report_app =
      app.add_subcommand("report", "Turn stored reports into a page, or into another format");
  AddReportFlags(*report_app, report);

  ListCommand list;
  CLI::App* const list_app = app.add_subcommand("list", "Show the scenarios and their axes");
  list_app->add_flag("--json", list.json, "Print JSON");

  DevicesCommand devices;
  CLI::App* const devices_app = app.add_subcommand("devices", "Show the devices");
  devices_app->add_flag("--json", devices.json, "Print JSON");
  AddDeviceFlags(*devices_app, devices.device, "all");
  AddOptional(*devices_app, "--timeout", devices.device.timeout, "How long opening them may take")
      ->type_name("TIME");

  GenerateCommand generate;
  CLI::App* const generate_app =
      app.add_subcommand("generate", "Print the man page, or a shell's completion script");
  generate_app->add_option("what", generate.what, "Which of them")
      ->type_name("man|bash|zsh")
      ->required();
  app.footer(kFooter);

  try {
    std::vector<std::string> words = Normalise(arguments);
    app.parse(words);
  } catch (const CLI::Success& request) {
    return Exit{app.exit(request)};
  } catch (const CLI::ParseError& error) {
    return Exit{Complain(error.what(), kExitUsage)};
  }
  std::vector<CLI::App*> levels = app.get_subcommands(nullptr);
  levels.insert(levels.begin(), &app);
  for (const CLI::App* level : levels) {
    const std::vector<std::string> strays = level->remaining();
    if (!strays.empty()) return Exit{Complain(DescribeStray(*level, strays.front()), kExitUsage)};
  }
  if (bench_app->parsed()) return bench;
  if (run_app->parsed()) return run;
  if (gate_app->parsed()) return gate;
  if (compare_app->parsed()) return compare;
  if (check_app->parsed()) return check;
  if (fleet_app->parsed()) return fleet;
  if (stress_app->parsed()) return stress;
  if (report_app->parsed()) return report;
  if (generate_app->parsed()) return GenerateCommand{generate.what, DescribeCommand(app)};
  if (list_app->parsed()) return list;
  if (devices_app->parsed()) return devices;
  PrintError(app.help());
  return Exit{kExitUsage};
}

}  // namespace xla_dev
