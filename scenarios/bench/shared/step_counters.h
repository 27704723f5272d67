#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "scenarios/bench/harness/testbed.h"

namespace xla_dev::bench {

// Words on the device that the smallest kernel advances, so that even a benchmark of bare launches
// can show that each of them ran, once. Threads may advance different counters at the same time.
class StepCounters {
 public:
  static absl::StatusOr<std::unique_ptr<StepCounters>> Create(RuntimeTestbed& group, int count);

  absl::Status Reset(const Pattern& pattern);
  absl::Status Advance(Stream& stream, int counter);

  // All streams that advanced a counter must have finished.
  absl::Status Verify();

 private:
  // Counters lie far enough apart for threads not to share a cache line.
  static constexpr size_t kStride = 128;
  struct alignas(kStride) Tally {
    uint32_t start = 0;
    uint64_t steps = 0;
  };

  StepCounters(StreamPool::Lease stream, ScopedShapedBuffer words, int count);

  StreamPool::Lease stream_;
  ScopedShapedBuffer words_;
  std::vector<Tally> tallies_;
  std::vector<uint32_t> on_host_;
};

}  // namespace xla_dev::bench
