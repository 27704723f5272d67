#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace xla_dev {

// What is known of a device. An unknown string is empty, and an unknown number is 0.
struct DeviceDescription {
  int ordinal = 0;
  std::string name;
  std::string driver;

  std::string uuid;
  std::string pci_address;
  std::string serial;
  std::string vbios;
  int numa_node = -1;  // -1 if unknown.
  std::string link;    // The best that both ends support, such as "PCIe Gen5 x16".

  std::string compute_capability;
  int multiprocessors = 0;
  int max_threads_per_block = 0;
  int copy_engines = 0;
  int work_queues = 0;  // More streams than this share queues and may wait for each other.
  // The settings of the environment that keep streams from overlapping, as "NAME=value".
  std::string overlap_limits;
  int64_t cache_bytes = 0;  // Of a GPU's L2.
  int64_t total_memory = 0;
  int64_t free_memory = 0;  // When the device was opened.

  // The device is the host's own cores and memory, so nothing needs pinning.
  bool runs_on_host = false;
  // Pinned memory comes from the NUMA node that the device is attached to.
  bool pins_near_device = false;
  std::vector<int> near_cpus;  // Those of that node that this process may use.
  // Why the trap kernel is refused here; empty if it may run.
  std::string trap_refusal;
  // Bytes a second that the memory bus can carry, reads and writes together.
  int64_t peak_memory_bandwidth = 0;
  bool shared_through_mps = false;

  // The rest is known only after a survey.
  int other_processes = 0;
  // What compiles for it and what multiplies its matrices, or else why nothing does.
  std::string compiler;
  std::string compiler_refusal;
  std::string product_library;
  std::string product_refusal;
};

}  // namespace xla_dev
