#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "scenarios/bench/harness/testbed.h"
#include "scenarios/bench/shared/mix_step.h"
#include "xla_dev/base/mutex.h"

namespace xla_dev::bench {

struct Fault {
  std::string stream;  // "compute", "h2d", "d2h", "pool" or "none".
  bool by_launch;      // True for a launch that is rejected, and false for a callback's error.
};

// What came of one fault. Times are on the monotonic clock.
struct Episode {
  Nanos faulted = 0;
  Nanos detected = 0;   // The first error reached the caller.
  Nanos recovered = 0;  // The first chunk submitted after that arrived, with the right data.
  double bytes_per_second_before = 0;
  double bytes_per_second_after = 0;
  int64_t failed_chunks = 0;
};

// A three-stream pipeline under load, in which streams are made to fail.
class FaultFixture {
 public:
  static absl::StatusOr<std::unique_ptr<FaultFixture>> Create(RuntimeTestbed& group);

  // Has `turn` measure the time from the fault to recovery. Fails if the runtime breaks a promise:
  // a lost or doubled completion, wrong data, a failed stream lent again, or a leak.
  absl::StatusOr<Episode> Run(const Fault& fault, Turn& turn, const Pattern& pattern);

  // The two halves of an episode in which the device itself dies, each for a process of its own.
  // RunUnharmed gives the time of its first result, and its throughput.
  absl::StatusOr<Episode> KillDevice();
  absl::StatusOr<Episode> RunUnharmed();

 private:
  explicit FaultFixture(RuntimeTestbed& group) : group_(group) {}

  absl::StatusOr<StreamPool::Lease> Borrow();
  void Inject(Stream& stream, bool by_launch);
  void NoteError(const absl::Status& error);
  absl::Status SubmitFaulty(Pipeline& pipeline, MixStep& step, const Fault& fault);
  absl::StatusOr<int64_t> SubmitUntilRecovered(Pipeline& pipeline);
  absl::Status Audit(const Pipeline& pipeline, const Fault& fault, int64_t recovered);
  absl::StatusOr<std::pair<ResourceCounts, int64_t>> CountResources();

  RuntimeTestbed& group_;
  Slots slots_;
  FirstError unprovoked_;
  // The state of the episode in progress.
  std::function<void(Stream&)> on_next_loan_;
  StreamId victim_ = 0;
  bool victim_lent_again_ = false;
  std::atomic<Nanos> faulted_ = 0;
  std::atomic<Nanos> detected_ = 0;
  std::unique_ptr<XlaDevice> device_;
};

}  // namespace xla_dev::bench
