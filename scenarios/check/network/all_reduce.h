#pragma once

#include "scenarios/check/device_results.h"
#include "scenarios/check/probes.h"
#include "scenarios/workloads/verified_collective.h"

namespace xla_dev::check {

// The bus bandwidth of verified all-reduces, in a worker. It keeps the clique, so that its
// connections stay open for as long as a partner may need them.
class AllReduceProbe {
 public:
  // Between two nodes it takes the smallest array that keeps the links busy for a while. Within a
  // node it takes the large one that published figures are for.
  absl::StatusOr<Figures> Run(Platform& platform, const Request& request);

 private:
  // The slowest rank's.
  absl::StatusOr<Nanos> Time(int64_t bytes);

  std::unique_ptr<VerifiedCollective> collective_;
};

// For a node's own devices, which are `sound`.
CheckResult JudgeAllReduce(const absl::StatusOr<Figures>& figures,
                           const std::vector<const DeviceResults*>& sound);

}  // namespace xla_dev::check
