#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scenarios/bench/harness/case_result.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/pattern.h"
#include "xla_dev/base/status.h"

namespace xla_dev::bench {

// Runs `operation` `count` times, and appends the mean time of each `batch` of them to `laps`.
template <typename Operation>
absl::Status TimeLaps(int64_t count, int64_t batch, std::vector<double>& laps,
                      const Operation& operation) {
  Nanos start = Now();
  for (int64_t left = count; left > 0; left -= batch) {
    const int64_t size = std::min(batch, left);
    for (int64_t i = 0; i < size; ++i) XLA_DEV_RETURN_IF_ERROR(operation());
    const Nanos end = Now();
    laps.push_back(static_cast<double>(end - start) / static_cast<double>(size));
    start = end;
  }
  return absl::OkStatus();
}

// One case's share of a round. The workload lays down fresh data, has a number of operations
// measured, and verifies the outcome. Only what it passes to a Measure function is timed.
class Turn {
 public:
  using Sweeper = std::function<absl::Status()>;
  // Wraps the measured work, so that it can be traced.
  using Observer = std::function<absl::Status(absl::FunctionRef<absl::Status()> measured)>;

  struct Request {
    uint64_t seed = 0;  // Different in every turn of every case.
    int64_t count = 1;
    int64_t batch = 1;  // Operations to a lap, where one is too short for the clock.
    bool opens_repetition = false;
    // For cold caches: runs before each operation, outside its time.
    Sweeper sweep;
    Observer observer;  // For a trace.
  };

  struct Span {
    Nanos elapsed;
    int64_t operations;
  };

  explicit Turn(const Request& request);

  uint64_t seed() const { return request_.seed; }
  Pattern pattern() const { return Pattern(request_.seed); }
  int64_t count() const { return request_.count; }
  int64_t batch() const { return request_.batch; }

  // True once in each repetition: the time for side measurements that cost too much for every turn.
  bool opens_repetition() const { return request_.opens_repetition; }

  // Times count() calls of `operation`, and then `finish`, which waits for what they left queued.
  template <typename Operation, typename Finish = absl::Status (*)()>
  absl::Status MeasureEach(const Operation& operation, const Finish& finish = &absl::OkStatus) {
    if (request_.sweep) return MeasureQueued(1, operation, finish);
    // A warm-up: preparing the data let threads sleep and caches go cold.
    constexpr int64_t kShortFrom = 3;
    if (count() >= kShortFrom) {
      XLA_DEV_RETURN_IF_ERROR(operation());
      XLA_DEV_RETURN_IF_ERROR(finish());
    }
    return Measure([&](std::vector<double>& laps) -> absl::StatusOr<Span> {
      const Nanos start = Now();
      XLA_DEV_RETURN_IF_ERROR(TimeLaps(count(), batch(), laps, operation));
      XLA_DEV_RETURN_IF_ERROR(finish());
      return Span{Now() - start, count()};
    });
  }

  // Times count() calls of `enqueue`, with a `wait` after each `depth` of them.
  absl::Status MeasureQueued(int64_t depth, absl::FunctionRef<absl::Status()> enqueue,
                             absl::FunctionRef<absl::Status()> wait);

  // Times count() calls of `operation`, each after a call of `prepare` that is not timed.
  absl::Status MeasurePrepared(absl::FunctionRef<absl::Status()> prepare,
                               absl::FunctionRef<absl::Status()> operation);

  // Empties the caches, if the case is of cold caches. The Measure functions above call this.
  absl::Status Sweep() const { return request_.sweep ? request_.sweep() : absl::OkStatus(); }

  // For operations that overlap. `run` appends their latencies to the laps, and returns the span
  // that counts. Several calls add up.
  using Run = absl::FunctionRef<absl::StatusOr<Span>(std::vector<double>& laps)>;
  absl::Status Measure(Run run);

  // Drops all that has been measured, so that it can be measured again.
  void Forget();

  // A further figure for the row, which shows the median of those noted under one name.
  void Note(const std::string& name, double value) { notes_[name].push_back(value); }

  // For Measure: how many operations each lap is the mean of.
  void NoteBatch(int64_t operations) { batch_ = operations; }

  // The mean time of the operations that have been measured so far.
  double OperationTime() const {
    return static_cast<double>(elapsed_) / static_cast<double>(operations_);
  }

  // The rest is for GroupRunner.
  int64_t operations() const { return operations_; }
  Nanos wall() const { return wall_; }
  double TypicalLap() const { return Median(laps_); }
  void AddTo(Repetition& repetition) const;

 private:
  absl::Status Time(Run run);

  const Request request_;
  int64_t batch_ = request_.batch;
  int64_t operations_ = 0;
  Nanos elapsed_ = 0;
  Nanos wall_ = 0;  // All the time spent in Measure.
  double cpu_ = 0;
  std::vector<double> laps_;
  Series notes_;
};

}  // namespace xla_dev::bench
