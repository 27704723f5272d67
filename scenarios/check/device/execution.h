#pragma once

#include "scenarios/check/device_results.h"

// Whether a device runs work rightly. The probes before CopiesProbe keep to small copies, so that a
// fault shows in the probe that is about it.
namespace xla_dev::check {

struct OpenProbe {
  using Reply = DeviceDescription;
  static ProbeWords words() {
    return {Check::kOpen,
            "start-up",
            {"a fault of the device or its driver", kReturnIt},
            "the device opens"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

struct LaunchProbe {
  using Reply = Verified;
  static ProbeWords words() {
    return {Check::kLaunch,
            "its first kernel",
            {"the device cannot compute", kReturnIt},
            "a kernel runs"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

struct OrderingProbe {
  using Reply = Verified;
  static ProbeWords words() {
    return {Check::kOrdering,
            "waits between streams",
            {"the driver or the device breaks the order of work", kReturnIt},
            "streams keep their order and wait for events"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

struct ArithmeticProbe {
  using Reply = Verified;
  static ProbeWords words() {
    return {Check::kArithmetic,
            "a kernel",
            {"a faulty compute unit, which corrupts results silently", kReturnIt},
            "integer and floating-point results are right"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

struct CopiesProbe {
  using Reply = Verified;
  static ProbeWords words() {
    return {Check::kCopies, "an upload, a download or a copy", LinkCorrupts(),
            "uploads, downloads and copies on the device arrive whole"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

struct RecoveryProbe {
  using Reply = Verified;
  static ProbeWords words() {
    return {Check::kRecovery,
            "recovery from a failed stream",
            {"the driver does not contain a stream's failure", kReturnIt},
            "work goes on after a stream has failed"};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
};

// Gives the nanoseconds of each of many kernels that follow each other, by the device's clock.
struct LaunchLatencyProbe {
  using Reply = double;
  static ProbeWords words() {
    return {Check::kLaunchLatency,
            "a run of small kernels",
            {"the device loses or repeats work", kReturnIt}};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
  static void Judge(double latency, DeviceResults& results);
};

}  // namespace xla_dev::check
