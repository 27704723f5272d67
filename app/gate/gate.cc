#include "scenarios/gate/gate.h"

#include <filesystem>
#include <random>
#include <set>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "app/gate/gate_log.h"
#include "app/gate/judging.h"
#include "app/gate/two_commits.h"
#include "reports/gate/shards.h"
#include "system/command_line.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kGateExamples = R"(Examples:
  xla-dev gate --base-ref main --build 'cmake -B build && cmake --build build' --run build/benchmarks
      Builds this branch and its merge base, apart from your tree, and gates their Google Benchmark program.
  xla-dev gate --base-ref main --harness pytest --run 'python3 -m pytest benchmarks'
      The same for tests that use pytest-benchmark.
  xla-dev gate --harness command --base 'old/convert big.png' --new 'build/convert big.png'
      Times two whole processes that are already built.
  xla-dev gate --base 'xla-dev bench hlo --platform host --hlo model=old.hlo' \
               --new 'xla-dev bench hlo --platform host --hlo model=new.hlo'
      Tells whether a changed module is slower.

A shell runs --build. The other commands are split into words, with quotes as in a shell, but no shell runs them.
A policy file is JSON: {"rules": [{"match": "^BM_copy", "metric": "throughput", "floor": "5 GB/s"}]})";

struct GateFlags {
  std::optional<std::string> base;
  std::optional<std::string> candidate;
  std::optional<std::string> base_ref;
  std::optional<std::string> build;
  std::vector<std::string> runs;
  JudgingOptions judging;
  TimingFlags timing;
  std::optional<Nanos> timeout;
  GateOptions options{.seed = std::random_device()()};
};

absl::Status CheckCommandFlags(const GateFlags& flags, Harness harness) {
  const bool by_commits =
      flags.base_ref || flags.build || !flags.runs.empty() || !flags.options.may_share.empty();
  if (by_commits ? flags.base || flags.candidate || !flags.base_ref || flags.runs.empty()
                 : !flags.base || !flags.candidate) {
    return InvalidArgument(
        "give either --base and --new, or --base-ref and --run, with --build if there is one");
  }
  if (!by_commits) {
    XLA_DEV_RETURN_IF_ERROR(Annotate(CheckCommand(harness, *flags.base), "--base"));
    return Annotate(CheckCommand(harness, *flags.candidate), "--new");
  }
  std::set<std::string_view> seen;
  for (const std::string& run : flags.runs) {
    XLA_DEV_RETURN_IF_ERROR(Annotate(CheckCommand(harness, run), "--run"));
    if (!seen.insert(Trim(run)).second)
      return InvalidArgument("--run {} is given twice", Quote(run));
  }
  // An empty ref is most likely a variable that was not set.
  if (flags.base_ref->empty()) return InvalidArgument("--base-ref is empty");
  return absl::OkStatus();
}

FlagTarget SharedFilePatterns(std::vector<Filter>* patterns) {
  const auto store = [patterns](const std::string& pattern) -> absl::Status {
    if (pattern.empty()) return InvalidArgument("it is empty");
    XLA_DEV_ASSIGN_OR_RETURN(patterns->emplace_back(), Filter::Compile(pattern, "pattern"));
    return absl::OkStatus();
  };
  return FlagTarget(store, /*may_repeat=*/true);
}

// Fills in all but the programs.
absl::StatusOr<GateOptions> CompleteOptions(const GateFlags& flags) {
  GateOptions options = flags.options;
  XLA_DEV_RETURN_IF_ERROR(CheckCommandFlags(flags, options.harness));
  XLA_DEV_ASSIGN_OR_RETURN(options.filter, Filter::Compile(flags.judging.filter));
  options.timing = flags.timing.Over(DefaultTiming(options.harness));
  options.timing.timeout = flags.timeout.value_or(options.timing.timeout);
  if (options.timing.min_time == 0)
    return InvalidArgument("--min-time must be a time longer than 0");
  return options;
}

// Any word of a command, or the value of any flag, may name a file that it reads.
std::vector<std::string> PossibleInputs(const GateFlags& flags) {
  std::vector<std::string> lines = flags.runs;
  lines.insert(lines.end(), {flags.base.value_or(""), flags.candidate.value_or("")});
  std::vector<std::string> paths;
  for (const std::string& line : lines) {
    for (const std::string& word : SplitWords(line).value_or(std::vector<std::string>()))
      paths.insert(paths.end(), {word, word.substr(word.rfind('=') + 1)});
  }
  return paths;
}

absl::StatusOr<int> RunGate(const GateFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(GateOptions options, CompleteOptions(flags));
  XLA_DEV_ASSIGN_OR_RETURN(Policy policy, MakePolicy(flags.judging));
  options.written_policy = policy;
  std::error_code ignored;
  const std::string report_folder =
      flags.base_ref ? std::filesystem::temp_directory_path(ignored) : "";
  XLA_DEV_ASSIGN_OR_RETURN(
      const Outputs outputs,
      ChooseComparisonOutputs(kGateKind, flags.judging, PossibleInputs(flags), report_folder));
  TwoCommits commits;
  if (flags.base_ref) {
    const absl::Status status = commits.Prepare(
        {*flags.base_ref, flags.build, flags.runs, flags.judging.policy, flags.judging.outs},
        options, policy);
    if (StopSignal() != 0)
      return Complain("interrupted before anything was measured", kExitSignalBase + StopSignal());
    XLA_DEV_RETURN_IF_ERROR(status);
  } else {
    options.programs = {
        {{"--base", flags.base.value_or("")}, {"--new", flags.candidate.value_or("")}}};
    options.sides = {{options.programs[0].base.text}, {options.programs[0].candidate.text}};
  }
  XLA_DEV_ASSIGN_OR_RETURN(GateSamples samples,
                           GatherPairs(options, policy, GateLog(options.budget).observer()));
  return Conclude(kGateKind, std::move(samples), policy, flags.judging, outputs);
}

}  // namespace

Command GateCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<GateFlags>(GateFlags{.judging = {.command_line = arguments}});
  GateOptions& options = flags->options;
  const std::string use_run = "for several programs, use --base-ref and repeat --run";
  const std::string use_one = "a gate has one";
  return {
      "gate", "Tell whether a change made benchmarks slower",
      WithJudgingFlags(
          flags->judging,
          {
              Flag{"--base-ref", "REF", &flags->base_ref,
                   "Compare this tree with its merge base with REF, each in a worktree of its own"}
                  .OnlyOnce(use_one),
              Flag{"--build", "'COMMAND'", &flags->build,
                   "With --base-ref, a shell command that builds each side"}
                  .OnlyOnce("join the commands with &&"),
              {"--run", "'COMMAND'", &flags->runs,
               "With --base-ref, a benchmark program in each side's folder; may repeat"},
              {"--allow-shared", "REGEX", SharedFilePatterns(&options.may_share),
               "With --base-ref, files that both sides may use although they look like the code "
               "under test; may repeat"},
              Flag{"--base", "'COMMAND'", &flags->base,
                   "Without --base-ref, the benchmark program before the change"}
                  .OnlyOnce(use_run),
              Flag{"--new", "'COMMAND'", &flags->candidate,
                   "Without --base-ref, the benchmark program after the change"}
                  .OnlyOnce(use_run),
              Flag{"--harness", "benchmark|command|pytest", Parsed(&options.harness, ParseHarness),
                   "What the programs are: Google Benchmark (the default), any command to time "
                   "as a whole, or pytest with pytest-benchmark"}
                  .OnlyOnce(use_one),
              {"--fail-fast", "", &options.fails_fast, "Stop at the first regression or failure"},
              Flag{"--shard", "I/N", Parsed(&options.shard, ParseShard),
                   "Gate the Ith of N parts of the benchmarks; compare merges their reports"}
                  .OnlyOnce(use_one),
              {"--budget", "TIME", TimeSpan(&options.budget), "Stop measuring after this long"},
              {"--timeout", "TIME", TimeSpan(&flags->timeout),
               "Fail a benchmark that takes longer than this in one process (default: 2m)"},
              {"--repetitions", "N", flags->timing.Repetitions(),
               "Repeat each benchmark N times for each half of a pair (default: 5, or 1 for a "
               "command)"},
              {"--min-time", "TIME", flags->timing.MinTime(),
               "Measure each repetition for this long (default: 4ms), or repeat a command "
               "for this long (default: 20ms)"},
              {"--per-process", "N", Count(&options.per_process, size_t{1'000'000}),
               "Run N benchmarks in each process (default: 1, or more if the program is slow "
               "to start)"},
              {"--seed", "N", Seed(&options.seed),
               "The seed that orders the two sides of each pair (default: random)"},
              OutFlag(flags->judging.outs,
                      " (unless one is JSON, a time-stamped one goes to this folder, or with "
                      "--base-ref to the temporary one)"),
          }),
      kGateExamples, [flags] { return RunGate(*flags); }};
}

}  // namespace xla_dev::gate
