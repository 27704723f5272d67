#pragma once

#include <memory>

#include "scenarios/worker/worker.h"
#include "scenarios/workloads/verified_copy.h"

// What a worker does to a device for `check`. Probes measure and verify, and the parent judges.
// Wrong data is DataLoss.
namespace xla_dev {

std::unique_ptr<Prober> MakeProber(Platform& platform, Watchdog& watchdog);

// Puts off the time limit, for a probe that is long and still getting on.
using Heartbeat = absl::FunctionRef<void()>;

// Each keeps to small copies until `ProbeCopies`, so that a fault shows in the probe that is about
// it.
absl::Status ProbeLaunch(StreamExecutor& executor);
absl::Status ProbeOrdering(StreamExecutor& executor);
absl::Status ProbeArithmetic(StreamExecutor& executor);
absl::Status ProbeCopies(StreamExecutor& executor);
absl::Status ProbeRecovery(StreamExecutor& executor);

// Gives the bytes that it could test, of `share` of the free memory.
absl::StatusOr<double> ProbeMemoryPattern(StreamExecutor& executor, double share,
                                          Heartbeat heartbeat);

// In nanoseconds, for kernels that follow each other, by the device's clock.
absl::StatusOr<double> ProbeLaunchLatency(StreamExecutor& executor);

// Large enough for the link or the memory to set the pace.
int64_t LargeCopyBytes(const DeviceDescription& device, VerifiedCopy::Route route);

// Bytes a second for each copy, by the device's clock, and then for all together. It goes on until
// `until` at least, so that other devices' copies overlap it.
absl::StatusOr<std::vector<double>> ProbeBandwidth(const std::vector<VerifiedCopy*>& copies,
                                                   Nanos until, Heartbeat heartbeat);

// The NUMA node of that memory, if the kernel will say.
std::optional<int> NumaNodeOf(ConstBytes memory);

}  // namespace xla_dev
