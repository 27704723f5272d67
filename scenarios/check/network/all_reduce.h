#pragma once

#include <string>
#include <vector>

#include "collectives/clique.h"
#include "scenarios/check/device_results.h"

namespace xla_dev::check {

// Runs verified all-reduces. Between two nodes it takes the smallest array that keeps the links
// busy for a while. Within a node it takes the large one that published figures are for.
struct AllReduceProbe {
  struct Reply {
    int64_t bytes = 0;
    double bus_bytes_per_second = 0;
  };
  absl::StatusOr<Reply> Run(Prober& prober) const;

  std::vector<int> devices;
  double memory_share = 0;  // The most memory that a run within a node may take.
  std::string folder;       // Where two nodes meet.
  collectives::CliqueOptions clique;
};

// Judges an all-reduce over the `sound` devices of one node.
CheckResult JudgeAllReduce(const absl::StatusOr<AllReduceProbe::Reply>& reply,
                           const std::vector<const DeviceResults*>& sound);

}  // namespace xla_dev::check
