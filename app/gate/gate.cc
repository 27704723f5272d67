#include "scenarios/gate/gate.h"

#include <random>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "reports/formats/text.h"
#include "reports/gate/decide.h"
#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

absl::StatusOr<GateOptions> ParseGateOptions(const GateCommand& command) {
  GateOptions options{
      .base = command.base, .candidate = command.candidate, .seed = std::random_device()()};
  ASSIGN_OR_RETURN(options.filter, Filter::Compile(command.judging.filter));
  RETURN_IF_ERROR(ApplyTimingFlags(command.timing, options.timing));
  if (options.timing.min_time == 0)
    return InvalidArgument("--min-time must be a time longer than 0");
  RETURN_IF_ERROR(ParseTimeFlag("--budget", command.budget, options.budget));
  RETURN_IF_ERROR(ParseTimeFlag("--timeout", command.timeout, options.timing.timeout));
  int64_t per_process = 0;
  RETURN_IF_ERROR(ParseCountFlag("--per-process", command.per_process, 1'000'000, per_process));
  options.per_process = per_process;
  RETURN_IF_ERROR(ParseSeedFlag(command.seed, options.seed));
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
    Warn("That is likely to be before the first look, which never passes.");
}

// Any word of a command, or the value of any flag, may name a file that it reads.
std::vector<std::string> PossibleInputs(const GateCommand& command) {
  std::vector<std::string> paths;
  for (const std::string& line : {command.base, command.candidate}) {
    for (const std::string& word : SplitWords(line).value_or(std::vector<std::string>()))
      paths.insert(paths.end(), {word, word.substr(word.rfind('=') + 1)});
  }
  return paths;
}

absl::StatusOr<int> RunGate(const GateCommand& command) {
  ASSIGN_OR_RETURN(const GateOptions options, ParseGateOptions(command));
  ASSIGN_OR_RETURN(const Policy policy, MakePolicy(command.judging));
  ASSIGN_OR_RETURN(const Outputs outputs,
                   ChooseComparisonOutputs("gate", command.judging, PossibleInputs(command)));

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
  RETURN_IF_ERROR(samples.status());
  return Conclude("gate", *std::move(samples), policy, command.judging, outputs);
}

}  // namespace

int Run(const GateCommand& command) { return ExitCodeOf(RunGate(command)); }

}  // namespace xla_dev
