#include "scenarios/gate/sources/source.h"
#include "xla_dev/base/status.h"

namespace xla_dev::gate {
namespace {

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

 private:
  const Invocation program_;
  const std::string name_;
  Launcher& launcher_;
};

}  // namespace

std::unique_ptr<Source> OpenTimedCommand(Invocation program, std::string name, Launcher& launcher) {
  return std::make_unique<TimedCommand>(std::move(program), std::move(name), launcher);
}

}  // namespace xla_dev::gate
