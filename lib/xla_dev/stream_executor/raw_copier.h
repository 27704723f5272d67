#pragma once

#include <absl/status/status.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/stream_executor/device_memory.h"

namespace xla_dev {

// The bare copy of a back end with no runtime above it, as a baseline to measure against. Each
// copy returns when the data has arrived. It checks nothing and is ordered after no stream. Only
// the thread that created it may use it.
class RawCopier {
 public:
  virtual ~RawCopier() = default;

  virtual absl::Status ToDevice(ConstBytes source, DeviceMemory target) = 0;
  virtual absl::Status ToHost(DeviceMemory source, Bytes target) = 0;

  // Where there is a driver: its bare launch of the step kernel, an event that is made, recorded
  // and destroyed, and the wait for both.
  virtual absl::Status LaunchStep(DeviceMemory /*word*/) {
    return absl::UnimplementedError("there is no driver");
  }
  virtual absl::Status RecordNewEvent() { return absl::UnimplementedError("there is no driver"); }
  virtual absl::Status Wait() { return absl::OkStatus(); }
};

}  // namespace xla_dev
