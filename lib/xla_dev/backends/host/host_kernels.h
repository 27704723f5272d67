#pragma once

#include <cstdint>
#include <map>

#include "xla_dev/stream_executor/kernel.h"

namespace xla_dev {

// What Kernel::handle points to on host.
using HostKernel = void (*)(const uint64_t* arguments);

template <typename T>
T* HostPointer(uint64_t device_address) {
  return reinterpret_cast<T*>(device_address);  // NOLINT(performance-no-int-to-ptr)
}

// The fixed kernels, in the widest instructions this CPU has. There is no trap kernel.
std::map<FixedKernel, Kernel> LoadHostKernels(const StreamExecutor& executor);

}  // namespace xla_dev
