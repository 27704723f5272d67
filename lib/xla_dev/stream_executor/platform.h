#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/health_monitor.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// The software beneath a platform.
struct Installation {
  std::map<std::string, std::string> versions;  // By component, such as "driver".
  int devices = 0;                              // In the machine, visible or not; 0 if unknown.
  std::string fault;                            // What is wrong with it, if anything.
};

// A kind of device, and the executors of those that are visible. It must outlive everything made
// from it. Thread-safe.
class Platform {
 public:
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  virtual ~Platform();

  const std::string& name() const { return name_; }
  int device_count() const { return device_count_; }

  // Opens the device on first use, and returns the same executor from then on.
  absl::StatusOr<StreamExecutor*> ExecutorForDevice(int ordinal);

  // What is known of a device without opening it, which would show on the device as a user.
  virtual absl::StatusOr<DeviceDescription> Identify(int ordinal);

  // Unimplemented where devices have no sensors.
  virtual absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenMonitor(int ordinal);

  virtual Installation DescribeInstallation() { return {}; }
  // Its `devices` alone, without loading the libraries whose versions it gives.
  virtual int CountInstalledDevices() { return DescribeInstallation().devices; }

 protected:
  Platform(std::string name, int device_count);

  // The executor is destroyed after the derived platform, so it must not borrow from that.
  virtual absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int ordinal) = 0;

 private:
  struct Slot {
    Mutex mutex;
    std::unique_ptr<StreamExecutor> executor ABSL_GUARDED_BY(mutex);
  };

  const std::string name_;
  const int device_count_;
  std::vector<Slot> slots_;
};

// InvalidArgument, naming the valid range, unless `ordinal` is one of the platform's.
absl::Status CheckOrdinal(const Platform& platform, int ordinal);

}  // namespace xla_dev
