#pragma once

#include <memory>

#include "scenarios/workloads/scratch_stream.h"

namespace xla_dev::bench {

// A case has this parameter only if it begins each operation with cold caches.
inline constexpr const char* kCachesAxis = "caches";

// Empties the caches of the host and of the device, by writing twice as much as each holds.
class CacheSweeper {
 public:
  static absl::StatusOr<std::unique_ptr<CacheSweeper>> Create(StreamExecutor& executor);

  static int64_t HostBytes();
  static int64_t DeviceBytes(const DeviceDescription& device);

  absl::Status Sweep();

 private:
  HostBuffer host_;
  std::unique_ptr<ScratchStream> scratch_;
  DeviceMemory device_;
};

}  // namespace xla_dev::bench
