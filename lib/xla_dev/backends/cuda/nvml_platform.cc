#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/backends/cuda/nvml.h"

namespace xla_dev {
namespace {

// It never loads CUDA, whose start alone touches every GPU. Its ordinals are NVML's.
class NvmlPlatform final : public Platform {
 public:
  NvmlPlatform(std::unique_ptr<cuda::Nvml> nvml, int device_count)
      : Platform("cuda", device_count), nvml_(std::move(nvml)) {}

  absl::StatusOr<DeviceDescription> Identify(int ordinal) override {
    using cuda::NvmlFunction;
    const auto device = nvml_->Get(NVML(nvmlDeviceGetHandleByIndex_v2), ordinal);
    // NVML counts a GPU that has fallen off the bus, and often has no better word for it.
    if (absl::IsInternal(device.status()))
      return DataLoss("NVML counts the GPU, and cannot reach it: {}", Message(device.status()));
    XLA_DEV_RETURN_IF_ERROR(device.status());
    XLA_DEV_ASSIGN_OR_RETURN(const nvmlPciInfo_t pci,
                             nvml_->Get(NVML(nvmlDeviceGetPciInfo_v3), *device));
    DeviceDescription description{
        .ordinal = ordinal,
        .name = nvml_->Text(NVML(nvmlDeviceGetName), *device),
        .driver = "CUDA " +
                  cuda::FormatVersion(nvml_->Get(NVML(nvmlSystemGetCudaDriverVersion)).value_or(0)),
        .uuid = nvml_->Text(NVML(nvmlDeviceGetUUID), *device),
        .pci_address = cuda::FormatPciAddress(pci),
        .total_memory = static_cast<int64_t>(
            nvml_->Get(NVML(nvmlDeviceGetMemoryInfo), *device).value_or(nvmlMemory_t()).total)};
    cuda::AddNvmlFacts(description);
    return description;
  }

  absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenMonitor(int ordinal) override {
    XLA_DEV_ASSIGN_OR_RETURN(const DeviceDescription device, Identify(ordinal));
    return cuda::OpenNvmlMonitor(device.pci_address);
  }

  Installation DescribeInstallation() override { return cuda::DescribeNvml(); }

 private:
  absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int /*ordinal*/) override {
    return FailedPrecondition("only the sensors of this platform are open");
  }

  const std::unique_ptr<cuda::Nvml> nvml_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Platform>> CreateNvmlPlatform() {
  using cuda::NvmlFunction;
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<cuda::Nvml> nvml, cuda::Nvml::Open());
  XLA_DEV_ASSIGN_OR_RETURN(const unsigned count, nvml->Get(NVML(nvmlDeviceGetCount_v2)));
  return std::make_unique<NvmlPlatform>(std::move(nvml), count);
}

}  // namespace xla_dev
