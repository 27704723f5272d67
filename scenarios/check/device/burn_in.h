#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"

namespace xla_dev::check {

// What a device did in one stretch of a burn-in. Rates are floating-point operations a second, by
// the device's clock.
struct BurnInStretch {
  double flops_per_second = 0;                 // The rate of the plain products.
  std::map<std::string, double> tensor_rates;  // For each type on the tensor cores, such as "bf16".
  Nanos elapsed = 0;
  bool uses_cublas = false;
  bool copies_to_peer = false;
  std::string peer_error;  // Why a copy to the peer failed. That may be the peer's fault.
};

// Keeps a device busy with matrix products, plain and on its tensor cores in turn, and beside them
// with copies, all verified.
struct BurnInProbe {
  using Reply = BurnInStretch;
  static ProbeWords words() {
    return {Check::kBurnIn,
            "the burn-in",
            {"the device miscalculates or corrupts data under load", kReturnIt}};
  }
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;

  // The device that the copies of `device` go to.
  int NextInRing(int device) const;

  std::vector<int> ring;
  Nanos duration = 0;
  // Whether to run nothing but the heaviest products, and rate none. A card's power is an average
  // over a second, so only such a stretch shows its peak.
  bool holds_peak = false;
};

void JudgeBurnIn(DeviceResults& results, const std::vector<BurnInPoint>& all_points);
void JudgeTensorCores(DeviceResults& results, const std::vector<BurnInStretch>& stretches);

}  // namespace xla_dev::check
