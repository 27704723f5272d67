#pragma once

#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scenarios/bench/harness/testbed.h"
#include "scenarios/bench/harness/turn.h"
#include "scenarios/workloads/verified_collective.h"

namespace xla_dev::bench {

// Whether a kernel goes with each collective, and whether it runs after or beside it.
enum class Compute : uint8_t { kNone, kAfter, kBeside };

// What the first process tells the others when it begins a clique.
struct CliqueShape {
  int64_t most_bytes = 0;
  int local_ranks = 0;
};

// One process's part in timed collectives. The first process decides what runs and how often, and
// sends that to the others ahead of each batch, so they need no plan and no clock of their own.
class CollectiveRunner {
 public:
  // `number` counts the cliques of the session.
  static absl::StatusOr<std::unique_ptr<CollectiveRunner>> Create(Platform& platform,
                                                                  const ClusterSetup& setup,
                                                                  const CliqueShape& shape,
                                                                  int number);

  static std::string KeyOfClique(int number) { return fmt::format("clique-{}", number); }

  int ranks() const { return collective_->ranks(); }
  std::string library() const { return collective_->library(); }

  // The first process calls this. The time that it records is the slowest rank's.
  absl::Status Measure(collectives::Collective collective, int64_t bytes, Compute compute,
                       Turn& turn);
  // The other processes call this. Once the first has gone, the call fails, or hangs in NCCL.
  absl::Status Follow(absl::FunctionRef<void()> before_batch);

 private:
  // A kernel on a stream of its own, on one device.
  struct SideKernel {
    std::unique_ptr<ScratchStream> scratch;
    DeviceMemory input;
    DeviceMemory output;
  };

  absl::Status RunBatch(const VerifiedCollective::Batch& batch, Compute compute, Turn& turn);
  absl::StatusOr<Nanos> TimeBatch(int64_t bytes, Compute compute, Nanos& kernel_time);
  absl::Status VerifyKernels(int64_t bytes);

  std::vector<SideKernel> kernels_;
  std::unique_ptr<VerifiedCollective> collective_;
};

}  // namespace xla_dev::bench
