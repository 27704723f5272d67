#pragma once

#include "scenarios/check/device_results.h"

namespace xla_dev::check {

// Writes and verifies patterns in memory. The reply is the number of bytes tested.
struct MemoryPatternProbe {
  using Reply = double;
  static ProbeWords words() {
    return {
        Check::kMemoryPattern, "a test of its memory", {"a bad or stuck memory cell", kReturnIt}};
  }
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;
  void Judge(double tested, DeviceResults& results) const;

  double share = 0;  // The share of the free memory to test.
  bool share_was_chosen = false;
};

// Times a copy within the device. The reply is in bytes a second.
struct MemoryBandwidthProbe {
  using Reply = double;
  static ProbeWords words() {
    return {
        Check::kMemoryBandwidth, "a test of its memory", {"a bad or stuck memory cell", kReturnIt}};
  }
  static absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober);
  static void Judge(double rate, DeviceResults& results);
};

}  // namespace xla_dev::check
