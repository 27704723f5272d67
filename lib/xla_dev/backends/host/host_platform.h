#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include <absl/status/statusor.h>

#include "xla_dev/backends/host/scheduler.h"
#include "xla_dev/stream_executor/kernel.h"
#include "xla_dev/stream_executor/platform.h"
#include "xla_dev/stream_executor/stream.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// The host as a device. It hands out `memory` bytes at most: by default, what is available.
std::unique_ptr<StreamExecutor> CreateHostExecutor(Platform& platform, int ordinal,
                                                   std::optional<int64_t> memory,
                                                   std::shared_ptr<host::Scheduler> scheduler);

Stream::Ptr CreateHostStream(StreamExecutor& executor, host::Scheduler& scheduler);

// What Kernel::handle points to on host.
using HostKernel = void (*)(const uint64_t* arguments);

template <typename T>
T* HostPointer(uint64_t device_address) {
  return reinterpret_cast<T*>(device_address);  // NOLINT(performance-no-int-to-ptr)
}

// The fixed kernels, in the widest instructions this CPU has. There is no trap kernel.
std::map<FixedKernel, Kernel> LoadHostKernels(const StreamExecutor& executor);

struct HostPlatformOptions {
  int device_count = 1;
  // The most that each device hands out. By default, what the process has available.
  std::optional<int64_t> device_memory;
};

// The host's cores as a device: a stream is a thread, a copy is that thread's memcpy, and a kernel
// is a function that it calls.
std::unique_ptr<Platform> CreateHostPlatform(const HostPlatformOptions& options = {});

}  // namespace xla_dev
