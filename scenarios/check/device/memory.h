#pragma once

#include "scenarios/check/device_results.h"

namespace xla_dev::check {

// Gives the bytes that it could test.
struct MemoryPatternProbe {
  using Reply = double;
  static ProbeWords words() {
    return {
        Check::kMemoryPattern, "a test of its memory", {"a bad or stuck memory cell", kReturnIt}};
  }
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;
  void Judge(double tested, DeviceResults& results) const;

  double share = 0;  // Of the free memory.
  bool share_was_chosen = false;
};

// Gives the bytes a second of a copy on the device.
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
