#include "scenarios/gate/sources/source.h"

#include <algorithm>

#include <re2/re2.h>

#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

// A command whose whole process is timed as one benchmark, called `name`.
class TimedCommand final : public Source {
 public:
  TimedCommand(Invocation program, std::string name, Launcher& launcher)
      : program_(std::move(program)), name_(std::move(name)), launcher_(launcher) {}

  std::vector<std::string> names() const override { return {name_}; }

  // Each process is a repetition. A short command is repeated until it fills the minimum time.
  absl::StatusOr<Measurement> Measure(Names /*names*/, const TimingOptions& timing) const override {
    Sample sample{.iterations = 1, .figures = {{"real_time"}, {"cpu_time"}, {kMemoryFigure}}};
    Measurement measurement;
    Nanos measured = 0;
    for (int runs = 0; runs < timing.repetitions || measured < timing.min_time; ++runs) {
      XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                               launcher_.Time(program_, timing.timeout));
      measurement.wall += ended.wall;
      if (!ended.status.ok()) {
        measurement.crash = ended.Describe();
        return measurement;
      }
      measured += ended.usage.wall;
      sample.figures[0].repetitions.push_back(static_cast<double>(ended.usage.wall));
      sample.figures[1].repetitions.push_back(static_cast<double>(ended.usage.cpu));
      sample.figures[2].repetitions.push_back(static_cast<double>(ended.usage.peak_memory));
    }
    measurement.run.samples.emplace_back(BenchmarkId{name_}, std::move(sample));
    return measurement;
  }

  absl::StatusOr<int> Record(const std::string& /*name*/, const profile::Recorder& recorder,
                             int /*calls*/, Nanos timeout) const override {
    XLA_DEV_ASSIGN_OR_RETURN(const Launcher::Ended ended,
                             launcher_.Run(UnderRecorder(program_, recorder), timeout));
    return ended.status.ok() ? 1 : 0;
  }

 private:
  const Invocation program_;
  const std::string name_;
  Launcher& launcher_;
};

}  // namespace

Invocation UnderRecorder(Invocation program, const profile::Recorder& recorder) {
  constexpr std::string_view kSetting = "PYTHONPATH=";
  for (std::string& word : program.words) {
    if (word.starts_with(kSetting)) word.insert(kSetting.size(), recorder.folder() + ":");
  }
  program.variables.merge(recorder.Variables());
  return program;
}

absl::StatusOr<std::unique_ptr<Source>> OpenSource(Harness harness, const SideCommand& command,
                                                   const std::string& name, Launcher& launcher,
                                                   Nanos timeout, bool may_be_broken) {
  XLA_DEV_ASSIGN_OR_RETURN(Invocation program, Invocation::Parse(command.text, command.folder));
  program.variables = command.variables;
  switch (harness) {
    case Harness::kCommand:
      return std::make_unique<TimedCommand>(std::move(program), name, launcher);
    case Harness::kPytest:
      return OpenPytestSuite(std::move(program), launcher, timeout, may_be_broken);
    case Harness::kBenchmark:
      break;
  }
  return OpenGoogleBenchmark(std::move(program), launcher, timeout);
}

absl::StatusOr<Harness> ParseHarness(const std::string& name) {
  const std::vector<std::string> names = {"benchmark", "command", "pytest"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return InvalidArgument("{}", DescribeUnknown("harness", name, names));
  return static_cast<Harness>(found - names.begin());
}

TimingOptions DefaultTiming(Harness harness) {
  constexpr Nanos kTimeout = 120 * kSecond;
  if (harness == Harness::kCommand)
    return {.repetitions = 1, .min_time = 20 * kMillisecond, .timeout = kTimeout};
  return {.repetitions = 5, .min_time = 4 * kMillisecond, .timeout = kTimeout};
}

absl::Status CheckCommand(Harness harness, const std::string& command) {
  XLA_DEV_RETURN_IF_ERROR(SplitWords(command).status());
  // Of "a && b", only a would be timed, and nothing else would show that.
  const size_t found = FindShellOperator(command);
  if (harness != Harness::kCommand || found == std::string::npos) return absl::OkStatus();
  return InvalidArgument("no shell reads the command, so its {} would not work; write sh -c '...'",
                         Quote(command.substr(found, 1)));
}

bool DefinesBenchmarks(Harness harness, const std::string& source) {
  static const RE2 of_library(R"(benchmark::State|\bBENCHMARK\w*\(|google_benchmark)", RE2::Latin1);
  static const RE2 of_pytest(R"(\bdef \w+\([^)]*\bbenchmark\b)", RE2::Latin1);
  return harness != Harness::kCommand &&
         RE2::PartialMatch(source, harness == Harness::kPytest ? of_pytest : of_library);
}

absl::StatusOr<Sources> OpenSources(Harness harness, const BothSides<SideCommand>& commands,
                                    Launcher& launcher, Nanos timeout,
                                    std::vector<std::string>& warnings) {
  const std::string name(Trim(commands.candidate.text));
  Sources sources;
  // A checkout from before the change may lack the program, or what it needs in order to start.
  const bool may_be_broken = !commands.base.folder.empty();
  auto base = OpenSource(harness, commands.base, name, launcher, timeout, may_be_broken);
  if (!may_be_broken || absl::IsCancelled(base.status()))
    XLA_DEV_RETURN_IF_ERROR(Annotate(base.status(), commands.base.role));
  auto candidate =
      OpenSource(harness, commands.candidate, name, launcher, timeout, /*may_be_broken=*/false);
  XLA_DEV_RETURN_IF_ERROR(Annotate(candidate.status(), commands.candidate.role));
  sources.candidate = *std::move(candidate);
  if (const std::vector<std::string> skipped = sources.candidate->left_out(); !skipped.empty())
    warnings.push_back(fmt::format("NEW skips whole files, so no benchmark in them is gated: {}.",
                                   NameFirstFew(skipped)));
  if (base.ok()) {
    sources.base = *std::move(base);
  } else {
    warnings.push_back(fmt::format("The benchmarks of {} are new, since BASE cannot run it: {}.",
                                   Quote(name), Message(base.status())));
  }
  if (harness == Harness::kPytest && sources.base)
    MatchPytestNames(*sources.base, *sources.candidate);
  return sources;
}

}  // namespace xla_dev::gate
