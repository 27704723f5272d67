#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

struct HostPlatformOptions {
  int device_count = 1;
  // The most that each device hands out. By default, what the process has available.
  std::optional<int64_t> device_memory;
};

// The host's cores as a device: a stream is a thread, a copy is that thread's memcpy, and a kernel
// is a function that it calls.
std::unique_ptr<Platform> CreateHostPlatform(const HostPlatformOptions& options = {});

}  // namespace xla_dev
