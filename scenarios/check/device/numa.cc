#include <numa.h>
#include <numaif.h>

#include "scenarios/check/device/pcie.h"

namespace xla_dev::check {
namespace {

// A GPU's own memory can be a node too, without a CPU.
size_t NodesWithCpus() {
  std::set<int> nodes;
  for (int cpu = 0; cpu < numa_num_configured_cpus(); ++cpu) nodes.insert(numa_node_of_cpu(cpu));
  return nodes.size() - nodes.count(-1);
}

}  // namespace

int NumaNodeOf(ConstBytes memory) {
  int node = -1;
  void* const middle = const_cast<std::byte*>(&memory[memory.size() / 2]);
  return get_mempolicy(&node, nullptr, 0, middle, MPOL_F_NODE | MPOL_F_ADDR) == 0 ? node : -1;
}

void JudgeNuma(int memory, DeviceResults& results) {
  const DeviceDescription& device = results.device;
  if (NodesWithCpus() <= 1) {
    results.NotApplicable(Check::kNuma, "the host has one NUMA node");
  } else if (device.numa_node < 0) {
    results.Skip(Check::kNuma, "the firmware does not say which NUMA node the device is on");
  } else if (memory >= 0 ? memory != device.numa_node : !device.pins_near_device) {
    results.Add({Check::kNuma,
                 CheckStatus::kWarn,
                 fmt::format("the device is on NUMA node {}, and its pinned memory is not",
                             device.numa_node),
                 {"this process is bound to far CPUs, or the near node has no free memory",
                  "run it unbound, as with mpirun --bind-to none, and see numactl -H"}});
  } else if (memory >= 0) {
    results.Pass(Check::kNuma, fmt::format("the device and its pinned memory are on NUMA node {}",
                                           device.numa_node));
  } else {
    results.Skip(Check::kNuma, "the kernel does not say where pinned memory lies");
  }
}

}  // namespace xla_dev::check
