#pragma once

#include <memory>
#include <string>

#include "xla_dev/base/status.h"

namespace xla_dev {

class DeviceContext;

// Somewhere that ops run. A program may have devices of its own beside XlaDevices.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;

  // The stream and the allocator that ops use. To run compiled ops, a device of a program's own
  // returns a DeviceContext::ForStream.
  virtual absl::StatusOr<std::shared_ptr<const DeviceContext>> GetDeviceContext() {
    return Unimplemented("{} has no stream for compiled ops", name());
  }
};

}  // namespace xla_dev
