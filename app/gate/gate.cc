#include "scenarios/gate/gate.h"

#include <filesystem>
#include <functional>
#include <random>
#include <set>
#include <span>
#include <string>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "app/gate/judging.h"
#include "app/gate/two_commits.h"
#include "reports/formats/text.h"
#include "reports/gate/comparison_report.h"
#include "reports/gate/decide.h"
#include "system/command_line.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

// Tells on standard error how a gate is going: by a bar on a terminal, and by lines in a log.
class GateLog {
 public:
  explicit GateLog(Nanos budget) : budget_(budget) {}
  GateLog(const GateLog&) = delete;
  GateLog& operator=(const GateLog&) = delete;
  ~GateLog() { bar_.Clear(); }

  // The observer refers to this object.
  GateObserver observer();

 private:
  void PrintForecast(const GateForecast& forecast);
  void ShowProgress(double share, const std::string& activity, bool is_milestone);
  void PrintFailures(const GateSamples& samples, std::span<const BenchmarkVerdict> failures);

  const Nanos budget_;
  const Nanos start_ = Now();
  Nanos last_line_ = start_;
  ProgressBar bar_;
};

std::string FormatWait(Nanos time) {
  const auto nanos = static_cast<double>(time);
  return time < 120 * kSecond ? FormatDuration(nanos) : fmt::format("{:.0f} min", nanos / 60e9);
}

GateObserver GateLog::observer() {
  return {std::bind_front(&GateLog::PrintForecast, this),
          std::bind_front(&GateLog::ShowProgress, this),
          std::bind_front(&GateLog::PrintFailures, this)};
}

void GateLog::PrintForecast(const GateForecast& forecast) {
  bar_.Clear();
  const Nanos least = forecast.round * static_cast<Nanos>(kPairsToPass);
  const Nanos most = forecast.round * static_cast<Nanos>(kUsualMostPairs);
  std::string text = fmt::format("Expected duration: {} to {}, for {} to {} pairs of {}.",
                                 FormatWait(least), FormatWait(most), kPairsToPass, kUsualMostPairs,
                                 FormatCount(forecast.benchmarks, "benchmark"));
  if (forecast.per_process > 1)
    text += fmt::format(" Each process runs up to {} of them.", forecast.per_process);
  if (budget_ > 0 && budget_ < most)
    text += fmt::format(" The budget ends it after {}.", FormatWait(budget_));
  PrintError(Wrap("", text));
  if (budget_ > 0 && budget_ < forecast.round * static_cast<Nanos>(kCheckpoints.front()))
    Warn(
        fmt::format("The budget will probably end before {} pairs have run, and the gate cannot "
                    "pass with fewer. Raise --budget.",
                    kCheckpoints.front()));
}

void GateLog::ShowProgress(double share, const std::string& activity, bool is_milestone) {
  constexpr Nanos kLongestSilence = 15 * kSecond;
  if (bar_.enabled()) return bar_.Show(share, activity);
  if (!is_milestone && Now() - last_line_ < kLongestSilence) return;
  last_line_ = Now();
  const Nanos seconds = (last_line_ - start_) / kSecond;
  PrintError(fmt::format("[{}:{:02}] {}\n", seconds / 60, seconds % 60, Printable(activity)));
}

void GateLog::PrintFailures(const GateSamples& samples,
                            std::span<const BenchmarkVerdict> failures) {
  bar_.Clear();
  Causes causes;
  for (const BenchmarkVerdict& one : failures)
    causes.Add(samples.benchmarks[one.benchmark].NameAndLabel(), DescribeVerdict(one));
  for (const Document::List::Item& item : causes.AsList("").items)
    PrintError(Printable(item.name + " " + item.lines.front()) + "\n");
}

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
  bool prints_plugin = false;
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
  if (flags.prints_plugin) return PrintResult(PluginThatWaits());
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
        {*flags.base_ref, "", flags.build, flags.runs, flags.judging.policy, flags.judging.outs},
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
               "With --base-ref, let both sides use these files, which the gate would otherwise "
               "refuse as shared code; may repeat"},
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
              Flag{"--print-pytest-plugin", "", &flags->prints_plugin,
                   "Only print a plug-in that makes pytest-benchmark wait for JAX as the gate "
                   "does, for a nightly job"}
                  .Excluding({"--base-ref", "--base"}),
              {"--fail-fast", "", &options.fails_fast, "Stop at the first regression or failure"},
              Flag{"--shard", "I/N", Parsed(&options.shard, ParseShard),
                   "Gate the Ith of N parts of the benchmarks; compare merges their reports"}
                  .OnlyOnce(use_one),
              {"--budget", "TIME", TimeSpan(&options.budget), "Stop measuring after this long"},
              {"--timeout", "TIME", TimeSpan(&flags->timeout),
               "Fail a benchmark that takes longer than this in one process (default: 2m)"},
              {"--repetitions", "N", flags->timing.Repetitions(),
               "Repeat each benchmark N times in each process of BASE or NEW (default: 5, or 1 for "
               "a command)"},
              {"--min-time", "TIME", flags->timing.MinTime(),
               "Measure each repetition for this long (default: 4ms), or repeat a command "
               "for this long (default: 20ms)"},
              {"--per-process", "N", Count(&options.per_process, size_t{1'000'000}),
               "Run N benchmarks in each process (default: 1, or more if the program is slow "
               "to start)"},
              {"--seed", "N", Seed(&options.seed),
               "The seed that orders the two sides of each pair (default: random)"},
              OutFlag(flags->judging.outs,
                      ". If none is JSON, a time-stamped JSON file goes to this folder, or with "
                      "--base-ref to the temporary folder"),
          }),
      kGateExamples, [flags] { return RunGate(*flags); }};
}

}  // namespace xla_dev::gate
