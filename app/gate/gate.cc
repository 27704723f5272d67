#include "scenarios/gate/gate.h"

#include <random>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "app/gate/judging.h"
#include "reports/formats/text.h"
#include "reports/gate/decide.h"
#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kGateExamples = R"(Examples:
  xla-dev gate --base old/my_benchmarks --new build/my_benchmarks --out gate.json --out gate.xml
      Gates any Google Benchmark program.
  xla-dev gate --base 'xla-dev bench hlo --platform host --hlo model=old.hlo' \
               --new 'xla-dev bench hlo --platform host --hlo model=new.hlo'
      Tells whether a changed module is slower.

Commands are split into words, with quotes as in a shell, but no shell runs them.
A policy file is JSON: {"rules": [{"match": "^BM_copy", "metric": "throughput", "floor": "5 GB/s"}]})";

struct GateFlags {
  std::string base;
  std::string candidate;
  JudgingOptions judging;
  TimingFlags timing;
  std::optional<std::string> budget;
  std::optional<std::string> timeout;
  std::optional<std::string> per_process;
  std::optional<std::string> seed;
};

absl::StatusOr<GateOptions> ParseGateOptions(const GateFlags& flags) {
  GateOptions options{
      .base = flags.base, .candidate = flags.candidate, .seed = std::random_device()()};
  XLA_DEV_ASSIGN_OR_RETURN(options.filter, Filter::Compile(flags.judging.filter));
  XLA_DEV_RETURN_IF_ERROR(ApplyTimingFlags(flags.timing, options.timing));
  if (options.timing.min_time == 0)
    return InvalidArgument("--min-time must be a time longer than 0");
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--budget", flags.budget, options.budget));
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--timeout", flags.timeout, options.timing.timeout));
  int64_t per_process = 0;
  XLA_DEV_RETURN_IF_ERROR(
      ParseCountFlag("--per-process", flags.per_process, 1'000'000, per_process));
  options.per_process = per_process;
  XLA_DEV_RETURN_IF_ERROR(ParseSeedFlag(flags.seed, options.seed));
  return options;
}

std::string FormatWait(Nanos time) {
  const auto nanos = static_cast<double>(time);
  return time < 120 * kSecond ? FormatDuration(nanos) : fmt::format("{:.0f} min", nanos / 60e9);
}

void PrintForecast(const GateForecast& forecast, Nanos budget) {
  const Nanos least = forecast.round * static_cast<Nanos>(kPairsToPass);
  const Nanos most = forecast.round * static_cast<Nanos>(kUsualMostPairs);
  std::string text = fmt::format("Expected duration: {} to {}, for {} to {} pairs of {}.",
                                 FormatWait(least), FormatWait(most), kPairsToPass, kUsualMostPairs,
                                 FormatCount(forecast.benchmarks, "benchmark"));
  if (forecast.per_process > 1)
    text += fmt::format(" Each process runs up to {} of them.", forecast.per_process);
  if (budget > 0 && budget < most)
    text += fmt::format(" The budget ends it after {}.", FormatWait(budget));
  PrintError(Wrap("", text));
  if (budget > 0 && budget < forecast.round * static_cast<Nanos>(kCheckpoints.front()))
    Warn(
        fmt::format("The budget will probably end before {} pairs have run, and the gate cannot "
                    "pass with fewer. Raise --budget.",
                    kCheckpoints.front()));
}

// Any word of a command, or the value of any flag, may name a file that it reads.
std::vector<std::string> PossibleInputs(const GateFlags& flags) {
  std::vector<std::string> paths;
  for (const std::string& line : {flags.base, flags.candidate}) {
    for (const std::string& word : SplitWords(line).value_or(std::vector<std::string>()))
      paths.insert(paths.end(), {word, word.substr(word.rfind('=') + 1)});
  }
  return paths;
}

absl::StatusOr<int> RunGate(const GateFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(const GateOptions options, ParseGateOptions(flags));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, MakePolicy(flags.judging));
  XLA_DEV_ASSIGN_OR_RETURN(const Outputs outputs,
                           ChooseComparisonOutputs("gate", flags.judging, PossibleInputs(flags)));

  ProgressBar bar(1);
  const GateObserver observer{
      .forecast =
          [&](const GateForecast& forecast) {
            bar.Clear();
            PrintForecast(forecast, options.budget);
          },
      .progress = [&](double share, const std::string& activity) { bar.Show(share, activity); }};
  absl::StatusOr<GateSamples> samples = GatherPairs(options, policy, observer);
  bar.Clear();
  XLA_DEV_RETURN_IF_ERROR(samples.status());
  return Conclude("gate", *std::move(samples), policy, flags.judging, outputs);
}

}  // namespace

Command GateCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<GateFlags>(GateFlags{.judging = {.command_line = arguments}});
  return {"gate", "Tell whether a change made benchmarks slower",
          WithJudgingFlags(
              flags->judging,
              {
                  {"--base", "'COMMAND'", &flags->base, "The benchmark program before the change",
                   /*required=*/true},
                  {"--new", "'COMMAND'", &flags->candidate,
                   "The benchmark program after the change", /*required=*/true},
                  {"--budget", "TIME", &flags->budget, "Stop the whole gate after this long"},
                  {"--timeout", "TIME", &flags->timeout,
                   "Fail a benchmark that takes longer than this in one process (default: 2m)"},
                  {"--repetitions", "N", &flags->timing.repetitions,
                   "Repeat each benchmark N times in each process (default: 5)"},
                  {"--min-time", "TIME", &flags->timing.min_time,
                   "Measure each repetition for this long (default: 4ms)"},
                  {"--per-process", "N", &flags->per_process,
                   "Run N benchmarks in each process (default: 1, or more if the program is slow "
                   "to start)"},
                  {"--seed", "N", &flags->seed,
                   "The seed that orders the two sides of each pair (default: random)"},
                  OutFlag(flags->judging.outs, kTimeStampedByDefault),
              }),
          kGateExamples, [flags] { return RunGate(*flags); }};
}

}  // namespace xla_dev::gate
