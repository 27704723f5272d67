#include "xla_dev/backends/cuda/cuda_platform.h"

#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

class CudaPlatform final : public Platform {
 public:
  CudaPlatform(const cuda::Driver& driver, int device_count)
      : Platform("cuda", device_count), driver_(driver) {}

  absl::StatusOr<DeviceDescription> Identify(int ordinal) override {
    return cuda::IdentifyDevice(driver_, ordinal);
  }

  absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenMonitor(int ordinal) override {
    XLA_DEV_ASSIGN_OR_RETURN(const DeviceDescription device, Identify(ordinal));
    return cuda::OpenNvmlMonitor(device.pci_address);
  }

  Installation DescribeInstallation() override { return cuda::DescribeDriver(driver_); }
  int CountInstalledDevices() override { return cuda::DescribeNvml().devices; }

 private:
  absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int ordinal) override {
    return cuda::CreateCudaExecutor(*this, driver_, ordinal);
  }

  const cuda::Driver driver_;
};

}  // namespace

bool HasCudaBackEnd() { return true; }

absl::StatusOr<std::unique_ptr<Platform>> CreateCudaPlatform() {
  XLA_DEV_ASSIGN_OR_RETURN(const cuda::Driver driver, cuda::Driver::Load());
  int count = 0;
  XLA_DEV_RETURN_IF_ERROR(cuda::ToStatus(driver.cuDeviceGetCount(&count), "cuDeviceGetCount"));
  return std::make_unique<CudaPlatform>(driver, count);
}

}  // namespace xla_dev
