#pragma once

#include <vector>

#include "scenarios/check/device_results.h"

// Devices of one node, with each other and beside each other.
namespace xla_dev::check {

// Copies from the device that is asked to `peer`.
struct PeerProbe {
  using Reply = PeerCopy;
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;

  int peer = 0;
};

void JudgePeers(std::vector<DeviceResults>& all_results, const std::vector<PeerCopy>& copies,
                int installed);

// Compares the figures of like devices, which must have been judged.
void JudgeSiblings(std::vector<DeviceResults>& all_results);

}  // namespace xla_dev::check
