#include "scenarios/bench/harness/turn.h"

#include "system/running_clock.h"

namespace xla_dev::bench {

Turn::Turn(const Request& request) : request_(request) {
  // The memory is touched now, so that no lap pays for a page fault.
  laps_.resize(request.count / request.batch + 1);
  laps_.clear();
}

absl::Status Turn::Measure(Run run) {
  return request_.observer ? request_.observer([&] { return Time(run); }) : Time(run);
}

absl::Status Turn::Time(Run run) {
  const Nanos cpu_before = ProcessCpuTime();
  const Nanos start = Now();
  XLA_DEV_ASSIGN_OR_RETURN(const Span span, run(laps_));
  const Nanos wall = std::max<Nanos>(Now() - start, 1);
  const Nanos cpu = ProcessCpuTime() - cpu_before;
  if (span.elapsed <= 0) return Internal("the clock did not advance during the measurement");

  operations_ += span.operations;
  elapsed_ += span.elapsed;
  wall_ += wall;
  cpu_ += static_cast<double>(cpu) * static_cast<double>(span.elapsed) / static_cast<double>(wall);
  return absl::OkStatus();
}

absl::Status Turn::MeasureQueued(int64_t depth, absl::FunctionRef<absl::Status()> enqueue,
                                 absl::FunctionRef<absl::Status()> wait) {
  if (request_.sweep) depth = 1;
  return Measure([&](std::vector<double>& laps) -> absl::StatusOr<Span> {
    Span span{0, count()};
    for (int64_t left = count(); left > 0; left -= depth) {
      const int64_t size = std::min(depth, left);
      XLA_DEV_RETURN_IF_ERROR(Sweep());
      const Nanos start = Now();
      for (int64_t i = 0; i < size; ++i) XLA_DEV_RETURN_IF_ERROR(enqueue());
      XLA_DEV_RETURN_IF_ERROR(wait());
      const Nanos elapsed = Now() - start;
      span.elapsed += elapsed;
      laps.push_back(static_cast<double>(elapsed) / static_cast<double>(size));
    }
    batch_ = depth;
    return span;
  });
}

absl::Status Turn::MeasurePrepared(absl::FunctionRef<absl::Status()> prepare,
                                   absl::FunctionRef<absl::Status()> operation) {
  batch_ = 1;
  return Measure([&](std::vector<double>& laps) -> absl::StatusOr<Span> {
    Span span{0, count()};
    for (int64_t i = 0; i < count(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(prepare());
      const Nanos start = Now();
      XLA_DEV_RETURN_IF_ERROR(operation());
      const Nanos elapsed = Now() - start;
      span.elapsed += elapsed;
      laps.push_back(static_cast<double>(elapsed));
    }
    return span;
  });
}

void Turn::Forget() {
  operations_ = elapsed_ = wall_ = 0;
  cpu_ = 0;
  laps_.clear();
}

void Turn::AddTo(Repetition& repetition) const {
  repetition.iterations += operations_;
  repetition.real_ns += static_cast<double>(elapsed_);
  repetition.cpu_ns += cpu_;
  repetition.batch = batch_;
  repetition.turn_ns.push_back(OperationTime());
  for (const double lap : laps_) repetition.latencies.Add(lap);
  for (const auto& [name, values] : notes_) {
    std::vector<double>& all = repetition.notes[name];
    all.insert(all.end(), values.begin(), values.end());
  }
}

}  // namespace xla_dev::bench
