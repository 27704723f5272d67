#pragma once

#include <string>

namespace xla_dev {

// Somewhere that ops run. A program may have devices of its own beside XlaDevices.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;
};

}  // namespace xla_dev
