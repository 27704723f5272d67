#include <filesystem>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "app/gate/bisection.h"
#include "reports/policy/policy.h"
#include "scenarios/gate/bisect/releases.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kBisectExamples = R"(Examples:
  xla-dev bisect --jax 0.7.2..0.12.2 -- python step.py
      Finds each release of JAX that made the script slower, and says on which lines.
  xla-dev bisect --jax 0.7.2..0.12.2 --program step.mlir
      The same for a saved program, without the time of importing and compiling.
  xla-dev bisect --python old/bin/python --python mid/bin/python --python new/bin/python -- python step.py
      Uses only these environments, and needs no network.
  xla-dev bisect --commits v1.4..main --build make --run build/my_benchmarks
      Finds each commit that made a Google Benchmark program slower, apart from your tree.

Exit status: 1 if a slowdown was found, 0 if there is none, and 3 if that could not be settled.)";

absl::Status CheckFlags(const BisectFlags& flags) {
  if (flags.commits.has_value() == (flags.releases.has_value() || !flags.pythons.empty()))
    return InvalidArgument("give either --commits, or --jax or several --python");
  if (!flags.commits && !flags.releases && flags.pythons.size() < 2)
    return InvalidArgument("without --jax, give --python at least twice");
  if (int{flags.run.has_value()} + int{flags.program.has_value()} + int{!flags.command.empty()} !=
      1)
    return InvalidArgument("give one thing to measure: a command after --, --run or --program");
  if (flags.releases == "" || flags.commits == "") return InvalidArgument("the range is empty");
  std::error_code error;
  if (flags.save && (flags.save->empty() || (std::filesystem::exists(*flags.save, error) &&
                                             !std::filesystem::is_empty(*flags.save, error))))
    return InvalidArgument("--save {}: it needs a new or empty folder", Quote(*flags.save));
  return CheckCommand(flags.ChosenHarness(), flags.run.value_or("true"));
}

absl::StatusOr<int> RunBisect(const BisectFlags& flags) {
  if (flags.cleans) {
    RemoveFolder(JaxReleases::CacheFolder());
    std::error_code error;
    if (std::filesystem::exists(JaxReleases::CacheFolder(), error))
      return InvalidArgument("cannot remove all of {}", Quote(JaxReleases::CacheFolder().string()));
    return PrintResult(fmt::format("{} is removed.\n", JaxReleases::CacheFolder().string()));
  }
  XLA_DEV_RETURN_IF_ERROR(CheckFlags(flags));
  TimingOptions timing = DefaultTiming(flags.ChosenHarness());
  // A repetition of a saved program has many steps, so its process is what varies.
  if (flags.program) timing.repetitions = 2;
  SearchOptions options{
      .harness = flags.ChosenHarness(),
      .command_name = flags.run.value_or(Join(flags.command, " ")),
      .timing = flags.timing.Over(timing),
      .observer = [](const std::string& text) { PrintError(Printable(text) + "\n"); }};
  options.timing.timeout = flags.timeout.value_or(options.timing.timeout);
  XLA_DEV_ASSIGN_OR_RETURN(options.filter, Filter::Compile(flags.filter));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, Policy::Create({.threshold = flags.threshold}));
  options.threshold = policy.RulesFor({}).threshold.value_or(kDefaultThreshold);
  Outputs outputs(kBisectKind);
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  std::error_code ignored;
  outputs.AlwaysKeepJson(flags.commits ? std::filesystem::temp_directory_path(ignored) : "");
  std::vector<std::string> inputs = flags.command;
  inputs.push_back(flags.program.value_or(""));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(inputs));

  BisectReport report{.context = DescribeRun(kBisectKind, flags.command_line)};
  const absl::Status status = flags.commits ? BisectCommits(flags, options, report)
                                            : BisectReleases(flags, options, report);
  report.context.complete = status.ok();
  if (report.steps.empty()) {
    if (StopSignal() != 0)
      return Complain("interrupted before a step was found", kExitSignalBase + StopSignal());
    XLA_DEV_RETURN_IF_ERROR(status);
  }
  if (!status.ok())
    report.problems.push_back("The search ended early, so there may be more steps: " +
                              (StopSignal() != 0 ? "interrupted" : Message(status)) + ".");
  return Publish({std::move(report)}, outputs);
}

}  // namespace

Command BisectCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<BisectFlags>(BisectFlags{.command_line = arguments});
  return {
      "bisect",
      "Find the releases of JAX or the commits that made something slower, and say why",
      {
          {"command", "COMMAND", &flags->command, "After --, a command to time as a whole"},
          {"--jax", "OLD..NEW", &flags->releases,
           "Search these releases of JAX, each installed apart from your environment"},
          {"--python", "FILE", &flags->pythons,
           "A Python that already has one of the releases; may repeat"},
          {"--commits", "OLD..NEW", &flags->commits,
           "Search these commits, each in a worktree of its own"},
          Flag{"--build", "'COMMAND'", &flags->build,
               "With --commits, a shell command that builds each"}
              .Needing("--commits")
              .OnlyOnce("join the commands with &&"),
          Flag{"--run", "'COMMAND'", &flags->run, "A benchmark program, as for gate"}.OnlyOnce(
              "a bisection has one"),
          Flag{"--program", "FILE|FOLDER", &flags->program,
               "A saved program to time under each release"}
              .Excluding({"--commits", "--harness"})
              .OnlyOnce("a bisection has one"),
          {"--harness", "benchmark|command|pytest", Parsed(&flags->harness, ParseHarness),
           "What is run (default: Google Benchmark for --run, and a command after --)"},
          Flag{"--allow-shared", "REGEX", SharedFilePatterns(&flags->may_share),
               "With --commits, files that all commits may use, as for gate; may repeat"}
              .Needing("--commits"),
          {"--filter", "REGEX", &flags->filter,
           "Follow only the benchmarks whose names match; a leading - excludes them"},
          {"--threshold", "N%", &flags->threshold, "The smallest slowdown to report (default: 5%)"},
          {"--timeout", "TIME", TimeSpan(&flags->timeout),
           "Skip a version whose process takes longer than this (default: 2m)"},
          {"--repetitions", "N", flags->timing.Repetitions(),
           "Repeat each benchmark N times in each process, as for gate"},
          {"--min-time", "TIME", flags->timing.MinTime(),
           "Measure each repetition for this long, as for gate"},
          Flag{"--save", "DIR", &flags->save,
               "The folder for a bug report on JAX (default: a time-stamped one in this folder)"}
              .Excluding({"--commits"}),
          Flag{"--clean", "", &flags->cleans,
               "Remove the releases that earlier bisections have installed, and do nothing else"}
              .Excluding({"--jax", "--commits", "--python"}),
          OutFlag(flags->outs,
                  ". If none is JSON, a time-stamped JSON file goes to this folder, or with "
                  "--commits to the temporary folder"),
      },
      kBisectExamples,
      [flags] { return RunBisect(*flags); }};
}

}  // namespace xla_dev::gate
